#pragma once

#include <cstdint>
#include <limits>

#include "simd/elementwise.h"

// What a matrix product or a convolution does to its sums while they are still in the cache.

namespace tailrace::simd {

/// The default is the identity. NaN passes through every kind.
struct Activation {
  enum class Kind : std::uint8_t { kNone, kClamp, kLeakyRelu, kUnary };
  static constexpr float kInfinity = std::numeric_limits<float>::infinity();

  static constexpr Activation clamp(float low, float high) {
    return {.kind = Kind::kClamp, .low = low, .high = high};
  }
  static constexpr Activation relu() { return clamp(0, kInfinity); }
  static constexpr Activation relu6() { return clamp(0, 6); }
  static constexpr Activation leaky_relu(float alpha) {
    return {.kind = Kind::kLeakyRelu, .alpha = alpha};
  }
  static constexpr Activation of(UnaryOp op) {
    if (op == UnaryOp::kRelu) return relu();
    if (op == UnaryOp::kRelu6) return relu6();
    return {.kind = Kind::kUnary, .op = op};
  }

  /// Kernels clamp in registers, and leave the other kinds to activate().
  constexpr bool needs_own_pass() const { return kind > Kind::kClamp; }

  Kind kind = Kind::kNone;
  UnaryOp op = UnaryOp::kAbs;
  float low = -kInfinity;
  float high = kInfinity;
  float alpha = 0;
};

/// y[r, c] = activation(sum[r, c] + bias[c] + residual[r * residual_stride + c]), where a row is a
/// row of the product or a pixel of the output, counted on through the batch.
struct Epilogue {
  /// May be null.
  const float* bias = nullptr;
  /// May be null, or the output itself with the output's stride.
  const float* residual = nullptr;
  std::int64_t residual_stride = 0;
  Activation activation;
};

/// Applies the activation in place to rows that begin `stride` apart, on the calling thread.
void activate(const Activation& activation, float* y, std::int64_t rows, std::int64_t columns,
              std::int64_t stride);

/// y[r, c] = activation(x[r, c] * scale[c] + shift[c]): batch normalisation with known statistics.
/// `y` may be `x`.
void scale_and_shift(const float* x, const float* scale, const float* shift,
                     const Activation& activation, float* y, std::int64_t rows,
                     std::int64_t columns);

}  // namespace tailrace::simd
