#pragma once

#include "tailrace/tensor.h"

namespace tailrace::cli {

/// Reads a number, `true` or `false`, or nested lists of them such as "[[1, 2], [3, 4]]". Strings
/// are in double quotes inside a list, where `\"` and `\\` are escapes; outside one, the whole text
/// is the string. Throws if a value does not fit `dtype` or the lists are ragged.
Tensor parse_literal(std::string_view text, DType dtype);

/// The values as nested lists, with the middle of a large tensor left out.
std::string format_values(const Tensor& tensor);

}  // namespace tailrace::cli
