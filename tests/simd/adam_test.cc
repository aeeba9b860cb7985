#include "simd/adam.h"

#include "simd/twins.h"

namespace tailrace::simd {
namespace {

TEST(Adam, AgreesWithItsTwin) {
  Random random;
  const AdamRates rates{0.25F, 0.875F, 0.75F, 0.125F};
  for (const int64_t n : {0, 1, 7, 16, 37}) {
    const Floats gradient = random.floats(n);
    // The weights, then m, then v.
    Floats before = random.floats(3 * n);
    for (float& x : before) x = std::abs(x);
    Doubles expected(before.begin(), before.end());
    for (int64_t i = 0; i < n; ++i) {
      const double g = gradient[i];
      double& m = expected[n + i];
      double& v = expected[(2 * n) + i];
      m = (rates.beta1 * m) + ((1 - rates.beta1) * g);
      v = (rates.beta2 * v) + ((1 - rates.beta2) * g * g);
      expected[i] -= rates.alpha * m / (std::sqrt(v) + rates.epsilon);
    }
    expect_twin(expected, {1e-6, 1e-6}, [&] {
      Floats state = before;
      adam(rates, gradient.data(), state.data(), state.data() + n, state.data() + (2 * n), n);
      return state;
    });
  }
}

}  // namespace
}  // namespace tailrace::simd
