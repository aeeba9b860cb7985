#pragma once

#include <cstdint>

namespace tailrace::simd {

struct AdamRates {
  float alpha;  ///< The learning rate, corrected for the bias of the averages.
  float beta1;
  float beta2;
  float epsilon;
};

/// One step of Adam on n weights, on the calling thread: m and v move toward the gradient and its
/// square, and then weight -= m * alpha / (sqrt(v) + epsilon).
void adam(AdamRates rates, const float* gradient, float* weight, float* m, float* v,
          std::int64_t n);

}  // namespace tailrace::simd
