#pragma once

#include <cstdint>
#include <span>

#include "simd/epilogue.h"

// The register tile under every matrix product and convolution. Private to this layer.
//
// Each sum is one chain of multiply-adds in the order of k, whatever the shape of the tile that
// holds it. That is why the output may be cut up in any way without changing a bit.

namespace tailrace::simd {

/// With a panel of two vectors, six rows fill 16 registers, and with four vectors nearly 32.
inline constexpr int kTileRows = 6;

/// The columns of one panel of B. A packed B is [panel, k, panel_width()], padded with zeros.
std::int64_t panel_width();
std::int64_t vector_width();

/// A run of k over which each row of A is evenly spaced in memory.
struct Segment {
  const float* rows[kTileRows];
  std::int64_t length;
};

/// Up to kTileRows rows of C, over some of its columns and some of k.
struct Strip {
  int rows = 0;
  std::int64_t columns = 0;

  std::span<const Segment> segments;
  /// From one k to the next.
  std::int64_t a_step = 1;

  /// Read in whole vectors, past `columns` if need be.
  const float* b = nullptr;
  std::int64_t b_step = 0;
  std::int64_t panel_stride = 0;
  /// Memory laid out like `b` that is brought into the cache meanwhile, a line for every
  /// kStepsPerPrefetch values of k. May be null.
  const float* upcoming = nullptr;

  float* c = nullptr;
  std::int64_t c_stride = 0;
  /// Whether the sums start from C, and not from the bias.
  bool resume = false;
  /// Its pointers are those of the strip's first element. Only a clamp is applied.
  Epilogue epilogue;

  /// So many strips follow one another down C, and each one's rows of A are `a_advance` after those
  /// of the last. More than one needs whole vectors of columns.
  std::int64_t repeats = 1;
  std::int64_t a_advance = 0;
};

inline constexpr int kStepsPerPrefetch = 4;

using StripKernel = void (*)(const Strip& strip);
StripKernel strip_kernel();

/// The rows for the next strip when `left` remain. A strip of one or two rows runs well below the
/// peak, so it shares with the one before.
constexpr int strip_rows(std::int64_t left) {
  if (left <= kTileRows) return static_cast<int>(left);
  return left <= kTileRows + 2 ? 4 : kTileRows;
}

/// Adds to each of kTileRows sums the dot product of `b` and that row of the segments.
void add_dot_products(std::span<const Segment> segments, const float* b, float* sums);

/// y[j] = the dot product of a[0, k) and the k floats at b + j * b_stride, for j below n.
void dot_products(const float* a, const float* b, std::int64_t b_stride, std::int64_t k, float* y,
                  std::int64_t n);

}  // namespace tailrace::simd
