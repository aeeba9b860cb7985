#pragma once

#include "tailrace/tensor.h"

namespace tailrace {

/// The values of a tensor of any eight-bit float dtype, as float32.
Tensor decode_float8(const Tensor& from);

/// Rounds float64 values to the nearest of `to`'s eight-bit float dtype, ties to even. What is too
/// large becomes infinity, or NaN where the format has no infinity.
void encode_float8(const Tensor& from, Tensor& to);

}  // namespace tailrace
