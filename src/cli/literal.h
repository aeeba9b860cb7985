#pragma once

#include "tailrace/tensor.h"

namespace tailrace::cli {

/// Reads a number, `true` or `false`, or nested lists of them such as "[[1, 2], [3, 4]]". Strings
/// are in double quotes inside a list, where `\"` and `\\` are escapes; outside one, the whole text
/// is the string. Throws if a value does not fit `dtype` or the lists are ragged.
Tensor parse_literal(std::string_view text, DType dtype);

/// One number, `true` or `false`.
Tensor parse_scalar(std::string_view word, DType dtype);

/// A matrix with a row for each line that is not blank. Commas, semicolons, tabs or spaces part the
/// numbers.
Tensor parse_table(const std::vector<std::string>& lines, DType dtype);

/// The values as nested lists, in columns. Unless `is_whole`, the middle of a large tensor is left
/// out.
std::string format_values(const Tensor& tensor, bool is_whole = false);

}  // namespace tailrace::cli
