#pragma once

#include <vector>

#include "base/arithmetic.h"
#include "tensor/dtypes.h"

// Dense linear algebra on one matrix. T is double or Complex128 throughout.

namespace tailrace {

/// Row-major, and zero when made.
template <class T>
struct Matrix {
  Matrix() = default;
  Matrix(int64_t row_count, int64_t column_count)
      : rows(row_count), columns(column_count), values(checked_mul(rows, columns)) {}
  static Matrix identity(int64_t rows, int64_t columns);
  static Matrix scalar(T value);

  T& operator()(int64_t row, int64_t column) { return values[(row * columns) + column]; }
  const T& operator()(int64_t row, int64_t column) const {
    return values[(row * columns) + column];
  }
  Matrix adjoint() const;
  /// The top left corner, padded with zeros where it is larger.
  Matrix corner(int64_t row_count, int64_t column_count) const;
  Matrix operator*(const Matrix& right) const;
  /// Adds `factor` times a matrix of the same shape.
  Matrix& add(T factor, const Matrix& other);
  /// Adds `factor` times a row of `other` to a row of this, from the column `begin` on.
  void add_row(int64_t row, T factor, const Matrix& other, int64_t other_row, int64_t begin = 0);
  void swap_rows(int64_t a, int64_t b);
  /// The Frobenius norm.
  double norm() const;

  /// X such that one triangle of this matrix, times X, is `right`.
  Matrix solve_triangle(Matrix right, bool lower, bool has_unit_diagonal = false) const;
  /// The lower factor, from the lower triangle. Empty unless the matrix is positive definite.
  Matrix cholesky() const;

  int64_t rows = 0;
  int64_t columns = 0;
  std::vector<T> values;
};

inline double conjugated(double x) { return x; }
inline Complex128 conjugated(Complex128 x) { return std::conj(x); }

/// Gaussian elimination with partial pivoting: row i of L U is row order[i] of the matrix.
template <class T>
struct LuFactors {
  explicit LuFactors(Matrix<T> matrix);
  /// Both throw INVALID_ARGUMENT if a pivot is zero.
  void check_invertible() const;
  Matrix<T> solve(const Matrix<T>& right) const;

  Matrix<T> packed;  ///< L, whose diagonal is 1, below U.
  std::vector<int64_t> order;
  double order_sign = 1;
};

/// Householder reflections: column j of Q R is column order[j] of the matrix. Q has `q_columns`
/// columns, at least as many as the shorter side, and R as many rows.
template <class T>
struct QrFactors {
  QrFactors(Matrix<T> matrix, int64_t q_columns, bool pivots);

  Matrix<T> q;
  Matrix<T> r;
  std::vector<int64_t> order;
};

extern template struct Matrix<double>;
extern template struct Matrix<Complex128>;

}  // namespace tailrace
