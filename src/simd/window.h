#pragma once

#include <cstdint>

namespace tailrace::simd {

/// How a window slides along one axis of an image. Tap t of output o reads the input at
/// o * stride + t * dilation - pad_before, and whatever falls outside [0, input) is padding, so
/// `output` implies the padding at the far end. `taps`, `stride` and `dilation` are at least 1.
struct WindowAxis {
  std::int64_t input = 0;
  std::int64_t output = 0;
  std::int64_t taps = 1;
  std::int64_t stride = 1;
  std::int64_t dilation = 1;
  std::int64_t pad_before = 0;
};

/// A window over dense NHWC images.
struct Window {
  std::int64_t batch = 0;
  WindowAxis height;
  WindowAxis width;
};

/// NHWC images whose pixels begin `pixel_stride` apart. With a stride above the number of channels,
/// a kernel writes its part of a concatenation and leaves the rest alone.
struct OutputImage {
  float* data = nullptr;
  std::int64_t pixel_stride = 0;
};

}  // namespace tailrace::simd
