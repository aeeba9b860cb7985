#pragma once

#include "tailrace/tensor.h"

namespace tailrace {

/// The only element of a tensor. A string is quoted and escaped, and cut at `longest_string` bytes.
std::string element_text(const Tensor& element, std::size_t longest_string);

}  // namespace tailrace
