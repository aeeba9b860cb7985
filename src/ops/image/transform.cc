// Projective transforms. Eight numbers, a 3 by 3 matrix without its final 1, map each point of the
// result to the point of the image that it shows.

#include <algorithm>
#include <cmath>

#include "base/parallel.h"
#include "ops/formulas.h"
#include "ops/image/resampling.h"

namespace tailrace {
namespace {

enum class Fill : uint8_t { kConstant, kNearest, kReflect, kWrap };

Fill parse_fill(std::string_view name) {
  constexpr std::array<std::string_view, 4> kNames = {"CONSTANT", "NEAREST", "REFLECT", "WRAP"};
  const auto* found = std::find(kNames.begin(), kNames.end(), name);
  require(found != kNames.end(), "fill_mode must be one of {}, not '{}'", joined(kNames), name);
  return static_cast<Fill>(found - kNames.begin());
}

// Where a position lies once the image has been extended beyond its `size` pixels.
float folded(float at, float size, Fill fill) {
  const float last = size - 1;
  if (fill == Fill::kConstant || (at >= 0 && at <= last)) return at;
  if (size <= 1) return 0;
  if (fill == Fill::kReflect) {
    at = std::fmod(at, 2 * size);
    if (at < 0) {
      at = at < -size ? at + (2 * size) : -at - 1;
    } else if (at >= size) {
      at = (2 * size) - at - 1;
    }
  } else if (fill == Fill::kWrap) {
    // TensorFlow counts the turns in steps of one pixel less than it then moves by.
    at += size * (at < 0 ? std::trunc(-at / last) + 1 : -std::trunc(at / last));
  }
  return std::clamp(at, 0.0F, last);
}

struct ImageProjectiveTransformV2 : Op {
  static constexpr auto signature =
      "ImageProjectiveTransformV2(images: dtype, transforms: float32, const output_shape: int32) "
      "-> (transformed_images: dtype); "
      "dtype: type in [uint8, int32, int64, float16, bfloat16, float32, float64]; "
      "interpolation: string; fill_mode: string = 'CONSTANT'";
  static constexpr DTypes computes_in = kFloats | kInt64;
  static constexpr auto type_attr = "dtype";
  std::string interpolation = attr<std::string>("interpolation");
  bool is_nearest = interpolation == "NEAREST";
  Fill fill = parse_fill(attr<std::string>("fill_mode"));

  void check() const {
    require(is_nearest || interpolation == "BILINEAR",
            "interpolation must be NEAREST or BILINEAR, not '{}'", interpolation);
  }
  static Shape shape(const Fact& images, const Fact& transforms, const Fact& size,
                     const Fact* outside) {
    const Shape list =
        merge(transforms.shape, {kUnknown, 8}, "the shapes of transforms and of a list of them");
    if (list[0] != 1) merge_dims(list[0], images.shape[0], "the numbers of transforms and images");
    if (outside != nullptr) with_rank(outside->shape, 0, "fill_value");
    return Resize::shape(images, size);
  }
  template <class T>
  void sample(const T* image, const Shape& shape, float y, float x, T outside, T* out) const {
    const int64_t channels = shape[3];
    const auto height = static_cast<float>(shape[1]);
    const auto width = static_cast<float>(shape[2]);
    // Null outside the image.
    const auto pixel = [&](float row, float column) -> const T* {
      if (!(row >= 0 && row < height && column >= 0 && column < width)) return nullptr;
      return image +
             (((static_cast<int64_t>(row) * shape[2]) + static_cast<int64_t>(column)) * channels);
    };
    y = folded(y, height, fill);
    x = folded(x, width, fill);
    if (is_nearest || !std::isfinite(x) || !std::isfinite(y)) {
      const T* source = pixel(std::round(y), std::round(x));
      for (int64_t k = 0; k < channels; ++k) out[k] = source != nullptr ? source[k] : outside;
      return;
    }
    const float top = std::floor(y);
    const float left = std::floor(x);
    const std::array around = {pixel(top, left), pixel(top, left + 1), pixel(top + 1, left),
                               pixel(top + 1, left + 1)};
    for (int64_t k = 0; k < channels; ++k) {
      const auto at = [&](int i) {
        return static_cast<float>(around[i] != nullptr ? around[i][k] : outside);
      };
      const auto across = [&](int i) {
        return ((left + 1 - x) * at(i)) + ((x - left) * at(i + 1));
      };
      out[k] = static_cast<T>(((top + 1 - y) * across(0)) + ((y - top) * across(2)));
    }
  }
  template <class T>
  void run(Call& c, const Tensor& images, const Tensor& transforms) const {
    const Shape& to = c.site().shape();
    require(to[1] > 0 && to[2] > 0, "output_shape must be positive, but is [{}, {}]", to[1], to[2]);
    const T outside =
        c.inputs().size() > 3
            ? c.input(3).cast(attr<DType>("dtype")).cast(dtype_of<T>).template item<T>()
            : 0;
    T* out = c.out<T>();
    if (to[3] == 0) return;
    const int64_t line = to[2] * to[3];
    parallel_for(to[0] * to[1], 30 * line, [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) {
        const int64_t n = i / to[1];
        const T* image = images.data<T>() + (n * product(images.shape(), 1));
        const float* t = transforms.data<float>() + (8 * (n % transforms.dim(0)));
        const auto y = static_cast<float>(i % to[1]);
        for (int64_t column = 0; column < to[2]; ++column) {
          const auto x = static_cast<float>(column);
          const float depth = (t[6] * x) + (t[7] * y) + 1;
          T* pixel = out + (i * line) + (column * to[3]);
          if (depth == 0) {
            std::fill_n(pixel, to[3], outside);
          } else {
            sample(image, images.shape(), ((t[3] * x) + (t[4] * y) + t[5]) / depth,
                   ((t[0] * x) + (t[1] * y) + t[2]) / depth, outside, pixel);
          }
        }
      }
    });
  }
  // As in TensorFlow this is the inverse transform, which only approximates the derivative.
  Grads gradient(Backprop& b) const {
    const Value nine = op("PadV2", {b.x(1), Tensor::of<int32_t>({2, 2}, {0, 0, 0, 1}), 1});
    const Value inverse = op("MatrixInverse", {op("Reshape", {nine, Ints{-1, 3, 3}})});
    const Values parts = multi_op("SplitV", {op("Reshape", {inverse, Ints{-1, 9}}), Ints{8, 1}, 1},
                                  {{"num_split", 2}, {"Tlen", kInt32}});
    return {op("ImageProjectiveTransformV2", {b.dy(), parts[0] / parts[1], dims_of(b.x(), 1, 3)},
               attrs_named({"interpolation", "fill_mode"}))};
  }
};

struct ImageProjectiveTransformV3 : ImageProjectiveTransformV2 {
  static constexpr auto signature =
      "ImageProjectiveTransformV3(images: dtype, transforms: float32, const output_shape: int32, "
      "fill_value: float32) -> (transformed_images: dtype); "
      "dtype: type in [uint8, int32, int64, float16, bfloat16, float32, float64]; "
      "interpolation: string; fill_mode: string = 'CONSTANT'";
};

}  // namespace

OpTable image_transform_ops() {
  return table<ImageProjectiveTransformV2, ImageProjectiveTransformV3>;
}

}  // namespace tailrace
