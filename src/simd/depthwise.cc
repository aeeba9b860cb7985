#include "simd/depthwise.h"

#include "simd/dispatch.h"
#include "simd/product.h"
#include "simd/ranges.h"
#include "simd/taps.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "simd/depthwise.cc"
#include <hwy/foreach_target.h>

#include "simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tailrace::simd::HWY_NAMESPACE {
namespace {

/// Neighbouring output pixels that are computed together and share their loads. With a row of a
/// 7x7 filter and one input, seven sums fill 16 registers.
constexpr int kPixels = 7;

/// Up to kPixels of one output row, with the filter's rows that are inside the image.
struct Run {
  const WindowAxis& width;
  int64_t channels;
  int64_t multiplier;
  int64_t pixel_step;
  int64_t tap_step;
  int64_t rows;
  const float* image;  // the start of the first of those rows
  int64_t row_step;
  const float* filter;
  int64_t left;  // where the first pixel's first tap reads
  int64_t pixels;
  float* out;
  int64_t out_stride;
  Epilogue epilogue;
};

template <class Access>
HWY_INLINE void start(const Run& run, int64_t c, Access access, Vec (&sums)[kPixels]) {
  const Vec bias = run.epilogue.bias == nullptr ? zero() : access.get(run.epilogue.bias + c);
  TAILRACE_UNROLL
  for (Vec& sum : sums) sum = bias;
}

template <class Access>
HWY_INLINE void finish(const Run& run, int64_t pixels, int64_t c, Access access,
                       Vec (&sums)[kPixels]) {
  const Epilogue& epilogue = run.epilogue;
  if (epilogue.residual != nullptr) [[unlikely]] {
    TAILRACE_UNROLL
    for (int p = 0; p < kPixels; ++p) {
      if (p >= pixels) break;
      sums[p] = sums[p] + access.get(epilogue.residual + (p * epilogue.residual_stride) + c);
    }
  }
  const Vec low = splat(epilogue.activation.low);
  const Vec high = splat(epilogue.activation.high);
  const int64_t stride = run.out_stride;
  float* out = run.out + c;
  TAILRACE_UNROLL
  for (int p = 0; p < kPixels; ++p) {
    if (p >= pixels) break;
    access.put(clamp(sums[p], low, high), out + (p * stride));
  }
}

/// The whole vectors of channels, for a filter kTaps wide with no dilation or multiplier. Each
/// input is loaded once for all the pixels that read it.
template <int kTaps, int kStride, bool kIsPanel>
void slide(const Run& run) {
  constexpr int kSpan = ((kPixels - 1) * kStride) + kTaps;
  const int64_t pixel_step = kIsPanel ? kPanelWidth : run.pixel_step;
  // A bit for each column that is inside the image.
  const auto columns_before = [&](int64_t x) {
    return (uint32_t{1} << std::clamp<int64_t>(x - run.left, 0, kSpan)) - 1;
  };
  uint32_t inside = columns_before(run.width.input) & ~columns_before(0);
  for (int64_t c = 0; c + kLanes <= run.channels; c += kLanes) {
    Vec sums[kPixels];
    start(run, c, Whole(), sums);
    const float* filter = run.filter + c;
    for (int64_t row = 0; row < run.rows; ++row) {
      Vec weights[kTaps];
      TAILRACE_UNROLL
      for (int t = 0; t < kTaps; ++t, filter += run.tap_step) weights[t] = load(filter);
      int64_t at = (row * run.row_step) + (run.left * pixel_step) + c;
      TAILRACE_UNROLL
      for (int column = 0; column < kSpan; ++column, at += pixel_step) {
        // Hides the invariants, or the compiler hoists each test and offset and runs out of
        // registers.
        asm("" : "+r"(inside));
        if constexpr (!kIsPanel) asm("" : "+r"(at));
        if ((inside & (1U << column)) == 0) [[unlikely]]
          continue;
        const Vec x = load(run.image + at);
        TAILRACE_UNROLL
        for (int t = 0; t < kTaps; ++t) {
          const int p = (column - t) / kStride;
          if (column >= t && (column - t) % kStride == 0 && p < kPixels) {
            sums[p] = hn::MulAdd(x, weights[t], sums[p]);
          }
        }
      }
    }
    finish(run, run.pixels, c, Whole(), sums);
  }
}

/// One vector of output channels, for any filter. read(pixel) gives their inputs.
template <class Access, class Read>
HWY_INLINE void visit_taps(const Run& run, int64_t c, Access access, const Read& read) {
  const WindowAxis& width = run.width;
  Vec sums[kPixels];
  start(run, c, access, sums);
  const float* filter = run.filter + c;
  for (int64_t row = 0; row < run.rows; ++row) {
    for (int64_t t = 0; t < width.taps; ++t, filter += run.tap_step) {
      const Vec weight = access.get(filter);
      int64_t x = run.left + (t * width.dilation);
      TAILRACE_UNROLL
      for (int p = 0; p < kPixels; ++p, x += width.stride) {
        if (static_cast<uint64_t>(x) >= static_cast<uint64_t>(width.input)) continue;
        sums[p] = hn::MulAdd(read(run.image + (row * run.row_step) + (x * run.pixel_step)), weight,
                             sums[p]);
      }
    }
  }
  finish(run, run.pixels, c, access, sums);
}

HWY_NOINLINE void convolve_from(const Run& run, int64_t first) {
  for_each_vector(run.channels - first, [&](int64_t i, auto access) TAILRACE_LAMBDA {
    visit_taps(run, first + i, access,
               [&](const float* pixel) TAILRACE_LAMBDA { return access.get(pixel + first + i); });
  });
}

HWY_NOINLINE void convolve_multiplied(const Run& run) {
  const int64_t outputs = run.channels * run.multiplier;
  for (int64_t c = 0; c < outputs; c += kLanes) {
    const int64_t first = c / run.multiplier;
    const int64_t lanes = std::min(kLanes, outputs - c);
    int32_t sources[kLanes] = {};
    for (int64_t i = 0; i < lanes; ++i) {
      sources[i] = static_cast<int32_t>(((c + i) / run.multiplier) - first);
    }
    const Part inputs{sources[lanes - 1] + 1};
    const auto spread = hn::SetTableIndices(Floats(), sources);
    visit_taps(run, c, Part{lanes}, [&](const float* pixel) TAILRACE_LAMBDA {
      return hn::TableLookupLanes(inputs.get(pixel + first), spread);
    });
  }
}

using Slide = void (*)(const Run&);

template <bool kIsPanel>
Slide find_slide(const WindowAxis& width) {
  if constexpr (kLanes > 1) {
    if (width.dilation != 1 || width.stride > 2) return nullptr;
    if (width.taps == 3) return width.stride == 1 ? slide<3, 1, kIsPanel> : slide<3, 2, kIsPanel>;
    if (width.taps == 5) return width.stride == 1 ? slide<5, 1, kIsPanel> : slide<5, 2, false>;
    if (width.taps == 7 && width.stride == 1) return slide<7, 1, false>;
  }
  return nullptr;
}

void convolve_rows(const Depthwise& layer, Range rows) {
  const auto& [window, channels, multiplier, image, first_row, pixel_step, filter, tap_step, output,
               epilogue] = layer;
  const WindowAxis& height = window.height;
  const WindowAxis& width = window.width;
  const int64_t outputs = channels * multiplier;
  const Slide fast = pixel_step == kPanelWidth ? find_slide<true>(width) : find_slide<false>(width);
  const int64_t slid = fast == nullptr ? 0 : channels - (channels % kLanes);
  Run run{.width = width,
          .channels = channels,
          .multiplier = multiplier,
          .pixel_step = pixel_step,
          .tap_step = tap_step,
          .row_step = height.dilation * width.input * pixel_step,
          .out_stride = output.pixel_stride,
          .epilogue = epilogue};
  for (int64_t row = rows.begin; row < rows.end; ++row) {
    const InsideTaps down = inside_taps(height, row % height.output);
    const int64_t top = ((row / height.output) * height.input) + down.position - first_row;
    run.rows = down.count;
    run.image = down.count == 0 ? image : image + (top * width.input * pixel_step);
    run.filter = filter + (down.first * width.taps * tap_step);
    for (int64_t x = 0; x < width.output; x += kPixels) {
      const int64_t pixel = (row * width.output) + x;
      run.left = (x * width.stride) - width.pad_before;
      run.pixels = std::min<int64_t>(kPixels, width.output - x);
      run.out = output.data + (pixel * output.pixel_stride);
      if (epilogue.residual != nullptr) run.epilogue = moved_to(epilogue, pixel, 0);
      if (multiplier > 1) {
        convolve_multiplied(run);
      } else {
        if (slid > 0) fast(run);
        if (slid < channels) convolve_from(run, slid);
      }
      if (epilogue.activation.needs_own_pass()) {
        activate(epilogue.activation, run.out, run.pixels, outputs, output.pixel_stride);
      }
    }
  }
}

}  // namespace
}  // namespace tailrace::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tailrace::simd {

void convolve_depthwise_rows(const Depthwise& layer, Range rows) {
  TAILRACE_DISPATCH(convolve_rows)(layer, rows);
}

void convolve_depthwise(const Window& window, int64_t channels, int64_t multiplier,
                        const float* image, const float* filter, const OutputImage& output,
                        const Epilogue& epilogue) {
  const int64_t row_floats = window.width.output * channels * multiplier;
  if (row_floats == 0) return;
  // The taps are multiply-adds on shared loads, at about half the cost of a pass each.
  const int64_t passes = 1 + (window.height.taps * window.width.taps / 2);
  const Depthwise layer{.window = window,
                        .channels = channels,
                        .multiplier = multiplier,
                        .image = image,
                        .pixel_step = channels,
                        .filter = filter,
                        .tap_step = channels * multiplier,
                        .output = output,
                        .epilogue = epilogue};
  parallel_for(window.batch * window.height.output, streaming_cycles(row_floats) * passes,
               [&](int64_t begin, int64_t end) { convolve_depthwise_rows(layer, {begin, end}); });
}

}  // namespace tailrace::simd
#endif
