// Quotients and remainders.

#include "ops/math/elementwise.h"

namespace tailrace {
namespace {

// The lowest integer over -1 wraps, where the instruction would trap.
template <class T>
T quotient(T x, T y) {
  if constexpr (std::is_integral_v<T>) {
    require(y != 0, "integer division by zero");
    if (std::is_signed_v<T> && y == T(-1)) return -x;
  }
  return x / y;
}

template <class T>
T truncated_remainder(T x, T y) {
  if constexpr (std::is_integral_v<T>) {
    return x - (quotient(x, y) * y);
  } else {
    return std::fmod(x, y);
  }
}

template <class T>
bool signs_differ(T remainder, T y) {
  return remainder != 0 && (remainder < T()) != (y < T());
}

struct RealDiv : Binary<RealDiv, kNumbers> {
  static constexpr auto signature = "RealDiv(x: T, y: T) -> (z: T); T: type in [reals, complex]";
  static constexpr auto vectorized = simd::BinaryOp::kDiv;

  static auto apply(auto x, auto y) { return quotient(x, y); }
  static Value by_x(Backprop& b) { return b.dy() / conj(b.x(1)); }
  static Value by_y(Backprop& b) { return b.dy() * conj(-b.x(0) / b.x(1) / b.x(1)); }
};

struct Div : RealDiv {
  static constexpr auto signature = "Div(x: T, y: T) -> (z: T); T: type in [reals, complex]";
};

struct DivNoNan : Binary<DivNoNan, kInexact> {
  static constexpr auto signature = "DivNoNan(x: T, y: T) -> (z: T); T: type in [floats, complex]";

  template <class T>
  static T apply(T x, T y) {
    return y == T() ? T() : x / y;
  }
  static Value by_x(Backprop& b) { return op("DivNoNan", {b.dy(), conj(b.x(1))}); }
  static Value by_y(Backprop& b) { return b.dy() * conj(op("DivNoNan", {-b.y(), b.x(1)})); }
};

struct Xdivy : Binary<Xdivy, kInexact> {
  static constexpr auto signature = "Xdivy(x: T, y: T) -> (z: T); T: type in [floats, complex]";

  template <class T>
  static T apply(T x, T y) {
    return x == T() ? T() : x / y;
  }
  static Value by_x(Backprop& b) {
    return b.dy() * op("Xdivy", {cast(op("NotEqual", {b.x(), 0}), b.x().dtype()), b.x(1)});
  }
  static Value by_y(Backprop& b) { return b.dy() * op("Xdivy", {-b.x(), square(b.x(1))}); }
};

struct TruncateDiv : Binary<TruncateDiv, kWideReals> {
  static constexpr auto signature =
      "TruncateDiv(x: T, y: T) -> (z: T); T: type in [reals, complex]";

  static auto apply(std::integral auto x, auto y) { return quotient(x, y); }
  static auto apply(std::floating_point auto x, auto y) { return std::trunc(x / y); }
};

struct FloorDiv : Binary<FloorDiv, kWideReals> {
  static constexpr auto signature = "FloorDiv(x: T, y: T) -> (z: T); T: type in [reals, complex]";

  static auto apply(std::integral auto x, auto y) {
    return quotient(x, y) - (signs_differ(truncated_remainder(x, y), y) ? 1 : 0);
  }
  static auto apply(std::floating_point auto x, auto y) { return std::floor(x / y); }
};

struct TruncateMod : Binary<TruncateMod, kSignedReals, kLibraryCycles> {
  static constexpr auto signature =
      "TruncateMod(x: T, y: T) -> (z: T); T: type in [int32, int64, floats]";

  static auto apply(auto x, auto y) { return truncated_remainder(x, y); }
};

struct Mod : TruncateMod {
  static constexpr auto signature = "Mod(x: T, y: T) -> (z: T); T: type in [int32, int64, floats]";
};

struct FloorMod : Binary<FloorMod, kWideReals, kLibraryCycles> {
  static constexpr auto signature = "FloorMod(x: T, y: T) -> (z: T); T: type in [reals]";

  static auto apply(auto x, auto y) {
    const auto remainder = truncated_remainder(x, y);
    return signs_differ(remainder, y) ? remainder + y : remainder;
  }
  static Value by_x(Backprop& b) { return b.dy(); }
  static Value by_y(Backprop& b) { return b.dy() * -op("FloorDiv", {b.x(0), b.x(1)}); }
};

struct Reciprocal : Unary<Reciprocal, kInexact | kInt64> {
  static constexpr auto signature =
      "Reciprocal(x: T) -> (y: T); T: type in [floats, signed, complex]";
  static constexpr auto vectorized = simd::UnaryOp::kReciprocal;

  template <class T>
  static T apply(T x) {
    return quotient(T(1), x);
  }
  static Grads gradient(Backprop& b) { return {op("ReciprocalGrad", {b.y(), b.dy()})}; }
};

struct Inv : Reciprocal {
  static constexpr auto signature = "Inv(x: T) -> (y: T); T: type in [floats, signed, complex]";
};

struct ReciprocalGrad : Backward<ReciprocalGrad, kInexact> {
  static constexpr auto signature =
      "ReciprocalGrad(y: T, dy: T) -> (z: T); T: type in [floats, complex]";

  static auto apply(auto y, auto dy) { return -dy * conjugate(y * y); }
  static Value by_x(Backprop& b) { return b.dy() * -2 * conj(b.x(1) * b.x(0)); }
  static Value by_y(Backprop& b) { return op("ReciprocalGrad", {conj(b.x(0)), b.dy()}); }
};

struct InvGrad : ReciprocalGrad {
  static constexpr auto signature = "InvGrad(y: T, dy: T) -> (z: T); T: type in [floats, complex]";
};

}  // namespace

OpTable division_ops() {
  return table<RealDiv, Div, DivNoNan, Xdivy, TruncateDiv, FloorDiv, TruncateMod, Mod, FloorMod,
               Reciprocal, Inv, ReciprocalGrad, InvGrad>;
}

}  // namespace tailrace
