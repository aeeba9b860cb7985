// The kernels that stand for several ops, and those between floats and bools.

#include <memory>

#include "simd/attention.h"
#include "simd/select.h"
#include "simd/twins.h"

namespace tailrace::simd {
namespace {

TEST(Attention, MatchesItsDefinition) {
  Random random;
  for (int trial = 0; trial < 12; ++trial) {
    const AttentionShape shape{random.between(1, 2), random.between(1, 60), random.between(1, 90),
                               random.between(1, 20), random.between(1, 20)};
    const Floats q = random.floats(shape.heads * shape.queries * shape.depth);
    const Floats k = random.floats(shape.keys * shape.depth);
    const Floats v = random.floats(shape.keys * shape.value_depth);
    const Floats mask = random.floats(shape.keys);
    Doubles expected(shape.heads * shape.queries * shape.value_depth);
    for (int64_t row = 0; row < shape.heads * shape.queries; ++row) {
      double total = 0;
      double* y = &expected[row * shape.value_depth];
      for (int64_t key = 0; key < shape.keys; ++key) {
        double score = mask[key];
        for (int64_t i = 0; i < shape.depth; ++i)
          score += 0.5 * q[(row * shape.depth) + i] * k[(key * shape.depth) + i];
        total += std::exp(score);
        for (int64_t i = 0; i < shape.value_depth; ++i)
          y[i] += std::exp(score) * v[(key * shape.value_depth) + i];
      }
      for (int64_t i = 0; i < shape.value_depth; ++i) y[i] /= total;
    }
    expect_twin(expected, {.absolute = 2e-6}, [&] {
      Floats y(expected.size(), kNaN);
      attend(shape, 0.5F, [&](int64_t head) {
        return AttentionHead{{&q[head * shape.queries * shape.depth], shape.depth},
                             {k.data(), shape.depth, true},
                             {v.data(), shape.value_depth},
                             {mask.data(), 0},
                             {&y[head * shape.queries * shape.value_depth], shape.value_depth}};
      });
      return y;
    });
  }
}

TEST(Select, FollowsAComparison) {
  Random random;
  for (int trial = 0; trial < 40; ++trial) {
    const int64_t n = random.between(1, 70);
    const int64_t a_step = random.among({0, 1, 1});
    const int64_t b_step = random.among({0, 1, 1});
    const bool or_equal = random.one_in(2);
    Floats a = random.floats(n);
    Floats b = random.floats(n);
    a[n / 2] = kNaN;
    a[n / 3] = 0;
    b[n / 3] = 0;
    Doubles expected;
    for (int64_t i = 0; i < n; ++i) {
      const float x = a[i * a_step];
      const float y = b[i * b_step];
      expected.push_back(x < y || (or_equal && x == y) ? 5 : y);
    }
    expect_twin(expected, {}, [&] {
      const auto holds = std::make_unique<bool[]>(n);
      const float five = 5;
      Floats y(n);
      compare(or_equal, a.data(), a_step, b.data(), b_step, holds.get(), n);
      select(holds.get(), &five, 0, b.data(), b_step, y.data(), n);
      return y;
    });
  }
}

}  // namespace
}  // namespace tailrace::simd
