#pragma once

#include "ops/linalg/matrix.h"

// The iterative decompositions, which are Eigen's. They throw INVALID_ARGUMENT if they do not
// converge, and take no empty matrix. Values come as one row.

namespace tailrace {

template <class T>
struct Spectrum {
  Matrix<T> values;
  Matrix<T> vectors;  ///< As columns, if they were asked for.
};

/// Reads the lower triangle. The values rise.
template <class T>
Spectrum<T> hermitian_spectrum(const Matrix<T>& matrix, bool with_vectors);
/// For a real matrix the values come in the order of its real Schur form; else they rise in
/// magnitude.
Spectrum<Complex128> general_spectrum(const Matrix<double>& matrix, bool with_vectors);
Spectrum<Complex128> general_spectrum(const Matrix<Complex128>& matrix, bool with_vectors);

/// The matrix is `unitary` times `triangle` times the adjoint of `unitary`.
struct SchurForm {
  Matrix<Complex128> unitary;
  Matrix<Complex128> triangle;
};
SchurForm schur_form(const Matrix<Complex128>& matrix);

/// The values fall. A matrix that is not finite gives NaN throughout.
template <class T>
struct SingularValues {
  Matrix<T> values;
  Matrix<T> left;
  Matrix<T> right;
};
template <class T>
SingularValues<T> singular_values(const Matrix<T>& matrix, bool with_vectors, bool full);

}  // namespace tailrace
