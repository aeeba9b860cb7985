#include <algorithm>

#include "simd/convolution.h"
#include "simd/product.h"

// The gradient is a matrix product with a row for each tap and input channel, and a k for each
// output pixel. Along an output row, such a row of A lies evenly spaced in the image.

namespace tailrace::simd {

void add_filter_gradient(const Window& window, const FilterShape& shape, const float* image,
                         const float* output_gradient, int64_t first_row, int64_t end_row,
                         float* result) {
  // A strip of A takes a cache line for each k.
  constexpr int64_t kDepth = 256;
  const WindowAxis& height = window.height;
  const WindowAxis& width = window.width;
  const int64_t row_floats = width.input * shape.inputs;
  const int64_t step = width.stride * shape.inputs;

  const auto find_rows = [&](Range rows, Range k, Segment* segments, Strip& strip) {
    int64_t offsets[kTileRows] = {};
    for (int64_t r = 0; r < rows.size(); ++r) {
      const int64_t tap = (rows.begin + r) / shape.inputs;
      offsets[r] = (tap / width.taps * height.dilation * row_floats) +
                   (tap % width.taps * width.dilation * shape.inputs) +
                   ((rows.begin + r) % shape.inputs);
    }
    const int64_t row = first_row + (k.begin / width.output);
    int64_t x = k.begin % width.output;
    int64_t y = row % height.output;
    int64_t top = row / height.output * height.input;
    Segment* segment = segments;
    for (int64_t left = k.size(); left > 0; ++segment, x = 0) {
      const float* corner = image + ((top + (y * height.stride)) * row_floats) + (x * step);
      for (int r = 0; r < kTileRows; ++r) segment->rows[r] = corner + offsets[r];
      segment->length = std::min(width.output - x, left);
      left -= segment->length;
      if (++y == height.output) {
        y = 0;
        top += height.input;
      }
    }
    strip.a_step = step;
    strip.repeats = 1;
    return static_cast<int>(segment - segments);
  };
  const GatherRows gather = find_rows;
  const Product product{
      .m = shape.height * shape.width * shape.inputs,
      .n = shape.outputs,
      .k = (end_row - first_row) * width.output,
      .gather = &gather,
      .max_depth = std::min(kDepth, (kMaxSegments - 2) * width.output),
      .b = {output_gradient + (first_row * width.output * shape.outputs), shape.outputs},
      .c = result,
      .c_stride = shape.outputs,
      .epilogue = {.residual = result, .residual_stride = shape.outputs}};
  for_each_part(
      {product.m, product.n, product.k},
      [&](int64_t /*index*/, Range rows, Range columns) { multiply_part(product, rows, columns); });
}

}  // namespace tailrace::simd
