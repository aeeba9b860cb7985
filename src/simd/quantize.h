#pragma once

#include <cstdint>
#include <limits>
#include <utility>

// Between real numbers and the integer codes that stand for them. Each step is rounded to float, in
// the order written, since that decides the code of a value near a boundary. These kernels stay on
// the calling thread. simd/instruction_set.h has the rules that all kernels share.

namespace tailrace::simd {

enum class Rounding : std::uint8_t {
  kHalfAwayFromZero,
  kHalfToEven,
  kHalfUp,
  kFloorOfHalfMore,  ///< As kHalfUp, except where adding 0.5 rounds.
};

/// code = clamp(round((clamp(x, low, high) - shift) * scale + bias) + offset, lowest, highest)
struct Encoding {
  static constexpr float kInfinity = std::numeric_limits<float>::infinity();

  float low = -kInfinity;
  float high = kInfinity;
  float shift = 0;
  float scale = 1;
  bool divides = false;  ///< By `scale`, instead of multiplying.
  float bias = 0;
  Rounding rounding = Rounding::kHalfAwayFromZero;
  float offset = 0;
  float lowest = -kInfinity;
  float highest = kInfinity;
};

/// y[i] = code * step. NaN stays NaN. `y` may be `x`.
void encode(const Encoding& encoding, const float* x, float step, float* y, std::int64_t n);
/// Saturates.
void encode(const Encoding& encoding, const float* x, std::uint8_t* codes, std::int64_t n);

/// y = (code + bias) * scale + shift
struct Decoding {
  float operator()(float code) const { return ((code + bias) * scale) + shift; }

  float bias = 0;
  float scale = 1;
  float shift = 0;
};

void decode(const Decoding& decoding, const std::uint8_t* codes, float* y, std::int64_t n);

/// totals[i] = x[i], or totals[i] += x[i] with wrapping, for whole numbers that int32 holds.
void tally(const float* x, bool adds, std::int32_t* totals, std::int64_t n);

/// The least and the greatest of n >= 1 codes.
std::pair<std::int32_t, std::int32_t> extremes(const std::int32_t* codes, std::int64_t n);

/// y[i] = min(max(codes[i], low), high). `y` may be `codes`.
void clip(const std::uint8_t* codes, std::uint8_t low, std::uint8_t high, std::uint8_t* y,
          std::int64_t n);

}  // namespace tailrace::simd
