#include "base/parallel.h"
#include "simd/convolution.h"
#include "simd/product.h"

// The filter's gradient, by running F(4, 3) backwards. Each of the 36 positions in a transformed
// patch has a product of its own, [inputs, patches] by [patches, outputs], and the sums go back
// through the filter's transform once, at the end.

#include "simd/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "simd/winograd_gradient.cc"
#include <hwy/foreach_target.h>

#include "simd/winograd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tailrace::simd::HWY_NAMESPACE {
namespace {

using F = Winograd4;
constexpr int kPositions = F::kIn * F::kIn;

/// Writes a patch of the output's gradient as one k of a packed B, for each position.
HWY_NOINLINE void transform_gradient(const Window& window, int64_t outputs, const float* dy,
                                     Place place, const float* zeros, float* to,
                                     int64_t panel_stride, int64_t position_stride) {
  const int64_t height = window.height.output;
  const int64_t width = window.width.output;
  const float* pixels[F::kOut][F::kOut];
  for (int i = 0; i < F::kOut; ++i) {
    const int64_t row = ((place.image * height) + place.y + i) * width;
    for (int j = 0; j < F::kOut; ++j) {
      const bool inside = place.y + i < height && place.x + j < width;
      pixels[i][j] = inside ? dy + ((row + place.x + j) * outputs) : zeros;
    }
  }
  for_each_vector(outputs, [&](int64_t c, auto access) TAILRACE_LAMBDA {
    float* column = to + (c / kPanelWidth * panel_stride) + (c % kPanelWidth);
    transform_square<F::kOut, F::kIn, F::output_transposed>(
        [&](int y, int x) TAILRACE_LAMBDA { return access.get(pixels[y][x] + c); },
        [&](Vec v, int y, int x)
            TAILRACE_LAMBDA { store(v, column + (((y * F::kIn) + x) * position_stride)); });
  });
}

/// For one input channel.
HWY_NOINLINE void add_taps(const FilterShape& shape, const float* sums, int64_t position_stride,
                           float* result) {
  const int64_t tap_stride = shape.inputs * shape.outputs;
  for_each_vector(shape.outputs, [&](int64_t c, auto access) TAILRACE_LAMBDA {
    transform_square<F::kIn, 3, F::filter_transposed>(
        [&](int y, int x)
            TAILRACE_LAMBDA { return load(sums + (((y * F::kIn) + x) * position_stride) + c); },
        [&](Vec v, int y, int x) TAILRACE_LAMBDA {
          float* tap = result + (((y * 3) + x) * tap_stride) + c;
          access.put(access.get(tap) + v, tap);
        });
  });
}

void add_gradient(const Window& window, const FilterShape& shape, const float* image,
                  const float* dy, Range patches, float* result) {
  const int64_t depth = round_up(shape.inputs, kLanes);
  const int64_t columns = round_up(shape.outputs, kLanes);
  const int64_t a_stride = staggered(kPatchesInBlock * depth);
  const int64_t b_stride = staggered(packed_matrix_size(kPatchesInBlock, columns));
  const int64_t c_stride = staggered(shape.inputs * columns);
  const int64_t widest = std::max(depth, columns);
  float* a = outer_thread_scratch((kPositions * (a_stride + b_stride + c_stride)) + widest);
  float* b = a + (kPositions * a_stride);
  float* c = b + (kPositions * b_stride);
  float* zeros = c + (kPositions * c_stride);
  std::fill_n(zeros, widest, 0.0F);

  for (int64_t first = patches.begin; first < patches.end; first += kPatchesInBlock) {
    const int64_t count = std::min(kPatchesInBlock, patches.end - first);
    parallel_for(count, kPositions * (depth + columns) / 2, [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) {
        const Place place = place_of<F>(window, first + i);
        transform_input<F>(window, shape.inputs, image, place, zeros, a + (i * depth), a_stride);
        transform_gradient(window, shape.outputs, dy, place, zeros, b + (i * kPanelWidth),
                           count * kPanelWidth, b_stride);
      }
    });
    parallel_for(kPositions, count * depth * columns / 16, [&](int64_t begin, int64_t end) {
      for (int64_t position = begin; position < end; ++position) {
        float* sums = c + (position * c_stride);
        multiply_part({.m = shape.inputs,
                       .n = columns,
                       .k = count,
                       .a = {a + (position * a_stride), depth, true},
                       .b = {b + (position * b_stride)},
                       .packed = true,
                       .c = sums,
                       .c_stride = columns,
                       .epilogue = {.residual = first == patches.begin ? nullptr : sums,
                                    .residual_stride = columns}},
                      {0, shape.inputs}, {0, columns});
      }
    });
  }
  parallel_for(shape.inputs, kPositions * columns / 2, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) {
      add_taps(shape, c + (i * columns), c_stride, result + (i * shape.outputs));
    }
  });
}

}  // namespace
}  // namespace tailrace::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tailrace::simd {

int64_t winograd_patches(const Window& window) {
  return window.batch * ceil_div(window.height.output, 4) * ceil_div(window.width.output, 4);
}

void add_winograd_filter_gradient(const Window& window, const FilterShape& shape,
                                  const float* image, const float* output_gradient,
                                  int64_t first_patch, int64_t end_patch, float* result) {
  TAILRACE_DISPATCH(add_gradient)
  (window, shape, image, output_gradient, {first_patch, end_patch}, result);
}

}  // namespace tailrace::simd
#endif
