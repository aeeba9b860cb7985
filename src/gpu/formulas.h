#pragma once

#include <span>
#include <string_view>

#include "tensor/dtypes.h"

namespace tailrace::gpu {

/// An elementwise op, as an expression of CUDA C++ in `x`, `y` and `z`, which are its inputs, and
/// `W`, the type that it computes in. An attribute `alpha` is the variable after the inputs.
struct Formula {
  std::string_view type;
  /// Of the last input. Ops that can fail, such as a division of integers, are left to the host.
  DTypes dtypes;
  std::string_view text;
};

std::span<const Formula> formulas();
/// Null if there is none.
const Formula* find_formula(std::string_view type);

}  // namespace tailrace::gpu
