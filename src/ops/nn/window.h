#pragma once

#include <array>

#include "ops/nn/layout.h"
#include "simd/taps.h"

// The window that convolutions, pools and patches slide over two or three spatial axes.

namespace tailrace {

/// A window over images of known size with the channels last. Pixels are counted on through the
/// batch, and taps in row-major order.
struct Window {
  int64_t input_pixels() const { return batch * depth.input * height.input * width.input; }
  int64_t output_pixels() const { return batch * depth.output * height.output * width.output; }
  int64_t taps() const { return depth.taps * height.taps * width.taps; }

  /// Whether nothing happens along the depth, so that the 2-D vector kernels apply.
  bool is_planar() const {
    return depth.taps == 1 && depth.stride == 1 && depth.pad_before == 0 &&
           depth.output == depth.input;
  }
  simd::Window planar() const { return {batch * depth.input, height, width}; }

  /// Calls visit(tap, input pixel) for each tap of an output pixel that is not in the padding.
  void for_each_tap(int64_t pixel, FunctionRef<void(int64_t, int64_t)> visit) const;
  /// The same for runs along the width: visit(first tap, its input pixel, taps in the run).
  void for_each_run(int64_t pixel, FunctionRef<void(int64_t, int64_t, int64_t)> visit) const;
  /// Calls visit(output pixel) for each one, in parallel. `cycles` is the cost of a tap.
  void for_each_output(int64_t cycles, FunctionRef<void(int64_t)> visit) const;
  /// The same, but one thread visits all of an image, in order, so it may add to the input's
  /// pixels.
  void for_each_output_by_image(int64_t cycles, FunctionRef<void(int64_t)> visit) const;

  int64_t batch = 0;
  simd::WindowAxis depth{.input = 1, .output = 1};
  simd::WindowAxis height;
  simd::WindowAxis width;
};

/// How an op's attributes say that its window moves. Making one checks them.
class Sliding {
 public:
  /// From `strides`, `dilations` or `rates`, `padding`, `explicit_paddings` and `data_format`.
  Sliding(const Attrs& attrs, int spatial_rank);
  Sliding(const Attrs& attrs, int spatial_rank, const Ints& strides);

  int rank() const { return spatial_rank_ + 2; }
  /// The entries for the spatial axes, out of a list such as `ksize`, whose others must be 1.
  Ints spatial_part(const Ints& values, std::string_view what) const;
  /// The shape of an image, checked for rank, with the channels last.
  Shape image_shape(const Shape& image, std::string_view what = "the input") const;

  /// These take an image's shape in the op's format, and the window's size along the spatial axes.
  Shape output_shape(const Shape& image, const Shape& taps, int64_t channels) const;
  Window window(const Shape& image, const Shape& taps) const;

  ImageLayout layout;

 private:
  simd::WindowAxis axis(int index, int64_t input, int64_t taps) const;

  int spatial_rank_;
  bool is_same_;
  Ints strides_;
  Ints dilations_;
  Ints before_;
  Ints after_;
};

}  // namespace tailrace
