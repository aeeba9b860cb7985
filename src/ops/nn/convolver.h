#pragma once

#include "ops/nn/window.h"
#include "simd/convolution.h"

// Convolution and its two gradients, for images with the channels last. A depthwise convolution is
// one with a group for each channel. Tensors are float32, float64 or int64, all alike.

namespace tailrace {

inline constexpr DTypes kConvolvedTypes = kFloats | kInt64;

/// The filter is [taps, inputs, outputs], and is not empty. The image has inputs * groups channels.
struct Convolution {
  int64_t channels() const { return inputs * groups; }
  int64_t group_outputs() const { return outputs / groups; }
  /// The terms of each sum.
  int64_t depth() const { return window.taps() * inputs; }
  bool is_depthwise() const { return inputs == 1 && groups > 1; }
  bool has_unit_steps() const;
  simd::FilterShape filter_shape() const {
    return {window.height.taps, window.width.taps, inputs, outputs, groups};
  }

  Window window;
  int64_t inputs = 0;
  int64_t outputs = 0;
  int64_t groups = 1;
};

/// What the convolution ops share: how their attributes and shapes make a Convolution.
struct ConvolutionRule {
  /// These check that the image and the filter suit each other.
  Shape output_shape(const Shape& image, const Shape& filter) const;
  Convolution convolution(const Shape& image, const Shape& filter) const;

  Sliding sliding;
  /// Whether the filter is [taps, channels, multiplier].
  bool is_depthwise = false;
};

/// Each writes all of its result, and takes scratch memory from the call. Only a planar float32
/// convolution may have an epilogue.
void convolve(Call& c, const Convolution& convolution, const Tensor& image, const Tensor& filter,
              Tensor& output, const simd::Epilogue& epilogue = {});
void image_gradient(Call& c, const Convolution& convolution, const Tensor& filter,
                    const Tensor& output_gradient, Tensor& result);
void filter_gradient(Call& c, const Convolution& convolution, const Tensor& image,
                     const Tensor& output_gradient, Tensor& result);

/// Copies the windows of the output pixels [begin, end) to rows of `taps * count` elements of
/// `element_size` bytes: `count` channels of each tap from `image`, or zeros for the padding.
void gather_patches(const Window& window, int64_t begin, int64_t end, const void* image,
                    int64_t channels, int64_t count, int64_t element_size, void* patches);

/// The output pixels whose patches are worth gathering at a time.
int64_t pixels_per_block(const Convolution& convolution);

}  // namespace tailrace
