#pragma once

#include "simd/gemm.h"
#include "tensor/dtypes.h"

// The matrix product under MatMul, Einsum, the convolutions and the recurrent cells.

namespace tailrace {

/// The types that `multiply` exists for. The others widen to one of them.
inline constexpr DTypes kProductTypes = kFloats | kInt64 | kUInt64 | kComplex128;

/// As simd::Matrix.
template <class T>
struct Factor {
  const T* data = nullptr;
  int64_t stride = 0;
  bool transposed = false;
  int64_t batch_stride = 0;
};

/// The products of a batch lie one below the other.
template <class T>
struct ProductInto {
  T* data = nullptr;
  int64_t stride = 0;
  /// Whether the product is added to what is there.
  bool accumulates = false;
};

/// C[m, n] = A[m, k] B[k, n], in parallel. float32 takes the vector path.
template <class T>
void multiply(const simd::GemmShape& shape, const Factor<T>& a, const Factor<T>& b,
              const ProductInto<T>& c);

template <>
void multiply(const simd::GemmShape& shape, const Factor<float>& a, const Factor<float>& b,
              const ProductInto<float>& c);

}  // namespace tailrace
