// The resizes that weigh more than two neighbours. Each is a filter for one axis.

#include <algorithm>
#include <cmath>
#include <numbers>

#include "ops/image/resampling.h"

namespace tailrace {
namespace {

// Scales the taps from `first` on so that they sum to one, unless they sum to almost nothing.
void normalize(Filter& filter, size_t first) {
  const std::span<Filter::Tap> taps = std::span(filter.taps).subspan(first);
  float total = 0;
  for (const Filter::Tap& tap : taps) total += tap.weight;
  const float factor = std::abs(total) >= 1000 * std::numeric_limits<float>::min() ? 1 / total : 0;
  for (Filter::Tap& tap : taps) tap.weight *= factor;
}

// Keys's cubic convolution kernel, at a distance of x >= 0.
float cubic(float x, double a) {
  if (x >= 2) return 0;
  return static_cast<float>(x <= 1 ? ((((a + 2) * x) - (a + 3)) * x * x) + 1
                                   : (((((a * x) - (5 * a)) * x) + (8 * a)) * x) - (4 * a));
}

struct ResizeBicubic : Resize {
  static constexpr auto signature =
      "ResizeBicubic(images: T, const size: int32) -> (resized_images: float32); "
      "T: type in [int8, uint8, int16, uint16, int32, int64, floats]; "
      "align_corners: bool = false; half_pixel_centers: bool = false";

  Filter filter(int64_t from, int64_t to) const {
    constexpr float kPhases = 1024;  // TensorFlow rounds positions to this many in a pixel.
    Filter result;
    for (int64_t i = 0; i < to; ++i) {
      const float at = position(i, step(from, to));
      const float phase = std::rint((at - std::floor(at)) * kPhases) / kPhases;
      const size_t first = result.taps.size();
      for (int k = -1; k <= 2; ++k) {
        const int64_t source = static_cast<int64_t>(std::floor(at)) + k;
        const int64_t inside = std::clamp<int64_t>(source, 0, from - 1);
        // The older form repeats the edge, and the newer one leaves out what lies beyond it.
        if (half_pixel_centers && inside != source) continue;
        const float distance = std::abs(phase - static_cast<float>(k));
        result.taps.push_back({i, inside, cubic(distance, half_pixel_centers ? -0.5 : -0.75)});
      }
      if (half_pixel_centers) normalize(result, first);
    }
    return result;
  }
  void run(Call& c, const Tensor& images) const {
    const Shape& to = c.site().shape();
    check_sizes(images.shape(), to);
    c.set_output(0, filtered(images.cast(kFloat32), filter(images.dim(1), to[1]),
                             filter(images.dim(2), to[2]), to));
  }
  Grads gradient(Backprop& b) const {
    if (!kFloats.has(b.x().dtype())) return {};
    return {op("ResizeBicubicGrad", {b.dy(), b.x()}, alignment())};
  }
};

struct ResizeBicubicGrad : ResizeGrad {
  static constexpr auto signature =
      "ResizeBicubicGrad(grads: float32, original_image: T) -> (output: T); "
      "T: type in [float32, float64]; align_corners: bool = false; "
      "half_pixel_centers: bool = false";

  void run(Call& c, const Tensor& grads, const Tensor& original) const {
    check_sizes(original.shape(), grads.shape());
    const ResizeBicubic forward{*this};
    c.set_output(
        0, filtered(grads, forward.filter(original.dim(1), grads.dim(1)).transposed(),
                    forward.filter(original.dim(2), grads.dim(2)).transposed(), original.shape())
               .cast(original.dtype()));
  }
};

struct ResizeArea : Resize {
  static constexpr auto signature =
      "ResizeArea(images: T, const size: int32) -> (resized_images: float32); "
      "T: type in [int8, uint8, int16, uint16, int32, int64, floats]; align_corners: bool = false";

  Filter filter(int64_t from, int64_t to) const {
    Filter result;
    const float width = step(from, to);
    for (int64_t i = 0; i < to; ++i) {
      const float begin = static_cast<float>(i) * width;
      const float end = static_cast<float>(i + 1) * width;
      for (auto k = static_cast<int64_t>(begin); k < static_cast<int64_t>(std::ceil(end)); ++k) {
        const auto edge = static_cast<float>(k);
        const float share = std::min(edge + 1, end) - std::max(edge, begin);
        result.taps.push_back({i, std::min(k, from - 1), share / width});
      }
      // With aligned corners, a single pixel is stretched by steps of no width.
      if (width == 0) result.taps.push_back({i, 0, 1});
    }
    return result;
  }
  void run(Call& c, const Tensor& images) const {
    const Shape& to = c.site().shape();
    check_sizes(images.shape(), to);
    c.set_output(0, filtered(images.cast(kFloat32), filter(images.dim(1), to[1]),
                             filter(images.dim(2), to[2]), to));
  }
};

struct SamplingKernel {
  std::string_view name;
  float radius;
  float (*weight)(float distance);
};

template <int kRadius>
float lanczos(float x) {
  constexpr float kPi = std::numbers::pi_v<float>;
  if (x > kRadius) return 0;
  if (x <= 1e-3F) return 1;
  return kRadius * std::sin(kPi * x) * std::sin(kPi * x / kRadius) / (kPi * kPi * x * x);
}

float mitchell(float x) {
  if (x >= 2) return 0;
  if (x >= 1) return (((((-7.0F / 18 * x) + 2) * x) - (10.0F / 3)) * x) + (16.0F / 9);
  return (((7.0F / 6 * x) - 2) * x * x) + (8.0F / 9);
}

constexpr auto kSamplingKernels = std::to_array<SamplingKernel>({
    {"lanczos1", 1, lanczos<1>},
    {"lanczos3", 3, lanczos<3>},
    {"lanczos5", 5, lanczos<5>},
    {"gaussian", 1.5, [](float x) { return x >= 1.5F ? 0 : std::exp(-2 * x * x); }},
    {"box", 1, [](float x) { return x < 0.5F ? 1 : (x == 0.5F ? 0.5F : 0); }},
    {"triangle", 1, [](float x) { return std::max(1 - x, 0.0F); }},
    {"keyscubic", 2, [](float x) { return cubic(x, -0.5); }},
    {"mitchellcubic", 2, mitchell},
});

const SamplingKernel& sampling_kernel(std::string name) {
  for (char& letter : name) {
    if (letter >= 'A' && letter <= 'Z') letter = static_cast<char>(letter - 'A' + 'a');
  }
  for (const SamplingKernel& kernel : kSamplingKernels) {
    if (kernel.name == name) return kernel;
  }
  invalid("there is no kernel_type '{}'", name);
}

struct Scaling : Resize {
  SamplingKernel sampling = sampling_kernel(attr<std::string>("kernel_type"));
  bool antialias = attr<bool>("antialias");

  // `axis` is 1 or 2. The scale and the translation are the last two inputs.
  Filter filter(const Call& c, int axis, const Shape& from, const Shape& to) const {
    require(c.input(2).shape() == Shape{2} && c.input(3).shape() == Shape{2},
            "scale and translation must have shape [2], not {} and {}", c.input(2).shape(),
            c.input(3).shape());
    const float scale = c.in<float>(2)[axis - 1];
    require(scale > 0, "scale must be positive, not {}", scale);
    const float inverse = 1 / scale;
    const float shift = -inverse * c.in<float>(3)[axis - 1];
    const float spread = antialias ? std::max(inverse, 1.0F) : 1;
    const auto size = static_cast<float>(from[axis]);
    const auto inside = [&](float at) {
      return std::min(static_cast<int64_t>(std::clamp(at, 0.0F, size)), from[axis] - 1);
    };
    Filter result;
    for (int64_t i = 0; i < to[axis]; ++i) {
      c.check_interrupt();
      const float at = ((static_cast<float>(i) + 0.5F) * inverse) + shift;
      if (!(at >= 0 && at <= size)) continue;
      const size_t first = result.taps.size();
      const int64_t last = inside(std::floor(at + (sampling.radius * spread) - 0.5F));
      for (int64_t k = inside(std::ceil(at - (sampling.radius * spread) - 0.5F)); k <= last; ++k) {
        const float distance = std::abs((static_cast<float>(k) + 0.5F - at) * (1 / spread));
        result.taps.push_back({i, k, sampling.weight(distance)});
      }
      normalize(result, first);
    }
    return result;
  }
};

struct ScaleAndTranslate : Scaling {
  static constexpr auto signature =
      "ScaleAndTranslate(images: T, const size: int32, scale: float32, translation: float32) "
      "-> (resized_images: float32); "
      "T: type in [int8, uint8, int16, uint16, int32, int64, floats]; "
      "kernel_type: string = 'lanczos3'; antialias: bool = true";

  void run(Call& c, const Tensor& images) const {
    const Shape& from = images.shape();
    const Shape& to = c.site().shape();
    check_sizes(from, to);
    c.set_output(
        0, filtered(images.cast(kFloat32), filter(c, 1, from, to), filter(c, 2, from, to), to));
  }
  Grads gradient(Backprop& b) const {
    return {op("ScaleAndTranslateGrad", {b.dy(), b.x(0), b.x(2), b.x(3)},
               attrs_named({"kernel_type", "antialias"}))};
  }
};

struct ScaleAndTranslateGrad : Scaling {
  static constexpr auto signature =
      "ScaleAndTranslateGrad(grads: T, original_image: T, scale: float32, translation: float32) "
      "-> (output: T); T: type in [float32]; kernel_type: string = 'lanczos3'; "
      "antialias: bool = true";

  static Shape shape(const Fact& grads, const Fact& original) {
    return ResizeGrad::shape(grads, original);
  }
  void run(Call& c, const Tensor& grads, const Tensor& original) const {
    const Shape& from = original.shape();
    check_sizes(from, grads.shape());
    c.set_output(0, filtered(grads, filter(c, 1, from, grads.shape()).transposed(),
                             filter(c, 2, from, grads.shape()).transposed(), from));
  }
};

}  // namespace

OpTable resize_filter_ops() {
  return table<ResizeBicubic, ResizeBicubicGrad, ResizeArea, ScaleAndTranslate,
               ScaleAndTranslateGrad>;
}

}  // namespace tailrace
