// Circular and hyperbolic functions. Tanh is among the activations.

#include "ops/math/elementwise.h"

namespace tailrace {
namespace {

constexpr DTypes kDoubles = kFloat64 | kComplex128;

struct Sin : Unary<Sin, kInexact, kLibraryCycles> {
  static constexpr auto signature = "Sin(x: T) -> (y: T); T: type in [floats, complex]";

  static auto apply(auto x) { return std::sin(x); }
  static Value slope(Backprop& b) { return op("Cos", {b.x()}); }
};

struct Cos : Unary<Cos, kInexact, kLibraryCycles> {
  static constexpr auto signature = "Cos(x: T) -> (y: T); T: type in [floats, complex]";

  static auto apply(auto x) { return std::cos(x); }
  static Value slope(Backprop& b) { return -op("Sin", {b.x()}); }
};

struct Tan : Unary<Tan, kDoubles, kLibraryCycles> {
  static constexpr auto signature = "Tan(x: T) -> (y: T); T: type in [floats, complex]";

  static auto apply(auto x) { return std::tan(x); }
  static Value slope(Backprop& b) { return 1 + square(b.y()); }
};

struct Asin : Unary<Asin, kDoubles, kLibraryCycles> {
  static constexpr auto signature = "Asin(x: T) -> (y: T); T: type in [floats, complex]";

  static auto apply(auto x) { return std::asin(x); }
  static Value slope(Backprop& b) { return op("Rsqrt", {1 - square(b.x())}); }
};

struct Acos : Unary<Acos, kDoubles, kLibraryCycles> {
  static constexpr auto signature = "Acos(x: T) -> (y: T); T: type in [floats, complex]";

  static auto apply(auto x) { return std::acos(x); }
  static Value slope(Backprop& b) { return -op("Rsqrt", {1 - square(b.x())}); }
};

struct Atan : Unary<Atan, kDoubles, kLibraryCycles> {
  static constexpr auto signature = "Atan(x: T) -> (y: T); T: type in [floats, complex]";

  static auto apply(auto x) { return std::atan(x); }
  static Value slope(Backprop& b) { return 1 / (1 + square(b.x())); }
};

struct Sinh : Unary<Sinh, kDoubles, kLibraryCycles> {
  static constexpr auto signature = "Sinh(x: T) -> (y: T); T: type in [floats, complex]";

  static auto apply(auto x) { return std::sinh(x); }
  static Value slope(Backprop& b) { return op("Cosh", {b.x()}); }
};

struct Cosh : Unary<Cosh, kDoubles, kLibraryCycles> {
  static constexpr auto signature = "Cosh(x: T) -> (y: T); T: type in [floats, complex]";

  static auto apply(auto x) { return std::cosh(x); }
  static Value slope(Backprop& b) { return op("Sinh", {b.x()}); }
};

struct Asinh : Unary<Asinh, kDoubles, kLibraryCycles> {
  static constexpr auto signature = "Asinh(x: T) -> (y: T); T: type in [floats, complex]";

  static auto apply(auto x) { return std::asinh(x); }
  static Value slope(Backprop& b) { return 1 / op("Cosh", {b.y()}); }
};

struct Acosh : Unary<Acosh, kDoubles, kLibraryCycles> {
  static constexpr auto signature = "Acosh(x: T) -> (y: T); T: type in [floats, complex]";

  static auto apply(auto x) { return std::acosh(x); }
  static Value slope(Backprop& b) { return 1 / op("Sinh", {b.y()}); }
};

struct Atanh : Unary<Atanh, kDoubles, kLibraryCycles> {
  static constexpr auto signature = "Atanh(x: T) -> (y: T); T: type in [floats, complex]";

  static auto apply(auto x) { return std::atanh(x); }
  static Value slope(Backprop& b) { return 1 / (1 - square(b.x())); }
};

struct Atan2 : Binary<Atan2, kFloats, kLibraryCycles> {
  static constexpr auto signature = "Atan2(y: T, x: T) -> (z: T); T: type in [floats]";

  static auto apply(auto y, auto x) { return std::atan2(y, x); }
  static Value scaled(Backprop& b) { return b.dy() / (square(b.x(0)) + square(b.x(1))); }
  static Value by_x(Backprop& b) { return b.x(1) * scaled(b); }
  static Value by_y(Backprop& b) { return -b.x(0) * scaled(b); }
};

}  // namespace

OpTable trigonometry_ops() {
  return table<Sin, Cos, Tan, Asin, Acos, Atan, Sinh, Cosh, Asinh, Acosh, Atanh, Atan2>;
}

}  // namespace tailrace
