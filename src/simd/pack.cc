#include "base/parallel.h"
#include "simd/dispatch.h"
#include "simd/product.h"
#include "simd/transpose.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "simd/pack.cc"
#include <hwy/foreach_target.h>

#include "simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tailrace::simd::HWY_NAMESPACE {
namespace {

/// Rows that are copied across all panels together, so that the source is read as a few streams.
constexpr int64_t kRowsTogether = 8;

void copy_to_panels(const float* from, int64_t stride, int64_t depth, int64_t columns,
                    float* packed) {
  for (int64_t top = 0; top < depth; top += kRowsTogether) {
    const int64_t bottom = std::min(top + kRowsTogether, depth);
    for (int64_t j = 0; j < columns; j += kPanelWidth) {
      const int64_t count = std::min(kPanelWidth, columns - j);
      for (int64_t i = top; i < bottom; ++i) {
        const float* row = from + (i * stride) + j;
        float* to = packed + (j * depth) + (i * kPanelWidth);
        __builtin_prefetch(row + (kRowsTogether * stride));
        TAILRACE_UNROLL
        for (int64_t c = 0; c < kPanelWidth; c += kLanes) {
          if (c + kLanes <= count) {
            store(load(row + c), to + c);
          } else {
            store(c < count ? load_first(row + c, count - c) : zero(), to + c);
          }
        }
      }
    }
  }
}

}  // namespace
}  // namespace tailrace::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tailrace::simd {

void pack_block(const Matrix& b, Range k, Range columns, float* packed) {
  const int64_t depth = k.size();
  if (!b.transposed) {
    const float* first = b.data + (k.begin * b.stride) + columns.begin;
    TAILRACE_DISPATCH(copy_to_panels)(first, b.stride, depth, columns.size(), packed);
    return;
  }
  const int64_t width = panel_width();
  for (int64_t j = columns.begin; j < columns.end; j += width, packed += width * depth) {
    const int64_t count = std::min(width, columns.end - j);
    if (count < width) std::fill_n(packed, width * depth, 0.0F);
    transpose32(b.data + (j * b.stride) + k.begin, b.stride, packed, width, count, depth);
  }
}

int64_t packed_matrix_size(int64_t k, int64_t n) {
  const int64_t width = panel_width();
  return checked_mul(checked_mul(k, width), ceil_div(n, width));
}

void pack_matrix(const Matrix& b, int64_t k, int64_t n, const float* column_scale, float* packed) {
  if (k == 0) return;
  // Wide enough to read long runs of the source, and narrow enough to be scaled from the cache.
  constexpr int64_t kBandColumns = 64;
  const int64_t width = panel_width();
  parallel_for(ceil_div(n, kBandColumns), k * kBandColumns, [&](int64_t begin, int64_t end) {
    for (int64_t band = begin; band < end; ++band) {
      const Range columns{band * kBandColumns, std::min(n, (band + 1) * kBandColumns)};
      pack_block(b, {0, k}, columns, packed + (columns.begin * k));
      if (column_scale == nullptr) continue;
      for (int64_t j = columns.begin; j < columns.end; j += width) {
        float scale[kBandColumns] = {};
        std::copy_n(column_scale + j, std::min(width, n - j), scale);
        float* panel = packed + (j * k);
        binary_rows(BinaryOp::kMul, RowOperand::kSecond, panel, scale, panel, k, width);
      }
    }
  });
}

}  // namespace tailrace::simd
#endif
