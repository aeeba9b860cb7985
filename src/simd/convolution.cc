#include "simd/convolution.h"

#include <algorithm>

#include "base/parallel.h"
#include "simd/product.h"
#include "simd/transpose.h"
#include "simd/winograd.h"

// A direct convolution is a matrix product with a row for each output pixel and a k for each tap
// and input channel. Its A is never built: the tile reads the image through pointers.

namespace tailrace::simd {
namespace {

/// With fewer channels on either side, the transforms cost more than the multiplications saved.
constexpr int64_t kWinogradChannels = 16;
/// The most inputs times outputs for each form. Wide layers work on small images, which use each
/// weight only a few times, so past these the time goes into reading the larger weights.
constexpr int64_t kWinograd4Weights = int64_t{256} * 256;
constexpr int64_t kWinograd2Weights = int64_t{512} * 512;

/// Dot products suit up to this many outputs, if a row of the filter is at least this long.
constexpr int64_t kMostOutputsForDots = 3;
constexpr int64_t kShortestRowForDots = 32;

/// What a tap in the padding reads.
constexpr float kZeros[kMaxDepth] = {};

/// The rows of A for one group.
class Patches {
 public:
  Patches(const Window& window, const FilterShape& shape, const float* image)
      : height_(window.height),
        width_(window.width),
        inputs_(shape.inputs),
        channels_(shape.inputs * shape.groups),
        contiguous_rows_(shape.groups == 1 && width_.dilation == 1),
        image_(image) {}

  int operator()(Range pixels, Range k, Segment* segments, Strip& strip) const {
    Corner corners[kTileRows];
    const int64_t count = pixels.size();
    const bool in_line = locate(pixels, corners);
    strip.repeats = in_line ? std::min(strip.repeats, strips_alike(corners[0])) : 1;
    strip.a_advance = kTileRows * width_.stride * channels_;
    // Unless padding is in the way, a whole row of the filter reads one run of the image. That
    // makes long segments even of three channels.
    const bool whole_rows =
        contiguous_rows_ &&
        (in_line || std::all_of(corners, corners + count,
                                [&](const Corner& corner) { return is_clear(corner.x); }));
    const int64_t run = whole_rows ? width_.taps * inputs_ : inputs_;
    const int64_t runs_across = whole_rows ? 1 : width_.taps;

    int64_t down = 0;
    int64_t across = 0;
    int64_t within = 0;
    if (k.begin > 0) {
      down = k.begin / run / runs_across;
      across = k.begin / run % runs_across;
      within = k.begin % run;
    }
    Segment* segment = segments;
    for (int64_t left = k.size(); left > 0; ++segment, within = 0) {
      const int64_t dy = down * height_.dilation;
      const int64_t dx = across * width_.dilation;
      const int64_t offset = (((dy * width_.input) + dx) * channels_) + within;
      if (in_line) {
        const bool inside = is_inside(corners[0].y + dy, height_);
        const float* first = inside ? image_ + (corners[0].offset + offset) : kZeros;
        const int64_t step = inside ? width_.stride * channels_ : 0;
        for (int64_t r = 0; r < count; ++r) segment->rows[r] = first + (r * step);
      } else {
        for (int64_t r = 0; r < count; ++r) {
          const bool inside =
              is_inside(corners[r].y + dy, height_) && is_inside(corners[r].x + dx, width_);
          segment->rows[r] = inside ? image_ + (corners[r].offset + offset) : kZeros;
        }
      }
      segment->length = std::min(run - within, left);
      left -= segment->length;
      if (++across == runs_across) {
        across = 0;
        ++down;
      }
    }
    return static_cast<int>(segment - segments);
  }

 private:
  /// Where a pixel's first tap reads.
  struct Corner {
    int64_t y;
    int64_t x;
    int64_t offset;
  };

  static bool is_inside(int64_t position, const WindowAxis& axis) {
    return static_cast<uint64_t>(position) < static_cast<uint64_t>(axis.input);
  }

  /// Whether a window that starts at x misses the left and right padding.
  bool is_clear(int64_t x) const {
    return x >= 0 && x + ((width_.taps - 1) * width_.dilation) < width_.input;
  }

  /// How many strips, from the one in line at this corner on, meet no padding. At least 1.
  int64_t strips_alike(const Corner& corner) const {
    if (corner.y < 0 || corner.y + ((height_.taps - 1) * height_.dilation) >= height_.input)
      return 1;
    const int64_t last = std::min(width_.input - 1 - ((width_.taps - 1) * width_.dilation),
                                  ((width_.output - 1) * width_.stride) - width_.pad_before);
    return std::max<int64_t>(1, (last - corner.x + width_.stride) / (width_.stride * kTileRows));
  }

  /// Returns true, having found the first corner alone, if the pixels are in one row and clear.
  bool locate(Range pixels, Corner* corners) const {
    const int64_t row = pixels.begin / width_.output;
    int64_t x = pixels.begin % width_.output;
    int64_t image = row < height_.output ? 0 : row / height_.output;
    int64_t y = row - (image * height_.output);
    for (int64_t r = 0; r < pixels.size(); ++r) {
      const int64_t top = (y * height_.stride) - height_.pad_before;
      const int64_t left = (x * width_.stride) - width_.pad_before;
      corners[r] = {top, left,
                    ((((image * height_.input) + top) * width_.input) + left) * channels_};
      if (r == 0 && x + pixels.size() <= width_.output && is_clear(left) &&
          is_clear(left + ((pixels.size() - 1) * width_.stride))) {
        return true;
      }
      if (++x < width_.output) continue;
      x = 0;
      if (++y < height_.output) continue;
      y = 0;
      ++image;
    }
    return false;
  }

  WindowAxis height_;
  WindowAxis width_;
  int64_t inputs_;
  int64_t channels_;
  bool contiguous_rows_;
  const float* image_;
};

bool is_pointwise(const WindowAxis& axis) {
  return axis.taps == 1 && axis.stride == 1 && axis.pad_before == 0 && axis.output == axis.input;
}

int64_t depth_of(const FilterShape& shape) {
  return checked_mul(checked_mul(shape.height, shape.width), shape.inputs);
}

// A block may begin and end inside a tap, which takes two more segments.
int64_t max_depth_of(const FilterShape& shape) {
  return std::min(kMaxDepth, (kMaxSegments - 2) * shape.inputs);
}

// The filter is [outputs, k]. How a sum is cut up depends on the strip, so strips are never moved.
void convolve_by_dots(const Patches& patches, const FilterShape& shape, Range pixels,
                      const float* filter, const OutputImage& output, const Epilogue& epilogue) {
  const int64_t k = depth_of(shape);
  Segment segments[kMaxSegments];
  Strip steps;
  for (int64_t first = pixels.begin; first < pixels.end; first += kTileRows) {
    const int64_t count = std::min<int64_t>(kTileRows, pixels.end - first);
    float sums[kMostOutputsForDots][kTileRows] = {};
    for (Range part; part.end < k;) {
      part = {part.end, std::min(part.end + max_depth_of(shape), k)};
      const std::span found(segments, patches({first, first + count}, part, segments, steps));
      for (Segment& segment : found)
        std::fill(segment.rows + count, std::end(segment.rows), kZeros);
      for (int64_t j = 0; j < shape.outputs; ++j)
        add_dot_products(found, filter + (j * k) + part.begin, sums[j]);
    }
    for (int64_t r = 0; r < count; ++r) {
      const Epilogue here = moved_to(epilogue, first + r, 0);
      for (int64_t j = 0; j < shape.outputs; ++j) {
        output.data[((first + r) * output.pixel_stride) + j] =
            sums[j][r] + (here.bias != nullptr ? here.bias[j] : 0) +
            (here.residual != nullptr ? here.residual[j] : 0);
      }
    }
  }
  activate(epilogue.activation, output.data + (pixels.begin * output.pixel_stride), pixels.size(),
           shape.outputs, output.pixel_stride);
}

}  // namespace

FilterForm best_filter_form(const FilterShape& shape, bool unit_steps) {
  if (shape.groups == 1 && shape.outputs <= kMostOutputsForDots &&
      shape.width * shape.inputs >= kShortestRowForDots) {
    return FilterForm::kDots;
  }
  if (!unit_steps || shape.height != 3 || shape.width != 3 || shape.groups != 1 ||
      std::min(shape.inputs, shape.outputs) < kWinogradChannels) {
    return FilterForm::kDirect;
  }
  if (shape.inputs <= kWinograd4Weights / shape.outputs) return FilterForm::kWinograd4;
  if (shape.inputs <= kWinograd2Weights / shape.outputs) return FilterForm::kWinograd2;
  return FilterForm::kDirect;
}

int64_t packed_filter_size(const FilterShape& shape, FilterForm form) {
  if (form == FilterForm::kDots) return checked_mul(depth_of(shape), shape.outputs);
  if (form != FilterForm::kDirect) return winograd_filter_size(shape, form);
  return checked_mul(shape.groups,
                     packed_matrix_size(depth_of(shape), shape.outputs / shape.groups));
}

void pack_filter(const FilterShape& shape, FilterForm form, const float* filter,
                 const float* output_scale, float* packed) {
  const int64_t k = depth_of(shape);
  const int64_t n = shape.outputs / shape.groups;
  if (k == 0 || n == 0) return;
  if (form == FilterForm::kDots) {
    transpose32(filter, n, packed, k, k, n);
    for (int64_t j = 0; j < n && output_scale != nullptr; ++j) {
      binary(BinaryOp::kMul, Operands::kVectorScalar, packed + (j * k), output_scale + j,
             packed + (j * k), k);
    }
    return;
  }
  if (form != FilterForm::kDirect) {
    pack_winograd_filter(shape, form, filter, output_scale, packed);
    return;
  }
  for (int64_t group = 0; group < shape.groups; ++group) {
    pack_matrix({filter + (group * n), shape.outputs}, k, n,
                output_scale == nullptr ? nullptr : output_scale + (group * n),
                packed + (group * packed_matrix_size(k, n)));
  }
}

void convolve(const Window& window, const FilterShape& shape, FilterForm form, const float* image,
              const float* packed_filter, const OutputImage& output, const Epilogue& epilogue) {
  const int64_t pixels = window.batch * window.height.output * window.width.output;
  const int64_t k = depth_of(shape);
  const int64_t n = shape.outputs / shape.groups;
  if (pixels == 0 || n == 0) return;
  if (form == FilterForm::kDots) {
    const Patches patches(window, shape, image);
    parallel_for(ceil_div(pixels, kTileRows), n * (k + kShortestRowForDots),
                 [&](int64_t begin, int64_t end) {
                   convolve_by_dots(patches, shape,
                                    {begin * kTileRows, std::min(end * kTileRows, pixels)},
                                    packed_filter, output, epilogue);
                 });
    return;
  }
  if (form != FilterForm::kDirect && k > 0) {
    convolve_winograd(window, shape, form, image, packed_filter, output, epilogue);
    return;
  }
  const bool pointwise = is_pointwise(window.height) && is_pointwise(window.width);
  const int64_t group_size = packed_matrix_size(k, n);
  for_each_part({pixels, n, k, shape.groups}, [&](int64_t group, Range rows, Range columns) {
    const float* channels = image + (group * shape.inputs);
    const Patches patches(window, shape, channels);
    const GatherRows gather = patches;
    multiply_part({.m = pixels,
                   .n = n,
                   .k = k,
                   .a = {channels, shape.inputs * shape.groups},
                   .gather = pointwise ? nullptr : &gather,
                   .max_depth = max_depth_of(shape),
                   .b = {packed_filter + (group * group_size)},
                   .packed = true,
                   .c = output.data + (group * n),
                   .c_stride = output.pixel_stride,
                   .epilogue = moved_to(epilogue, 0, group * n)},
                  rows, columns);
  });
}

}  // namespace tailrace::simd
