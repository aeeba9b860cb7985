// Making complex numbers and taking them apart.

#include "ops/math/elementwise.h"

namespace tailrace {
namespace {

Value complex_like(Value model, const Operand& real, const Operand& imaginary) {
  return op("Complex", {real, imaginary}, {{"Tout", model.dtype()}});
}

Value part(std::string_view which, Value x) {
  return op(which, {x}, {{"Tout", x.dtype() == kComplex64 ? kFloat32 : kFloat64}});
}

struct Complex : Binary<Complex, kFloats> {
  static constexpr auto signature =
      "Complex(real: T, imag: T) -> (out: Tout); T: type in [float32, float64] = float32; "
      "Tout: type in [complex] = complex64";

  static auto apply(auto real, auto imaginary) { return std::complex(real, imaginary); }
  static Value by_x(Backprop& b) { return part("Real", b.dy()); }
  static Value by_y(Backprop& b) { return part("Imag", b.dy()); }
};

struct Real : Unary<Real, kComplex> {
  static constexpr auto signature =
      "Real(input: T) -> (output: Tout); T: type in [complex] = complex64; "
      "Tout: type in [float32, float64] = float32";

  static auto apply(auto x) { return x.real(); }
  static Grads gradient(Backprop& b) { return {complex_like(b.x(), b.dy(), 0)}; }
};

struct Imag : Unary<Imag, kComplex> {
  static constexpr auto signature =
      "Imag(input: T) -> (output: Tout); T: type in [complex] = complex64; "
      "Tout: type in [float32, float64] = float32";

  static auto apply(auto x) { return x.imag(); }
  static Grads gradient(Backprop& b) { return {complex_like(b.x(), 0, b.dy())}; }
};

struct Angle : Unary<Angle, kComplex, kLibraryCycles> {
  static constexpr auto signature =
      "Angle(input: T) -> (output: Tout); T: type in [complex] = complex64; "
      "Tout: type in [float32, float64] = float32";

  static auto apply(auto x) { return std::arg(x); }
  static Grads gradient(Backprop& b) { return {complex_like(b.x(), 0, b.dy()) / conj(b.x())}; }
};

struct ComplexAbs : Unary<ComplexAbs, kComplex, kLibraryCycles> {
  static constexpr auto signature =
      "ComplexAbs(x: T) -> (y: Tout); T: type in [complex] = complex64; "
      "Tout: type in [float32, float64] = float32";

  static auto apply(auto x) { return std::abs(x); }
  static Grads gradient(Backprop& b) {
    return {
        op("DivNoNan", {complex_like(b.x(), b.dy(), 0) * b.x(), complex_like(b.x(), b.y(), 0)})};
  }
};

struct Conj : Unary<Conj, kComplex> {
  static constexpr auto signature =
      "Conj(input: T) -> (output: T); T: type in [complex, variant] = complex64";
  static constexpr auto limits = "Does not take variants.";

  static auto apply(auto x) { return std::conj(x); }
  static Grads gradient(Backprop& b) { return {conj(b.dy())}; }
};

}  // namespace

OpTable complex_ops() { return table<Complex, Real, Imag, Angle, ComplexAbs, Conj>; }

}  // namespace tailrace
