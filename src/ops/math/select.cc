// Choosing elements by a condition.

#include "simd/select.h"
#include "graph/op.h"
#include "ops/formulas.h"
#include "ops/math/broadcast.h"

namespace tailrace {
namespace {

template <class T>
void choose(const Broadcast& walk, Call& c) {
  const bool* condition = c.in<bool>(0);
  const std::array sources = {static_cast<const T*>(c.input(2).raw()),
                              static_cast<const T*>(c.input(1).raw())};
  T* result = static_cast<T*>(c.output_over({1, 2}).raw());
  walk.for_each_run(2, [&](const Broadcast::Offsets& from, int64_t to, int64_t n) {
    const Broadcast::Offsets steps = walk.steps();
    for (int64_t i = 0; i < n; ++i) {
      // Indexing does not branch, and so costs the same for any pattern of conditions.
      const int holds = condition[from[0] + (i * steps[0])] ? 1 : 0;
      result[to + i] = sources[holds][from[2 - holds] + (i * steps[2 - holds])];
    }
  });
}

void choose_floats(const Broadcast& walk, Call& c) {
  const bool* condition = c.in<bool>(0);
  const auto* a = c.in<float>(1);
  const auto* b = c.in<float>(2);
  auto* result = c.output_over({1, 2}).data<float>();
  walk.for_each_run(1, [&](const Broadcast::Offsets& from, int64_t to, int64_t n) {
    simd::select(condition + from[0], a + from[1], walk.steps()[1], b + from[2], walk.steps()[2],
                 result + to, n);
  });
}

auto chooser(DType dtype) {
  if (dtype == kString) return choose<String>;
  if (kHandles.has(dtype)) return choose<Handle>;
  switch (size_of(dtype)) {
    case 1:
      return choose<std::array<char, 1>>;
    case 2:
      return choose<std::array<char, 2>>;
    case 4:
      return choose<std::array<char, 4>>;
    case 8:
      return choose<std::array<char, 8>>;
    default:
      return choose<std::array<char, sizeof(Complex128)>>;
  }
}

Kernel select_kernel(const Site& site, const Shape& condition) {
  const Broadcast walk(site.shape(), {condition, site.input(1).shape, site.input(2).shape});
  const bool is_vector = site.dtype() == kFloat32 && walk.steps()[0] == 1;
  return
      [walk, loop = is_vector ? choose_floats : chooser(site.dtype())](Call& c) { loop(walk, c); };
}

struct SelectV2 : Op {
  static constexpr auto signature = "SelectV2(condition: bool, t: T, e: T) -> (output: T); T: type";

  static Fact shape(const Fact& condition, const Fact& t, const Fact& e) {
    Fact result(broadcast(condition.shape, broadcast(t.shape, e.shape)));
    if (t.contents == e.contents) result.contents = t.contents;
    return result;
  }
  static Kernel kernel(const Site& site, const Fact& condition) {
    return select_kernel(site, condition.shape);
  }
  static Grads gradient(Backprop& b) {
    Grads grads(3);
    if (b.wants(1)) grads[1] = unbroadcast(where(b.x(), b.dy(), 0), b.x(1));
    if (b.wants(2)) grads[2] = unbroadcast(where(b.x(), 0, b.dy()), b.x(2));
    return grads;
  }
};

// The condition is a scalar, or chooses whole rows, or has the shape of the branches.
struct Select : Op {
  static constexpr auto signature = "Select(condition: bool, t: T, e: T) -> (output: T); T: type";

  static Shape shape(const Fact& condition, const Fact& t, const Fact& e) {
    Shape result = merge(t.shape, e.shape, "the shapes of the two branches");
    if (condition.rank() <= 0) return result;
    if (condition.rank() > 1 || result.rank() == 0) {
      return merge(result, condition.shape, "the shapes of the branches and the condition");
    }
    return with_dim(
        result, 0, merge_dims(result[0], condition.shape[0], "the numbers of rows and conditions"));
  }
  static Kernel kernel(const Site& site, const Fact& condition) {
    Shape aligned = condition.shape;
    while (aligned.rank() < site.shape().rank()) aligned.push_back(1);
    return select_kernel(site, aligned);
  }
  static Grads gradient(Backprop& b) {
    const Value zeros = zeros_like(b.dy());
    return {{}, op("Select", {b.x(), b.dy(), zeros}), op("Select", {b.x(), zeros, b.dy()})};
  }
};

}  // namespace

OpTable select_ops() { return table<SelectV2, Select>; }

}  // namespace tailrace
