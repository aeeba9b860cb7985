// Factorizations, eigenvalues and singular values.

#include "ops/linalg/matrix_op.h"
#include "ops/linalg/spectra.h"

namespace tailrace {
namespace {

struct Cholesky : MatrixOp<Cholesky> {
  static constexpr auto signature =
      "Cholesky(input: T) -> (output: T); T: type in [float64, float32, float16, complex]";

  static Shape shape(const Fact& input) { return square_shape(input); }
  // A matrix that is not positive definite gives NaN, so that it does not spoil the whole batch.
  template <class T>
  static Matrices<T> solve(Matrices<T>& inputs) {
    Matrix<T> factor = inputs[0].cholesky();
    if (factor.rows > 0) return {std::move(factor)};
    Matrix<T>& failed = inputs[0];
    for (int64_t i = 0; i < failed.rows; ++i) {
      for (int64_t j = 0; j < failed.rows; ++j)
        failed(i, j) = j <= i ? std::numeric_limits<double>::quiet_NaN() : 0;
    }
    return inputs;
  }
  static Grads gradient(Backprop& b) {
    const Value left = solve_triangle(b.y(), lower_half(adjoint_times(b.y(), b.dy())), true, true);
    const Value both = solve_triangle(b.y(), adjoint(left), true, true);
    return {0.5 * (both + adjoint(both))};
  }
};

struct CholeskyGrad : MatrixOp<CholeskyGrad> {
  static constexpr auto signature =
      "CholeskyGrad(l: T, grad: T) -> (output: T); T: type in [float16, float32, float64]";
  static constexpr DTypes computes_in = kFloat64;

  static Shape shape(const Fact& l, const Fact& grad) { return merge(square_shape(l), grad.shape); }
  template <class T>
  static Matrices<T> solve(Matrices<T>& inputs) {
    const auto keep_lower = [](Matrix<T> a, double diagonal_share) {
      for (int64_t i = 0; i < a.rows; ++i) {
        for (int64_t j = i; j < a.rows; ++j) a(i, j) = j == i ? a(i, j) * diagonal_share : 0;
      }
      return a;
    };
    const Matrix<T> upper = keep_lower(inputs[0], 1).adjoint();
    const Matrix<T> middle = keep_lower(upper * keep_lower(inputs[1], 1), 0.5);
    const Matrix<T> both =
        upper.solve_triangle(upper.solve_triangle(middle, false).adjoint(), false);
    return {Matrix<T>(both.rows, both.rows).add(0.5, both).add(0.5, both.adjoint())};
  }
};

struct Lu : MatrixOp<Lu> {
  static constexpr auto signature =
      "Lu(input: T) -> (lu: T, p: output_idx_type); "
      "T: type in [float64, float32, float16, complex]; "
      "output_idx_type: type in [int32, int64] = int32";

  static Shapes shape(const Fact& input) {
    return {square_shape(input), subshape(square_shape(input), 0, -1)};
  }
  template <class T>
  static Matrices<T> solve(Matrices<T>& inputs) {
    const LuFactors<T> lu(std::move(inputs[0]));
    lu.check_invertible();
    Matrix<T> order(1, lu.packed.rows);
    for (int64_t i = 0; i < order.columns; ++i) order(0, i) = static_cast<double>(lu.order[i]);
    return {lu.packed, order};
  }
};

Value real_part(Value x) { return cast(cast(x, kFloat64), x.dtype()); }

struct Qr : MatrixOp<Qr> {
  static constexpr auto signature =
      "Qr(input: T) -> (q: T, r: T); full_matrices: bool = false; "
      "T: type in [float64, float32, float16, complex]";
  bool is_full = attr<bool>("full_matrices");

  Shapes shape(const Fact& input) const {
    const Shape batch = batch_of(input);
    const int64_t inner = is_full ? input.shape[-2] : shorter_side(input);
    return {batch + Shape{input.shape[-2], inner}, batch + Shape{inner, input.shape[-1]}};
  }
  template <class T>
  Matrices<T> solve(Matrices<T>& inputs) const {
    const Matrix<T>& a = inputs[0];
    const QrFactors<T> qr(a, is_full ? a.rows : std::min(a.rows, a.columns), false);
    return {qr.q, qr.r};
  }
  // Liao et al., "Differentiable programming tensor networks".
  static Value with_square_r(Value q, Value r, Value dq, Value dr) {
    const Value half = lower_half(times_adjoint(r, dr) - adjoint_times(dq, q));
    return adjoint(solve_triangle(r, adjoint(dq + times(q, half + adjoint(half))), false));
  }
  Grads gradient(Backprop& b) const {
    const Shape& shape = b.x().shape();
    if (is_full && shape[-1] != kUnknown && shape[-2] > shape[-1]) {
      fail(Code::kUnimplemented, "a tall matrix has no gradient with full_matrices");
    }
    // The columns that make R square, and the rest, which only a wide matrix has.
    const Value side = op("Minimum", {dim_of(b.x(), -2), dim_of(b.x(), -1)});
    const Value widths = op("Pack", {Values{side, dim_of(b.x(), -1) - side}});
    const auto split = [&](Value a) {
      return multi_op("SplitV", {a, widths, -1}, {{"num_split", 2}});
    };
    const Values dr = split(b.dy(1));
    const Value dq = b.dy(0) + times_adjoint(split(b.x())[1], dr[1]);
    return {concat({with_square_r(b.y(0), split(b.y(1))[0], dq, dr[0]), times(b.y(0), dr[1])}, -1)};
  }
};

// 1 / x, but 0 at 0, where equal eigenvalues leave the vectors undetermined.
Value safe_reciprocal(Value x) { return op("DivNoNan", {1, x}); }

// Element (i, j) is 1 / (values[j] - values[i]).
Value inverse_gaps(Value values) {
  return safe_reciprocal(op("ExpandDims", {values, -2}) - op("ExpandDims", {values, -1}));
}

struct SelfAdjointEigV2 : MatrixOp<SelfAdjointEigV2> {
  static constexpr auto signature =
      "SelfAdjointEigV2(input: T) -> (e: T, v: T); compute_v: bool = true; "
      "T: type in [float64, float32, float16, complex]";
  bool with_vectors = attr<bool>("compute_v");

  Shapes shape(const Fact& input) const {
    return {subshape(square_shape(input), 0, -1), with_vectors ? square_shape(input) : Shape{0}};
  }
  template <class T>
  Matrices<T> solve(Matrices<T>& inputs) const {
    const Spectrum<T> spectrum = hermitian_spectrum(inputs[0], with_vectors);
    return {spectrum.values, spectrum.vectors};
  }
  Grads gradient(Backprop& b) const {
    const Value v = with_vectors ? b.y(1) : multi_op("SelfAdjointEigV2", {b.x()})[1];
    Value middle = diagonal_matrix(b.dy(0));
    if (with_vectors) middle = middle + inverse_gaps(b.y(0)) * adjoint_times(v, b.dy(1));
    const Value whole = times(v, times_adjoint(middle, v));
    return {lower_half(whole + adjoint(whole))};
  }
};

// The values are the first row of the result, and the vectors the rest.
struct SelfAdjointEig : MatrixOp<SelfAdjointEig> {
  static constexpr auto signature =
      "SelfAdjointEig(input: T) -> (output: T); T: type in [float64, float32, float16]";
  static constexpr DTypes computes_in = kFloat64;

  static Shape shape(const Fact& input) {
    return with_dim(square_shape(input), -2, add_dims(square_shape(input)[-1], 1));
  }
  template <class T>
  static Matrices<T> solve(Matrices<T>& inputs) {
    const Spectrum<T> spectrum = hermitian_spectrum(inputs[0], true);
    Matrix<T> both = spectrum.values.corner(inputs[0].rows + 1, inputs[0].rows);
    for (int64_t i = 1; i < both.rows; ++i) both.add_row(i, 1, spectrum.vectors, i - 1);
    return {both};
  }
};

struct Eig : SelfAdjointEigV2 {
  static constexpr auto signature =
      "Eig(input: T) -> (e: Tout, v: Tout); compute_v: bool = true; "
      "T: type in [float32, float64, complex]; Tout: type in [complex]";

  void run(Call& c, const Tensor& input) const {
    for_each_matrix<Complex128>(c, [&](Matrices<Complex128>& inputs) -> Matrices<Complex128> {
      Matrix<double> real(inputs[0].rows, inputs[0].rows);
      for (size_t i = 0; i < real.values.size(); ++i) real.values[i] = inputs[0].values[i].real();
      const Spectrum<Complex128> spectrum = kComplex.has(input.dtype())
                                                ? general_spectrum(inputs[0], with_vectors)
                                                : general_spectrum(real, with_vectors);
      return {spectrum.values, spectrum.vectors};
    });
  }
  // Boeddeker et al., "On the computation of complex-valued gradients with application to
  // statistically optimum beamforming".
  Grads gradient(Backprop& b) const {
    const Value v = with_vectors ? b.y(1) : multi_op("Eig", {b.x()}, attrs_named({"Tout"}))[1];
    Value middle = diagonal_matrix(b.dy(0));
    if (with_vectors) {
      const Value turned = adjoint_times(v, b.dy(1));
      const Value stretched =
          times(adjoint_times(v, v), diagonal_matrix(real_part(diagonal_of(turned))));
      middle = middle + conj(inverse_gaps(b.y(0))) * (turned - stretched);
    }
    return {
        cast(op("MatrixSolve", {v, times_adjoint(middle, v)}, {{"adjoint", true}}), b.x().dtype())};
  }
};

struct Svd : MatrixOp<Svd> {
  static constexpr auto signature =
      "Svd(input: T) -> (s: T, u: T, v: T); compute_uv: bool = true; "
      "full_matrices: bool = false; T: type in [float64, float32, float16, complex]";
  static constexpr auto limits =
      "With compute_uv, the gradient needs the last two dimensions to be known.";
  bool with_vectors = attr<bool>("compute_uv");
  bool is_full = attr<bool>("full_matrices");

  Shapes shape(const Fact& input) const {
    const Shape batch = batch_of(input);
    const auto vectors = [&](int64_t side) {
      return with_vectors ? batch + Shape{side, is_full ? side : shorter_side(input)} : Shape{0};
    };
    return {batch + Shape{shorter_side(input)}, vectors(input.shape[-2]), vectors(input.shape[-1])};
  }
  template <class T>
  Matrices<T> solve(Matrices<T>& inputs) const {
    const Matrix<T>& a = inputs[0];
    if (a.values.empty())
      return {{}, Matrix<T>::identity(a.rows, a.rows), Matrix<T>::identity(a.columns, a.columns)};
    const SingularValues<T> svd = singular_values(a, with_vectors, is_full);
    return {svd.values, svd.left, svd.right};
  }
  // Townsend, "Differentiating the singular value decomposition", for a matrix that is not tall.
  Value wide_gradient(Backprop& b, int left, int right, int64_t rows, int64_t columns) const {
    const Value s = b.y(0);
    const Value u = b.y(left);
    const Value v = column_range(b.y(right), 0, rows);
    const Value dv = column_range(b.dy(right), 0, rows);
    const Value gaps = inverse_gaps(s * s);
    const auto symmetric = [&](Value turn) { return gaps * turn + adjoint(gaps * turn); };
    const Value v_turn = adjoint_times(v, dv);
    Value diagonal = b.dy(0);
    if (kComplex.has(s.dtype()))
      diagonal = diagonal + 0.5 * safe_reciprocal(s) * diagonal_of(conj(v_turn) - v_turn);
    const Value middle = diagonal_matrix(diagonal) +
                         symmetric(adjoint_times(u, b.dy(left))) * op("ExpandDims", {s, -2}) +
                         op("ExpandDims", {s, -1}) * symmetric(v_turn);
    if (rows == columns) return times(u, times_adjoint(middle, v));
    Value outside = adjoint(dv - times(v, v_turn));
    if (is_full)
      outside = outside - times_adjoint(adjoint_times(v, column_range(b.dy(right), rows)),
                                        column_range(b.y(right), rows));
    return times(u,
                 times_adjoint(middle, v) + op("ExpandDims", {safe_reciprocal(s), -1}) * outside);
  }
  Grads gradient(Backprop& b) const {
    if (!with_vectors) {
      const Values svd = multi_op("Svd", {b.x()});
      return {times_adjoint(svd[1] * op("ExpandDims", {b.dy(0), -2}), svd[2])};
    }
    const int64_t rows = b.x().shape()[-2];
    const int64_t columns = b.x().shape()[-1];
    if (rows == kUnknown || columns == kUnknown) {
      fail(Code::kUnimplemented, "its gradient needs the last two dimensions of shape {}",
           b.x().shape());
    }
    if (is_full && std::abs(rows - columns) > 1) {
      fail(Code::kUnimplemented, "with full_matrices, shape {} has no gradient", b.x().shape());
    }
    return {rows <= columns ? wide_gradient(b, 1, 2, rows, columns)
                            : adjoint(wide_gradient(b, 2, 1, columns, rows))};
  }
};

struct BatchCholesky : Cholesky {
  static constexpr auto signature =
      "BatchCholesky(input: T) -> (output: T); T: type in [float64, float32]";
};

struct BatchCholeskyGrad : CholeskyGrad {
  static constexpr auto signature =
      "BatchCholeskyGrad(l: T, grad: T) -> (output: T); T: type in [float32, float64]";
};

struct BatchSelfAdjointEig : SelfAdjointEig {
  static constexpr auto signature =
      "BatchSelfAdjointEig(input: T) -> (output: T); T: type in [float64, float32]";
};

struct BatchSelfAdjointEigV2 : SelfAdjointEigV2 {
  static constexpr auto signature =
      "BatchSelfAdjointEigV2(input: T) -> (e: T, v: T); compute_v: bool = true; "
      "T: type in [float64, float32]";
};

struct BatchSvd : Svd {
  static constexpr auto signature =
      "BatchSvd(input: T) -> (s: T, u: T, v: T); compute_uv: bool = true; "
      "full_matrices: bool = false; T: type in [float64, float32, complex]";
};

}  // namespace

OpTable decompositions_ops() {
  return table<Cholesky, CholeskyGrad, Lu, Qr, SelfAdjointEigV2, SelfAdjointEig, Eig, Svd,
               BatchCholesky, BatchCholeskyGrad, BatchSelfAdjointEig, BatchSelfAdjointEigV2,
               BatchSvd>;
}

}  // namespace tailrace
