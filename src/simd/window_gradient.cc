#include "simd/window_gradient.h"

#include "simd/dispatch.h"
#include "simd/taps.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "simd/window_gradient.cc"
#include <hwy/foreach_target.h>

#include "simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tailrace::simd::HWY_NAMESPACE {
namespace {

void max_pool_row(const Window& window, int64_t channels, const float* image, const float* dy,
                  int64_t row, float* dx) {
  const WindowAxis& height = window.height;
  const WindowAxis& width = window.width;
  const InsideTaps down = inside_taps(height, row % height.output);
  const int64_t top = ((row / height.output) * height.input) + down.position;
  const int64_t row_step = height.dilation * width.input * channels;
  const int64_t column_step = width.dilation * channels;
  dy += row * width.output * channels;
  for (int64_t x = 0; x < width.output && down.count > 0; ++x, dy += channels) {
    const InsideTaps across = inside_taps(width, x);
    if (across.count == 0) continue;
    const int64_t corner = ((top * width.input) + across.position) * channels;
    for_each_vector(channels, [&](int64_t c, auto access) TAILRACE_LAMBDA {
      const auto for_each_tap = [&](const auto& visit) TAILRACE_LAMBDA {
        auto tap = hn::Zero(Ints());
        for (int64_t i = 0; i < down.count; ++i) {
          for (int64_t j = 0; j < across.count; ++j, tap = tap + hn::Set(Ints(), 1)) {
            visit(tap, corner + (i * row_step) + (j * column_step) + c);
          }
        }
      };
      Vec best = access.get(image + corner + c);
      auto best_tap = hn::Zero(Ints());
      for_each_tap([&](auto tap, int64_t at) TAILRACE_LAMBDA {
        const Vec value = access.get(image + at);
        const auto wins = value > best;
        best = hn::IfThenElse(wins, value, best);
        best_tap = hn::IfThenElse(hn::RebindMask(Ints(), wins), tap, best_tap);
      });
      const Vec gradient = access.get(dy + c);
      for_each_tap([&](auto tap, int64_t at) TAILRACE_LAMBDA {
        const Vec share = hn::IfThenElseZero(hn::RebindMask(Floats(), tap == best_tap), gradient);
        access.put(access.get(dx + at) + share, dx + at);
      });
    });
  }
}

void depthwise_filter_row(const Window& window, int64_t channels, const float* image,
                          const float* dy, int64_t row, float* result) {
  const WindowAxis& height = window.height;
  const WindowAxis& width = window.width;
  const InsideTaps down = inside_taps(height, row % height.output);
  const int64_t top = ((row / height.output) * height.input) + down.position;
  for (int64_t tap = 0; tap < width.taps; ++tap) {
    // The outputs whose tap is inside the image are as the taps of one wide window.
    const InsideTaps outputs =
        inside_taps({.input = width.input,
                     .taps = width.output,
                     .dilation = width.stride,
                     .pad_before = width.pad_before - (tap * width.dilation)},
                    0);
    for (int64_t i = 0; i < down.count && outputs.count > 0; ++i) {
      const float* x =
          image + ((((top + (i * height.dilation)) * width.input) + outputs.position) * channels);
      const float* gradient = dy + (((row * width.output) + outputs.first) * channels);
      float* sums = result + ((((down.first + i) * width.taps) + tap) * channels);
      for_each_vector(channels, [&](int64_t c, auto access) TAILRACE_LAMBDA {
        Vec sum = zero();
        for (int64_t j = 0; j < outputs.count; ++j) {
          sum = hn::MulAdd(access.get(x + (j * width.stride * channels) + c),
                           access.get(gradient + (j * channels) + c), sum);
        }
        access.put(access.get(sums + c) + sum, sums + c);
      });
    }
  }
}

}  // namespace
}  // namespace tailrace::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tailrace::simd {

void add_max_pool_gradient(const Window& window, int64_t channels, const float* image,
                           const float* output_gradient, int64_t row, float* image_gradient) {
  TAILRACE_DISPATCH(max_pool_row)(window, channels, image, output_gradient, row, image_gradient);
}

void add_depthwise_filter_gradient(const Window& window, int64_t channels, const float* image,
                                   const float* output_gradient, int64_t row,
                                   float* filter_gradient) {
  TAILRACE_DISPATCH(depthwise_filter_row)
  (window, channels, image, output_gradient, row, filter_gradient);
}

}  // namespace tailrace::simd
#endif
