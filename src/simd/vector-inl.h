// The vocabulary of the kernels. Like every -inl.h, it is included once for each instruction set.

#if defined(TAILRACE_SIMD_VECTOR_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TAILRACE_SIMD_VECTOR_INL_H
#undef TAILRACE_SIMD_VECTOR_INL_H
#else
#define TAILRACE_SIMD_VECTOR_INL_H
#endif

#include <hwy/highway.h>

#include <algorithm>
#include <cstdint>
#include <limits>

/// Before a loop of constant length over an array that has to stay in registers. Under a sanitizer
/// it would only multiply the time to compile.
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define TAILRACE_UNROLL
#else
#define TAILRACE_UNROLL _Pragma("GCC unroll 32")
#endif
/// After the parameters of a lambda that takes or returns vectors.
#define TAILRACE_LAMBDA HWY_ATTR __attribute__((always_inline))

HWY_BEFORE_NAMESPACE();
namespace tailrace::simd::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using std::int64_t;

using Floats = hn::ScalableTag<float>;
using Ints = hn::RebindToSigned<Floats>;
using Vec = hn::Vec<Floats>;

inline constexpr int64_t kLanes = hn::MaxLanes(Floats());
inline constexpr int kRegisters = HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_NEON ? 32 : 16;
/// The width of the register tile: six rows of sums take three quarters of the registers.
inline constexpr int kPanelVectors = kRegisters / 8;
inline constexpr int64_t kPanelWidth = kPanelVectors * kLanes;
inline constexpr float kInfinity = std::numeric_limits<float>::infinity();

HWY_INLINE Vec splat(float x) { return hn::Set(Floats(), x); }
HWY_INLINE Vec zero() { return hn::Zero(Floats()); }
HWY_INLINE Vec load(const float* from) { return hn::LoadU(Floats(), from); }
HWY_INLINE void store(Vec v, float* to) { hn::StoreU(v, Floats(), to); }

/// The first n <= kLanes floats, and zeros after them.
HWY_INLINE Vec load_first(const float* from, int64_t n) {
#if HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_AVX3
  return hn::MaskedLoad(hn::FirstN(Floats(), n), Floats(), from);
#else
  float lanes[kLanes] = {};
  TAILRACE_UNROLL
  for (int64_t i = 0; i < kLanes; ++i) {
    if (i < n) lanes[i] = from[i];
  }
  return load(lanes);
#endif
}

HWY_INLINE void store_first(Vec v, float* to, int64_t n) {
#if HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_AVX3
  hn::BlendedStore(v, hn::FirstN(Floats(), n), Floats(), to);
#else
  float lanes[kLanes];
  store(v, lanes);
  TAILRACE_UNROLL
  for (int64_t i = 0; i < kLanes; ++i) {
    if (i < n) to[i] = lanes[i];
  }
#endif
}

/// Access to a whole vector, or to the part of one that is left at the end of an array.
struct Whole {
  static HWY_INLINE Vec get(const float* from) { return load(from); }
  static HWY_INLINE void put(Vec v, float* to) { store(v, to); }
  static HWY_INLINE Vec pad(Vec v, float /*filler*/) { return v; }
};
struct Part {
  HWY_INLINE Vec get(const float* from) const { return load_first(from, lanes); }
  HWY_INLINE void put(Vec v, float* to) const { store_first(v, to, lanes); }
  /// Sets the lanes that are past the end.
  HWY_INLINE Vec pad(Vec v, float filler) const {
    return hn::IfThenElse(hn::FirstN(Floats(), lanes), v, splat(filler));
  }
  int64_t lanes;
};

/// Calls body(i, Whole or Part) for i = 0, kLanes, ... below n.
template <class Body>
HWY_INLINE void for_each_vector(int64_t n, const Body& body) {
  int64_t i = 0;
  for (; i + kLanes <= n; i += kLanes) body(i, Whole());
  if (kLanes > 1 && i < n) body(i, Part{n - i});
}

/// Give x where it is NaN, as x86's instructions do with their second operand.
#if HWY_TARGET == HWY_SSE4 || HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_AVX3
HWY_INLINE Vec at_least(Vec low, Vec x) { return hn::Max(low, x); }
HWY_INLINE Vec at_most(Vec high, Vec x) { return hn::Min(high, x); }
#else
HWY_INLINE Vec at_least(Vec low, Vec x) { return hn::IfThenElse(low > x, low, x); }
HWY_INLINE Vec at_most(Vec high, Vec x) { return hn::IfThenElse(high < x, high, x); }
#endif
HWY_INLINE Vec clamp(Vec x, Vec low, Vec high) { return at_most(high, at_least(low, x)); }

/// NaN if either is.
HWY_INLINE Vec maximum(Vec a, Vec b) { return hn::IfThenElse(hn::IsNaN(a), a, at_least(a, b)); }
HWY_INLINE Vec minimum(Vec a, Vec b) { return hn::IfThenElse(hn::IsNaN(a), a, at_most(a, b)); }

HWY_INLINE float sum_of_lanes(Vec v) { return hn::GetLane(hn::SumOfLanes(Floats(), v)); }

}  // namespace tailrace::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
