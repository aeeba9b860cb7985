#include "simd/gemm.h"

#include <algorithm>

#include "base/parallel.h"
#include "simd/product.h"

namespace tailrace::simd {
namespace {

/// Up to this many rows, dot products with a transposed B cost less than packing it, provided that
/// k is long enough to pay for adding up each one's lanes.
constexpr int64_t kRowsForDots = 4;
constexpr int64_t kDepthForDots = 16;

void multiply_by_dots(const Product& p, Range rows, Range columns) {
  // Few enough rows of B to stay in the cache from one row of A to the next.
  constexpr int64_t kGroup = 32;
  for (int64_t j = columns.begin; j < columns.end; j += kGroup) {
    const int64_t count = std::min(kGroup, columns.end - j);
    for (int64_t row = rows.begin; row < rows.end; ++row) {
      float sums[kGroup];
      dot_products(p.a.data + (row * p.a.stride), p.b.data + (j * p.b.stride), p.b.stride, p.k,
                   sums, count);
      const Epilogue epilogue = moved_to(p.epilogue, row, j);
      float* c = p.c + (row * p.c_stride) + j;
      for (int64_t i = 0; i < count; ++i) {
        if (epilogue.bias != nullptr) sums[i] += epilogue.bias[i];
        c[i] = epilogue.residual == nullptr ? sums[i] : sums[i] + epilogue.residual[i];
      }
      activate(epilogue.activation, c, 1, count, count);
    }
  }
}

// A small product takes less time than the loops around the tile would.
void multiply_one_strip(const GemmShape& shape, const Matrix& a, const float* packed_b,
                        const OutputMatrix& c, const Epilogue& epilogue) {
  const int64_t width = panel_width();
  Segment segment;
  segment.length = shape.k;
  for (int64_t r = 0; r < shape.m; ++r) segment.rows[r] = a.data + (r * a.stride);
  strip_kernel()({.rows = static_cast<int>(shape.m),
                  .columns = shape.n,
                  .segments = {&segment, 1},
                  .b = packed_b,
                  .b_step = width,
                  .panel_stride = shape.k * width,
                  .c = c.data,
                  .c_stride = c.stride,
                  .epilogue = epilogue});
  if (epilogue.activation.needs_own_pass()) {
    activate(epilogue.activation, c.data, shape.m, shape.n, c.stride);
  }
}

Matrix within_batch(Matrix matrix, int64_t index) {
  matrix.data += index * matrix.batch_stride;
  return matrix;
}

void multiply(GemmShape shape, const Matrix& a, Matrix b, bool packed, const OutputMatrix& c,
              const Epilogue& epilogue) {
  // Products that share B and lie one below the other are one tall product.
  if (b.batch_stride == 0 && !a.transposed && a.batch_stride == shape.m * a.stride &&
      c.batch_stride == shape.m * c.stride) {
    shape.m *= shape.batch;
    shape.batch = 1;
  }
  // A dense column is a transposed row.
  if (shape.n == 1 && b.stride == 1) b.transposed = true;
  const bool by_dots = b.transposed && !a.transposed && shape.k >= kDepthForDots &&
                       (shape.m <= kRowsForDots || shape.n == 1);
  for_each_part(shape, [&](int64_t index, Range rows, Range columns) {
    const Product product{.m = shape.m,
                          .n = shape.n,
                          .k = shape.k,
                          .a = within_batch(a, index),
                          .b = within_batch(b, index),
                          .packed = packed,
                          .c = c.data + (index * c.batch_stride),
                          .c_stride = c.stride,
                          .epilogue = moved_to(epilogue, index * shape.m, 0)};
    (by_dots ? multiply_by_dots : multiply_part)(product, rows, columns);
  });
}

/// A B that is not packed is mostly a variable in training, whose rows each thread has just
/// updated. If it is much larger than the result, it stays where it is, and the sum is cut in two
/// instead.
bool suits_halves(const GemmShape& shape, const Matrix& a, const Matrix& b) {
  constexpr int64_t kFewestTerms = 256;
  return shape.batch == 1 && !a.transposed && !b.transposed && shape.m > 2 * kTileRows &&
         shape.n >= panel_width() && shape.k >= std::max(kFewestTerms, 4 * shape.m);
}

void multiply_in_halves(const GemmShape& shape, const Matrix& a, const Matrix& b,
                        const OutputMatrix& c, const Epilogue& epilogue) {
  const int64_t half = shape.k / 2;
  float* rest = outer_thread_scratch(shape.m * shape.n);
  Product halves[2] = {{.m = shape.m,
                        .n = shape.n,
                        .k = half,
                        .a = a,
                        .b = b,
                        .c = c.data,
                        .c_stride = c.stride,
                        .epilogue = epilogue},
                       {.m = shape.m,
                        .n = shape.n,
                        .k = shape.k - half,
                        .a = {a.data + half, a.stride},
                        .b = {b.data + (half * b.stride), b.stride},
                        .c = rest,
                        .c_stride = shape.n}};
  halves[0].epilogue.activation = {};
  for_each_part({shape.m, shape.n, half, 2}, [&](int64_t index, Range rows, Range columns) {
    multiply_part(halves[index], rows, columns);
  });
  const BinaryKernel add = binary_kernel(BinaryOp::kAdd, Operands::kVectorVector);
  parallel_for(shape.m, 2 * shape.n, [&](int64_t begin, int64_t end) {
    for (int64_t r = begin; r < end; ++r) {
      float* row = c.data + (r * c.stride);
      add(row, rest + (r * shape.n), row, shape.n);
      activate(epilogue.activation, row, 1, shape.n, shape.n);
    }
  });
}

}  // namespace

void gemm(const GemmShape& shape, const Matrix& a, const Matrix& b, const OutputMatrix& c,
          const Epilogue& epilogue) {
  if (suits_halves(shape, a, b)) {
    multiply_in_halves(shape, a, b, c, epilogue);
  } else {
    multiply(shape, a, b, false, c, epilogue);
  }
}

void gemm_packed(const GemmShape& shape, const Matrix& a, const float* packed_b,
                 const OutputMatrix& c, const Epilogue& epilogue) {
  if (shape.batch == 1 && shape.m > 0 && shape.m <= kTileRows && shape.k > 0 &&
      shape.k <= kMaxDepth && !a.transposed && is_small(shape)) {
    multiply_one_strip(shape, a, packed_b, c, epilogue);
    return;
  }
  multiply(shape, a, {.data = packed_b}, true, c, epilogue);
}

}  // namespace tailrace::simd
