// Ops that make a tensor from one or two values.

#include "ops/array/movement.h"
#include "ops/formulas.h"
#include "ops/math/variant_arithmetic.h"

namespace tailrace {
namespace {

// Spreads a single element over all of the output.
StridedCopy filling(const Site& site) {
  return {site.dtype(), Ints{site.shape().elements()}, {0, {0}}, {0, {1}}};
}

struct Fill : Op {
  static constexpr auto signature =
      "Fill(const dims: index_type, value: T) -> (output: T); T: type; "
      "index_type: type in [int32, int64] = int32";

  static Shape shape(const Fact& dims, const Fact& value) {
    with_rank(value.shape, 0, "value");
    return dims.as_shape();
  }
  static Kernel kernel(const Site& site) {
    return [copy = filling(site)](Call& c) { copy(c.input(1), c.output()); };
  }
  static Grads gradient(Backprop& b) { return {{}, sum(op("Reshape", {b.dy(), Ints{-1}}), 0)}; }
};

struct Empty : Op {
  static constexpr auto signature =
      "stateful Empty(const shape: int32) -> (output: dtype); dtype: type; init: bool = false";

  static Shape shape(const Fact& dims) { return dims.as_shape(); }
  // Zeros even without `init`, so that no earlier tensor shows through.
  static void run(Call& c) { fill_zeros(c.output()); }
  static Grads gradient() { return {}; }
};

struct ZerosLike : Op {
  static constexpr auto signature = "ZerosLike(x: T) -> (y: T); T: type";

  static Fact shape(const Fact& x) {
    Fact result(x.shape);
    result.contents = x.contents;
    return result;
  }
  static void run(Call& c, const Tensor& x) {
    if (x.dtype() != kVariant) {
      fill_zeros(c.output_over({0}));
      return;
    }
    Tensor& zeros = c.output();
    for (int64_t i = 0; i < x.size(); ++i) {
      const Handle& object = x.data<Handle>()[i];
      if (!object) continue;
      const auto* summable = dynamic_cast<const Summable*>(object.get());
      if (summable == nullptr) fail_wrong_object(object, Summable::kKind);
      zeros.data<Handle>()[i] = summable->zeros_like();
    }
  }
  static Grads gradient() { return {}; }
};

struct OnesLike : Op {
  static constexpr auto signature =
      "OnesLike(x: T) -> (y: T); T: type in [floats, int8, uint8, int16, uint16, int32, uint32, "
      "int64, uint64, complex, bool]";

  static Shape shape(const Fact& x) { return x.shape; }
  static Kernel kernel(const Site& site) {
    return [copy = filling(site), one = from_double(1, site.dtype())](Call& c) {
      copy(one, c.output_over({0}));
    };
  }
  static Grads gradient() { return {}; }
};

struct OneHot : Op {
  static constexpr auto signature =
      "OneHot(indices: TI, const depth: int32, on_value: T, off_value: T) -> (output: T); "
      "axis: int = -1; T: type; TI: type in [uint8, int8, int32, int64] = int64";
  int64_t axis = attr<int64_t>("axis");

  void check() const { require(axis >= -1, "axis must be -1 or more, but is {}", axis); }
  Shape shape(const Fact& indices, const Fact& depth, const Fact& on, const Fact& off) const {
    with_rank(depth.shape, 0, "depth");
    with_rank(on.shape, 0, "on_value");
    with_rank(off.shape, 0, "off_value");
    require(depth.as_int().value_or(0) >= 0, "depth cannot be {}", depth.as_int().value_or(0));
    if (!indices.shape.has_rank()) return indices.shape;
    return with_new_dim(indices.shape, normalize_axis(axis, indices.rank() + 1),
                        depth.as_int().value_or(kUnknown));
  }
  Kernel kernel(const Site& site) const {
    const int at = normalize_axis(axis, site.shape().rank());
    return [fill = filling(site), depth = site.shape()[at], inner = product(site.shape(), at + 1),
            indices = Ints()](Call& c) mutable {
      Tensor& output = c.output();
      fill(c.input(3), output);
      read_ints(c.input(0), indices);
      for (int64_t i = 0; i < std::ssize(indices); ++i) {
        if (indices[i] < 0 || indices[i] >= depth) continue;
        const int64_t hot = (((i / inner * depth) + indices[i]) * inner) + (i % inner);
        copy_elements(c.input(2), 0, output, hot, 1);
      }
    };
  }
  static Grads gradient() { return {}; }
};

}  // namespace

OpTable fill_ops() { return table<Fill, Empty, ZerosLike, OnesLike, OneHot>; }

}  // namespace tailrace
