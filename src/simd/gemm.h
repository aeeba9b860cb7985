#pragma once

#include <cstdint>

#include "simd/epilogue.h"

// Matrix products: C[m, n] = epilogue(A[m, k] B[k, n]). With k = 0 the sums are 0.
// simd/instruction_set.h has the rules that all kernels share.

namespace tailrace::simd {

/// An operand in memory. Element (i, j) is data[i * stride + j], or data[j * stride + i] if it is
/// transposed: either way `stride` is the distance between the rows as they are stored.
struct Matrix {
  const float* data = nullptr;
  std::int64_t stride = 0;
  bool transposed = false;
  /// From one matrix of a batch to the next. With 0 the whole batch shares one.
  std::int64_t batch_stride = 0;
};

/// Element (i, j) of product p is data[p * batch_stride + i * stride + j].
struct OutputMatrix {
  float* data = nullptr;
  std::int64_t stride = 0;
  std::int64_t batch_stride = 0;
};

struct GemmShape {
  std::int64_t m = 0;
  std::int64_t n = 0;
  std::int64_t k = 0;
  std::int64_t batch = 1;
};

/// For a B that changes from call to call.
void gemm(const GemmShape& shape, const Matrix& a, const Matrix& b, const OutputMatrix& c,
          const Epilogue& epilogue = {});

/// The floats that a packed B[k, n] takes. Throws INVALID_ARGUMENT if that overflows.
std::int64_t packed_matrix_size(std::int64_t k, std::int64_t n);

/// Lays out one B[k, n] in the order that gemm_packed reads it, with column j multiplied by
/// column_scale[j] unless that is null. The layout depends on the instruction set, so it must not
/// be stored. Products are fastest if `packed` is aligned to 64 bytes.
void pack_matrix(const Matrix& b, std::int64_t k, std::int64_t n, const float* column_scale,
                 float* packed);

/// For weights. The whole batch shares them.
void gemm_packed(const GemmShape& shape, const Matrix& a, const float* packed_b,
                 const OutputMatrix& c, const Epilogue& epilogue = {});

}  // namespace tailrace::simd
