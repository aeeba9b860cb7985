// Transcendental functions that are right over the whole range, which Highway's are not. The
// coefficients are minimax fits for relative error.

#if defined(TAILRACE_SIMD_MATH_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TAILRACE_SIMD_MATH_INL_H
#undef TAILRACE_SIMD_MATH_INL_H
#else
#define TAILRACE_SIMD_MATH_INL_H
#endif

#include <numbers>

#include "simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tailrace::simd::HWY_NAMESPACE {

/// c0 + c1 x + c2 x^2 + ...
HWY_INLINE Vec polynomial(Vec /*x*/, float c0) { return splat(c0); }
template <class... Rest>
HWY_INLINE Vec polynomial(Vec x, float c0, Rest... rest) {
  return hn::MulAdd(polynomial(x, rest...), x, splat(c0));
}

/// ln 2 in two parts, the first so short that its product with any exponent is exact.
inline constexpr float kLn2High = 0.693359375F;
inline constexpr float kLn2Low = -2.12194440e-4F;
inline constexpr int kMantissaBits = 23;
inline constexpr int kExponentBias = 127;
/// Adding this to a small float rounds it to a whole number n, and leaves the exponent field of 2^n
/// in the low bits.
inline constexpr float kRounder = 0x1.8p23F + kExponentBias;
/// Here n is -127, whose exponent field makes zero, and below it exp is no normal float.
inline constexpr float kExpUnderflow = -88.0F;
inline constexpr float kExpOverflow = 89.0F;

/// e^x = 2^n (1 + fraction)
struct SplitExp {
  Vec rounded;  // n + kRounder
  Vec fraction;
};

HWY_INLINE Vec power_of_two(Vec rounded) {
  return hn::BitCast(Floats(), hn::ShiftLeft<kMantissaBits>(hn::BitCast(Ints(), rounded)));
}

HWY_INLINE Vec round_exponent(Vec x) {
  return hn::MulAdd(x, splat(std::numbers::log2e_v<float>), splat(kRounder));
}

/// x - n ln 2
HWY_INLINE Vec exp_remainder(Vec x, Vec rounded) {
  const Vec n = rounded - splat(kRounder);
  return hn::NegMulAdd(n, splat(kLn2Low), hn::NegMulAdd(n, splat(kLn2High), x));
}

/// For |r| <= ln(2) / 2.
HWY_INLINE Vec small_expm1(Vec r) {
  return hn::MulAdd(
      r * r,
      polynomial(r, 0.49999997F, 0.166665435F, 0.0416672006F, 0.00836653821F, 0.00138825155F), r);
}

HWY_INLINE SplitExp split_exp(Vec x) {
  const Vec rounded = round_exponent(x);
  return {rounded, small_expm1(exp_remainder(x, rounded))};
}

/// For x <= 0 or NaN, which spares it the care about overflow.
HWY_INLINE Vec exp_of_negative(Vec x) {
  const SplitExp e = split_exp(at_least(splat(kExpUnderflow), x));
  return (e.fraction + splat(1)) * power_of_two(e.rounded);
}

HWY_INLINE Vec exp(Vec x) {
  const SplitExp e = split_exp(clamp(x, splat(kExpUnderflow), splat(kExpOverflow)));
  // n reaches 128, and 2^128 is no float, so a positive n gives one factor of two to the rest.
  const Vec moved = hn::IfThenElseZero(x > splat(1), splat(1));
  const Vec factor = moved + splat(1);
  return hn::MulAdd(e.fraction, factor, factor) * power_of_two(e.rounded - moved);
}

/// For kExpUnderflow <= x <= 88, or NaN.
HWY_INLINE Vec bounded_expm1(Vec x) {
  const SplitExp e = split_exp(x);
  const Vec scale = power_of_two(e.rounded);
  return hn::MulAdd(e.fraction, scale, scale - splat(1));
}

HWY_INLINE Vec expm1(Vec x) {
  // Past this the 1 is lost in rounding.
  const Vec large = splat(20);
  return hn::IfThenElse(x > large, exp(x), bounded_expm1(clamp(x, splat(kExpUnderflow), large)));
}

HWY_INLINE Vec log(Vec x) {
  // x = 2^n m, with m between the square roots of 1/2 and 2.
  const auto bits = hn::BitCast(Ints(), x);
  const auto exponent =
      hn::ShiftRight<kMantissaBits>(bits - hn::BitCast(Ints(), splat(0.70710678F)));
  const Vec f = hn::BitCast(Floats(), bits - hn::ShiftLeft<kMantissaBits>(exponent)) - splat(1);
  const Vec n = hn::ConvertTo(Floats(), exponent);
  // log(1 + f) = 2 atanh(s) = 2s + s t, and 2s = f - s f.
  const Vec s = f / (f + splat(2));
  const Vec t = s * s * polynomial(s * s, 2.0F / 3, 2.0F / 5, 2.0F / 7, 2.0F / 9);
  const Vec y =
      hn::MulAdd(n, splat(kLn2High), hn::MulAdd(n, splat(kLn2Low), hn::MulAdd(s, t - f, f)));
  const Vec not_positive = hn::IfThenElse(x < zero(), hn::NaN(Floats()), splat(-kInfinity));
  return hn::IfThenElse(x < splat(std::numeric_limits<float>::min()), not_positive,
                        hn::IfThenElse(x < splat(kInfinity), y, x));
}

HWY_INLINE Vec log1p(Vec x) {
  const Vec u = x + splat(1);
  // What rounding took from u, times the slope. It is NaN where the logarithm is infinite.
  const Vec correction = (x - (u - splat(1))) / u;
  return log(u) + hn::IfThenZeroElse(hn::IsNaN(correction), correction);
}

HWY_INLINE Vec tanh(Vec x) {
  // From 10 on the result rounds to 1.
  const Vec a = at_most(splat(10), hn::Abs(x));
  const Vec e = bounded_expm1(a + a);
  return hn::CopySignToAbs(e / (e + splat(2)), x);
}

HWY_INLINE Vec sigmoid(Vec x) {
  const Vec e = exp_of_negative(hn::Or(x, hn::SignBit(Floats())));
  return hn::IfThenElse(x < zero(), e, splat(1)) / (e + splat(1));
}

/// erfc(|x| c), given c and c^2. The square must be a power of two.
HWY_INLINE Vec erfc_of_magnitude(Vec x, float c, float c_squared) {
  // Here the result has underflowed, and n is still -127.
  const Vec a = at_most(splat(9.39F / c), hn::Abs(x));
  // The exponential would magnify the rounding of a^2, so the square is kept in two parts.
#if HWY_NATIVE_FMA
  const Vec scaled = a * splat(-c_squared);
  const Vec high = scaled * a;
  const Vec low = hn::MulSub(scaled, a, high);
  const Vec rounded = round_exponent(high);
#else
  const Vec head = hn::And(a, hn::BitCast(Floats(), hn::Set(Ints(), -4096)));
  const Vec high = head * head * splat(-c_squared);
  const Vec low = (head - a) * (head + a) * splat(c_squared);
  const Vec rounded = round_exponent(high + low);
#endif
  const Vec fraction = small_expm1(exp_remainder(high, rounded) + low);
  const Vec u = splat(2 / c) / (a + splat(2 / c));
  const Vec ratio =
      u * polynomial(u, 0.282086223F, 0.282378763F, 0.243078679F, 0.202785775F, -0.0268586464F,
                     0.278404355F, -0.487493843F, 0.284716576F, -0.0590979196F);
  return hn::MulAdd(fraction, ratio, ratio) * power_of_two(rounded);
}

HWY_INLINE Vec erfc(Vec x) {
  const Vec tail = erfc_of_magnitude(x, 1, 1);
  return hn::IfThenElse(x < zero(), splat(2) - tail, tail);
}

HWY_INLINE Vec erf(Vec x) {
  const Vec near_zero =
      x * polynomial(x * x, 1.12837911F, -0.37612626F, 0.112835854F, -0.0268538166F, 0.00518833473F,
                     -0.000801024784F, 7.85402663e-05F);
  return hn::IfThenElse(hn::Abs(x) < splat(1), near_zero,
                        hn::CopySignToAbs(splat(1) - erfc_of_magnitude(x, 1, 1), x));
}

HWY_INLINE Vec gelu(Vec x) {
  const Vec tail = erfc_of_magnitude(x, std::numbers::sqrt2_v<float> / 2, 0.5F);
  return x * splat(0.5F) * hn::IfThenElse(x < zero(), tail, splat(2) - tail);
}

HWY_INLINE Vec gelu_tanh(Vec x) {
  // (1 + tanh(z)) / 2 = sigmoid(2z), which does not cancel.
  constexpr float kSlope = 1.59576912F;
  return x * sigmoid(x * polynomial(x * x, kSlope, kSlope * 0.044715F));
}

}  // namespace tailrace::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
