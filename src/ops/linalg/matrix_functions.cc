// The square root, logarithm and exponential of a matrix.

#include "ops/linalg/matrix_op.h"
#include "ops/linalg/spectra.h"

namespace tailrace {
namespace {

using ComplexMatrix = Matrix<Complex128>;

// With a norm of at most kSmallNorm, this many terms of either series reach double precision.
constexpr double kSmallNorm = 0.25;
constexpr int kTerms = 26;

// Bjorck and Hammarling, "A Schur method for the square root of a matrix".
ComplexMatrix triangular_root(const ComplexMatrix& triangle) {
  ComplexMatrix root(triangle.rows, triangle.rows);
  for (int64_t j = 0; j < root.rows; ++j) {
    root(j, j) = std::sqrt(triangle(j, j));
    for (int64_t i = j - 1; i >= 0; --i) {
      Complex128 rest = triangle(i, j);
      for (int64_t k = i + 1; k < j; ++k) rest -= root(i, k) * root(k, j);
      root(i, j) = rest == 0.0 ? 0 : rest / (root(i, i) + root(j, j));
    }
  }
  return root;
}

// Square roots bring the matrix near the identity, where the series converges.
ComplexMatrix triangular_logarithm(const ComplexMatrix& triangle) {
  constexpr int kMostRoots = 1100;
  const auto identity = ComplexMatrix::identity(triangle.rows, triangle.rows);
  ComplexMatrix near = triangle;
  int roots = 0;
  for (; roots < kMostRoots && ComplexMatrix(near).add(-1, identity).norm() > kSmallNorm; ++roots)
    near = triangular_root(near);
  near.add(-1, identity);
  ComplexMatrix total(near.rows, near.rows);
  for (int n = kTerms; n > 0; --n)
    total = near * total.add(std::ldexp(n % 2 == 0 ? -1.0 : 1.0, roots) / n, identity);
  return total;
}

ComplexMatrix through_schur(const ComplexMatrix& a,
                            ComplexMatrix (*function)(const ComplexMatrix&)) {
  if (!std::isfinite(a.norm()))
    return ComplexMatrix(a).add(std::numeric_limits<double>::quiet_NaN(), a);
  const SchurForm form = schur_form(a);
  return form.unitary * function(form.triangle) * form.unitary.adjoint();
}

// The function of [A* dy; 0 A*] has the gradient as its upper right block.
Grads block_gradient(Backprop& b, std::string_view function) {
  const Value a = adjoint(b.x());
  const Value blocks = concat({concat({a, b.dy()}, -1), concat({zeros_like(a), a}, -1)}, -2);
  const Value upper = op("Split", {-2, op(function, {blocks})}, {{"num_split", 2}});
  return {multi_op("Split", {-1, upper}, {{"num_split", 2}})[1]};
}

struct MatrixSquareRoot : Op {
  static constexpr auto signature =
      "MatrixSquareRoot(input: T) -> (output: T); T: type in [float64, float32, float16, complex]";

  static Shape shape(const Fact& input) { return square_shape(input); }
  static void run(Call& c, const Tensor& input) {
    for_each_matrix<Complex128>(c, [&](Matrices<Complex128>& inputs) -> Matrices<Complex128> {
      ComplexMatrix root = through_schur(inputs[0], triangular_root);
      double imaginary = 0;
      for (const Complex128 value : root.values)
        imaginary = std::max(imaginary, std::abs(value.imag()));
      const bool has_no_real_root = !kComplex.has(input.dtype()) && imaginary > 1e-6 * root.norm();
      return {has_no_real_root ? root.add(std::numeric_limits<double>::quiet_NaN(), root) : root};
    });
  }
  static Grads gradient(Backprop& b) { return block_gradient(b, "MatrixSquareRoot"); }
};

struct MatrixLogarithm : Op {
  static constexpr auto signature =
      "MatrixLogarithm(input: T) -> (output: T); T: type in [complex]";

  static Shape shape(const Fact& input) { return square_shape(input); }
  static void run(Call& c) {
    for_each_matrix<Complex128>(c, [](Matrices<Complex128>& inputs) -> Matrices<Complex128> {
      return {through_schur(inputs[0], triangular_logarithm)};
    });
  }
  static Grads gradient(Backprop& b) { return block_gradient(b, "MatrixLogarithm"); }
};

struct MatrixExponential : MatrixOp<MatrixExponential> {
  static constexpr auto signature =
      "MatrixExponential(input: T) -> (output: T); "
      "T: type in [float64, float32, float16, complex]";

  static Shape shape(const Fact& input) { return square_shape(input); }
  // The series for a fraction of the matrix, and then squarings.
  template <class T>
  static Matrices<T> solve(Matrices<T>& inputs) {
    const Matrix<T>& a = inputs[0];
    const double norm = a.norm();
    const int squarings =
        std::isfinite(norm) && norm > kSmallNorm ? std::ilogb(norm / kSmallNorm) + 1 : 0;
    const auto identity = Matrix<T>::identity(a.rows, a.rows);
    Matrix<T> total = identity;
    for (int n = kTerms / 2; n > 0; --n)
      total = Matrix<T>(identity).add(std::ldexp(1.0 / n, -squarings), a * total);
    for (int i = 0; i < squarings; ++i) total = total * total;
    return {total};
  }
  static Grads gradient(Backprop& b) { return block_gradient(b, "MatrixExponential"); }
};

}  // namespace

OpTable matrix_functions_ops() {
  return table<MatrixSquareRoot, MatrixLogarithm, MatrixExponential>;
}

}  // namespace tailrace
