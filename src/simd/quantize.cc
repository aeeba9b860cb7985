#include "simd/quantize.h"

#include "simd/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "simd/quantize.cc"
#include <hwy/foreach_target.h>

#include "simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tailrace::simd::HWY_NAMESPACE {
namespace {

using Bytes = hn::Rebind<std::uint8_t, Floats>;

HWY_INLINE Vec half_up(Vec x) {
  const Vec below = hn::Floor(x);
  return hn::IfThenElse(x - below >= splat(0.5F), below + splat(1), below);
}

HWY_INLINE Vec rounded(Vec x, Rounding rounding) {
  if (rounding == Rounding::kHalfAwayFromZero) return hn::CopySign(half_up(hn::Abs(x)), x);
  if (rounding == Rounding::kHalfToEven) return hn::Round(x);
  return rounding == Rounding::kHalfUp ? half_up(x) : hn::Floor(x + splat(0.5F));
}

HWY_INLINE Vec code_of(const Encoding& e, Vec x) {
  const Vec shifted = at_least(splat(e.low), at_most(splat(e.high), x)) - splat(e.shift);
  const Vec scaled = e.divides ? shifted / splat(e.scale) : shifted * splat(e.scale);
  return clamp(rounded(scaled + splat(e.bias), e.rounding) + splat(e.offset), splat(e.lowest),
               splat(e.highest));
}

void encode_to_floats(Encoding e, const float* x, float step, float* y, int64_t n) {
  for_each_vector(n, [&](int64_t i, auto access) TAILRACE_LAMBDA {
    access.put(code_of(e, access.get(x + i)) * splat(step), y + i);
  });
}

HWY_INLINE void store_bytes(Vec codes, std::uint8_t* to) {
  const Vec numbers = hn::IfThenElseZero(codes > zero(), at_most(splat(255), codes));
  hn::StoreU(hn::DemoteTo(Bytes(), hn::ConvertTo(Ints(), numbers)), Bytes(), to);
}

void encode_to_bytes(Encoding e, const float* x, std::uint8_t* codes, int64_t n) {
  int64_t i = 0;
  for (; i + kLanes <= n; i += kLanes) store_bytes(code_of(e, load(x + i)), codes + i);
  if (i == n) return;
  std::uint8_t last[kLanes];
  store_bytes(code_of(e, load_first(x + i, n - i)), last);
  std::copy_n(last, std::min(n - i, kLanes), codes + i);
}

void decode_bytes(Decoding d, const std::uint8_t* codes, float* y, int64_t n) {
  int64_t i = 0;
  for (; i + kLanes <= n; i += kLanes) {
    const Vec code = hn::ConvertTo(Floats(), hn::PromoteTo(Ints(), hn::LoadU(Bytes(), codes + i)));
    store(((code + splat(d.bias)) * splat(d.scale)) + splat(d.shift), y + i);
  }
  for (; i < n; ++i) y[i] = d(codes[i]);
}

void tally_floats(const float* x, bool adds, std::int32_t* totals, int64_t n) {
  int64_t i = 0;
  for (; i + kLanes <= n; i += kLanes) {
    const auto whole = hn::ConvertTo(Ints(), load(x + i));
    hn::StoreU(adds ? whole + hn::LoadU(Ints(), totals + i) : whole, Ints(), totals + i);
  }
  for (; i < n; ++i) totals[i] = (adds ? totals[i] : 0) + static_cast<std::int32_t>(x[i]);
}

std::pair<std::int32_t, std::int32_t> find_extremes(const std::int32_t* codes, int64_t n) {
  auto lows = hn::Set(Ints(), *codes);
  auto highs = lows;
  int64_t i = 0;
  for (; i + kLanes <= n; i += kLanes) {
    lows = hn::Min(lows, hn::LoadU(Ints(), codes + i));
    highs = hn::Max(highs, hn::LoadU(Ints(), codes + i));
  }
  std::int32_t low = hn::GetLane(hn::MinOfLanes(Ints(), lows));
  std::int32_t high = hn::GetLane(hn::MaxOfLanes(Ints(), highs));
  for (; i < n; ++i) {
    low = std::min(low, codes[i]);
    high = std::max(high, codes[i]);
  }
  return {low, high};
}

void clip_bytes(const std::uint8_t* codes, std::uint8_t low, std::uint8_t high, std::uint8_t* y,
                int64_t n) {
  constexpr hn::ScalableTag<std::uint8_t> kAll;
  constexpr int64_t kCount = hn::MaxLanes(kAll);
  int64_t i = 0;
  for (; i + kCount <= n; i += kCount) {
    const auto raised = hn::Max(hn::LoadU(kAll, codes + i), hn::Set(kAll, low));
    hn::StoreU(hn::Min(raised, hn::Set(kAll, high)), kAll, y + i);
  }
  for (; i < n; ++i) y[i] = std::min(std::max(codes[i], low), high);
}

}  // namespace
}  // namespace tailrace::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tailrace::simd {

void encode(const Encoding& encoding, const float* x, float step, float* y, std::int64_t n) {
  TAILRACE_DISPATCH(encode_to_floats)(encoding, x, step, y, n);
}

void encode(const Encoding& encoding, const float* x, std::uint8_t* codes, std::int64_t n) {
  TAILRACE_DISPATCH(encode_to_bytes)(encoding, x, codes, n);
}

void decode(const Decoding& decoding, const std::uint8_t* codes, float* y, std::int64_t n) {
  TAILRACE_DISPATCH(decode_bytes)(decoding, codes, y, n);
}

void tally(const float* x, bool adds, std::int32_t* totals, std::int64_t n) {
  TAILRACE_DISPATCH(tally_floats)(x, adds, totals, n);
}

std::pair<std::int32_t, std::int32_t> extremes(const std::int32_t* codes, std::int64_t n) {
  return TAILRACE_DISPATCH(find_extremes)(codes, n);
}

void clip(const std::uint8_t* codes, std::uint8_t low, std::uint8_t high, std::uint8_t* y,
          std::int64_t n) {
  TAILRACE_DISPATCH(clip_bytes)(codes, low, high, y, n);
}

}  // namespace tailrace::simd
#endif
