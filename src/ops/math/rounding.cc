// Rounding, and tests of what kind of number a float is.

#include "ops/math/elementwise.h"

namespace tailrace {
namespace {

struct Floor : Unary<Floor, kFloats> {
  static constexpr auto signature = "Floor(x: T) -> (y: T); T: type in [floats]";
  static constexpr auto vectorized = simd::UnaryOp::kFloor;

  static double apply(double x) { return std::floor(x); }
};

struct Ceil : Unary<Ceil, kFloats> {
  static constexpr auto signature = "Ceil(x: T) -> (y: T); T: type in [floats]";
  static constexpr auto vectorized = simd::UnaryOp::kCeil;

  static double apply(double x) { return std::ceil(x); }
};

struct Round : Unary<Round, kFloats | kInt64> {
  static constexpr auto signature = "Round(x: T) -> (y: T); T: type in [floats, signed, complex]";
  static constexpr auto vectorized = simd::UnaryOp::kRint;

  static double apply(double x) { return std::rint(x); }
  static int64_t apply(int64_t x) { return x; }
};

struct Rint : Round {
  static constexpr auto signature = "Rint(x: T) -> (y: T); T: type in [floats]";
};

struct NextAfter : Binary<NextAfter, kFloats> {
  static constexpr auto signature =
      "NextAfter(x1: T, x2: T) -> (output: T); T: type in [float64, float32] = float32";

  static auto apply(auto from, auto toward) { return std::nextafter(from, toward); }
  static Value by_x(Backprop& b) { return b.dy(); }
  static Value by_y(Backprop& b) { return zeros_like(b.dy()); }
};

struct IsNan : Unary<IsNan, kFloats> {
  static constexpr auto signature = "IsNan(x: T) -> (y: bool); T: type in [floats]";

  static bool apply(auto x) { return std::isnan(x); }
};

struct IsInf : Unary<IsInf, kFloats> {
  static constexpr auto signature = "IsInf(x: T) -> (y: bool); T: type in [floats]";

  static bool apply(auto x) { return std::isinf(x); }
};

struct IsFinite : Unary<IsFinite, kFloats> {
  static constexpr auto signature = "IsFinite(x: T) -> (y: bool); T: type in [floats]";

  static bool apply(auto x) { return std::isfinite(x); }
};

struct CheckNumerics : Op {
  static constexpr auto signature =
      "stateful CheckNumerics(tensor: T) -> (output: T); T: type in [floats]; message: string";
  static constexpr DTypes computes_in = kFloats;

  static Shape shape(const Fact& tensor) { return tensor.shape; }
  template <class T>
  void run(Call& c, const Tensor& tensor) const {
    bool has_nan = false;
    bool has_infinity = false;
    for (const T x : tensor.values<T>()) {
      has_nan |= std::isnan(x);
      has_infinity |= std::isinf(x);
    }
    require(!has_nan && !has_infinity, "{} : Tensor had {}{}{} values",
            attr<std::string>("message"), has_infinity ? "Inf" : "",
            has_nan && has_infinity ? " and " : "", has_nan ? "NaN" : "");
    c.forward(0);
  }
  Grads gradient(Backprop& b) const {
    return {op("CheckNumerics", {b.dy()},
               {{"message", "in the gradient of: " + attr<std::string>("message")}})};
  }
};

struct CheckNumericsV2 : CheckNumerics {
  static constexpr auto signature =
      "stateful CheckNumericsV2(tensor: T) -> (output: T); T: type in [floats]; message: string";
};

}  // namespace

OpTable rounding_ops() {
  return table<Floor, Ceil, Round, Rint, NextAfter, IsNan, IsInf, IsFinite, CheckNumerics,
               CheckNumericsV2>;
}

}  // namespace tailrace
