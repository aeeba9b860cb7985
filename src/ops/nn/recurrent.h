#pragma once

#include "graph/op.h"
#include "ops/formulas.h"
#include "simd/gemm.h"

// What the block LSTM and GRU cells share. A cell's weights have a row for each of its inputs, and
// then one for each element of its state.

namespace tailrace {

/// The sizes of a cell whose input is [..., batch, inputs] and whose state is [batch, cells].
struct CellSize {
  CellSize(const Shape& x, const Shape& state) : batch(x[-2]), inputs(x[-1]), cells(state[1]) {}

  Shape state() const { return {batch, cells}; }
  Shape gates(int64_t count) const { return {batch, mul_dims(count, cells)}; }
  Shape weights(int64_t gates) const { return {add_dims(inputs, cells), mul_dims(gates, cells)}; }

  int64_t batch;
  int64_t inputs;
  int64_t cells;
};

/// Throws unless the inputs [begin, end) can all have this shape.
inline void check_shapes(const Site& site, int begin, int end, const Shape& shape) {
  for (int i = begin; i < end; ++i) {
    require(compatible(site.input(i).shape, shape), "input {} must have shape {}, but has {}", i,
            shape, site.input(i).shape);
  }
}

/// y[rows, n] = x[rows, k] w[k, n], or with w[n, k] transposed, on top of the epilogue.
inline void project(const float* x, const float* w, const simd::GemmShape& size, float* y,
                    const simd::Epilogue& epilogue = {}, bool transposed = false) {
  simd::gemm(size, {x, size.k}, {w, transposed ? size.k : size.n, transposed}, {y, size.n},
             epilogue);
}

/// The gradient of the weights that made `gates` of these two operands.
inline Value weights_gradient(Value x, Value state, Value gates) {
  return op("MatMul", {concat({x, state}, 1), gates}, {{"transpose_a", true}});
}

}  // namespace tailrace
