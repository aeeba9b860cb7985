#include "simd/attention.h"

#include <algorithm>

#include "base/parallel.h"
#include "simd/normalize.h"
#include "simd/product.h"

namespace tailrace::simd {
namespace {

/// The scores of a block of queries stay in the first-level cache,
constexpr int64_t kScoreFloats = 3072;
/// unless that leaves too few rows to pay for reading the keys and values.
constexpr int64_t kFewestRows = 4 * kTileRows;

void attend_rows(const AttentionShape& shape, float scale, const AttentionHead& head, Range rows) {
  const auto [heads, queries, keys, depth, value_depth] = shape;
  const int64_t block = std::max(kFewestRows, kScoreFloats / keys / kTileRows * kTileRows);
  const int64_t key_floats = packed_matrix_size(depth, keys);
  const int64_t value_floats = packed_matrix_size(keys, value_depth);
  const int64_t stride = round_up(keys, vector_width());
  float* k = thread_scratch(key_floats + value_floats + (block * stride));
  float* v = k + key_floats;
  float* scores = v + value_floats;
  pack_block(head.k, {0, depth}, {0, keys}, k);
  pack_block(head.v, {0, keys}, {0, value_depth}, v);
  const BinaryKernel times = binary_kernel(BinaryOp::kMul, Operands::kVectorScalar);
  const BinaryKernel plus = binary_kernel(BinaryOp::kAdd, Operands::kVectorVector);
  if (scale != 1) times(k, &scale, k, key_floats);

  for (int64_t row = rows.begin; row < rows.end; row += block) {
    const int64_t count = std::min(block, rows.end - row);
    Matrix q = head.q;
    q.data += q.transposed ? row : row * q.stride;
    multiply_part({.m = count,
                   .n = stride,
                   .k = depth,
                   .a = q,
                   .b = {k},
                   .packed = true,
                   .c = scores,
                   .c_stride = stride},
                  {0, count}, {0, stride});
    for (int64_t r = 0; r < count && head.mask.data != nullptr; ++r) {
      float* sums = scores + (r * stride);
      plus(sums, head.mask.data + ((row + r) * head.mask.stride), sums, keys);
    }
    softmax_in_place(scores, count, keys, stride);
    multiply_part({.m = count,
                   .n = value_depth,
                   .k = keys,
                   .a = {scores, stride},
                   .b = {v},
                   .packed = true,
                   .c = head.y.data + (row * head.y.stride),
                   .c_stride = head.y.stride},
                  {0, count}, {0, value_depth});
  }
}

}  // namespace

void attend(const AttentionShape& shape, float scale, FunctionRef<AttentionHead(int64_t)> head) {
  // Each part of a head packs its keys and values again, so heads are cut only to feed all threads.
  const int64_t threads = available_threads();
  const bool is_even = shape.heads % threads == 0 || shape.heads >= 4 * threads;
  const int64_t parts =
      is_even ? 1
              : std::min(ceil_div(2 * threads, shape.heads), ceil_div(shape.queries, kFewestRows));
  const int64_t cycles_each =
      shape.queries / parts * shape.keys * (2 + ((shape.depth + shape.value_depth) / 16));
  parallel_for(shape.heads * parts, cycles_each, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) {
      attend_rows(shape, scale, head(i / parts),
                  share_of(shape.queries, kTileRows, i % parts, parts));
    }
  });
}

}  // namespace tailrace::simd
