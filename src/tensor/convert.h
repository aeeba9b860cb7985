#pragma once

#include "tailrace/tensor.h"

namespace tailrace {

/// Writes the values of `from` into `to`, which has as many elements, as the Cast op does: floats
/// are cut toward zero, integers wrap, a complex number loses its imaginary part, and a quantized
/// value counts as its integer. Throws UNIMPLEMENTED for strings and handles.
void convert(const Tensor& from, Tensor& to);

}  // namespace tailrace
