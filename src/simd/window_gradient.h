#pragma once

#include "simd/window.h"

// The gradients that are no convolution or matrix product. Each adds to its result, and stays on
// the calling thread. A row is one of the output, counted on through the batch.
// simd/instruction_set.h has the rules that all kernels share.

namespace tailrace::simd {

/// Each output's gradient goes to the first maximum of its window, which has under 2^31 taps inside
/// the image. A NaN is passed over, unless it comes first.
void add_max_pool_gradient(const Window& window, std::int64_t channels, const float* image,
                           const float* output_gradient, std::int64_t row, float* image_gradient);

/// For a depthwise filter with a multiplier of 1.
void add_depthwise_filter_gradient(const Window& window, std::int64_t channels, const float* image,
                                   const float* output_gradient, std::int64_t row,
                                   float* filter_gradient);

}  // namespace tailrace::simd
