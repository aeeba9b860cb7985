#pragma once

#include "graph/op.h"
#include "ops/formulas.h"
#include "ops/linalg/matrix.h"

// What the ops on batches of matrices share.

namespace tailrace {

template <class T>
using Matrices = std::vector<Matrix<T>>;

/// Calls `solve` with one matrix of each input that has rank 2 or more, over their broadcast
/// batches. It returns each output's part, whose size the shape rule gave.
template <class T>
void for_each_matrix(Call& c, FunctionRef<Matrices<T>(Matrices<T>&)> solve);

/// O has `template <class T> Matrices<T> solve(Matrices<T>& inputs) const`.
template <class O>
struct MatrixOp : Op {
  static constexpr DTypes computes_in = kFloat64 | kComplex128;

  template <class T>
  void run(Call& c) const {
    for_each_matrix<T>(
        c, [this](Matrices<T>& inputs) { return static_cast<const O*>(this)->solve(inputs); });
  }
};

// For shape rules.

Shape batch_of(const Fact& matrices);
/// The shape, given that its last two dimensions are equal.
Shape square_shape(const Fact& matrices);
int64_t shorter_side(const Fact& matrices);
/// The shape of X in A X = B, where A has `rows` and `columns`.
Shape solution_shape(const Fact& matrix, int64_t rows, int64_t columns, const Fact& rhs,
                     bool broadcasts);

// For gradient rules.

/// a b, a* b and a b*.
Value times(Value a, Value b);
Value adjoint_times(Value a, Value b);
Value times_adjoint(Value a, Value b);
Value adjoint(Value a);
Value triangle(Value a, bool lower);
Value diagonal_matrix(Value values);
Value diagonal_of(Value a);
/// The lower triangle, with half the diagonal.
Value lower_half(Value a);
Value solve_triangle(Value a, Value b, bool lower, bool transposed = false);
/// a[..., begin:end, :] and a[..., begin:end]. An `end` of 0 stands for the last.
Value row_range(Value a, int64_t begin, int64_t end = 0);
Value column_range(Value a, int64_t begin, int64_t end = 0);

}  // namespace tailrace
