#include "simd/adam.h"

#include "simd/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "simd/adam.cc"
#include <hwy/foreach_target.h>

#include "simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tailrace::simd::HWY_NAMESPACE {
namespace {

void adam_step(AdamRates rates, const float* gradient, float* weight, float* m, float* v,
               int64_t n) {
  const Vec alpha = splat(rates.alpha);
  const Vec m_rate = splat(1 - rates.beta1);
  const Vec v_rate = splat(1 - rates.beta2);
  const Vec epsilon = splat(rates.epsilon);
  for_each_vector(n, [&](int64_t i, auto access) TAILRACE_LAMBDA {
    const Vec g = access.get(gradient + i);
    Vec mean = access.get(m + i);
    Vec square = access.get(v + i);
    mean = mean + (g - mean) * m_rate;
    square = square + (g * g - square) * v_rate;
    access.put(mean, m + i);
    access.put(square, v + i);
    access.put(access.get(weight + i) - mean * alpha / (hn::Sqrt(square) + epsilon), weight + i);
  });
}

}  // namespace
}  // namespace tailrace::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tailrace::simd {

void adam(AdamRates rates, const float* gradient, float* weight, float* m, float* v,
          std::int64_t n) {
  TAILRACE_DISPATCH(adam_step)(rates, gradient, weight, m, v, n);
}

}  // namespace tailrace::simd
#endif
