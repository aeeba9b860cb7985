#include "ops/linalg/spectra.h"

#include <utility>

// Eigen's vector paths would double the time that this file takes to compile.
#define EIGEN_DONT_VECTORIZE
#include <Eigen/Eigenvalues>
#include <Eigen/SVD>

namespace tailrace {
namespace {

template <class T>
using Dense = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic>;

template <class T>
Dense<T> to_eigen(const Matrix<T>& matrix) {
  Dense<T> result(matrix.rows, matrix.columns);
  for (int64_t i = 0; i < matrix.rows; ++i) {
    for (int64_t j = 0; j < matrix.columns; ++j) result(i, j) = matrix(i, j);
  }
  return result;
}

template <class T>
Matrix<T> from_eigen(const Dense<T>& matrix) {
  Matrix<T> result(matrix.rows(), matrix.cols());
  for (int64_t i = 0; i < result.rows; ++i) {
    for (int64_t j = 0; j < result.columns; ++j) result(i, j) = matrix(i, j);
  }
  return result;
}

template <class T>
Matrix<T> as_row(const auto& vector) {
  Matrix<T> result(1, vector.size());
  for (int64_t j = 0; j < result.columns; ++j) result(0, j) = vector(j);
  return result;
}

void check_converged(Eigen::ComputationInfo info) {
  require(info == Eigen::Success, "the eigenvalues did not converge; is the matrix finite?");
}

template <class T>
SingularValues<T> of_square(const Matrix<T>& matrix, bool with_vectors) {
  const Eigen::JacobiSVD<Dense<T>, Eigen::NoQRPreconditioner> solver(
      to_eigen(matrix), with_vectors ? Eigen::ComputeFullU | Eigen::ComputeFullV : 0);
  if (solver.info() != Eigen::Success) {
    Matrix<T> nans = matrix;
    for (T& value : nans.values) value = std::numeric_limits<double>::quiet_NaN();
    return {nans.corner(1, nans.rows), nans, nans};
  }
  if (!with_vectors) return {as_row<T>(solver.singularValues())};
  return {as_row<T>(solver.singularValues()), from_eigen(solver.matrixU()),
          from_eigen(solver.matrixV())};
}

}  // namespace

template <class T>
Spectrum<T> hermitian_spectrum(const Matrix<T>& matrix, bool with_vectors) {
  const Eigen::SelfAdjointEigenSolver<Dense<T>> solver(
      to_eigen(matrix), with_vectors ? Eigen::ComputeEigenvectors : Eigen::EigenvaluesOnly);
  check_converged(solver.info());
  return {as_row<T>(solver.eigenvalues()),
          with_vectors ? from_eigen(solver.eigenvectors()) : Matrix<T>()};
}

Spectrum<Complex128> general_spectrum(const Matrix<Complex128>& matrix, bool with_vectors) {
  const Eigen::ComplexEigenSolver<Dense<Complex128>> solver(to_eigen(matrix), with_vectors);
  check_converged(solver.info());
  return {as_row<Complex128>(solver.eigenvalues()),
          with_vectors ? from_eigen(solver.eigenvectors()) : Matrix<Complex128>()};
}

Spectrum<Complex128> general_spectrum(const Matrix<double>& matrix, bool with_vectors) {
  const Eigen::EigenSolver<Dense<double>> solver(to_eigen(matrix), with_vectors);
  check_converged(solver.info());
  return {as_row<Complex128>(solver.eigenvalues()),
          with_vectors ? from_eigen<Complex128>(solver.eigenvectors()) : Matrix<Complex128>()};
}

SchurForm schur_form(const Matrix<Complex128>& matrix) {
  const Eigen::ComplexSchur<Dense<Complex128>> solver(to_eigen(matrix));
  check_converged(solver.info());
  return {from_eigen(solver.matrixU()), from_eigen(solver.matrixT())};
}

// A QR decomposition first makes the matrix square.
template <class T>
SingularValues<T> singular_values(const Matrix<T>& matrix, bool with_vectors, bool full) {
  if (matrix.rows == matrix.columns) return of_square(matrix, with_vectors);
  const bool is_tall = matrix.rows > matrix.columns;
  const int64_t n = std::min(matrix.rows, matrix.columns);
  const int64_t width = full && with_vectors ? std::max(matrix.rows, matrix.columns) : n;
  const QrFactors<T> qr(is_tall ? matrix : matrix.adjoint(), width, true);
  const Matrix<T> square = qr.r.corner(n, n);
  SingularValues<T> result = of_square(is_tall ? square : square.adjoint(), with_vectors);
  if (!with_vectors) return result;

  Matrix<T>& long_side = is_tall ? result.left : result.right;
  long_side = long_side.corner(width, width);
  for (int64_t i = n; i < width; ++i) long_side(i, i) = 1;
  long_side = qr.q * long_side;
  Matrix<T>& short_side = is_tall ? result.right : result.left;
  const Matrix<T> pivoted = std::exchange(short_side, Matrix<T>(n, n));
  for (int64_t i = 0; i < n; ++i) short_side.add_row(qr.order[i], 1, pivoted, i);
  return result;
}

template Spectrum<double> hermitian_spectrum(const Matrix<double>&, bool);
template Spectrum<Complex128> hermitian_spectrum(const Matrix<Complex128>&, bool);
template SingularValues<double> singular_values(const Matrix<double>&, bool, bool);
template SingularValues<Complex128> singular_values(const Matrix<Complex128>&, bool, bool);

}  // namespace tailrace
