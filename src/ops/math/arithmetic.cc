// Sums, differences, products, signs and extremes.

#include "ops/math/elementwise.h"

namespace tailrace {
namespace {

struct AddV2 : Binary<AddV2, kNumbers | kComplex64 | kString> {
  static constexpr auto signature = "AddV2(x: T, y: T) -> (z: T); T: type in [reals, complex]";
  static constexpr auto vectorized = simd::BinaryOp::kAdd;

  static auto apply(auto x, auto y) { return x + y; }
  static String apply(const String& x, const String& y) { return String(std::string(x).append(y)); }
  static Value by_x(Backprop& b) { return b.dy(); }
  static Value by_y(Backprop& b) { return b.dy(); }
};

struct Add : AddV2 {
  static constexpr auto signature =
      "Add(x: T, y: T) -> (z: T); T: type in [floats, uint8, signed, complex, string]";
};

struct Sub : Binary<Sub, kNumbers> {
  static constexpr auto signature = "Sub(x: T, y: T) -> (z: T); T: type in [reals, complex]";
  static constexpr auto vectorized = simd::BinaryOp::kSub;

  static auto apply(auto x, auto y) { return x - y; }
  static Value by_x(Backprop& b) { return b.dy(); }
  static Value by_y(Backprop& b) { return -b.dy(); }
};

struct Mul : Binary<Mul, kNumbers | kComplex64> {
  static constexpr auto signature = "Mul(x: T, y: T) -> (z: T); T: type in [reals, complex]";
  static constexpr auto vectorized = simd::BinaryOp::kMul;

  static auto apply(auto x, auto y) { return x * y; }
  static Value by_x(Backprop& b) { return b.dy() * conj(b.x(1)); }
  static Value by_y(Backprop& b) { return b.dy() * conj(b.x(0)); }
};

struct MulNoNan : Binary<MulNoNan, kInexact> {
  static constexpr auto signature = "MulNoNan(x: T, y: T) -> (z: T); T: type in [floats, complex]";

  template <class T>
  static T apply(T x, T y) {
    return y == T() ? T() : x * y;
  }
  static Value by_x(Backprop& b) { return op("MulNoNan", {b.dy(), b.x(1)}); }
  static Value by_y(Backprop& b) { return op("MulNoNan", {b.x(0), b.dy()}); }
};

struct SquaredDifference : Binary<SquaredDifference, kSignedReals | kComplex128> {
  static constexpr auto signature =
      "SquaredDifference(x: T, y: T) -> (z: T); T: type in [floats, int32, int64, complex]";
  static constexpr auto vectorized = simd::BinaryOp::kSquaredDifference;

  static auto apply(auto x, auto y) { return conjugate(x - y) * (x - y); }
  static Value by_x(Backprop& b) { return 2 * b.dy() * (b.x(0) - b.x(1)); }
  static Value by_y(Backprop& b) { return -by_x(b); }
};

// In a tie the first input gets the gradient.
struct Maximum : Binary<Maximum, kWideReals> {
  static constexpr auto signature = "Maximum(x: T, y: T) -> (z: T); T: type in [reals]";
  static constexpr auto vectorized = simd::BinaryOp::kMax;

  static auto apply(auto x, auto y) { return greater_of(x, y); }
  static Value by_x(Backprop& b) { return where(op("GreaterEqual", {b.x(0), b.x(1)}), b.dy(), 0); }
  static Value by_y(Backprop& b) { return where(op("GreaterEqual", {b.x(0), b.x(1)}), 0, b.dy()); }
};

struct Minimum : Binary<Minimum, kWideReals> {
  static constexpr auto signature = "Minimum(x: T, y: T) -> (z: T); T: type in [reals]";
  static constexpr auto vectorized = simd::BinaryOp::kMin;

  static auto apply(auto x, auto y) { return lesser_of(x, y); }
  static Value by_x(Backprop& b) { return where(op("LessEqual", {b.x(0), b.x(1)}), b.dy(), 0); }
  static Value by_y(Backprop& b) { return where(op("LessEqual", {b.x(0), b.x(1)}), 0, b.dy()); }
};

struct ClipByValue : Op {
  static constexpr auto signature =
      "ClipByValue(t: T, clip_value_min: T, clip_value_max: T) -> (output: T); "
      "T: type in [numbers]";

  static Shape shape(const Fact& t, const Fact& low, const Fact& high) {
    for (const Fact* bound : {&low, &high}) {
      require(bound->rank() == 0 || compatible(bound->shape, t.shape) || !bound->shape.has_rank(),
              "a bound must be a scalar or have the shape {}, but has shape {}", t.shape,
              bound->shape);
    }
    return t.shape;
  }
  static void run(Call& c, const Tensor& t, const Tensor& low, const Tensor& high) {
    c.set_output(0, evaluate("Maximum", {evaluate("Minimum", {t, high}), low}));
  }
  static Grads gradient(Backprop& b) {
    const Value below = op("Less", {b.x(), b.x(1)});
    const Value above = op("Greater", {b.x(), b.x(2)});
    return {where(op("LogicalOr", {below, above}), 0, b.dy()),
            unbroadcast(where(below, b.dy(), 0), b.x(1)),
            unbroadcast(where(above, b.dy(), 0), b.x(2))};
  }
};

struct Neg : Unary<Neg, kSignedReals | kComplex128> {
  static constexpr auto signature = "Neg(x: T) -> (y: T); T: type in [floats, signed, complex]";
  static constexpr auto vectorized = simd::UnaryOp::kNeg;

  static auto apply(auto x) { return -x; }
  static Grads gradient(Backprop& b) { return {-b.dy()}; }
};

struct Abs : Unary<Abs, kSignedReals> {
  static constexpr auto signature = "Abs(x: T) -> (y: T); T: type in [floats, signed]";
  static constexpr auto vectorized = simd::UnaryOp::kAbs;

  static auto apply(auto x) { return x < 0 ? -x : x; }
  static double apply(double x) { return std::abs(x); }
  static Value slope(Backprop& b) { return op("Sign", {b.x()}); }
};

struct Sign : Unary<Sign, kSignedReals | kComplex128> {
  static constexpr auto signature = "Sign(x: T) -> (y: T); T: type in [floats, signed, complex]";

  template <class T>
  static T apply(T x) {
    return is_nan(x) ? x : static_cast<T>(int{x > 0} - int{x < 0});
  }
  static Complex128 apply(Complex128 x) { return x == 0.0 ? 0.0 : x / std::abs(x); }
  static Grads gradient(Backprop& b) { return {zeros_like(b.x())}; }
};

struct Square : Unary<Square, kNumbers> {
  static constexpr auto signature = "Square(x: T) -> (y: T); T: type in [reals, complex]";
  static constexpr auto vectorized = simd::UnaryOp::kSquare;

  static auto apply(auto x) { return x * x; }
  static Value slope(Backprop& b) { return b.x() * 2; }
};

}  // namespace

OpTable arithmetic_ops() {
  return table<AddV2, Add, Sub, Mul, MulNoNan, SquaredDifference, Maximum, Minimum, ClipByValue,
               Neg, Abs, Sign, Square>;
}

}  // namespace tailrace
