#pragma once

#include <map>
#include <string>

#include "tensor/shapes.h"

namespace tailrace {

/// An Einsum equation, such as "...ij,jk->...ik".
struct Equation {
  /// A label is a character's code. The axes of an ellipsis count down from -1, at its right end.
  using Labels = Ints;
  using Sizes = std::map<int64_t, int64_t>;
  /// In subscripts, this one character stands for the three dots.
  static constexpr char kEllipsis = '.';

  Equation(std::string_view text, int64_t operands);

  /// The text of an equation with these subscripts.
  static std::string spelled(const std::vector<std::string>& inputs, const std::string& output);
  /// The label of each axis of a tensor with these subscripts. Throws if the rank does not suit.
  static Labels labels(const std::string& subscripts, int rank);

  /// The size of every label, given the operands' shapes, which must agree. An operand of unknown
  /// rank tells nothing.
  Sizes sizes(const Shapes& operands) const;
  Shape output_shape(const Shapes& operands) const;

  std::vector<std::string> inputs;
  std::string output;
};

}  // namespace tailrace
