#pragma once

#include <cstdint>

#include "simd/window.h"

// Pooling of NHWC images. Padding takes no part, so only the taps inside the image cost time.
// simd/instruction_set.h has the rules that all kernels share.

namespace tailrace::simd {

/// NaN if the window holds one. As in TensorFlow, no result is below the lowest finite float.
void max_pool(const Window& window, std::int64_t channels, const float* image,
              const OutputImage& output);

/// Divides by the number of taps inside the image. A window with none gives NaN.
void average_pool(const Window& window, std::int64_t channels, const float* image,
                  const OutputImage& output);

}  // namespace tailrace::simd
