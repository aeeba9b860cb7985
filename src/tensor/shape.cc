#include "tailrace/shape.h"

#include <algorithm>

#include "tensor/shapes.h"

namespace tailrace {

Shape::Shape(std::span<const int64_t> dims) {
  Shape built;  // So that a throw frees what was allocated.
  for (const int64_t dim : dims) built.push_back(dim);
  *this = std::move(built);
}

Shape Shape::unknown(int64_t rank) {
  Shape shape;
  if (rank < 0) shape.rank_ = kUnknown;
  for (int64_t i = 0; i < rank; ++i) shape.push_back(kUnknown);
  return shape;
}

void Shape::copy_far(const Shape& other) {
  auto* far = new int64_t[kMaxRank];
  std::ranges::copy(other, far);
  far_ = far;
}

bool Shape::is_known() const noexcept {
  return has_rank() && std::find(begin(), end(), kUnknown) == end();
}

int64_t Shape::elements() const {
  if (!is_known()) return kUnknown;
  // Zeros are left out of the check, so that no product of some of the dimensions can overflow.
  int64_t count = 1;
  bool is_empty = false;
  for (const int64_t dim : *this) {
    is_empty |= dim == 0;
    if (dim != 0 && __builtin_mul_overflow(count, dim, &count)) {
      invalid("the shape {} has too many elements", *this);
    }
  }
  return is_empty ? 0 : count;
}

int64_t Shape::dim_from_end(int axis) const {
  return has_rank() ? begin()[normalize_axis(axis, rank_)] : kUnknown;
}

void Shape::set(int axis, int64_t dim) {
  require(dim >= kUnknown, "a dimension cannot be {}", dim);
  if (has_rank()) (far_ != nullptr ? far_ : near_.data())[normalize_axis(axis, rank_)] = dim;
}

void Shape::push_back(int64_t dim) {
  require(dim >= kUnknown, "a dimension cannot be {}", dim);
  require(rank_ < kMaxRank, "a shape can have at most {} dimensions", kMaxRank);
  if (!has_rank()) return;
  if (rank_ == kNearRank && far_ == nullptr) copy_far(*this);
  (far_ != nullptr ? far_ : near_.data())[rank_++] = dim;
}

std::string to_string(const Shape& shape) {
  if (!shape.has_rank()) return "[...]";
  std::string text = "[";
  for (const int64_t dim : shape) {
    if (text.size() > 1) text += ',';
    text += dim == kUnknown ? "?" : std::to_string(dim);
  }
  return text + "]";
}

}  // namespace tailrace
