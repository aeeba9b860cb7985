#include "tensor/shapes.h"

#include <algorithm>

#include "base/arithmetic.h"

namespace tailrace {
namespace {

bool compatible_dims(int64_t a, int64_t b) { return a == b || a == kUnknown || b == kUnknown; }

}  // namespace

int64_t add_dims(int64_t a, int64_t b) {
  return a == kUnknown || b == kUnknown ? kUnknown : checked_add(a, b);
}

int64_t mul_dims(int64_t a, int64_t b) {
  if (a == 0 || b == 0) return 0;
  return a == kUnknown || b == kUnknown ? kUnknown : checked_mul(a, b);
}

int64_t merge_dims(int64_t a, int64_t b, std::string_view what) {
  require(compatible_dims(a, b), "{} must be equal, but are {} and {}", what, a, b);
  return a == kUnknown ? b : a;
}

bool compatible(const Shape& a, const Shape& b) {
  return !a.has_rank() || !b.has_rank() || std::ranges::equal(a, b, compatible_dims);
}

Shape merge(const Shape& a, const Shape& b, std::string_view what) {
  require(compatible(a, b), "{} must be equal, but are {} and {}", what, a, b);
  Shape merged = a.has_rank() ? a : b;
  for (int i = 0; i < merged.rank(); ++i) merged.set(i, std::max(a[i], b[i]));
  return merged;
}

Shape relax(const Shape& a, const Shape& b) {
  if (a.rank() != b.rank()) return Shape::unknown();
  Shape relaxed = a;
  for (int i = 0; i < a.rank(); ++i) {
    if (a[i] != b[i]) relaxed.set(i, kUnknown);
  }
  return relaxed;
}

Shape broadcast(const Shape& a, const Shape& b) {
  if (!a.has_rank() || !b.has_rank()) return Shape::unknown();
  Shape result;
  for (int i = std::max(a.rank(), b.rank()); i > 0; --i) {
    const int64_t x = i <= a.rank() ? a[-i] : 1;
    const int64_t y = i <= b.rank() ? b[-i] : 1;
    if (x == 1 || y == 1) {
      result.push_back(x == 1 ? y : x);
    } else {
      require(compatible_dims(x, y), "the shapes {} and {} do not broadcast", a, b);
      result.push_back(std::max(x, y));
    }
  }
  return result;
}

Shape with_rank(const Shape& shape, int rank, std::string_view what) {
  if (!shape.has_rank()) return Shape::unknown(rank);
  require(shape.rank() == rank, "{} must have rank {}, but has shape {}", what, rank, shape);
  return shape;
}

const Shape& with_rank_at_least(const Shape& shape, int rank, std::string_view what) {
  require(!shape.has_rank() || shape.rank() >= rank,
          "{} must have rank {} or more, but has shape {}", what, rank, shape);
  return shape;
}

const Shape& with_rank_at_most(const Shape& shape, int rank, std::string_view what) {
  require(shape.rank() <= rank, "{} must have rank {} or less, but has shape {}", what, rank,
          shape);
  return shape;
}

Shape subshape(const Shape& shape, int begin, int end) {
  if (!shape.has_rank()) return shape;
  const int first = begin < 0 ? begin + shape.rank() : begin;
  const int last = end < 0 ? end + shape.rank() : std::min(end, shape.rank());
  require(first >= 0 && first <= last, "the shape {} has too few dimensions", shape);
  return Shape(shape.dims().subspan(first, last - first));
}

Shape operator+(const Shape& a, const Shape& b) {
  if (!b.has_rank()) return b;
  Shape both = a;
  for (const int64_t dim : b) both.push_back(dim);
  return both;
}

Shape with_dim(Shape shape, int axis, int64_t dim) {
  shape.set(axis, dim);
  return shape;
}

Shape without_dim(const Shape& shape, int axis) {
  if (!shape.has_rank()) return shape;
  const int at = normalize_axis(axis, shape.rank());
  return subshape(shape, 0, at) + subshape(shape, at + 1);
}

Shape with_new_dim(const Shape& shape, int axis, int64_t dim) {
  if (!shape.has_rank()) return shape;
  const int at = normalize_axis(axis, shape.rank() + 1);
  return subshape(shape, 0, at) + Shape{dim} + subshape(shape, at);
}

int normalize_axis(int64_t axis, int rank) {
  require(axis >= -rank && axis < rank, "axis {} is out of range for rank {}", axis, rank);
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

int64_t product(const Shape& shape, int begin, int end) {
  return subshape(shape, begin, end).elements();
}

Ints strides_of(const Shape& shape) {
  Ints strides(shape.dims().size(), 1);
  for (int i = shape.rank() - 1; i > 0; --i) strides[i - 1] = strides[i] * shape[i];
  return strides;
}

}  // namespace tailrace
