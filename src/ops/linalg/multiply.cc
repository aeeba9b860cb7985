#include "ops/linalg/multiply.h"

#include <algorithm>

#include "base/parallel.h"

namespace tailrace {
namespace {

// row += a[0, k) B, where the elements of `a` are `step` apart.
template <class T>
void add_row(const T* a, int64_t step, const Factor<T>& b, int64_t k, int64_t n, T* row) {
  if (b.transposed) {
    for (int64_t j = 0; j < n; ++j) {
      const T* column = b.data + (j * b.stride);
      T sum = row[j];
      for (int64_t p = 0; p < k; ++p) sum += a[p * step] * column[p];
      row[j] = sum;
    }
    return;
  }
  for (int64_t p = 0; p < k; ++p) {
    const T weight = a[p * step];
    const T* other = b.data + (p * b.stride);
    for (int64_t j = 0; j < n; ++j) row[j] += weight * other[j];
  }
}

}  // namespace

template <class T>
void multiply(const simd::GemmShape& shape, const Factor<T>& a, const Factor<T>& b,
              const ProductInto<T>& c) {
  if (shape.n == 0) return;
  parallel_for(shape.batch * shape.m, shape.n * (shape.k + 1), [&](int64_t begin, int64_t end) {
    for (int64_t r = begin; r < end; ++r) {
      T* row = c.data + (r * c.stride);
      if (!c.accumulates) std::fill_n(row, shape.n, T{});
      if (shape.k == 0) continue;
      const int64_t index = r / shape.m;
      const int64_t first =
          (index * a.batch_stride) + (r % shape.m * (a.transposed ? 1 : a.stride));
      add_row(a.data + first, a.transposed ? a.stride : 1,
              {b.data + (index * b.batch_stride), b.stride, b.transposed}, shape.k, shape.n, row);
    }
  });
}

template <>
void multiply(const simd::GemmShape& shape, const Factor<float>& a, const Factor<float>& b,
              const ProductInto<float>& c) {
  simd::gemm(shape, {a.data, a.stride, a.transposed, a.batch_stride},
             {b.data, b.stride, b.transposed, b.batch_stride},
             {c.data, c.stride, shape.m * c.stride},
             {.residual = c.accumulates ? c.data : nullptr, .residual_stride = c.stride});
}

template void multiply(const simd::GemmShape&, const Factor<double>&, const Factor<double>&,
                       const ProductInto<double>&);
template void multiply(const simd::GemmShape&, const Factor<int64_t>&, const Factor<int64_t>&,
                       const ProductInto<int64_t>&);
template void multiply(const simd::GemmShape&, const Factor<uint64_t>&, const Factor<uint64_t>&,
                       const ProductInto<uint64_t>&);
template void multiply(const simd::GemmShape&, const Factor<Complex128>&, const Factor<Complex128>&,
                       const ProductInto<Complex128>&);

}  // namespace tailrace
