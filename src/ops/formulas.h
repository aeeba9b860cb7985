#pragma once

#include "graph/formula.h"

// Phrases that the gradient rules of many families share.

namespace tailrace {

/// A constant where the shape, rank or size is known while the graph is built, and else an op.
Value shape_of(Value x, DType dtype = kInt32);
Value rank_of(Value x);
Value size_of(Value x, DType dtype = kInt32);
/// The scalar x.shape[axis], and the vector x.shape[begin:end]; with no `end`, to the last.
Value dim_of(Value x, int axis);
Value dims_of(Value x, int begin, std::optional<int> end = {});

/// These return `x` itself where they would change nothing.
Value cast(Value x, DType dtype);
Value conj(Value x);

Value zeros_like(Value x);
Value ones_like(Value x);
Value reshape_like(Value x, Value model);
Value concat(const Values& parts, const Operand& axis = 0);
/// SelectV2, which broadcasts.
Value where(Value condition, const Operand& if_true, const Operand& if_false);
Value sum(Value x, const Operand& axes, bool keep_dims = false);

/// Sums `gradient` over the axes along which `x` was broadcast to its shape, and gives it x's
/// shape.
Value unbroadcast(Value gradient, Value x);

}  // namespace tailrace
