// The whole operations of strided_copy.h.

#include <bitset>

#include "base/arithmetic.h"
#include "tensor/strided_copy.h"

namespace tailrace {

Shape permuted(const Shape& shape, std::span<const int64_t> permutation) {
  const Shape ranked = Shape::unknown(std::ssize(permutation));
  with_rank(shape, ranked.rank(), "a tensor to transpose");
  std::bitset<Shape::kMaxRank> seen;
  Shape result;
  for (const int64_t axis : permutation) {
    if (axis < 0 || axis >= ranked.rank() || seen[axis]) {
      invalid("[{}] is not a permutation of {} axes", joined(permutation, ","), ranked.rank());
    }
    seen[axis] = true;
    result.push_back(shape[static_cast<int>(axis)]);
  }
  return result;
}

StridedCopy transposition(DType dtype, const Shape& shape, std::span<const int64_t> permutation) {
  const Shape result = permuted(shape, permutation);
  const Ints strides = strides_of(shape);
  Layout from;
  for (const int64_t axis : permutation) from.strides.push_back(strides[axis]);
  return {dtype, result.dims(), from, Layout::dense(result)};
}

Tensor transposed(const Tensor& tensor, const Ints& permutation) {
  Tensor result = uninitialized(tensor.dtype(), permuted(tensor.shape(), permutation));
  transposition(tensor.dtype(), tensor.shape(), permutation)(tensor, result);
  return result;
}

Tensor broadcast_to(const Tensor& tensor, const Shape& shape) {
  if (tensor.shape() == shape) return tensor;
  require(shape.is_known() && broadcast(tensor.shape(), shape) == shape,
          "cannot broadcast {} to {}", tensor.shape(), shape);
  Tensor result = uninitialized(tensor.dtype(), shape);
  StridedCopy(tensor.dtype(), shape.dims(), Layout::broadcast(tensor.shape(), shape.rank()),
              Layout::dense(shape))(tensor, result);
  return result;
}

Tensor sliced(const Tensor& tensor, const Ints& begin, const Shape& size) {
  Layout from = Layout::dense(tensor.shape());
  bool fits = std::ssize(begin) == tensor.rank() && size.rank() == tensor.rank();
  for (int i = 0; fits && i < tensor.rank(); ++i) {
    fits = begin[i] >= 0 && size[i] >= 0 && begin[i] <= tensor.dim(i) - size[i];
    from.offset += begin[i] * from.strides[i];
  }
  if (!fits) {
    invalid("a slice of shape {} at [{}] does not fit in {}", size, joined(begin, ","),
            tensor.shape());
  }
  if (size == tensor.shape()) return tensor;
  Tensor result = uninitialized(tensor.dtype(), size);
  StridedCopy(tensor.dtype(), size.dims(), from, Layout::dense(size))(tensor, result);
  return result;
}

Tensor concatenated(std::span<const Tensor> parts, int axis) {
  require(!parts.empty(), "there are no tensors to concatenate");
  const Tensor& first = parts.front();
  const int at = normalize_axis(axis, first.rank());
  if (parts.size() == 1) return first;
  const Shape common = with_dim(first.shape(), at, kUnknown);
  int64_t length = 0;
  for (const Tensor& part : parts) {
    require(part.dtype() == first.dtype() && compatible(part.shape(), common),
            "cannot concatenate {}{} and {}{} along axis {}", first.dtype(), first.shape(),
            part.dtype(), part.shape(), axis);
    length = checked_add(length, part.dim(at));
  }
  Tensor result = uninitialized(first.dtype(), with_dim(common, at, length));
  Layout to = Layout::dense(result.shape());
  for (const Tensor& part : parts) {
    StridedCopy(part.dtype(), part.shape().dims(), Layout::dense(part.shape()), to)(part, result);
    to.offset += part.dim(at) * to.strides[at];
  }
  return result;
}

Tensor stacked(std::span<const Tensor> parts, DType dtype, const Shape& each) {
  for (const Tensor& part : parts) {
    require(part.dtype() == dtype && part.shape() == each, "cannot stack {}{} among {}{}",
            part.dtype(), part.shape(), dtype, each);
  }
  Tensor result = uninitialized(dtype, Shape{std::ssize(parts)} + each);
  int64_t done = 0;
  for (const Tensor& part : parts) {
    copy_elements(part, 0, result, done, part.size());
    done += part.size();
  }
  return result;
}

}  // namespace tailrace
