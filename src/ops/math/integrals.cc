// Functions defined by integrals: the error function and its relatives.

#include <numbers>

#include "ops/math/elementwise.h"

namespace tailrace {
namespace {

using std::numbers::pi;
constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

// The integral of exp(c t^2) from 0 to x, by its power series.
template <class T>
T gaussian_integral(T c, double x) {
  T term = x;
  T total = x;
  for (double n = 1; std::abs(term) > 1e-17 * std::abs(total); ++n) {
    term *= c * x * x / n;
    total += term / ((2 * n) + 1);
  }
  return total;
}

double dawson(double x) {
  if (std::abs(x) < 6.5) return std::exp(-x * x) * gaussian_integral(1.0, x);
  double asymptotic = 1;
  for (int n = 30; n > 0; --n) asymptotic = 1 + (asymptotic * (n - 0.5) / (x * x));
  return asymptotic / (2 * x);
}

// C(x) + i S(x). Away from 0 it comes from the continued fraction of erfc.
Complex128 fresnel(double x) {
  if (std::abs(x) < 2) return gaussian_integral(Complex128(0, pi / 2), x);
  const Complex128 limit = std::copysign(0.5, x) * Complex128(1, 1);
  if (std::abs(x) > 1e16) return limit;
  const Complex128 z = std::sqrt(pi) / 2 * std::abs(x) * Complex128(1, -1);
  Complex128 fraction = z;
  for (int n = 100; n > 0; --n) fraction = z + (n / 2.0 / fraction);
  return limit * (1.0 - (std::exp(Complex128(0, pi / 2 * x * x)) / (std::sqrt(pi) * fraction)));
}

// The dilogarithm of 1 - x. Two reflections bring it within reach of the power series.
double spence(double x) {
  if (!(x > 0) || std::isinf(x)) return x == 0 ? pi * pi / 6 : kNan;
  if (x > 1.5) return -spence(1 / x) - (std::log(x) * std::log(x) / 2);
  if (x < 0.5) return (pi * pi / 6) - (std::log(x) * std::log1p(-x)) - spence(1 - x);
  double total = 0;
  for (int n = 50; n > 0; --n) total = (1 - x) * (total + (1.0 / (n * n)));
  return total;
}

struct Erf : Unary<Erf, kFloats, kLibraryCycles> {
  static constexpr auto signature = "Erf(x: T) -> (y: T); T: type in [floats]";
  static constexpr auto vectorized = simd::UnaryOp::kErf;

  static double apply(double x) { return std::erf(x); }
  static Value slope(Backprop& b) { return 2 / std::sqrt(pi) * op("Exp", {-square(b.x())}); }
};

struct Erfc : Unary<Erfc, kFloats, kLibraryCycles> {
  static constexpr auto signature = "Erfc(x: T) -> (y: T); T: type in [floats]";
  static constexpr auto vectorized = simd::UnaryOp::kErfc;

  static double apply(double x) { return std::erfc(x); }
  static Value slope(Backprop& b) { return -Erf::slope(b); }
};

struct Expint : Unary<Expint, kFloat64, kSeriesCycles> {
  static constexpr auto signature = "Expint(x: T) -> (y: T); T: type in [floats]";

  static double apply(double x) {
    if (!(x >= 0)) return kNan;
    double total = 0;
    if (x > 40) {
      for (int n = 40; n > 0; --n) total = n / x * (1 + total);
      return std::exp(x) / x * (1 + total);
    }
    for (int n = 120; n > 0; --n) total = x / n * (total + (1.0 / n));
    return std::numbers::egamma + std::log(x) + total;
  }
  static Value slope(Backprop& b) { return op("Exp", {b.x()}) / b.x(); }
};

struct Dawsn : Unary<Dawsn, kFloat64, kSeriesCycles> {
  static constexpr auto signature = "Dawsn(x: T) -> (y: T); T: type in [floats]";

  static double apply(double x) { return dawson(x); }
  static Value slope(Backprop& b) { return 1 - 2 * b.x() * b.y(); }
};

struct FresnelCos : Unary<FresnelCos, kFloat64, kSeriesCycles> {
  static constexpr auto signature = "FresnelCos(x: T) -> (y: T); T: type in [floats]";

  static double apply(double x) { return fresnel(x).real(); }
  static Value slope(Backprop& b) { return op("Cos", {pi / 2 * square(b.x())}); }
};

struct FresnelSin : Unary<FresnelSin, kFloat64, kSeriesCycles> {
  static constexpr auto signature = "FresnelSin(x: T) -> (y: T); T: type in [floats]";

  static double apply(double x) { return fresnel(x).imag(); }
  static Value slope(Backprop& b) { return op("Sin", {pi / 2 * square(b.x())}); }
};

struct Spence : Unary<Spence, kFloat64, kSeriesCycles> {
  static constexpr auto signature = "Spence(x: T) -> (y: T); T: type in [floats]";

  static double apply(double x) { return spence(x); }
  static Value slope(Backprop& b) {
    return where(op("Equal", {b.x(), 1}), -1, op("Log", {b.x()}) / (1 - b.x()));
  }
};

}  // namespace

OpTable integrals_ops() { return table<Erf, Erfc, Expint, Dawsn, FresnelCos, FresnelSin, Spence>; }

}  // namespace tailrace
