#pragma once

#include "base/function_ref.h"
#include "simd/gemm.h"

// simd/instruction_set.h has the rules that all kernels share.

namespace tailrace::simd {

/// None is zero.
struct AttentionShape {
  std::int64_t heads = 0;
  std::int64_t queries = 0;
  std::int64_t keys = 0;
  std::int64_t depth = 0;
  std::int64_t value_depth = 0;
};

/// y[queries, value_depth] = softmax(q[queries, depth] k[depth, keys] * scale + mask) v
struct AttentionHead {
  Matrix q;
  Matrix k;
  Matrix v;
  /// It may have no data, and a stride of 0. It is not transposed.
  Matrix mask;
  OutputMatrix y;
};

/// Only a few rows of the scores exist at a time.
void attend(const AttentionShape& shape, float scale,
            FunctionRef<AttentionHead(std::int64_t)> head);

}  // namespace tailrace::simd
