// Determinants, inverses and linear systems.

#include "ops/linalg/matrix_op.h"
#include "ops/linalg/spectra.h"

namespace tailrace {
namespace {

Value scaled_inverse_adjoint(Value matrix, Value scale) {
  return op("ExpandDims", {op("ExpandDims", {scale, -1}), -1}) *
         op("MatrixInverse", {matrix}, {{"adjoint", true}});
}

struct MatrixDeterminant : MatrixOp<MatrixDeterminant> {
  static constexpr auto signature =
      "MatrixDeterminant(input: T) -> (output: T); "
      "T: type in [float16, float32, float64, complex]";

  static Shape shape(const Fact& input) { return subshape(square_shape(input), 0, -2); }
  template <class T>
  static Matrices<T> solve(Matrices<T>& inputs) {
    const LuFactors<T> lu(std::move(inputs[0]));
    T determinant = lu.order_sign;
    for (int64_t i = 0; i < lu.packed.rows; ++i) determinant *= lu.packed(i, i);
    return {Matrix<T>::scalar(determinant)};
  }
  static Grads gradient(Backprop& b) {
    return {scaled_inverse_adjoint(b.x(), b.dy() * conj(b.y()))};
  }
};

struct LogMatrixDeterminant : MatrixOp<LogMatrixDeterminant> {
  static constexpr auto signature =
      "LogMatrixDeterminant(input: T) -> (sign: T, log_abs_determinant: T); "
      "T: type in [float16, float32, float64, complex]";

  static Shape shape(const Fact& input) { return MatrixDeterminant::shape(input); }
  template <class T>
  static Matrices<T> solve(Matrices<T>& inputs) {
    const LuFactors<T> lu(std::move(inputs[0]));
    T sign = lu.order_sign;
    double logarithm = 0;
    for (int64_t i = 0; i < lu.packed.rows; ++i) {
      sign *= lu.packed(i, i) / std::abs(lu.packed(i, i));
      logarithm += std::log(std::abs(lu.packed(i, i)));
    }
    return {Matrix<T>::scalar(std::isfinite(logarithm) ? sign : 0), Matrix<T>::scalar(logarithm)};
  }
  static Grads gradient(Backprop& b) { return {scaled_inverse_adjoint(b.x(), b.dy(1))}; }
};

struct MatrixInverse : MatrixOp<MatrixInverse> {
  static constexpr auto signature =
      "MatrixInverse(input: T) -> (output: T); adjoint: bool = false; "
      "T: type in [float64, float32, float16, complex]";
  bool is_adjoint = attr<bool>("adjoint");

  static Shape shape(const Fact& input) { return square_shape(input); }
  template <class T>
  Matrices<T> solve(Matrices<T>& inputs) const {
    const Matrix<T>& a = inputs[0];
    return {LuFactors<T>(is_adjoint ? a.adjoint() : a).solve(Matrix<T>::identity(a.rows, a.rows))};
  }
  Grads gradient(Backprop& b) const {
    const Value plain = -adjoint_times(b.y(), times_adjoint(b.dy(), b.y()));
    return {is_adjoint ? adjoint(plain) : plain};
  }
};

// The gradient of the matrix, from that of the right-hand side.
Value matrix_gradient(Value solution, Value by_rhs, bool is_adjoint) {
  return is_adjoint ? -times_adjoint(solution, by_rhs) : -times_adjoint(by_rhs, solution);
}

struct MatrixSolve : MatrixOp<MatrixSolve> {
  static constexpr auto signature =
      "MatrixSolve(matrix: T, rhs: T) -> (output: T); adjoint: bool = false; "
      "T: type in [float64, float32, float16, complex]";
  bool is_adjoint = attr<bool>("adjoint");

  static Shape shape(const Fact& matrix, const Fact& rhs) {
    const int64_t n = square_shape(matrix)[-1];
    return solution_shape(matrix, n, n, rhs, false);
  }
  template <class T>
  Matrices<T> solve(Matrices<T>& inputs) const {
    return {LuFactors<T>(is_adjoint ? inputs[0].adjoint() : inputs[0]).solve(inputs[1])};
  }
  Grads gradient(Backprop& b) const {
    const Value by_rhs = op("MatrixSolve", {b.x(), b.dy()}, {{"adjoint", !is_adjoint}});
    return {matrix_gradient(b.y(), by_rhs, is_adjoint), by_rhs};
  }
};

struct MatrixTriangularSolve : MatrixOp<MatrixTriangularSolve> {
  static constexpr auto signature =
      "MatrixTriangularSolve(matrix: T, rhs: T) -> (output: T); lower: bool = true; "
      "adjoint: bool = false; T: type in [floats, complex]";
  bool is_lower = attr<bool>("lower");
  bool is_adjoint = attr<bool>("adjoint");

  static Shape shape(const Fact& matrix, const Fact& rhs) {
    const int64_t n = square_shape(matrix)[-1];
    return solution_shape(matrix, n, n, rhs, true);
  }
  template <class T>
  Matrices<T> solve(Matrices<T>& inputs) const {
    if (is_adjoint) inputs[0] = inputs[0].adjoint();
    return {inputs[0].solve_triangle(std::move(inputs[1]), is_lower != is_adjoint)};
  }
  Grads gradient(Backprop& b) const {
    const Value by_rhs = solve_triangle(b.x(), b.dy(), is_lower, !is_adjoint);
    return {unbroadcast(triangle(matrix_gradient(b.y(), by_rhs, is_adjoint), is_lower), b.x()),
            unbroadcast(by_rhs, b.x(1))};
  }
};

struct MatrixSolveLs : Op {
  static constexpr auto signature =
      "MatrixSolveLs(matrix: T, rhs: T, l2_regularizer: float64) -> (output: T); "
      "T: type in [float64, float32, float16, complex]; fast: bool = true";
  static constexpr DTypes computes_in = kFloat64 | kComplex128;
  bool is_fast = attr<bool>("fast");

  static Shape shape(const Fact& matrix, const Fact& rhs, const Fact& regularizer) {
    with_rank(regularizer.shape, 0, "l2_regularizer");
    batch_of(matrix);
    return solution_shape(matrix, matrix.shape[-2], matrix.shape[-1], rhs, false);
  }
  template <class T>
  static Matrix<T> by_normal_equations(const Matrix<T>& a, const Matrix<T>& b, double regularizer) {
    const bool is_tall = a.rows >= a.columns;
    const Matrix<T> transposed = a.adjoint();
    Matrix<T> gram = is_tall ? transposed * a : a * transposed;
    const Matrix<T> factor =
        gram.add(regularizer, Matrix<T>::identity(gram.rows, gram.rows)).cholesky();
    require(factor.rows == gram.rows,
            "the matrix is rank deficient; set fast to false, or a larger l2_regularizer");
    const Matrix<T> z = factor.adjoint().solve_triangle(
        factor.solve_triangle(is_tall ? transposed * b : b, true), false);
    return is_tall ? z : transposed * z;
  }
  // The shortest solution. Directions that rounding alone keeps from zero are left out.
  template <class T>
  static Matrix<T> by_pseudoinverse(const Matrix<T>& a, const Matrix<T>& b, double precision) {
    if (a.values.empty()) return {a.columns, b.columns};
    const SingularValues<T> svd = singular_values(a, true, false);
    const double least =
        std::real(svd.values(0, 0)) * precision * static_cast<double>(svd.values.columns);
    Matrix<T> z = svd.left.adjoint() * b;
    for (int64_t i = 0; i < z.rows; ++i) {
      const double value = std::real(svd.values(0, i));
      for (int64_t j = 0; j < z.columns; ++j) z(i, j) = value <= least ? 0 : z(i, j) / value;
    }
    return svd.right * z;
  }
  template <class T>
  void run(Call& c) const {
    const double regularizer = c.input(2).item<double>();
    require(regularizer >= 0, "l2_regularizer must not be negative, but is {}", regularizer);
    const double precision = computes_in.has(attr<DType>("T")) ? 0x1p-52 : 0x1p-23;
    for_each_matrix<T>(c, [&](Matrices<T>& in) -> Matrices<T> {
      return {is_fast ? by_normal_equations(in[0], in[1], regularizer)
                      : by_pseudoinverse(in[0], in[1], precision)};
    });
  }
  Grads gradient(Backprop& b) const {
    require(is_fast, "it has no gradient unless fast is true");
    const Value a = b.x();
    const auto solve_gram = [&](Value gram, Value rhs) {
      const Value factor = op(
          "Cholesky", {op("MatrixSetDiag", {gram, diagonal_of(gram) + cast(b.x(2), a.dtype())})});
      return solve_triangle(factor, solve_triangle(factor, rhs, true), true, true);
    };
    const auto if_tall = [&]() -> Values {
      const Value z = solve_gram(adjoint_times(a, a), b.dy());
      return {
          times_adjoint(b.x(1), z) - times(a, times_adjoint(b.y(), z) + times_adjoint(z, b.y())),
          times(a, z)};
    };
    const auto if_wide = [&]() -> Values {
      const Value gram = times_adjoint(a, a);
      const Value by_rhs = solve_gram(gram, times(a, b.dy()));
      return {times_adjoint(solve_gram(gram, b.x(1)), b.dy() - adjoint_times(a, by_rhs)) -
                  times_adjoint(by_rhs, b.y()),
              by_rhs};
    };
    if (shorter_side(a.fact()) != kUnknown) {
      const Values both = a.shape()[-2] >= a.shape()[-1] ? if_tall() : if_wide();
      return {both[0], both[1]};
    }
    const Value is_tall = op("GreaterEqual", {dim_of(a, -2), dim_of(a, -1)});
    const Values tall = if_tall();
    const Values wide = if_wide();
    return {where(is_tall, tall[0], wide[0]), where(is_tall, tall[1], wide[1])};
  }
};

struct Cross : Op {
  static constexpr auto signature = "Cross(a: T, b: T) -> (product: T); T: type in [reals]";
  static constexpr DTypes computes_in = kFloat64 | kInt64 | kUInt64;

  static Shape shape(const Fact& a, const Fact& b) {
    const Shape both = with_rank_at_least(merge(a.shape, b.shape), 1, "each input");
    return with_dim(both, -1, merge_dims(both[-1], 3, "the last dimension and 3"));
  }
  template <class T>
  static void run(Call& c) {
    T* product = c.out<T>();
    for (int64_t start = 0; start < c.input(0).size(); start += 3) {
      const T* a = c.in<T>(0) + start;
      const T* b = c.in<T>(1) + start;
      for (int i = 0; i < 3; ++i)
        product[start + i] = (a[(i + 1) % 3] * b[(i + 2) % 3]) - (a[(i + 2) % 3] * b[(i + 1) % 3]);
    }
  }
  static Grads gradient(Backprop& b) {
    return {op("Cross", {b.x(1), b.dy()}), op("Cross", {b.dy(), b.x()})};
  }
};

struct BatchMatrixDeterminant : MatrixDeterminant {
  static constexpr auto signature =
      "BatchMatrixDeterminant(input: T) -> (output: T); T: type in [float32, float64, complex]";
};

struct BatchMatrixInverse : MatrixInverse {
  static constexpr auto signature =
      "BatchMatrixInverse(input: T) -> (output: T); adjoint: bool = false; "
      "T: type in [float64, float32]";
};

struct BatchMatrixSolve : MatrixSolve {
  static constexpr auto signature =
      "BatchMatrixSolve(matrix: T, rhs: T) -> (output: T); adjoint: bool = false; "
      "T: type in [float64, float32]";
};

struct BatchMatrixTriangularSolve : MatrixTriangularSolve {
  static constexpr auto signature =
      "BatchMatrixTriangularSolve(matrix: T, rhs: T) -> (output: T); lower: bool = true; "
      "adjoint: bool = false; T: type in [float64, float32]";
};

struct BatchMatrixSolveLs : MatrixSolveLs {
  static constexpr auto signature =
      "BatchMatrixSolveLs(matrix: T, rhs: T, l2_regularizer: float64) -> (output: T); "
      "T: type in [float64, float32]; fast: bool = true";
};

}  // namespace

OpTable solvers_ops() {
  return table<MatrixDeterminant, LogMatrixDeterminant, MatrixInverse, MatrixSolve,
               MatrixTriangularSolve, MatrixSolveLs, Cross, BatchMatrixDeterminant,
               BatchMatrixInverse, BatchMatrixSolve, BatchMatrixTriangularSolve,
               BatchMatrixSolveLs>;
}

}  // namespace tailrace
