#pragma once

#include <string>

#include "tensor/tensors.h"

// A tensor's values as the printing and formatting ops spell them. A negative limit shows all.

namespace tailrace {

/// The first `limit` elements on one line, as in "[1 2][3...]...".
std::string summarize_start(const Tensor& tensor, int64_t limit);

/// As NumPy lays an array out, with `limit` items at each end of each axis: "[1 2 ... 8 9]".
std::string summarize_ends(const Tensor& tensor, int64_t limit);

}  // namespace tailrace
