// The gamma, zeta and Bessel functions and their relatives.

#define EIGEN_DONT_VECTORIZE
#include <numbers>
#include <unsupported/Eigen/SpecialFunctions>

#include "ops/math/elementwise.h"

namespace tailrace {
namespace {

namespace special = Eigen::numext;
using std::numbers::pi;
constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

double normal_quantile(double p) { return p < 0 || p > 1 ? kNan : special::ndtri(p); }

// f(x) / x for an odd f whose slope at 0 is 1/2.
Value over_x(Value f, Value x) {
  const Value is_zero = op("Equal", {x, 0});
  return where(is_zero, 0.5, f / where(is_zero, 1, x));
}

struct Lgamma : Unary<Lgamma, kFloat64, kSeriesCycles> {
  static constexpr auto signature = "Lgamma(x: T) -> (y: T); T: type in [floats]";

  static double apply(double x) { return special::lgamma(x); }
  static Value slope(Backprop& b) { return op("Digamma", {b.x()}); }
};

struct Digamma : Unary<Digamma, kFloat64, kSeriesCycles> {
  static constexpr auto signature = "Digamma(x: T) -> (y: T); T: type in [floats]";

  static double apply(double x) { return special::digamma(x); }
  static Value slope(Backprop& b) { return op("Polygamma", {1, b.x()}); }
};

struct Ndtri : Unary<Ndtri, kFloat64, kSeriesCycles> {
  static constexpr auto signature = "Ndtri(x: T) -> (y: T); T: type in [floats]";

  static double apply(double x) { return normal_quantile(x); }
  static Value slope(Backprop& b) { return std::sqrt(2 * pi) * op("Exp", {square(b.y()) / 2}); }
};

struct Erfinv : Unary<Erfinv, kFloat64, kSeriesCycles> {
  static constexpr auto signature = "Erfinv(x: T) -> (y: T); T: type in [floats]";

  static double apply(double x) {
    // Near 0, x + 1 would lose the digits of x.
    if (std::abs(x) < 1e-4) return std::sqrt(pi) / 2 * x * (1 + (pi / 12 * x * x));
    return std::copysign(normal_quantile((1 - std::abs(x)) / 2), x) / std::numbers::sqrt2;
  }
  static Value slope(Backprop& b) { return std::sqrt(pi) / 2 * op("Exp", {square(b.y())}); }
};

struct BesselI0 : Unary<BesselI0, kFloat64, kSeriesCycles> {
  static constexpr auto signature = "BesselI0(x: T) -> (y: T); T: type in [floats]";

  static double apply(double x) { return special::bessel_i0(x); }
  static Value slope(Backprop& b) { return op("BesselI1", {b.x()}); }
};

struct BesselI0e : Unary<BesselI0e, kFloat64, kSeriesCycles> {
  static constexpr auto signature = "BesselI0e(x: T) -> (y: T); T: type in [floats]";

  static double apply(double x) { return special::bessel_i0e(x); }
  static Value slope(Backprop& b) { return op("BesselI1e", {b.x()}) - op("Sign", {b.x()}) * b.y(); }
};

struct BesselI1 : Unary<BesselI1, kFloat64, kSeriesCycles> {
  static constexpr auto signature = "BesselI1(x: T) -> (y: T); T: type in [floats]";

  static double apply(double x) { return special::bessel_i1(x); }
  static Value slope(Backprop& b) { return op("BesselI0", {b.x()}) - over_x(b.y(), b.x()); }
};

struct BesselI1e : Unary<BesselI1e, kFloat64, kSeriesCycles> {
  static constexpr auto signature = "BesselI1e(x: T) -> (y: T); T: type in [floats]";

  static double apply(double x) { return special::bessel_i1e(x); }
  static Value slope(Backprop& b) {
    return op("BesselI0e", {b.x()}) - b.y() * op("Sign", {b.x()}) - over_x(b.y(), b.x());
  }
};

struct BesselJ0 : Unary<BesselJ0, kFloat64, kSeriesCycles> {
  static constexpr auto signature = "BesselJ0(x: T) -> (y: T); T: type in [floats]";

  static double apply(double x) { return special::bessel_j0(x); }
  static Value slope(Backprop& b) { return -op("BesselJ1", {b.x()}); }
};

struct BesselJ1 : Unary<BesselJ1, kFloat64, kSeriesCycles> {
  static constexpr auto signature = "BesselJ1(x: T) -> (y: T); T: type in [floats]";

  static double apply(double x) { return special::bessel_j1(x); }
  static Value slope(Backprop& b) { return op("BesselJ0", {b.x()}) - over_x(b.y(), b.x()); }
};

struct BesselK0 : Unary<BesselK0, kFloat64, kSeriesCycles> {
  static constexpr auto signature = "BesselK0(x: T) -> (y: T); T: type in [floats]";

  static double apply(double x) { return special::bessel_k0(x); }
  static Value slope(Backprop& b) { return -op("BesselK1", {b.x()}); }
};

struct BesselK0e : Unary<BesselK0e, kFloat64, kSeriesCycles> {
  static constexpr auto signature = "BesselK0e(x: T) -> (y: T); T: type in [floats]";

  static double apply(double x) { return special::bessel_k0e(x); }
  static Value slope(Backprop& b) { return b.y() - op("BesselK1e", {b.x()}); }
};

struct BesselK1 : Unary<BesselK1, kFloat64, kSeriesCycles> {
  static constexpr auto signature = "BesselK1(x: T) -> (y: T); T: type in [floats]";

  static double apply(double x) { return special::bessel_k1(x); }
  static Value slope(Backprop& b) { return -op("BesselK0", {b.x()}) - b.y() / b.x(); }
};

struct BesselK1e : Unary<BesselK1e, kFloat64, kSeriesCycles> {
  static constexpr auto signature = "BesselK1e(x: T) -> (y: T); T: type in [floats]";

  static double apply(double x) { return special::bessel_k1e(x); }
  static Value slope(Backprop& b) { return b.y() - b.y() / b.x() - op("BesselK0e", {b.x()}); }
};

struct BesselY0 : Unary<BesselY0, kFloat64, kSeriesCycles> {
  static constexpr auto signature = "BesselY0(x: T) -> (y: T); T: type in [floats]";

  static double apply(double x) { return special::bessel_y0(x); }
  static Value slope(Backprop& b) { return -op("BesselY1", {b.x()}); }
};

struct BesselY1 : Unary<BesselY1, kFloat64, kSeriesCycles> {
  static constexpr auto signature = "BesselY1(x: T) -> (y: T); T: type in [floats]";

  static double apply(double x) { return special::bessel_y1(x); }
  static Value slope(Backprop& b) { return op("BesselY0", {b.x()}) - b.y() / b.x(); }
};

// The series for zeta takes a step for each unit that its argument lies below zero.
double within_reach(double q) {
  if (q < -1e4 && q != std::floor(q))
    fail(Code::kUnimplemented, "the argument {} is below -10000", q);
  return q;
}

// At a pole, Eigen casts the order to an integer to see if it is even, as all larger ones are.
double castable(double order, double at) {
  return at <= 0 && at == std::floor(at) ? std::min(order, 0x1p62) : order;
}

struct Zeta : Binary<Zeta, kFloat64, kSeriesCycles> {
  static constexpr auto signature = "Zeta(x: T, q: T) -> (z: T); T: type in [float32, float64]";
  static constexpr auto limits = "The second input must be -10000 or more.";

  static double apply(double x, double q) {
    // Where even the first term underflows, Eigen multiplies zero by infinity.
    if (x > 1 && q > 1 && std::pow(q, -x) == 0) return 0;
    return special::zeta(castable(x, q), within_reach(q));
  }
  static Value by_y(Backprop& b) { return b.dy() * -b.x() * op("Zeta", {b.x() + 1, b.x(1)}); }
};

struct Polygamma : Binary<Polygamma, kFloat64, kSeriesCycles> {
  static constexpr auto signature =
      "Polygamma(a: T, x: T) -> (z: T); T: type in [float32, float64]";
  static constexpr auto limits = Zeta::limits;

  static double apply(double n, double x) {
    return special::polygamma(castable(n, x), within_reach(x));
  }
  static Value by_y(Backprop& b) { return b.dy() * op("Polygamma", {b.x() + 1, b.x(1)}); }
};

struct Igamma : Binary<Igamma, kFloat64, kSeriesCycles> {
  static constexpr auto signature = "Igamma(a: T, x: T) -> (z: T); T: type in [floats]";

  static double apply(double a, double x) { return special::igamma(a, x); }
  static Value by_x(Backprop& b) { return b.dy() * op("IgammaGradA", {b.x(), b.x(1)}); }
  static Value by_y(Backprop& b) {
    return b.dy() * op("Exp", {(b.x() - 1) * op("Log", {b.x(1)}) - b.x(1) - op("Lgamma", {b.x()})});
  }
};

struct Igammac : Binary<Igammac, kFloat64, kSeriesCycles> {
  static constexpr auto signature = "Igammac(a: T, x: T) -> (z: T); T: type in [floats]";

  static double apply(double a, double x) { return special::igammac(a, x); }
  static Value by_x(Backprop& b) { return -Igamma::by_x(b); }
  static Value by_y(Backprop& b) { return -Igamma::by_y(b); }
};

Grads no_second_derivative() { fail(Code::kNotFound, "it has no gradient"); }

struct IgammaGradA : Binary<IgammaGradA, kFloat64, kSeriesCycles> {
  static constexpr auto signature =
      "IgammaGradA(a: T, x: T) -> (z: T); T: type in [float32, float64]";

  static double apply(double a, double x) { return special::igamma_der_a(a, x); }
  static Grads gradient() { return no_second_derivative(); }
};

struct RandomGammaGrad : Binary<RandomGammaGrad, kFloat64, kSeriesCycles> {
  static constexpr auto signature =
      "RandomGammaGrad(alpha: T, sample: T) -> (output: T); T: type in [float32, float64]";

  static double apply(double alpha, double sample) {
    return special::gamma_sample_der_alpha(alpha, sample);
  }
  static Grads gradient() { return no_second_derivative(); }
};

struct Betainc : Op {
  static constexpr auto signature =
      "Betainc(a: T, b: T, x: T) -> (z: T); T: type in [float32, float64]";
  static constexpr DTypes computes_in = kFloat64;

  // Each input is a scalar or has the result's shape.
  static Shape shape(const Site& site) {
    Shape result = Shape::unknown();
    bool all_scalars = true;
    for (const Fact& input : site.inputs()) {
      if (input.rank() != 0) result = merge(result, input.shape, "the shapes of the inputs");
      all_scalars &= input.rank() == 0;
    }
    return all_scalars ? Shape() : result;
  }
  static void run(Call& c, const Tensor& a, const Tensor& b, const Tensor& x) {
    const std::span<double> z = c.output().values<double>();
    for (size_t i = 0; i < z.size(); ++i) {
      const auto at = [i](const Tensor& input) {
        return input.data<double>()[input.rank() == 0 ? 0 : i];
      };
      z[i] = special::betainc(at(a), at(b), at(x));
    }
  }
  static Grads gradient(Backprop& b) {
    const Value log_beta =
        op("Lgamma", {b.x(0)}) + op("Lgamma", {b.x(1)}) - op("Lgamma", {b.x(0) + b.x(1)});
    const Value log_density =
        op("Xlog1py", {b.x(1) - 1, -b.x(2)}) + op("Xlogy", {b.x(0) - 1, b.x(2)}) - log_beta;
    return {{}, {}, unbroadcast(b.dy() * op("Exp", {log_density}), b.x(2))};
  }
};

}  // namespace

OpTable special_ops() {
  return table<Lgamma, Digamma, Ndtri, Erfinv, BesselI0, BesselI0e, BesselI1, BesselI1e, BesselJ0,
               BesselJ1, BesselK0, BesselK0e, BesselK1, BesselK1e, BesselY0, BesselY1, Zeta,
               Polygamma, Igamma, Igammac, IgammaGradA, RandomGammaGrad, Betainc>;
}

}  // namespace tailrace
