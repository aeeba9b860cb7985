#pragma once

#include "base/arithmetic.h"
#include "base/function_ref.h"
#include "simd/gemm.h"
#include "simd/scratch.h"
#include "simd/tile.h"

// The loops around the register tile: blocks for the caches, and parts for the threads. Private to
// this layer.

namespace tailrace::simd {

struct Range {
  int64_t begin = 0;
  int64_t end = 0;
  int64_t size() const { return end - begin; }
};

/// Share i of `shares` nearly equal ones of [0, count), cut at multiples of `unit`.
Range share_of(int64_t count, int64_t unit, int64_t i, int64_t shares);

/// The most k in one block. Six rows of A this long take less than half of the first-level cache.
inline constexpr int64_t kMaxDepth = 512;
inline constexpr int kMaxSegments = 66;

/// Finds some rows of A over a range of k, and returns the number of segments that it wrote. It
/// sets the strip's steps through A, and lowers its repeats to as many as the segments serve.
using GatherRows = FunctionRef<int(Range rows, Range k, Segment* segments, Strip& strip)>;

/// One C = epilogue(A B).
struct Product {
  int64_t m = 0;
  int64_t n = 0;
  int64_t k = 0;
  /// A is in `a` unless there is a `gather`.
  Matrix a;
  const GatherRows* gather = nullptr;
  int64_t max_depth = kMaxDepth;
  Matrix b;
  bool packed = false;
  float* c = nullptr;
  int64_t c_stride = 0;
  Epilogue epilogue;
};

/// Computes a part of C on the calling thread. `columns` begins at a panel.
void multiply_part(const Product& product, Range rows, Range columns);

/// Whether one thread is best on any machine, and whether more would gain anything here and now.
bool is_small(const GemmShape& shape);
bool is_worth_splitting(const GemmShape& shape);

/// Cuts a batch of products into parts and runs them in parallel.
void for_each_part(const GemmShape& shape,
                   FunctionRef<void(int64_t index, Range rows, Range columns)> body);

/// The epilogue as seen from another element of the output.
inline Epilogue moved_to(Epilogue epilogue, int64_t row, int64_t column) {
  if (epilogue.bias != nullptr) epilogue.bias += column;
  if (epilogue.residual != nullptr) epilogue.residual += (row * epilogue.residual_stride) + column;
  return epilogue;
}

/// The share of a block of packed B, `depth` deep, that the strip with that index should prefetch.
/// Null once the strips before it have covered the block.
inline const float* prefetch_share(const float* block, int64_t depth, int64_t width,
                                   int64_t strip) {
  constexpr int64_t kFloatsPerStep = kFloatsPerCacheLine / kStepsPerPrefetch;
  if (block == nullptr || strip * kFloatsPerStep >= width) return nullptr;
  return block + (strip * kFloatsPerStep * depth);
}

/// Packs a block of B as [panel, k.size(), panel_width()].
void pack_block(const Matrix& b, Range k, Range columns, float* packed);

}  // namespace tailrace::simd
