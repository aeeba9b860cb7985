#include "simd/transpose.h"

#include <cstring>

#include "base/arithmetic.h"
#include "simd/dispatch.h"
#include "simd/ranges.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "simd/transpose.cc"
#include <hwy/foreach_target.h>

#include "simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tailrace::simd::HWY_NAMESPACE {
namespace {

#if HWY_TARGET == HWY_SCALAR

constexpr int64_t kBlockColumns = 1;
constexpr int64_t kBlockRows = 1;

HWY_INLINE void transpose_block(const float* from, int64_t /*from_stride*/, float* to,
                                int64_t /*to_stride*/) {
  std::memcpy(to, from, sizeof(float));
}

#else

// Shuffles are cheap only within 128 bits, so each half of a wider vector is loaded from its own
// row, and four rows of halves are transposed side by side.
using Column = hn::CappedTag<float, 8>;
constexpr int64_t kBlockColumns = 4;
constexpr int64_t kBlockRows = hn::MaxLanes(Column());

HWY_INLINE hn::Vec<Column> load_rows(const float* from, [[maybe_unused]] int64_t stride) {
#if HWY_MAX_BYTES >= 32
  const hn::Half<Column> half;
  return hn::Combine(Column(), hn::LoadU(half, from + (4 * stride)), hn::LoadU(half, from));
#else
  return hn::LoadU(Column(), from);
#endif
}

HWY_INLINE void transpose_block(const float* from, int64_t from_stride, float* to,
                                int64_t to_stride) {
  const Column d;
  const auto r0 = load_rows(from, from_stride);
  const auto r1 = load_rows(from + from_stride, from_stride);
  const auto r2 = load_rows(from + (2 * from_stride), from_stride);
  const auto r3 = load_rows(from + (3 * from_stride), from_stride);
  const auto left_even = hn::InterleaveLower(d, r0, r2);
  const auto left_odd = hn::InterleaveLower(d, r1, r3);
  const auto right_even = hn::InterleaveUpper(d, r0, r2);
  const auto right_odd = hn::InterleaveUpper(d, r1, r3);
  hn::StoreU(hn::InterleaveLower(d, left_even, left_odd), d, to);
  hn::StoreU(hn::InterleaveUpper(d, left_even, left_odd), d, to + to_stride);
  hn::StoreU(hn::InterleaveLower(d, right_even, right_odd), d, to + (2 * to_stride));
  hn::StoreU(hn::InterleaveUpper(d, right_even, right_odd), d, to + (3 * to_stride));
}

#endif

void transpose_patch(const float* from, int64_t from_stride, float* to, int64_t to_stride,
                     int64_t rows, int64_t columns) {
  const int64_t whole_rows = rows - (rows % kBlockRows);
  const int64_t whole_columns = columns - (columns % kBlockColumns);
  for (int64_t r = 0; r < whole_rows; r += kBlockRows) {
    for (int64_t c = 0; c < whole_columns; c += kBlockColumns) {
      transpose_block(from + (r * from_stride) + c, from_stride, to + (c * to_stride) + r,
                      to_stride);
    }
  }
  for (int64_t r = whole_columns == columns ? whole_rows : 0; r < rows; ++r) {
    for (int64_t c = r < whole_rows ? whole_columns : 0; c < columns; ++c) {
      std::memcpy(to + (c * to_stride) + r, from + (r * from_stride) + c, sizeof(float));
    }
  }
}

}  // namespace
}  // namespace tailrace::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tailrace::simd {

void transpose32(const void* from, int64_t from_stride, void* to, int64_t to_stride, int64_t rows,
                 int64_t columns) {
  // A square of this side, read and written, stays in the first-level cache.
  constexpr int64_t kSide = 32;
  const auto kernel = TAILRACE_DISPATCH(transpose_patch);
  const int64_t across = ceil_div(columns, kSide);
  const int64_t patch = std::min(rows, kSide) * std::min(columns, kSide);
  parallel_for(ceil_div(rows, kSide) * across, 2 * streaming_cycles(patch),
               [&](int64_t begin, int64_t end) {
                 for (int64_t i = begin; i < end; ++i) {
                   const int64_t r = i / across * kSide;
                   const int64_t c = i % across * kSide;
                   kernel(static_cast<const float*>(from) + (r * from_stride) + c, from_stride,
                          static_cast<float*>(to) + (c * to_stride) + r, to_stride,
                          std::min(kSide, rows - r), std::min(kSide, columns - c));
                 }
               });
}

}  // namespace tailrace::simd
#endif
