// Ops that give the coordinates of elements.

#include <algorithm>

#include "ops/array/indexing.h"

namespace tailrace {
namespace {

struct Where : Op {
  static constexpr auto signature =
      "Where(input: T) -> (index: int64); T: type in [numbers, bool] = bool";

  static Shape shape(const Fact& input) { return {kUnknown, input.rank()}; }
  static void run(Call& c, const Tensor& input) {
    const Tensor mask =
        input.dtype() == kBool ? input : evaluate("NotEqual", {input, Tensor(input.dtype(), {})});
    const std::span<const bool> flags = mask.values<bool>();
    const std::span<const int64_t> dims = input.shape().dims();
    auto* out = c.allocate(0, {std::ranges::count(flags, true), input.rank()}).data<int64_t>();
    Ints position(dims.size());
    for (const bool flag : flags) {
      if (flag) out = std::ranges::copy(position, out).out;
      for (size_t axis = dims.size(); axis-- > 0 && ++position[axis] == dims[axis];) {
        position[axis] = 0;
      }
    }
  }
  static Grads gradient() { return {}; }
};

struct UnravelIndex : Op {
  static constexpr auto signature =
      "UnravelIndex(indices: Tidx, dims: Tidx) -> (output: Tidx); Tidx: type in [int32, "
      "int64] = int32";

  static Shape shape(const Fact& indices, const Fact& dims) {
    return with_rank(dims.shape, 1, "dims") + with_rank_at_most(indices.shape, 1, "indices");
  }
  static void run(Call& c, const Tensor& indices, const Tensor& dims) {
    const Shape shape = Fact(dims).as_shape();
    require(shape.elements() > 0, "no index lies in the shape {}", shape);
    Ints flat;
    read_rows(indices, shape.elements(), flat);
    Ints coordinates;
    const Ints strides = strides_of(shape);
    for (int axis = 0; axis < shape.rank(); ++axis) {
      for (const int64_t index : flat) coordinates.push_back(index / strides[axis] % shape[axis]);
    }
    c.set_output(0, from_ints(coordinates, indices.dtype()).reshaped(c.site().shape()));
  }
};

}  // namespace

OpTable coordinate_ops() { return table<Where, UnravelIndex>; }

}  // namespace tailrace
