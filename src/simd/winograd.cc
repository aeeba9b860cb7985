#include "simd/winograd.h"

#include "base/parallel.h"
#include "simd/product.h"

// The image is covered with overlapping square patches. Each of the 16 or 36 positions in a
// transformed patch has its own matrix product, [patches, inputs] by [inputs, outputs]. A task
// transforms some patches, multiplies, and transforms back, without leaving the caches.

#include "simd/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "simd/winograd.cc"
#include <hwy/foreach_target.h>

#include "simd/winograd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tailrace::simd::HWY_NAMESPACE {
namespace {

/// The outputs that are multiplied and transformed back together.
constexpr int64_t kBandColumns = 64;
/// A task of few patches keeps its scratch in the second-level cache. That is the better trade
/// while the weights are about that cache's size; larger ones must be used many times once fetched.
constexpr int64_t kCachedWeights = 160'000;
constexpr int64_t kFewPatches = 3 * kTileRows;
constexpr int64_t kManyPatches = 9 * kTileRows;

/// From the weights of one position to the next.
int64_t weights_stride(const FilterShape& shape) {
  return staggered(packed_matrix_size(shape.inputs, shape.outputs));
}

struct Layer {
  const Window& window;
  const FilterShape& shape;
  const float* image;
  const float* weights;
  const OutputImage& output;
  const Epilogue& epilogue;
};

template <class F>
HWY_NOINLINE void transform_output(const Layer& layer, Place place, Range columns,
                                   const float* from, int64_t position_stride) {
  const int64_t height = layer.window.height.output;
  const int64_t width = layer.window.width.output;
  const int64_t down = std::min<int64_t>(F::kOut, height - place.y);
  const int64_t across = std::min<int64_t>(F::kOut, width - place.x);
  const int64_t first = (((place.image * height) + place.y) * width) + place.x;
  const int64_t stride = layer.output.pixel_stride;
  float* out = layer.output.data + (first * stride) + columns.begin;
  const Epilogue epilogue = moved_to(layer.epilogue, first, columns.begin);
  const Vec low = splat(epilogue.activation.low);
  const Vec high = splat(epilogue.activation.high);
  for_each_vector(columns.size(), [&](int64_t c, auto access) TAILRACE_LAMBDA {
    const Vec bias = epilogue.bias == nullptr ? zero() : access.get(epilogue.bias + c);
    transform_square<F::kIn, F::kOut, F::output>(
        [&](int y, int x)
            TAILRACE_LAMBDA { return load(from + (((y * F::kIn) + x) * position_stride) + c); },
        [&](Vec v, int y, int x) TAILRACE_LAMBDA {
          if (y >= down || x >= across) return;
          const int64_t pixel = (y * width) + x;
          v = v + bias;
          if (epilogue.residual != nullptr) {
            v = v + access.get(epilogue.residual + (pixel * epilogue.residual_stride) + c);
          }
          access.put(clamp(v, low, high), out + (pixel * stride) + c);
        });
  });
  if (!epilogue.activation.needs_own_pass()) return;
  for (int64_t y = 0; y < down; ++y) {
    activate(epilogue.activation, out + (y * width * stride), across, columns.size(), stride);
  }
}

/// A task's matrices, one after another for each position.
struct Matrices {
  float* data;
  int64_t row_stride;
  int64_t position_stride;
};

HWY_NOINLINE void multiply_positions(const Layer& layer, int positions, int64_t patches,
                                     Range columns, const Matrices& a, const Matrices& c) {
  const StripKernel kernel = strip_kernel();
  const int64_t width = panel_width();
  const int64_t depth = layer.shape.inputs;
  const int64_t stride = weights_stride(layer.shape);
  Segment segment{.length = depth};
  Strip strip{.columns = round_up(columns.size(), kLanes),
              .segments = {&segment, 1},
              .b_step = width,
              .panel_stride = depth * width,
              .c_stride = c.row_stride};
  for (int position = 0; position < positions; ++position) {
    strip.b = layer.weights + (position * stride) + (columns.begin * depth);
    const float* next = position + 1 < positions ? strip.b + stride : nullptr;
    for (int64_t row = 0, index = 0; row < patches; row += strip.rows, ++index) {
      strip.rows = strip_rows(patches - row);
      for (int r = 0; r < strip.rows; ++r) {
        segment.rows[r] = a.data + (position * a.position_stride) + ((row + r) * a.row_stride);
      }
      strip.upcoming = prefetch_share(next, depth, width, index);
      strip.c = c.data + (position * c.position_stride) + (row * c.row_stride);
      kernel(strip);
    }
  }
}

template <class F>
void convolve_patches(const Layer& layer, Range patches, Range columns) {
  constexpr int kPositions = F::kIn * F::kIn;
  const int64_t depth = round_up(layer.shape.inputs, kLanes);
  const int64_t band = std::min(kBandColumns, round_up(columns.size(), kLanes));
  Matrices a{nullptr, depth, staggered(patches.size() * depth)};
  Matrices c{nullptr, band, staggered(patches.size() * band)};
  a.data = thread_scratch((kPositions * (a.position_stride + c.position_stride)) + depth);
  c.data = a.data + (kPositions * a.position_stride);
  float* zeros = c.data + (kPositions * c.position_stride);
  std::fill_n(zeros, depth, 0.0F);

  Place places[kManyPatches];
  for (int64_t i = 0; i < patches.size(); ++i) {
    places[i] = place_of<F>(layer.window, patches.begin + i);
    transform_input<F>(layer.window, layer.shape.inputs, layer.image, places[i], zeros,
                       a.data + (i * depth), a.position_stride);
  }
  for (int64_t j = columns.begin; j < columns.end; j += band) {
    const Range these{j, std::min(j + band, columns.end)};
    multiply_positions(layer, kPositions, patches.size(), these, a, c);
    for (int64_t i = 0; i < patches.size(); ++i) {
      transform_output<F>(layer, places[i], these, c.data + (i * band), c.position_stride);
    }
  }
}

template <class F>
void convolve_layer(const Layer& layer) {
  const int64_t outputs = layer.shape.outputs;
  const int64_t patches = layer.window.batch * ceil_div(layer.window.height.output, F::kOut) *
                          ceil_div(layer.window.width.output, F::kOut);
  const int64_t weights = F::kIn * F::kIn * layer.shape.inputs * outputs;
  const int64_t threads = weights / 8 * patches < kCyclesWorthSplitting ? 1 : available_threads();
  // Threads that share patches each transform them again, so the outputs are cut only when there
  // are too few blocks of patches, and the patches further only when that is not enough.
  const int64_t width = panel_width();
  int64_t blocks = ceil_div(patches, weights <= kCachedWeights ? kFewPatches : kManyPatches);
  const int64_t bands = std::min(ceil_div(threads, blocks), ceil_div(outputs, 2 * width));
  blocks = std::min(round_up(blocks, std::max<int64_t>(1, threads / bands)),
                    ceil_div(patches, kTileRows));
  parallel_tasks(blocks * bands, [&](int64_t task) {
    convolve_patches<F>(layer, share_of(patches, kTileRows, task / bands, blocks),
                        share_of(outputs, width, task % bands, bands));
  });
}

template <class F>
void pack_panel(const FilterShape& shape, const float* filter, const float* output_scale,
                int64_t first, float* packed) {
  const int64_t width = panel_width();
  const int64_t stride = weights_stride(shape);
  const int64_t tap_stride = shape.inputs * shape.outputs;
  for (int64_t k = 0; k < shape.inputs; ++k) {
    for (int64_t i = 0; i < width; i += kLanes) {
      const int64_t column = std::min(first + i, shape.outputs);
      const Part part{std::min(kLanes, shape.outputs - column)};
      const Vec scale = output_scale == nullptr ? splat(1) : part.get(output_scale + column);
      const float* from = filter + (k * shape.outputs) + column;
      float* to = packed + (first * shape.inputs) + (k * width) + i;
      transform_square<3, F::kIn, F::filter>(
          [&](int y, int x)
              TAILRACE_LAMBDA { return part.get(from + (((y * 3) + x) * tap_stride)) * scale; },
          [&](Vec v, int y, int x)
              TAILRACE_LAMBDA { store(v, to + (((y * F::kIn) + x) * stride)); });
    }
  }
}

int64_t filter_size(const FilterShape& shape, FilterForm form) {
  const int side = form == FilterForm::kWinograd4 ? Winograd4::kIn : Winograd2::kIn;
  return checked_mul(int64_t{side} * side, weights_stride(shape));
}

void pack(const FilterShape& shape, FilterForm form, const float* filter, const float* output_scale,
          float* packed) {
  const auto kernel =
      form == FilterForm::kWinograd4 ? pack_panel<Winograd4> : pack_panel<Winograd2>;
  const int64_t width = panel_width();
  const int64_t panels = ceil_div(shape.outputs, width);
  parallel_for(panels, filter_size(shape, form) / panels, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) kernel(shape, filter, output_scale, i * width, packed);
  });
}

void run(const Window& window, const FilterShape& shape, FilterForm form, const float* image,
         const float* packed_filter, const OutputImage& output, const Epilogue& epilogue) {
  const auto kernel =
      form == FilterForm::kWinograd4 ? convolve_layer<Winograd4> : convolve_layer<Winograd2>;
  kernel({window, shape, image, packed_filter, output, epilogue});
}

}  // namespace
}  // namespace tailrace::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tailrace::simd {

int64_t winograd_filter_size(const FilterShape& shape, FilterForm form) {
  return TAILRACE_DISPATCH(filter_size)(shape, form);
}

void pack_winograd_filter(const FilterShape& shape, FilterForm form, const float* filter,
                          const float* output_scale, float* packed) {
  TAILRACE_DISPATCH(pack)(shape, form, filter, output_scale, packed);
}

void convolve_winograd(const Window& window, const FilterShape& shape, FilterForm form,
                       const float* image, const float* packed_filter, const OutputImage& output,
                       const Epilogue& epilogue) {
  TAILRACE_DISPATCH(run)(window, shape, form, image, packed_filter, output, epilogue);
}

}  // namespace tailrace::simd
#endif
