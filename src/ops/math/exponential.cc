// Powers, roots, exponentials and logarithms.

#include "ops/math/elementwise.h"

namespace tailrace {
namespace {

double log_of_one_plus(double x) { return std::log1p(x); }

Complex128 log_of_one_plus(Complex128 x) {
  if (std::abs(x) > 0.5) return std::log(1.0 + x);
  return {std::log1p(std::norm(x) + (2 * x.real())) / 2, std::atan2(x.imag(), 1 + x.real())};
}

struct Sqrt : Unary<Sqrt, kInexact> {
  static constexpr auto signature = "Sqrt(x: T) -> (y: T); T: type in [floats, complex]";
  static constexpr auto vectorized = simd::UnaryOp::kSqrt;

  static auto apply(auto x) { return std::sqrt(x); }
  static Grads gradient(Backprop& b) { return {op("SqrtGrad", {b.y(), b.dy()})}; }
};

struct SqrtGrad : Backward<SqrtGrad, kInexact> {
  static constexpr auto signature = "SqrtGrad(y: T, dy: T) -> (z: T); T: type in [floats, complex]";

  template <class T>
  static T apply(T y, T dy) {
    return T(0.5) * dy / conjugate(y);
  }
  static Value by_x(Backprop& b) { return -conj(b.dy() / b.x()) * b.y(); }
  static Value by_y(Backprop& b) { return 0.5 * b.dy() / b.x(); }
};

struct Rsqrt : Unary<Rsqrt, kInexact> {
  static constexpr auto signature = "Rsqrt(x: T) -> (y: T); T: type in [floats, complex]";
  static constexpr auto vectorized = simd::UnaryOp::kRsqrt;

  static auto apply(auto x) { return 1.0 / std::sqrt(x); }
  static Grads gradient(Backprop& b) { return {op("RsqrtGrad", {b.y(), b.dy()})}; }
};

struct RsqrtGrad : Backward<RsqrtGrad, kInexact> {
  static constexpr auto signature =
      "RsqrtGrad(y: T, dy: T) -> (z: T); T: type in [floats, complex]";

  template <class T>
  static T apply(T y, T dy) {
    return T(-0.5) * (dy * conjugate(y)) * conjugate(y * y);
  }
  static Value by_x(Backprop& b) { return -1.5 * conj(b.dy()) * b.x(1) * square(conj(b.x())); }
  static Value by_y(Backprop& b) { return op("RsqrtGrad", {conj(b.x()), b.dy()}); }
};

struct Exp : Unary<Exp, kInexact, kLibraryCycles> {
  static constexpr auto signature = "Exp(x: T) -> (y: T); T: type in [floats, complex]";
  static constexpr auto vectorized = simd::UnaryOp::kExp;

  static auto apply(auto x) { return std::exp(x); }
  static Value slope(Backprop& b) { return b.y(); }
};

struct Expm1 : Unary<Expm1, kInexact, kLibraryCycles> {
  static constexpr auto signature = "Expm1(x: T) -> (y: T); T: type in [floats, complex]";
  static constexpr auto vectorized = simd::UnaryOp::kExpm1;

  static double apply(double x) { return std::expm1(x); }
  static Complex128 apply(Complex128 x) {
    return std::abs(x) > 1 ? std::exp(x) - 1.0 : 2.0 * std::exp(x / 2.0) * std::sinh(x / 2.0);
  }
  static Value slope(Backprop& b) { return op("Exp", {b.x()}); }
};

struct Log : Unary<Log, kInexact, kLibraryCycles> {
  static constexpr auto signature = "Log(x: T) -> (y: T); T: type in [floats, complex]";
  static constexpr auto vectorized = simd::UnaryOp::kLog;

  static auto apply(auto x) { return std::log(x); }
  static Value slope(Backprop& b) { return op("Reciprocal", {b.x()}); }
};

struct Log1p : Unary<Log1p, kInexact, kLibraryCycles> {
  static constexpr auto signature = "Log1p(x: T) -> (y: T); T: type in [floats, complex]";
  static constexpr auto vectorized = simd::UnaryOp::kLog1p;

  static auto apply(auto x) { return log_of_one_plus(x); }
  static Value slope(Backprop& b) { return op("Reciprocal", {1 + b.x()}); }
};

struct Xlogy : Binary<Xlogy, kFloat64 | kComplex128, kLibraryCycles> {
  static constexpr auto signature = "Xlogy(x: T, y: T) -> (z: T); T: type in [floats, complex]";

  static auto apply(auto x, auto y) { return x == 0.0 ? 0.0 : x * std::log(y); }
  static Value by_x(Backprop& b) {
    return b.dy() * op("Xlogy", {cast(op("NotEqual", {b.x(), 0}), b.x().dtype()), b.x(1)});
  }
  static Value by_y(Backprop& b) { return b.dy() * op("Xdivy", {b.x(), b.x(1)}); }
};

struct Xlog1py : Binary<Xlog1py, kFloat64 | kComplex128, kLibraryCycles> {
  static constexpr auto signature = "Xlog1py(x: T, y: T) -> (z: T); T: type in [floats, complex]";

  static auto apply(auto x, auto y) { return x == 0.0 ? 0.0 : x * log_of_one_plus(y); }
  static Value by_x(Backprop& b) {
    return b.dy() * op("Xlog1py", {cast(op("NotEqual", {b.x(), 0}), b.x().dtype()), b.x(1)});
  }
  static Value by_y(Backprop& b) { return b.dy() * op("Xdivy", {b.x(), b.x(1) + 1}); }
};

struct Pow : Binary<Pow, kInexact | kInt64, kLibraryCycles> {
  static constexpr auto signature =
      "Pow(x: T, y: T) -> (z: T); T: type in [floats, signed, complex]";

  static auto apply(auto x, auto y) { return std::pow(x, y); }
  // Networks mostly ask for squares and cubes.
  static float apply(float x, float y) {
    if (y == 2) return x * x;
    return y == 3 ? static_cast<float>(double{x} * x * x) : std::pow(x, y);
  }
  static Complex128 apply(Complex128 x, Complex128 y) { return y == 0.0 ? 1.0 : std::pow(x, y); }
  static int64_t apply(int64_t x, int64_t y) {
    require(y >= 0, "an integer cannot be raised to the negative power {}", y);
    int64_t power = 1;
    for (; y != 0; y /= 2, x *= x) {
      if (y % 2 != 0) power *= x;
    }
    return power;
  }
  static Value by_x(Backprop& b) { return b.dy() * conj(b.x(1) * op("Pow", {b.x(), b.x(1) - 1})); }
  static Value by_y(Backprop& b) {
    const Value has_log = op(kComplex.has(b.x().dtype()) ? "NotEqual" : "Greater", {b.x(), 0});
    return b.dy() * conj(b.y() * op("Log", {where(has_log, b.x(), 1)}));
  }
};

}  // namespace

OpTable exponential_ops() {
  return table<Sqrt, SqrtGrad, Rsqrt, RsqrtGrad, Exp, Expm1, Log, Log1p, Xlogy, Xlog1py, Pow>;
}

}  // namespace tailrace
