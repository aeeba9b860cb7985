#include "ops/quantized/channels.h"

#include "base/arithmetic.h"
#include "tensor/strided_copy.h"

namespace tailrace {

Shape Channels::range_shape(const Shape& tensor, int64_t axis, const Shape& min, const Shape& max) {
  require(axis >= kWhole && axis < (tensor.has_rank() ? tensor.rank() : Shape::kMaxRank),
          "a tensor of shape {} has no axis {}", tensor, axis);
  const Shape wanted = axis == kWhole ? Shape() : Shape{tensor[static_cast<int>(axis)]};
  constexpr auto kWhat = "the shape that the ranges need and theirs";
  return merge(merge(wanted, min, kWhat), max, kWhat);
}

Channels::Channels(const Shape& shape, int64_t axis) : inner_(shape.elements()), size_(inner_) {
  if (axis == kWhole) return;
  count_ = shape[static_cast<int>(axis)];
  if (size_ == 0) return;
  outer_ = product(shape, 0, static_cast<int>(axis));
  size_ /= count_;
  inner_ = size_ / outer_;
}

Tensor Channels::gathered(const Tensor& tensor) const {
  return outer_ == 1 ? tensor : transposed(tensor.reshaped({outer_, count_, inner_}), {1, 0, 2});
}

void Channels::write_output(Call& c, DType dtype, FunctionRef<void(Tensor&)> fill) const {
  if (outer_ == 1 && dtype == c.site().dtype()) {
    fill(c.output());
    return;
  }
  Tensor result = uninitialized(dtype, {count_, outer_, inner_});
  fill(result);
  c.set_output(0, transposed(result, {1, 0, 2}).reshaped(c.site().shape()).cast(c.site().dtype()));
}

}  // namespace tailrace
