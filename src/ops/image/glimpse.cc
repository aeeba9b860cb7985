// A window of each image, with noise where it reaches beyond the image.

#include <algorithm>
#include <cmath>

#include "ops/image/resampling.h"
#include "ops/random/blocks.h"

namespace tailrace {
namespace {

// Of one channel of one image.
struct Statistics {
  Statistics(const Tensor& image, int64_t channel) {
    const int64_t pixels = image.dim(0) * image.dim(1);
    double squares = 0;
    for (int64_t i = 0; i < pixels; ++i) {
      const float value = image.data<float>()[(i * image.dim(2)) + channel];
      least = i == 0 ? value : std::min(least, value);
      most = i == 0 ? value : std::max(most, value);
      mean += value / static_cast<double>(pixels);
      squares += double{value} * value / static_cast<double>(pixels);
    }
    deviation = std::sqrt(std::max(squares - (mean * mean), 0.0));
  }

  float least = 0;
  float most = 0;
  double mean = 0;
  double deviation = 0;
};

struct ExtractGlimpse : Op {
  static constexpr auto signature =
      "ExtractGlimpse(input: float32, const size: int32, offsets: float32) -> (glimpse: float32); "
      "centered: bool = true; normalized: bool = true; uniform_noise: bool = true; "
      "noise: string = 'uniform'";
  bool centered = attr<bool>("centered");
  bool normalized = attr<bool>("normalized");
  bool is_uniform = attr<bool>("uniform_noise");
  std::string stated_noise = attr<std::string>("noise");
  std::string noise = !stated_noise.empty() ? stated_noise : (is_uniform ? "uniform" : "gaussian");

  void check() const {
    require(noise == "uniform" || (!is_uniform && (noise == "gaussian" || noise == "zero")),
            "noise must be 'uniform', or without uniform_noise 'gaussian' or 'zero', not '{}'",
            noise);
  }
  static Shape shape(const Fact& input, const Fact& size, const Fact& offsets) {
    const Shape glimpses = Resize::shape(input, size);
    return with_dim(glimpses, 0,
                    merge(offsets.shape, {glimpses[0], 2},
                          "the shapes of offsets and of a point for each image")[0]);
  }
  // Where the window begins along one axis. The second version takes only an offset that is both
  // normalized and centered as the window's middle.
  int64_t start(float offset, int64_t image, int64_t window, bool is_second) const {
    const auto size = static_cast<float>(image);
    if (normalized) offset *= size;
    if (centered) offset = (is_second && !normalized ? offset : offset / 2) + (size / 2);
    if (!is_second || (normalized && centered)) offset -= static_cast<float>(window) / 2;
    require(!std::isnan(offset), "an offset is not a number");
    return static_cast<int64_t>(std::clamp(offset, -0x1p40F, 0x1p40F));
  }
  // The noise is the same on every run, as the op has no state.
  void add_noise(const Tensor& image, Tensor& glimpse, Philox generator) const {
    if (noise == "zero") return fill_zeros(glimpse);
    DrawBuffer<float> uniform(generator);
    DrawBuffer<float, normal_draws<float>> normal(generator);
    const bool is_gaussian = noise == "gaussian";
    for (int64_t k = 0; k < image.dim(2); ++k) {
      const Statistics s(image, k);
      for (int64_t i = k; i < glimpse.size(); i += image.dim(2)) {
        const double value = is_gaussian ? s.mean + (s.deviation * normal())
                                         : s.least + ((s.most - s.least) * uniform());
        glimpse.data<float>()[i] = std::min(std::max(static_cast<float>(value), s.least), s.most);
      }
    }
  }
  void extract(Call& c, bool is_second) const {
    for (int64_t n = 0; n < c.output().dim(0) && c.output().size() > 0; ++n) {
      const Tensor image = row(c.input(0), n);
      Tensor glimpse = row(c.output(), n);
      const float* offset = c.in<float>(2) + (2 * n);
      const int64_t top = start(offset[0], image.dim(0), glimpse.dim(0), is_second);
      const int64_t left = start(offset[1], image.dim(1), glimpse.dim(1), is_second);
      const int64_t y_begin = std::max<int64_t>(top, 0);
      const int64_t x_begin = std::max<int64_t>(left, 0);
      const int64_t height = std::min(top + glimpse.dim(0), image.dim(0)) - y_begin;
      const int64_t width = std::min(left + glimpse.dim(1), image.dim(1)) - x_begin;
      if (height < glimpse.dim(0) || width < glimpse.dim(1)) {
        add_noise(image, glimpse, Philox{static_cast<uint64_t>(n)});
      }
      const int64_t channels = image.dim(2);
      for (int64_t y = y_begin; y < y_begin + height && width > 0; ++y) {
        copy_elements(image, ((y * image.dim(1)) + x_begin) * channels, glimpse,
                      (((y - top) * glimpse.dim(1)) + x_begin - left) * channels, width * channels);
      }
    }
  }
  void run(Call& c) const { extract(c, false); }
  static Grads gradient() { return {}; }
};

struct ExtractGlimpseV2 : ExtractGlimpse {
  static constexpr auto signature =
      "ExtractGlimpseV2(input: float32, const size: int32, offsets: float32) "
      "-> (glimpse: float32); centered: bool = true; normalized: bool = true; "
      "uniform_noise: bool = true; noise: string = 'uniform'";

  void run(Call& c) const { extract(c, true); }
};

}  // namespace

OpTable glimpse_ops() { return table<ExtractGlimpse, ExtractGlimpseV2>; }

}  // namespace tailrace
