#include "simd/gemm.h"

#include "simd/twins.h"

namespace tailrace::simd {
namespace {

/// A batch of random matrices in a random layout.
struct Operand {
  Operand(Random& random, int64_t batch, int64_t rows, int64_t columns, bool transposed) {
    matrix.transposed = transposed;
    matrix.stride = (transposed ? rows : columns) + random.among({0, 0, 5});
    const int64_t size = (transposed ? columns : rows) * matrix.stride;
    matrix.batch_stride = batch > 1 && random.one_in(3) ? 0 : size;
    values = random.floats(size * std::max<int64_t>(batch, 1));
    matrix.data = values.data();
  }
  double at(int64_t index, int64_t i, int64_t j) const {
    return matrix.data[(index * matrix.batch_stride) +
                       (matrix.transposed ? (j * matrix.stride) + i : (i * matrix.stride) + j)];
  }

  Floats values;
  Matrix matrix;
};

/// The bits of `variant` choose the transposes and whether B is packed.
void check_gemm(Random& random, const GemmShape& shape, unsigned variant) {
  const auto [m, n, k, batch] = shape;
  SCOPED_TRACE(testing::Message() << batch << " of " << m << " x " << n << " x " << k
                                  << ", variant " << variant);
  const bool packed = (variant & 4U) != 0;
  const Operand a(random, batch, m, k, (variant & 1U) != 0);
  const Operand b(random, packed ? 1 : batch, k, n, (variant & 2U) != 0);
  const Floats scale = random.floats(packed && random.one_in(2) ? n : 0);
  EpilogueCase output(random, batch * m, n);
  for (int64_t row = 0; row < batch * m; ++row) {
    const int64_t index = row / m;
    const int64_t r = row % m;
    for (int64_t j = 0; j < n; ++j) {
      double sum = 0;
      for (int64_t i = 0; i < k; ++i) sum += a.at(index, r, i) * b.at(packed ? 0 : index, i, j);
      output.set_sum(row, j, scale.empty() ? sum : sum * scale[j]);
    }
  }
  output.expect(k, [&](float* data, const Epilogue& epilogue) {
    const OutputMatrix c{data, output.stride(), shape.m * output.stride()};
    if (!packed) {
      gemm(shape, a.matrix, b.matrix, c, epilogue);
      return;
    }
    Floats weights(packed_matrix_size(shape.k, shape.n), kNaN);
    pack_matrix(b.matrix, shape.k, shape.n, scale.empty() ? nullptr : scale.data(), weights.data());
    gemm_packed(shape, a.matrix, weights.data(), c, epilogue);
  });
}

TEST(Gemm, SmallShapes) {
  Random random;
  for (unsigned trial = 0; trial < 400; ++trial) {
    const GemmShape shape{random.between(0, 15),
                          random.one_in(8) ? 1 : random.between(0, random.among({20, 150})),
                          random.between(0, 24), random.among({0, 1, 1, 1, 1, 3})};
    check_gemm(random, shape, trial % 8);
  }
}

TEST(Gemm, ShapesThatAreBlockedAndSplit) {
  Random random;
  for (const GemmShape shape : {GemmShape{20, 70, 1030},
                                {1, 333, 700},
                                {14, 67, 301},
                                {130, 90, 33},
                                {9, 40, 50, 30},
                                {40, 50, 100, 2}}) {
    for (const unsigned variant : {0, 1, 2, 4}) check_gemm(random, shape, variant);
  }
}

TEST(Gemm, ReluKeepsNaN) {
  const Floats a = {kNaN, -1, 1};
  const float b = 2;
  expect_twin({kNaN, 0, 2}, {}, [&] {
    Floats c(3);
    gemm({3, 1, 1}, {a.data(), 1}, {&b, 1}, {c.data(), 1}, {.activation = Activation::relu()});
    return c;
  });
}

TEST(Gemm, APackedSizeThatOverflowsIsRefused) {
  EXPECT_ANY_THROW(packed_matrix_size(int64_t{1} << 40, int64_t{1} << 40));
}

}  // namespace
}  // namespace tailrace::simd
