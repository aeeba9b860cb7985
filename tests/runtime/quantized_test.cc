// Eight-bit products at sizes where one float sum would no longer be exact.

#include <gtest/gtest.h>

#include <random>

#include "support/sketch.h"

namespace tailrace {
namespace {

Tensor high_codes(const Shape& shape, std::mt19937& random) {
  Tensor codes(DType::kQUInt8, shape);
  for (uint8_t& code : codes.values<uint8_t>()) code = static_cast<uint8_t>(200 + (random() % 56));
  return codes;
}

TEST(QuantizedMatMul, IsExactForLongSumsAndFollowsItsFeeds) {
  constexpr int kRows = 7;
  constexpr int kDepth = 3001;
  constexpr int kColumns = 19;
  Sketch g;
  const Output a = g.graph.placeholder(DType::kQUInt8);
  const Output b = g.graph.placeholder(DType::kQUInt8);
  const Output min = g.input();
  const Output max = g("AddV2", {min, g.number(255)});
  const Output product = g("QuantizedMatMul", {a, b, min, max, min, max});
  Session session(g.graph);
  std::mt19937 random(1);
  const Tensor left = high_codes({kRows, kDepth}, random);
  Tensor right = high_codes({kDepth, kColumns}, random);

  // Each code stands for itself plus `lowest`. With 5, the ranges do not hold zero.
  for (const int lowest : {0, 0, -3, 5}) {
    right.data<uint8_t>()[0] ^= 1U;
    const Feeds feeds = {{a, left}, {b, right}, {min, Tensor::scalar(static_cast<float>(lowest))}};
    const Tensor result = session.run(feeds, {product})[0];
    for (int i = 0; i < kRows * kColumns; ++i) {
      int sum = 0;
      for (int k = 0; k < kDepth; ++k) {
        sum += (left.data<uint8_t>()[(i / kColumns * kDepth) + k] + lowest) *
               (right.data<uint8_t>()[(k * kColumns) + (i % kColumns)] + lowest);
      }
      ASSERT_EQ(result.data<int32_t>()[i], sum) << "element " << i << " from " << lowest;
    }
  }
}

}  // namespace
}  // namespace tailrace
