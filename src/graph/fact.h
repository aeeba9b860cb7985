#pragma once

#include <limits>
#include <memory>
#include <optional>

#include "base/indirect.h"
#include "tensor/tensors.h"

namespace tailrace {

/// In a sketch, an element whose value is not known.
inline constexpr int64_t kUnknownValue = std::numeric_limits<int32_t>::min();

/// What is known of a tensor: while a graph is built, anything from its dtype alone to its value;
/// during a run, its dtype and shape, and the value of an input that is marked `const`.
struct Fact {
  Fact();
  explicit Fact(Shape known_shape, DType known_dtype = kInvalid);
  explicit Fact(Tensor known_value);
  Fact(const Fact& other);
  Fact(Fact&& other) noexcept;
  Fact& operator=(const Fact& other);
  Fact& operator=(Fact&& other) noexcept;
  ~Fact();

  /// The fact of an integer vector, some of whose elements may be kUnknownValue.
  static Fact of_ints(const Ints& values, DType dtype);
  /// The fact of the vector that lists the dimensions of `shape`.
  static Fact of_dims(const Shape& shape, DType dtype);
  /// The fact of a scalar resource or variant handle that holds such tensors.
  static Fact of_handle(std::vector<Fact> contents);

  int rank() const { return shape.rank(); }

  /// The only element, or all elements, of an integer tensor whose value is known.
  std::optional<int64_t> as_int() const;
  std::optional<Ints> as_ints() const;
  /// Its elements, with kUnknownValue for those that are not known. Empty if not even their number
  /// is known, or if it is larger than any shape's rank and the value is not known.
  std::optional<Ints> as_partial_ints() const;
  /// The shape that this integer vector spells. Known negative elements are refused.
  Shape as_shape() const;
  /// As as_shape, but -1 stands for an unknown dimension, and a scalar -1 for an unknown rank.
  Shape as_partial_shape() const;
  /// What a handle holds, or a fact that knows nothing.
  Fact content(size_t index = 0) const;

  DType dtype = kInvalid;
  bool is_ref = false;
  Shape shape = Shape::unknown();
  /// Null unless wholly known.
  Tensor value;
  /// The elements of a small integer tensor that is known in part, such as a Shape op's result.
  std::shared_ptr<const Ints> sketch;
  /// For a resource or variant: what it holds.
  std::shared_ptr<const std::vector<Fact>> contents;
};

using Facts = Indirect<Fact>;

}  // namespace tailrace
