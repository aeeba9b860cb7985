#include "graph/fact.h"

#include <algorithm>

namespace tailrace {

Fact::Fact() = default;
Fact::Fact(Shape known_shape, DType known_dtype)
    : dtype(known_dtype), shape(std::move(known_shape)) {}
Fact::Fact(Tensor known_value)
    : dtype(known_value.dtype()), shape(known_value.shape()), value(std::move(known_value)) {}
Fact::Fact(const Fact& other) = default;
Fact::Fact(Fact&& other) noexcept = default;
Fact& Fact::operator=(const Fact& other) = default;
Fact& Fact::operator=(Fact&& other) noexcept = default;
Fact::~Fact() = default;

Fact Fact::of_ints(const Ints& values, DType dtype) {
  if (std::ranges::count(values, kUnknownValue) == 0) return Fact(from_ints(values, dtype));
  Fact fact(Shape{std::ssize(values)}, dtype);
  fact.sketch = std::make_shared<Ints>(values);
  return fact;
}

Fact Fact::of_dims(const Shape& shape, DType dtype) {
  if (!shape.has_rank()) return Fact(Shape{kUnknown}, dtype);
  Ints dims(shape.begin(), shape.end());
  std::ranges::replace(dims, kUnknown, kUnknownValue);
  return of_ints(dims, dtype);
}

Fact Fact::of_handle(std::vector<Fact> contents) {
  Fact fact{Shape()};
  fact.contents = std::make_shared<std::vector<Fact>>(std::move(contents));
  return fact;
}

std::optional<int64_t> Fact::as_int() const {
  return value ? std::optional(to_int(value)) : std::nullopt;
}

std::optional<Ints> Fact::as_ints() const {
  if (value) return to_ints(value);
  return shape.elements() == 0 ? std::optional(Ints()) : std::nullopt;
}

std::optional<Ints> Fact::as_partial_ints() const {
  if (value) return to_ints(value);
  if (sketch) return *sketch;
  const int64_t count = shape.elements();
  if (count == kUnknown || count > 2 * int64_t{Shape::kMaxRank}) return std::nullopt;
  return Ints(count, kUnknownValue);
}

Shape Fact::as_shape() const {
  for (const int64_t dim : as_partial_ints().value_or(Ints())) {
    if (dim < 0 && (value || dim != kUnknownValue)) invalid("a dimension cannot be {}", dim);
  }
  with_rank(shape, 1, "a tensor that gives a shape");
  return as_partial_shape();
}

Shape Fact::as_partial_shape() const {
  with_rank_at_most(shape, 1, "a tensor that gives a shape");
  std::optional<Ints> dims = as_partial_ints();
  if (rank() == 0 && value) {
    require(as_int() == -1, "a scalar that gives a shape must be -1, but is {}", value);
  }
  if (rank() != 1 || !dims) return Shape::unknown();
  if (!value) std::ranges::replace(*dims, kUnknownValue, kUnknown);
  return Shape(*dims);
}

Fact Fact::content(size_t index) const {
  return contents && index < contents->size() ? (*contents)[index] : Fact();
}

}  // namespace tailrace
