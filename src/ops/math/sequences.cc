// Evenly spaced numbers, and the arithmetic of broadcasting as ops.

#include "graph/op.h"
#include "ops/formulas.h"

namespace tailrace {
namespace {

int64_t range_length(const Tensor& start, const Tensor& limit, const Tensor& delta) {
  const double step = to_double(delta);
  require(step != 0, "delta must not be 0");
  require(step > 0 ? to_double(start) <= to_double(limit) : to_double(start) >= to_double(limit),
          "steps of {} do not lead from {} to {}", step, to_double(start), to_double(limit));
  double length = 0;
  if (kIntegers.has(start.dtype())) {
    const auto magnitude = [&](int64_t x) { return static_cast<uint64_t>(step > 0 ? x : -x); };
    const uint64_t span = magnitude(to_int(limit) - to_int(start));
    const uint64_t steps = span == 0 ? 0 : ((span - 1) / magnitude(to_int(delta))) + 1;
    length = static_cast<double>(steps);
  } else if (start.dtype() == kFloat64) {
    length = std::ceil((to_double(limit) - to_double(start)) / step);
  } else {
    // Rounding decides whether the limit is reached, so this is done in the type itself.
    const auto rounded = [&](double x) { return to_double(from_double(x, start.dtype())); };
    length = std::ceil(rounded(rounded(to_double(limit) - to_double(start)) / step));
  }
  require(length < 0x1p53, "a range of {} elements is too long", length);
  return static_cast<int64_t>(length);
}

struct Range : Op {
  static constexpr auto signature =
      "Range(const start: Tidx, const limit: Tidx, const delta: Tidx) -> (output: Tidx); "
      "Tidx: type in [floats, signed, uint16, uint32] = int32";

  static Shape shape(const Fact& start, const Fact& limit, const Fact& delta) {
    for (const Fact* input : {&start, &limit, &delta}) with_rank(input->shape, 0, "each input");
    if (!start.value || !limit.value || !delta.value) return {kUnknown};
    return {range_length(start.value, limit.value, delta.value)};
  }
  static void run(Call& c, const Tensor& start, const Tensor& /*limit*/, const Tensor& delta) {
    constexpr DTypes kComputed = kFloats | kIndices;
    const DType dtype = widened(start.dtype(), kComputed);
    Tensor result = dtype == start.dtype() ? c.output() : uninitialized(dtype, c.site().shape());
    dispatch<kComputed>(dtype, [&]<class T>() {
      const T first = start.cast(dtype).item<T>();
      const T step = delta.cast(dtype).item<T>();
      T* values = result.data<T>();
      for (int64_t i = 0; i < result.size(); ++i)
        values[i] = i == 0 ? first : first + (static_cast<T>(i) * step);
    });
    c.set_output(0, result.cast(start.dtype()));
  }
  static Grads gradient() { return {}; }
};

struct LinSpace : Op {
  static constexpr auto signature =
      "LinSpace(start: T, stop: T, const num: Tidx) -> (output: T); T: type in [floats]; "
      "Tidx: type in [int32, int64] = int32";
  static constexpr DTypes computes_in = kFloats;

  static Shape shape(const Fact& start, const Fact& stop, const Fact& num) {
    for (const Fact* input : {&start, &stop, &num}) with_rank(input->shape, 0, "each input");
    require(num.as_int().value_or(1) > 0, "num must be positive, but is {}",
            num.as_int().value_or(1));
    return {num.as_int().value_or(kUnknown)};
  }
  template <class T>
  static void run(Call& c, const Tensor& start, const Tensor& stop) {
    const std::span<T> values = c.output().values<T>();
    const T step = (stop.item<T>() - start.item<T>()) / static_cast<T>(values.size() - 1);
    for (size_t i = 0; i < values.size(); ++i)
      values[i] = start.item<T>() + (static_cast<T>(i) * step);
    values.back() = stop.item<T>();
    values.front() = start.item<T>();
  }
  static Grads gradient() { return {}; }
};

struct BroadcastArgs : Op {
  static constexpr auto signature =
      "BroadcastArgs(const s0: T, const s1: T) -> (r0: T); T: type in [int32, int64] = int32";

  static Fact shape(const Site& site, const Fact& s0, const Fact& s1) {
    with_rank(s0.shape, 1, "s0");
    with_rank(s1.shape, 1, "s1");
    return Fact::of_dims(broadcast(s0.as_shape(), s1.as_shape()), site.dtype());
  }
  static void run(Call& c, const Tensor& s0, const Tensor& s1) {
    const Shape both = broadcast(Shape(to_ints(s0)), Shape(to_ints(s1)));
    c.set_output(0, from_ints(both.dims(), s0.dtype()));
  }
  static Grads gradient() { return {}; }
};

struct BroadcastGradientArgs : Op {
  static constexpr auto signature =
      "BroadcastGradientArgs(const s0: T, const s1: T) -> (r0: T, r1: T); "
      "T: type in [int32, int64] = int32";

  // The axes of the broadcast shape at which `own` has 1, or nothing.
  static Ints summed_axes(const Shape& own, const Shape& other) {
    Ints axes;
    const int rank = broadcast(own, other).rank();
    for (int axis = 0; axis < rank && own != other; ++axis) {
      if (rank - axis > own.rank() || own[axis - rank] == 1) axes.push_back(axis);
    }
    return axes;
  }
  static std::vector<Fact> shape(const Site& site, const Fact& s0, const Fact& s1) {
    with_rank(s0.shape, 1, "s0");
    with_rank(s1.shape, 1, "s1");
    if (!s0.value || !s1.value) return {Fact(Shape{kUnknown}), Fact(Shape{kUnknown})};
    return {Fact::of_ints(summed_axes(s0.as_shape(), s1.as_shape()), site.dtype()),
            Fact::of_ints(summed_axes(s1.as_shape(), s0.as_shape()), site.dtype())};
  }
  static Kernel kernel(const Site& site, const Fact& s0, const Fact& s1) {
    return [facts = shape(site, s0, s1)](Call& c) {
      for (int i = 0; i < 2; ++i) c.set_output(i, facts[i].value);
    };
  }
  static Grads gradient() { return {}; }
};

}  // namespace

OpTable sequences_ops() { return table<Range, LinSpace, BroadcastArgs, BroadcastGradientArgs>; }

}  // namespace tailrace
