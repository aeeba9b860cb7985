#pragma once

#include <cstdint>

#include "simd/epilogue.h"
#include "simd/window.h"

// 2-D convolution of NHWC images, padded with zeros.
// simd/instruction_set.h has the rules that all kernels share.

namespace tailrace::simd {

/// An HWIO filter: [height, width, inputs, outputs]. The image has inputs * groups channels, and
/// `groups` divides `outputs`.
struct FilterShape {
  std::int64_t height = 1;
  std::int64_t width = 1;
  std::int64_t inputs = 0;
  std::int64_t outputs = 0;
  std::int64_t groups = 1;
};

/// How a filter is packed, and so which algorithm runs. The Winograd forms are only for 3x3 filters
/// with one group, no stride and no dilation. They round more coarsely, and spread a NaN or an
/// infinity in the image over the blocks of output that it touches, as NaN.
enum class FilterForm : std::uint8_t {
  kDirect,
  kDots,  ///< A dot product for each output, where they are too few to fill a vector. One group.
  kWinograd2,  ///< F(2x2, 3x3): 4/9 of the multiplications, 16/9 of the weights
  kWinograd4,  ///< F(4x4, 3x3): 1/4 of the multiplications, 4 times the weights
};

/// The form for a filter that is packed once and used often; one packed for a single call is best
/// kDirect. `unit_steps` says that both strides and both dilations are 1. The image plays no part,
/// so a new size repacks nothing: where Winograd applies and there are channels enough to pay for
/// its transforms, the answer is the largest form whose weights stay small.
FilterForm best_filter_form(const FilterShape& shape, bool unit_steps);

/// The floats that a packed filter takes. Throws INVALID_ARGUMENT if that overflows.
std::int64_t packed_filter_size(const FilterShape& shape, FilterForm form);

/// Output channel o is multiplied by output_scale[o] unless that is null. The layout depends on the
/// instruction set, so it must not be stored. `packed` is best aligned to 64 bytes.
void pack_filter(const FilterShape& shape, FilterForm form, const float* filter,
                 const float* output_scale, float* packed);

/// The window's taps are the filter's height and width.
void convolve(const Window& window, const FilterShape& shape, FilterForm form, const float* image,
              const float* packed_filter, const OutputImage& output, const Epilogue& epilogue = {});

/// The filter is [taps down, taps across, channels, multiplier], as TensorFlow stores it, and needs
/// no packing. Output channel c * multiplier + i reads channel c of the image.
void convolve_depthwise(const Window& window, std::int64_t channels, std::int64_t multiplier,
                        const float* image, const float* filter, const OutputImage& output,
                        const Epilogue& epilogue = {});

/// A convolution with a filter of one tap, which is packed as by pack_matrix.
struct Expansion {
  std::int64_t inputs = 0;
  std::int64_t outputs = 0;
  const float* packed_filter = nullptr;
  Epilogue epilogue;
};

/// The depthwise convolution of an expansion's result, which never leaves the caches. The output is
/// not empty, and neither epilogue has a residual.
void convolve_expanded(const Expansion& expansion, const Window& window, const float* image,
                       const float* filter, const OutputImage& output, const Epilogue& epilogue);

/// Adds the filter's gradient over some output rows, counted on through the batch, to `result`. The
/// image holds its own padding, so every tap is inside it. There is one group.
void add_filter_gradient(const Window& window, const FilterShape& shape, const float* image,
                         const float* output_gradient, std::int64_t first_row, std::int64_t end_row,
                         float* result);

/// The blocks of 4x4 outputs that F(4x4, 3x3) covers a window with,
std::int64_t winograd_patches(const Window& window);
/// and how many of them the next function takes at a time.
inline constexpr std::int64_t kPatchesInBlock = 64;

/// As add_filter_gradient, for a filter that suits kWinograd4, over at least one of those patches.
/// The image needs no padding.
void add_winograd_filter_gradient(const Window& window, const FilterShape& shape,
                                  const float* image, const float* output_gradient,
                                  std::int64_t first_patch, std::int64_t end_patch, float* result);

}  // namespace tailrace::simd
