#include <algorithm>
#include <cstring>

#include "base/parallel.h"
#include "simd/product.h"
#include "simd/transpose.h"

namespace tailrace::simd {
namespace {

/// Rows that are copied across all panels together, so that the source is read as a few streams.
constexpr int64_t kRowsTogether = 8;

void copy_row(const float* from, float* to, int64_t n) {
  constexpr int64_t kStep = 4;
  int64_t i = 0;
  for (; i + kStep <= n; i += kStep) std::memcpy(to + i, from + i, kStep * sizeof(float));
  if (i < n) std::copy(from + i, from + n, to + i);
}

}  // namespace

void pack_block(const Matrix& b, Range k, Range columns, float* packed) {
  const int64_t width = panel_width();
  const int64_t depth = k.size();
  if (const int64_t ragged = columns.size() % width; ragged != 0) {
    std::fill_n(packed + ((columns.size() - ragged) * depth), width * depth, 0.0F);
  }
  const int64_t step = b.transposed ? depth : kRowsTogether;
  for (int64_t top = 0; top < depth; top += step) {
    for (int64_t j = columns.begin; j < columns.end; j += width) {
      float* panel = packed + ((j - columns.begin) * depth);
      const int64_t count = std::min(width, columns.end - j);
      if (b.transposed) {
        transpose32(b.data + (j * b.stride) + k.begin, b.stride, panel, width, count, depth);
        continue;
      }
      for (int64_t i = top; i < std::min(top + step, depth); ++i) {
        copy_row(b.data + ((k.begin + i) * b.stride) + j, panel + (i * width), count);
      }
    }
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
