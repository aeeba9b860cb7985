#include "simd/pool.h"

#include "simd/dispatch.h"
#include "simd/ranges.h"
#include "simd/taps.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "simd/pool.cc"
#include <hwy/foreach_target.h>

#include "simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tailrace::simd::HWY_NAMESPACE {
namespace {

/// Vectors of channels that go through a window together, to cover the latency of each step.
constexpr int kChains = 4;

/// The part of a window that is inside the image.
struct Patch {
  const float* corner;
  int64_t rows;
  int64_t columns;
  int64_t row_step;
  int64_t column_step;
};

template <bool kAverage, int kVectors, class Access>
HWY_INLINE void pool_channels(const Patch& patch, int64_t channel, Access access, float* out) {
  Vec pooled[kVectors];
  TAILRACE_UNROLL
  for (Vec& v : pooled) v = splat(kAverage ? 0 : std::numeric_limits<float>::lowest());
  for (int64_t r = 0; r < patch.rows; ++r) {
    for (int64_t c = 0; c < patch.columns; ++c) {
      const float* pixel = patch.corner + (r * patch.row_step) + (c * patch.column_step) + channel;
      TAILRACE_UNROLL
      for (int v = 0; v < kVectors; ++v) {
        const Vec x = access.get(pixel + (v * kLanes));
        pooled[v] = kAverage ? pooled[v] + x : maximum(x, pooled[v]);
      }
    }
  }
  const Vec count = splat(static_cast<float>(patch.rows * patch.columns));
  TAILRACE_UNROLL
  for (int v = 0; v < kVectors; ++v) {
    access.put(kAverage ? pooled[v] / count : pooled[v], out + channel + (v * kLanes));
  }
}

/// `row` counts output rows through the batch.
template <bool kAverage>
void pool_row(const Window& window, int64_t channels, const float* image, const OutputImage& output,
              int64_t row) {
  const WindowAxis& height = window.height;
  const WindowAxis& width = window.width;
  const InsideTaps down = inside_taps(height, row % height.output);
  const int64_t top = ((row / height.output) * height.input) + down.position;
  for (int64_t x = 0; x < width.output; ++x) {
    const InsideTaps across = inside_taps(width, x);
    const bool empty = down.count == 0 || across.count == 0;
    const Patch patch{empty ? image : image + (((top * width.input) + across.position) * channels),
                      down.count, across.count, height.dilation * width.input * channels,
                      width.dilation * channels};
    float* out = output.data + (((row * width.output) + x) * output.pixel_stride);
    int64_t c = 0;
    for (; c + (kChains * kLanes) <= channels; c += kChains * kLanes) {
      pool_channels<kAverage, kChains>(patch, c, Whole(), out);
    }
    for_each_vector(channels - c, [&](int64_t i, auto access) TAILRACE_LAMBDA {
      pool_channels<kAverage, 1>(patch, c + i, access, out);
    });
  }
}

void pool(bool average, const Window& window, int64_t channels, const float* image,
          const OutputImage& output) {
  if (channels == 0 || window.width.output == 0) return;
  const auto kernel = average ? pool_row<true> : pool_row<false>;
  const int64_t taps = std::min(window.height.taps, window.height.input) *
                       std::min(window.width.taps, window.width.input);
  parallel_for(window.batch * window.height.output,
               window.width.output * taps * streaming_cycles(channels),
               [&](int64_t begin, int64_t end) {
                 for (int64_t row = begin; row < end; ++row) {
                   kernel(window, channels, image, output, row);
                 }
               });
}

}  // namespace
}  // namespace tailrace::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tailrace::simd {

void max_pool(const Window& window, int64_t channels, const float* image,
              const OutputImage& output) {
  TAILRACE_DISPATCH(pool)(false, window, channels, image, output);
}

void average_pool(const Window& window, int64_t channels, const float* image,
                  const OutputImage& output) {
  TAILRACE_DISPATCH(pool)(true, window, channels, image, output);
}

}  // namespace tailrace::simd
#endif
