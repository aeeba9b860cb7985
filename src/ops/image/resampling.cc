#include "ops/image/resampling.h"

#include <algorithm>

#include "base/parallel.h"

namespace tailrace {

Shape plane_shape(const Fact& size, std::string_view what) {
  require(compatible(size.shape, {2}), "{} must list a height and a width, but has shape {}", what,
          size.shape);
  return with_rank(size.as_shape(), 2, what);
}

Shape Resize::shape(const Fact& images, const Fact& size) {
  const Shape from = with_rank(images.shape, 4, "images");
  const Shape plane = plane_shape(size, "size");
  return {from[0], plane[0], plane[1], from[3]};
}

void Resize::check_sizes(const Shape& from, const Shape& to) const {
  require(!(align_corners && half_pixel_centers),
          "align_corners and half_pixel_centers cannot both be set");
  require(product(from, 1) > 0 && product(to, 1) > 0,
          "cannot resize shape {} to {}: height, width and channels must be positive", from, to);
}

float Resize::step(int64_t from, int64_t to) const {
  return align_corners && to > 1 ? static_cast<float>(from - 1) / static_cast<float>(to - 1)
                                 : static_cast<float>(from) / static_cast<float>(to);
}

float Resize::position(int64_t index, float step) const {
  const auto at = static_cast<float>(index);
  return half_pixel_centers ? ((at + 0.5F) * step) - 0.5F : at * step;
}

Shape ResizeGrad::shape(const Fact& grads, const Fact& original) {
  const Shape given = with_rank(grads.shape, 4, "grads");
  const Shape image = with_rank(original.shape, 4, "original_image");
  return merge(image, {given[0], kUnknown, kUnknown, given[3]}, "the images and their gradients");
}

Filter Filter::transposed() const {
  Filter result = *this;
  for (Tap& tap : result.taps) std::swap(tap.to, tap.from);
  std::stable_sort(result.taps.begin(), result.taps.end(),
                   [](const Tap& a, const Tap& b) { return a.to < b.to; });
  return result;
}

Tensor filtered(const Tensor& images, const Filter& rows, const Filter& columns,
                const Shape& shape) {
  Tensor result(kFloat32, shape);
  if (result.size() == 0 || images.size() == 0) return result;
  const int64_t channels = shape[3];
  const int64_t line = images.dim(2) * channels;
  const auto row_taps = std::ssize(rows.taps) / shape[1];
  const int64_t cycles = (line * (row_taps + 1)) + (std::ssize(columns.taps) * channels);
  parallel_for(shape[0] * shape[1], cycles, [&](int64_t begin, int64_t end) {
    std::vector<float> blend(line);
    for (int64_t i = begin; i < end; ++i) {
      const int64_t y = i % shape[1];
      const float* image = images.data<float>() + (i / shape[1] * images.dim(1) * line);
      std::fill(blend.begin(), blend.end(), 0.0F);
      auto tap = std::partition_point(rows.taps.begin(), rows.taps.end(),
                                      [y](const Filter::Tap& t) { return t.to < y; });
      for (; tap != rows.taps.end() && tap->to == y; ++tap) {
        const float* source = image + (tap->from * line);
        const float weight = tap->weight;
        for (int64_t x = 0; x < line; ++x) blend[x] += weight * source[x];
      }
      float* out = result.data<float>() + (i * shape[2] * channels);
      for (const auto [to, from, weight] : columns.taps) {
        for (int64_t k = 0; k < channels; ++k) {
          out[(to * channels) + k] += weight * blend[(from * channels) + k];
        }
      }
    }
  });
  return result;
}

}  // namespace tailrace
