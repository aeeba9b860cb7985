#pragma once

#include "simd/convolution.h"
#include "simd/product.h"

// The depthwise kernel under simd/convolution.h's functions. Private to this layer.

namespace tailrace::simd {

/// Some neighbouring channels of a depthwise convolution.
struct Depthwise {
  Window window;
  int64_t channels = 0;
  int64_t multiplier = 1;
  /// It begins with row `first_row`, counted on through the batch.
  const float* image = nullptr;
  int64_t first_row = 0;
  int64_t pixel_step = 0;
  const float* filter = nullptr;
  int64_t tap_step = 0;
  OutputImage output;
  Epilogue epilogue;
};

/// Computes output rows, counted on through the batch, on the calling thread.
void convolve_depthwise_rows(const Depthwise& layer, Range rows);

}  // namespace tailrace::simd
