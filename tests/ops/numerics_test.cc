// What small recorded cases cannot reach: long transforms, large matrices, and work cut up among
// threads.

#include <gtest/gtest.h>

#include <numbers>

#include "base/thread_pool.h"
#include "graph/op.h"
#include "ops/random/philox.h"
#include "tensor/strided_copy.h"

namespace tailrace {
namespace {

Tensor noise(const Shape& shape, DType dtype) {
  const Tensor seed = Tensor::of<int64_t>({2}, {shape.elements(), 7});
  return evaluate("StatelessRandomNormal", {from_ints(shape.dims()), seed}, {{"dtype", dtype}});
}

double distance(const Tensor& a, const Tensor& b) {
  const Tensor gaps = evaluate("Abs", {evaluate("Sub", {a, b})}).reshaped({kUnknown});
  return to_double(evaluate("Max", {gaps, Tensor::scalar(0)}));
}

// The published known answer of Philox 4x32-10.
TEST(Philox, GivesTheKnownAnswer) {
  EXPECT_EQ(Philox().next(), (Philox::Block{0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8}));
}

TEST(Fourier, AgreesWithTheDefinitionAtAnyLength) {
  for (const int64_t n : {1, 2, 8, 12, 17, 34, 77, 128, 195, 211}) {
    const Tensor x = noise({n}, kFloat64).cast(kComplex128);
    const Tensor y = evaluate("FFT", {x});
    for (int64_t k = 0; k < n; ++k) {
      Complex128 expected;
      for (int64_t j = 0; j < n; ++j) {
        const double turns = static_cast<double>(j * k % n) / static_cast<double>(n);
        expected += x.data<Complex128>()[j] * std::polar(1.0, -2 * std::numbers::pi * turns);
      }
      ASSERT_LT(std::abs(y.data<Complex128>()[k] - expected), 1e-11) << k << " of " << n;
    }
  }
}

TEST(Decompositions, MultiplyBackToTheMatrix) {
  for (const Shape& shape : {Shape{23, 9}, Shape{9, 23}, Shape{20, 20}}) {
    const Tensor a = noise(shape, kFloat64);
    const auto qr = evaluate_all("Qr", {a});
    EXPECT_LT(distance(evaluate("MatMul", {qr[0], qr[1]}), a), 1e-12);
    const auto svd = evaluate_all("Svd", {a});
    const Tensor scaled = evaluate("Mul", {svd[1], svd[0]});
    EXPECT_LT(distance(evaluate("MatMul", {scaled, svd[2]}, {{"transpose_b", true}}), a), 1e-12);
  }
}

TEST(Broadcasting, ThreadsMayCutARunAnywhere) {
  ThreadPool pool(3);
  const ThreadPool::Scope scope(&pool);
  const Shape whole = {7, 11, 13, 101};
  for (const DType dtype : {kFloat32, kFloat64}) {
    for (const Shape& part : {Shape{}, Shape{101}, Shape{11, 1, 101}, Shape{7, 1, 13, 1}}) {
      const Tensor a = noise(whole, dtype);
      const Tensor b = noise(part, dtype);
      const Tensor spread = broadcast_to(b, whole);
      EXPECT_TRUE(identical(evaluate("Sub", {a, b}), evaluate("Sub", {a, spread})));
      EXPECT_TRUE(identical(evaluate("Sub", {b, a}), evaluate("Sub", {spread, a})));
    }
  }
}

TEST(Random, DoesNotDependOnTheThreads) {
  const Tensor alone = noise({100'001}, kFloat32);
  ThreadPool pool(3);
  const ThreadPool::Scope scope(&pool);
  EXPECT_TRUE(identical(noise({100'001}, kFloat32), alone));
}

}  // namespace
}  // namespace tailrace
