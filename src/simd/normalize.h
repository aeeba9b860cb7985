#pragma once

#include <cstdint>

// Kernels over each row of x[rows, columns]. `y` has the same shape and may be `x`.
// simd/instruction_set.h has the rules that all kernels share.

namespace tailrace::simd {

/// A row that holds NaN or +inf, or only -inf, becomes NaN.
void softmax(const float* x, float* y, std::int64_t rows, std::int64_t columns);
void log_softmax(const float* x, float* y, std::int64_t rows, std::int64_t columns);
/// On the calling thread, for rows that begin `stride` apart.
void softmax_in_place(float* x, std::int64_t rows, std::int64_t columns, std::int64_t stride);

/// y = (x - mean) / sqrt(variance + epsilon) * scale[r] + shift[r], and it gives each row's mean
/// and biased variance.
void standardize_rows(const float* x, const float* scale, const float* shift, float epsilon,
                      float* y, float* mean, float* variance, std::int64_t rows,
                      std::int64_t columns);

/// y = (x - mean) / sqrt(variance + epsilon) * scale[c] + shift[c], with the row's own mean and
/// biased variance. `scale` and `shift` may each be null.
void layer_norm(const float* x, const float* scale, const float* shift, float epsilon, float* y,
                std::int64_t rows, std::int64_t columns);

/// The attrs of TensorFlow's LRN.
struct LocalResponse {
  std::int64_t depth_radius = 5;
  float bias = 1;
  float alpha = 1;
  float beta = 0.5F;
};

/// y[c] = x[c] / (bias + alpha * (sum of x[i]^2 over |i - c| <= depth_radius))^beta
void local_response_norm(const LocalResponse& response, const float* x, float* y, std::int64_t rows,
                         std::int64_t columns);

}  // namespace tailrace::simd
