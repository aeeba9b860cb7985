#include "ops/nn/layout.h"

#include <algorithm>
#include <numeric>

#include "tensor/strided_copy.h"

namespace tailrace {
namespace {

bool has_channels_first(const std::string& format) {
  if (format == "NCHW_VECT_C") fail(Code::kUnimplemented, "the format {} is for GPUs", format);
  return format.starts_with("NC") || format == "CHANNELS_FIRST";
}

Ints all_axes(int rank) {
  Ints axes(rank);
  std::iota(axes.begin(), axes.end(), 0);
  return axes;
}

Ints with_last_second(Ints values) {
  std::rotate(values.begin() + 1, values.end() - 1, values.end());
  return values;
}

}  // namespace

ImageLayout::ImageLayout(const Attrs& attrs)
    : channels_first(has_channels_first(attrs.get_or<std::string>("data_format", ""))) {}

Ints ImageLayout::to_last(Ints values) const {
  if (channels_first && values.size() > 2) {
    std::rotate(values.begin() + 1, values.begin() + 2, values.end());
  }
  return values;
}

Shape ImageLayout::to_last(const Shape& shape) const {
  return shape.has_rank() ? Shape(to_last(Ints(shape.begin(), shape.end()))) : shape;
}

Tensor ImageLayout::to_last(const Tensor& image) const {
  return channels_first ? transposed(image, to_last(all_axes(image.rank()))) : image;
}

Shape ImageLayout::from_last(const Shape& shape) const {
  if (!channels_first || shape.rank() <= 2) return shape;
  return Shape(with_last_second(Ints(shape.begin(), shape.end())));
}

Tensor ImageLayout::from_last(const Tensor& image) const {
  return channels_first ? transposed(image, with_last_second(all_axes(image.rank()))) : image;
}

void ImageLayout::write_output(Call& c, FunctionRef<void(Tensor&)> fill) const {
  Tensor& output = c.output();
  if (output.size() == 0) return;
  if (!channels_first) {
    fill(output);
    return;
  }
  Tensor last = uninitialized(output.dtype(), to_last(output.shape()));
  fill(last);
  transposition(last.dtype(), last.shape(), with_last_second(all_axes(last.rank())))(last, output);
}

}  // namespace tailrace
