#include "ops/linalg/matrix.h"

#include <algorithm>
#include <numeric>

namespace tailrace {
namespace {

// Applies 1 - tau v v* to the rows and columns of `a` from `start` on. The row `v` has a column for
// each row of `a`.
template <class T>
void reflect(Matrix<T>& a, int64_t start, const Matrix<T>& v, T tau) {
  Matrix<T> projection(1, a.columns);
  for (int64_t i = start; i < a.rows; ++i) projection.add_row(0, conjugated(v(0, i)), a, i, start);
  for (int64_t i = start; i < a.rows; ++i) a.add_row(i, -tau * v(0, i), projection, 0, start);
}

template <class T>
int64_t longest_column(const Matrix<T>& a, int64_t start) {
  std::vector<double> lengths(a.columns);
  for (int64_t i = start; i < a.rows; ++i) {
    for (int64_t j = start; j < a.columns; ++j) lengths[j] += std::norm(a(i, j));
  }
  return std::max_element(lengths.begin() + start, lengths.end()) - lengths.begin();
}

}  // namespace

template <class T>
Matrix<T> Matrix<T>::identity(int64_t rows, int64_t columns) {
  Matrix result(rows, columns);
  for (int64_t i = 0; i < std::min(rows, columns); ++i) result(i, i) = 1;
  return result;
}

template <class T>
Matrix<T> Matrix<T>::scalar(T value) {
  Matrix result(1, 1);
  result(0, 0) = value;
  return result;
}

template <class T>
Matrix<T> Matrix<T>::adjoint() const {
  Matrix result(columns, rows);
  for (int64_t i = 0; i < rows; ++i) {
    for (int64_t j = 0; j < columns; ++j) result(j, i) = conjugated((*this)(i, j));
  }
  return result;
}

template <class T>
Matrix<T> Matrix<T>::corner(int64_t row_count, int64_t column_count) const {
  Matrix result(row_count, column_count);
  for (int64_t i = 0; i < std::min(rows, row_count); ++i) {
    for (int64_t j = 0; j < std::min(columns, column_count); ++j) result(i, j) = (*this)(i, j);
  }
  return result;
}

template <class T>
Matrix<T> Matrix<T>::operator*(const Matrix& right) const {
  Matrix result(rows, right.columns);
  for (int64_t i = 0; i < rows; ++i) {
    for (int64_t k = 0; k < columns; ++k) result.add_row(i, (*this)(i, k), right, k);
  }
  return result;
}

template <class T>
Matrix<T>& Matrix<T>::add(T factor, const Matrix& other) {
  for (int64_t i = 0; i < rows; ++i) add_row(i, factor, other, i);
  return *this;
}

template <class T>
void Matrix<T>::add_row(int64_t row, T factor, const Matrix& other, int64_t other_row,
                        int64_t begin) {
  T* to = values.data() + (row * columns);
  const T* from = other.values.data() + (other_row * columns);
  for (int64_t j = begin; j < columns; ++j) to[j] += factor * from[j];
}

template <class T>
void Matrix<T>::swap_rows(int64_t a, int64_t b) {
  for (int64_t j = 0; j < columns; ++j) std::swap((*this)(a, j), (*this)(b, j));
}

template <class T>
double Matrix<T>::norm() const {
  double total = 0;
  for (const T& value : values) total += std::norm(value);
  return std::sqrt(total);
}

template <class T>
Matrix<T> Matrix<T>::solve_triangle(Matrix right, bool lower, bool has_unit_diagonal) const {
  for (int64_t step = 0; step < rows; ++step) {
    const int64_t i = lower ? step : rows - 1 - step;
    for (int64_t k = lower ? 0 : i + 1; k < (lower ? i : rows); ++k)
      right.add_row(i, -(*this)(i, k), right, k);
    for (int64_t j = 0; j < right.columns && !has_unit_diagonal; ++j) right(i, j) /= (*this)(i, i);
  }
  return right;
}

template <class T>
Matrix<T> Matrix<T>::cholesky() const {
  Matrix upper = adjoint();
  for (int64_t k = 0; k < rows; ++k) {
    if (std::real(upper(k, k)) <= 0) return {};
    const double root = std::sqrt(std::real(upper(k, k)));
    for (int64_t j = 0; j < rows; ++j) upper(k, j) = j > k ? upper(k, j) / root : 0;
    upper(k, k) = root;
    for (int64_t i = k + 1; i < rows; ++i) upper.add_row(i, -conjugated(upper(k, i)), upper, k, i);
  }
  return upper.adjoint();
}

template <class T>
LuFactors<T>::LuFactors(Matrix<T> matrix) : packed(std::move(matrix)), order(packed.rows) {
  std::iota(order.begin(), order.end(), 0);
  for (int64_t k = 0; k < packed.rows; ++k) {
    int64_t pivot = k;
    for (int64_t i = k + 1; i < packed.rows; ++i) {
      if (std::abs(packed(i, k)) > std::abs(packed(pivot, k))) pivot = i;
    }
    if (pivot != k) order_sign = -order_sign;
    packed.swap_rows(k, pivot);
    std::swap(order[k], order[pivot]);
    for (int64_t i = k + 1; i < packed.rows && packed(k, k) != T(); ++i) {
      packed(i, k) /= packed(k, k);
      packed.add_row(i, -packed(i, k), packed, k, k + 1);
    }
  }
}

template <class T>
void LuFactors<T>::check_invertible() const {
  for (int64_t k = 0; k < packed.rows; ++k)
    require(packed(k, k) != T(), "the matrix is not invertible");
}

template <class T>
Matrix<T> LuFactors<T>::solve(const Matrix<T>& right) const {
  check_invertible();
  Matrix<T> ordered(right.rows, right.columns);
  for (int64_t i = 0; i < right.rows; ++i) ordered.add_row(i, 1, right, order[i]);
  return packed.solve_triangle(packed.solve_triangle(std::move(ordered), true, true), false);
}

template <class T>
QrFactors<T>::QrFactors(Matrix<T> matrix, int64_t q_columns, bool pivots)
    : q(Matrix<T>::identity(matrix.rows, q_columns)), r(std::move(matrix)), order(r.columns) {
  std::iota(order.begin(), order.end(), 0);
  const int64_t steps = std::min(r.rows, r.columns);
  std::vector<Matrix<T>> normals(steps, Matrix<T>(1, r.rows));
  std::vector<T> taus(steps);
  for (int64_t k = 0; k < steps; ++k) {
    const int64_t pivot = pivots ? longest_column(r, k) : k;
    std::swap(order[k], order[pivot]);
    for (int64_t i = 0; i < r.rows; ++i) std::swap(r(i, k), r(i, pivot));
    Matrix<T>& v = normals[k];
    for (int64_t i = k + 1; i < r.rows; ++i) v(0, i) = r(i, k);
    const T head = r(k, k);
    if (v.norm() == 0 && std::imag(head) == 0) continue;
    // Reflecting away from the head's own sign avoids cancellation.
    const double diagonal = std::hypot(std::abs(head), v.norm()) * (std::real(head) >= 0 ? -1 : 1);
    for (T& value : v.values) value /= head - diagonal;
    v(0, k) = 1;
    taus[k] = (diagonal - head) / diagonal;
    reflect(r, k, v, conjugated(taus[k]));
    for (int64_t i = k; i < r.rows; ++i) r(i, k) = i == k ? diagonal : 0;
  }
  for (int64_t k = steps - 1; k >= 0; --k) reflect(q, k, normals[k], taus[k]);
  r = r.corner(q_columns, r.columns);
}

template struct Matrix<double>;
template struct Matrix<Complex128>;
template struct LuFactors<double>;
template struct LuFactors<Complex128>;
template struct QrFactors<double>;
template struct QrFactors<Complex128>;

}  // namespace tailrace
