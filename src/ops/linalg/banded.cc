// Products and systems with matrices that are given by their diagonals.

#include "ops/linalg/matrix_op.h"

namespace tailrace {
namespace {

// Row i of the result is row i + by of `a`, for a `by` of 1 or -1, or zero where there is none.
Value shifted_rows(Value a, int by) {
  const Value zeros = zeros_like(row_range(a, 0, 1));
  return by > 0 ? concat({row_range(a, 1), zeros}, -2) : concat({zeros, row_range(a, 0, -1)}, -2);
}

// The three diagonals of dy x*, from the upper to the lower, each as a row.
Values diagonals_of_product(Value dy, Value x) {
  const auto diagonal = [&](Value rows) {
    return op("ExpandDims", {sum(dy * conj(rows), -1), -2});
  };
  return {diagonal(shifted_rows(x, 1)), diagonal(x), diagonal(shifted_rows(x, -1))};
}

Values diagonals_of_adjoint(Value upper, Value main, Value lower) {
  return {adjoint(shifted_rows(adjoint(conj(lower)), 1)), conj(main),
          adjoint(shifted_rows(adjoint(conj(upper)), -1))};
}

struct TridiagonalMatMul : MatrixOp<TridiagonalMatMul> {
  static constexpr auto signature =
      "TridiagonalMatMul(superdiag: T, maindiag: T, subdiag: T, rhs: T) -> (output: T); "
      "T: type in [float64, float32, complex]";

  static Shape shape(const Fact& upper, const Fact& main, const Fact& lower, const Fact& rhs) {
    const Shape batch = batch_of(rhs);
    for (const Fact* diagonal : {&upper, &main, &lower}) {
      merge(diagonal->shape, batch + Shape{1, rhs.shape[-2]},
            "the shapes of a diagonal and [..., 1, rows]");
    }
    return rhs.shape;
  }
  template <class T>
  static Matrices<T> solve(Matrices<T>& inputs) {
    const Matrix<T>& x = inputs[3];
    Matrix<T> product(x.rows, x.columns);
    for (int64_t i = 0; i < x.rows; ++i) {
      product.add_row(i, inputs[1](0, i), x, i);
      if (i + 1 < x.rows) product.add_row(i, inputs[0](0, i), x, i + 1);
      if (i > 0) product.add_row(i, inputs[2](0, i), x, i - 1);
    }
    return {product};
  }
  static Grads gradient(Backprop& b) {
    const Values by = diagonals_of_product(b.dy(), b.x(3));
    const Values turned = diagonals_of_adjoint(b.x(0), b.x(1), b.x(2));
    return {by[0], by[1], by[2],
            op("TridiagonalMatMul", {turned[0], turned[1], turned[2], b.dy()})};
  }
};

struct TridiagonalSolve : MatrixOp<TridiagonalSolve> {
  static constexpr auto signature =
      "TridiagonalSolve(diagonals: T, rhs: T) -> (output: T); partial_pivoting: bool = true; "
      "perturb_singular: bool = false; T: type in [float64, float32, complex]";
  bool pivots = attr<bool>("partial_pivoting");
  bool perturbs = attr<bool>("perturb_singular");

  void check() const { require(pivots || !perturbs, "perturb_singular needs partial_pivoting"); }
  static Shape shape(const Fact& diagonals, const Fact& rhs) {
    batch_of(diagonals);
    merge_dims(diagonals.shape[-2], 3, "the number of diagonals and 3");
    return merge(solution_shape(diagonals, diagonals.shape[-1], diagonals.shape[-1], rhs, false),
                 rhs.shape);
  }
  // Row i of the upper factor is u(i, 0), u(i, 1) and u(i, 2), from the diagonal on. A singular
  // matrix gives NaN.
  template <class T>
  Matrices<T> solve(Matrices<T>& inputs) const {
    const Matrix<T>& diagonals = inputs[0];
    Matrix<T>& x = inputs[1];
    const int64_t n = x.rows;
    const double precision = computes_in.has(attr<DType>("T")) ? 0x1p-52 : 0x1p-23;
    const double least_pivot = perturbs ? precision * std::max(diagonals.norm(), precision) : 0;
    Matrix<T> u(n, 3);
    u(0, 0) = diagonals(1, 0);
    u(0, 1) = diagonals(0, 0);
    for (int64_t i = 0; i < n; ++i) {
      if (i + 1 < n) {
        for (int k = 0; k < 3; ++k) u(i + 1, k) = diagonals(2 - k, i + 1);
        if (pivots && std::abs(u(i + 1, 0)) > std::abs(u(i, 0))) {
          u.swap_rows(i, i + 1);
          x.swap_rows(i, i + 1);
        }
      }
      if (std::abs(u(i, 0)) <= least_pivot)
        u(i, 0) = perturbs ? least_pivot : std::numeric_limits<double>::quiet_NaN();
      if (i + 1 == n) break;
      const T factor = u(i + 1, 0) / u(i, 0);
      for (int k = 0; k < 3; ++k)
        u(i + 1, k) = k < 2 ? u(i + 1, k + 1) - (factor * u(i, k + 1)) : 0;
      x.add_row(i + 1, -factor, x, i);
    }
    for (int64_t i = n - 1; i >= 0; --i) {
      for (int k = 1; k < 3 && i + k < n; ++k) x.add_row(i, -u(i, k), x, i + k);
      for (int64_t j = 0; j < x.columns; ++j) x(i, j) /= u(i, 0);
    }
    return {x};
  }
  Grads gradient(Backprop& b) const {
    const Values turned =
        diagonals_of_adjoint(row_range(b.x(), 0, 1), row_range(b.x(), 1, 2), row_range(b.x(), 2));
    const Value by_rhs = op("TridiagonalSolve", {concat(turned, -2), b.dy()},
                            attrs_named({"partial_pivoting", "perturb_singular"}));
    return {-concat(diagonals_of_product(by_rhs, b.y()), -2), by_rhs};
  }
};

// The rows of `matrix` are diagonals, from the highest down. Column i holds the elements of the
// matrix's row i.
struct BandedTriangularSolve : MatrixOp<BandedTriangularSolve> {
  static constexpr auto signature =
      "BandedTriangularSolve(matrix: T, rhs: T) -> (output: T); lower: bool = true; "
      "adjoint: bool = false; T: type in [float64, float32, float16, complex]";
  bool is_lower = attr<bool>("lower");
  bool is_adjoint = attr<bool>("adjoint");

  static Shape shape(const Fact& matrix, const Fact& rhs) {
    const int64_t bands = shorter_side(matrix);
    require(bands == kUnknown || (bands > 0 && bands == matrix.shape[-2]),
            "shape {} does not hold from one band to as many as the matrix has rows", matrix.shape);
    return solution_shape(matrix, matrix.shape[-1], matrix.shape[-1], rhs, true);
  }
  template <class T>
  Matrices<T> solve(Matrices<T>& inputs) const {
    const Matrix<T>& bands = inputs[0];
    Matrix<T>& x = inputs[1];
    const auto element = [&](int64_t i, int64_t j) {
      const int64_t distance = std::abs(i - j);
      const T value = bands(is_lower ? distance : bands.rows - 1 - distance, is_adjoint ? j : i);
      return is_adjoint ? conjugated(value) : value;
    };
    const bool goes_down = is_lower != is_adjoint;
    for (int64_t step = 0; step < x.rows; ++step) {
      const int64_t i = goes_down ? step : x.rows - 1 - step;
      for (int64_t distance = 1; distance < bands.rows && distance <= step; ++distance) {
        const int64_t j = goes_down ? i - distance : i + distance;
        x.add_row(i, -element(i, j), x, j);
      }
      require(element(i, i) != T(), "the matrix is not invertible");
      for (int64_t j = 0; j < x.columns; ++j) x(i, j) /= element(i, i);
    }
    return {x};
  }
  Grads gradient(Backprop& b) const {
    const Value by_rhs = op("BandedTriangularSolve", {b.x(), b.dy()},
                            {{"lower", is_lower}, {"adjoint", !is_adjoint}});
    const Value dense = is_adjoint ? times_adjoint(b.y(), by_rhs) : times_adjoint(by_rhs, b.y());
    const Value range = (dim_of(b.x(), -2) - 1) * (is_lower ? Ints{-1, 0} : Ints{0, 1});
    const Value bands = op("MatrixDiagPartV3", {-dense, range, 0}, {{"align", "LEFT_RIGHT"}});
    const Value as_rows =
        op("Reshape", {bands, concat({dims_of(dense, 0, -2), dims_of(b.x(), -2)})});
    return {unbroadcast(as_rows, b.x()), unbroadcast(by_rhs, b.x(1))};
  }
};

}  // namespace

OpTable banded_ops() { return table<TridiagonalMatMul, TridiagonalSolve, BandedTriangularSolve>; }

}  // namespace tailrace
