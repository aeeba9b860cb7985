#include "simd/dispatch.h"
#include "simd/elementwise.h"
#include "simd/ranges.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "simd/unary.cc"
#include <hwy/foreach_target.h>

#include "simd/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tailrace::simd::HWY_NAMESPACE {
namespace {

HWY_INLINE Vec abs(Vec x) { return hn::Abs(x); }
HWY_INLINE Vec neg(Vec x) { return hn::Neg(x); }
HWY_INLINE Vec square(Vec x) { return x * x; }
HWY_INLINE Vec reciprocal(Vec x) { return splat(1) / x; }
HWY_INLINE Vec sqrt(Vec x) { return hn::Sqrt(x); }
HWY_INLINE Vec rsqrt(Vec x) { return splat(1) / hn::Sqrt(x); }

#if HWY_TARGET == HWY_SCALAR
// Highway's scalar forms lose the sign of a zero.
HWY_INLINE Vec floor(Vec x) { return splat(__builtin_floorf(hn::GetLane(x))); }
HWY_INLINE Vec ceil(Vec x) { return splat(__builtin_ceilf(hn::GetLane(x))); }
HWY_INLINE Vec rint(Vec x) { return splat(__builtin_rintf(hn::GetLane(x))); }
#else
HWY_INLINE Vec floor(Vec x) { return hn::Floor(x); }
HWY_INLINE Vec ceil(Vec x) { return hn::Ceil(x); }
HWY_INLINE Vec rint(Vec x) { return hn::Round(x); }
#endif

HWY_INLINE Vec relu(Vec x) { return at_least(zero(), x); }
HWY_INLINE Vec relu6(Vec x) { return clamp(x, zero(), splat(6)); }
HWY_INLINE Vec softsign(Vec x) { return x / (hn::Abs(x) + splat(1)); }
HWY_INLINE Vec softplus(Vec x) { return relu(x) + log1p(exp_of_negative(hn::Neg(hn::Abs(x)))); }
HWY_INLINE Vec swish(Vec x) { return x * sigmoid(x); }
HWY_INLINE Vec hard_swish(Vec x) { return x * (relu6(x + splat(3)) * splat(1.0F / 6)); }

HWY_INLINE Vec elu(Vec x) {
  return hn::IfThenElse(x < zero(), bounded_expm1(clamp(x, splat(kExpUnderflow), zero())), x);
}

HWY_INLINE Vec selu(Vec x) {
  constexpr float kScale = 1.05070099F;
  constexpr float kScaleTimesAlpha = 1.75809934F;
  return elu(x) * hn::IfThenElse(x < zero(), splat(kScaleTimesAlpha), splat(kScale));
}

/// The tail goes through the same loop by way of a buffer, which halves the code.
template <Vec (*kFunction)(Vec)>
HWY_NOINLINE void map(const float* x, float* y, int64_t n) {
  const int64_t whole = n - (n % kLanes);
  for (int64_t i = 0; i < whole; i += kLanes) store(kFunction(load(x + i)), y + i);
  if (whole < n) {
    float lanes[kLanes];
    store(load_first(x + whole, n - whole), lanes);
    map<kFunction>(lanes, lanes, kLanes);
    store_first(load(lanes), y + whole, n - whole);
  }
}

UnaryKernel find_kernel(UnaryOp op) {
  using enum UnaryOp;
  // clang-format off
  switch (op) {
    case kAbs: return map<abs>;
    case kNeg: return map<neg>;
    case kSquare: return map<square>;
    case kSqrt: return map<sqrt>;
    case kRsqrt: return map<rsqrt>;
    case kReciprocal: return map<reciprocal>;
    case kFloor: return map<floor>;
    case kCeil: return map<ceil>;
    case kRint: return map<rint>;
    case kExp: return map<exp>;
    case kExpm1: return map<expm1>;
    case kLog: return map<log>;
    case kLog1p: return map<log1p>;
    case kTanh: return map<tanh>;
    case kSigmoid: return map<sigmoid>;
    case kErf: return map<erf>;
    case kErfc: return map<erfc>;
    case kRelu: return map<relu>;
    case kRelu6: return map<relu6>;
    case kElu: return map<elu>;
    case kSelu: return map<selu>;
    case kSoftplus: return map<softplus>;
    case kSoftsign: return map<softsign>;
    case kSwish: return map<swish>;
    case kHardSwish: return map<hard_swish>;
    case kGelu: return map<gelu>;
    case kGeluTanh: return map<gelu_tanh>;
  }
  // clang-format on
  return nullptr;
}

}  // namespace
}  // namespace tailrace::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tailrace::simd {

UnaryKernel unary_kernel(UnaryOp op) { return TAILRACE_DISPATCH(find_kernel)(op); }

std::int64_t cycles_each(UnaryOp op) {
  using enum UnaryOp;
  const bool transcendental = op >= kExp && op != kRelu && op != kRelu6 && op != kHardSwish;
  return transcendental ? 2 : 1;
}

void unary(UnaryOp op, const float* x, float* y, std::int64_t n) {
  const UnaryKernel kernel = unary_kernel(op);
  const std::int64_t passes = cycles_each(op) == 1 ? 1 : kTranscendentalPasses;
  for_ranges(n, passes, [&](std::int64_t begin, std::int64_t end) {
    kernel(x + begin, y + begin, end - begin);
  });
}

}  // namespace tailrace::simd
#endif
