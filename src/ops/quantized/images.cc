// Pooling, resizing and normalising images of codes.

#include <algorithm>
#include <cmath>

#include "ops/image/resampling.h"
#include "ops/nn/pooling.h"
#include "ops/quantized/range.h"

namespace tailrace {
namespace {

struct QuantizedMaxPool : QuantizedOp {
  static constexpr auto signature =
      "QuantizedMaxPool(input: T, min_input: float32, max_input: float32) -> (output: T, "
      "min_output: float32, max_output: float32); T: type in [quantized]; ksize: list(int); "
      "strides: list(int); padding: string in ['SAME', 'VALID']";
  PoolRule rule{attrs, 2, attr<Ints>("ksize"), attr<Ints>("strides")};

  Shapes shape(const Site& site, const Fact& input) const {
    return with_range(site, 1, rule.output_shape(input.shape));
  }
  // The mean is rounded toward zero.
  void pool(Call& c, bool averages) const {
    const CodeRange range = CodeRange::of(c, 0, 1);
    const Tensor image = codes_as_ints(c.input(0));
    Tensor result(kInt64, c.site().shape());
    if (result.size() > 0) {
      const Pool pool = rule.pool(image.shape());
      pool.window.for_each_output(pool.channels, [&](int64_t pixel) {
        int64_t* y = result.data<int64_t>() + (pixel * pool.channels);
        int64_t taps = 0;
        pool.window.for_each_tap(pixel, [&](int64_t /*tap*/, int64_t from) {
          const int32_t* x = image.data<int32_t>() + (from * pool.channels);
          const bool adds = taps++ == 0 || averages;
          for (int64_t i = 0; i < pool.channels; ++i) {
            y[i] = adds ? y[i] + x[i] : std::max<int64_t>(y[i], x[i]);
          }
        });
        for (int64_t i = 0; averages && taps > 0 && i < pool.channels; ++i) y[i] /= taps;
      });
    }
    c.set_output(0, ints_as_codes(result, range.dtype));
    range.give(c);
  }
  void run(Call& c) const { pool(c, false); }
};

struct QuantizedAvgPool : QuantizedMaxPool {
  static constexpr auto signature =
      "QuantizedAvgPool(input: T, min_input: float32, max_input: float32) -> (output: T, "
      "min_output: float32, max_output: float32); T: type in [quantized]; ksize: list(int); "
      "strides: list(int); padding: string in ['SAME', 'VALID']";

  void run(Call& c) const { pool(c, true); }
};

struct QuantizedResizeBilinear : Resize {
  static constexpr auto signature =
      "QuantizedResizeBilinear(images: T, const size: int32, min: float32, max: float32) -> "
      "(resized_images: T, out_min: float32, out_max: float32); T: type in [quint8, qint32, "
      "float32]; align_corners: bool = false; half_pixel_centers: bool = false";

  struct Neighbours {
    int64_t before;
    int64_t after;
    int64_t weight;  ///< Of the one after, in fixed point.
  };

  static Shapes shape(const Site& site, const Fact& images, const Fact& size) {
    return QuantizedOp::with_range(site, 2, Resize::shape(images, size));
  }
  std::vector<Neighbours> neighbours(int64_t from, int64_t to, int64_t one) const {
    std::vector<Neighbours> all;
    for (int64_t i = 0; i < to; ++i) {
      const float at = position(i, step(from, to));
      const int64_t after = std::clamp<int64_t>(truncated(std::ceil(at)), 0, from - 1);
      all.push_back({std::clamp<int64_t>(truncated(std::floor(at)), 0, after), after,
                     truncated((at - std::floor(at)) * static_cast<float>(one))});
    }
    return all;
  }
  Tensor resized_codes(const Tensor& images, const Shape& shape) const {
    const int64_t one = int64_t{1} << (images.dtype() == kQUInt8 ? 7 : 30);
    // As in TensorFlow, a 32-bit code keeps only a float's precision.
    const Tensor codes = codes_as_ints(images).cast(kFloat32).cast(kInt64);
    Tensor result = uninitialized(kInt32, shape);
    const std::vector<Neighbours> rows = neighbours(images.dim(1), shape[1], one);
    const std::vector<Neighbours> columns = neighbours(images.dim(2), shape[2], one);
    const int64_t channels = shape[3];
    const int64_t row_size = images.dim(2) * channels;
    auto* y = result.data<int32_t>();
    for (int64_t image = 0; image < shape[0]; ++image) {
      const int64_t* x = codes.data<int64_t>() + (image * images.dim(1) * row_size);
      for (const Neighbours& row : rows) {
        for (const Neighbours& column : columns) {
          const auto across = [&](const int64_t* line) {
            const int64_t left = line[column.before * channels];
            return (left * one) + ((line[column.after * channels] - left) * column.weight);
          };
          for (int64_t i = 0; i < channels; ++i) {
            const int64_t top = across(x + (row.before * row_size) + i);
            const int64_t bottom = across(x + (row.after * row_size) + i);
            *y++ =
                static_cast<int32_t>((top + ((bottom - top) / one * row.weight) + (one / 2)) / one);
          }
        }
      }
    }
    return ints_as_codes(result, images.dtype());
  }
  void run(Call& c, const Tensor& images, const Tensor& size) const {
    const Shape& shape = c.site().shape();
    check_sizes(images.shape(), shape);
    if (shape == images.shape()) {
      c.forward(0);
    } else if (shape.elements() == 0) {
      c.output();
    } else if (images.dtype() == kFloat32) {
      c.set_output(0, evaluate("ResizeBilinear", {images, size}, alignment()));
    } else {
      c.set_output(0, resized_codes(images, shape));
    }
    CodeRange::of(c, 0, 2).give(c);
  }
};

struct QuantizedInstanceNorm : QuantizedOp {
  static constexpr auto signature =
      "QuantizedInstanceNorm(x: T, x_min: float32, x_max: float32) -> (y: T, y_min: float32, y_max:"
      " float32); T: type in [quantized]; output_range_given: bool = false; given_y_min: float = 0;"
      " given_y_max: float = 0; variance_epsilon: float = 1e-05; min_separation: float = 0.001";
  static constexpr auto limits = "Takes quint8 only.";
  bool is_range_given = attr<bool>("output_range_given");
  CodeRange given{kQUInt8, attr<float>("given_y_min"), attr<float>("given_y_max")};
  float epsilon = attr<float>("variance_epsilon");
  float least_width = attr<float>("min_separation");

  void check() const {
    only("T", kQUInt8);
    require(!is_range_given || given.min < given.max, "the given range cannot run from {} to {}",
            given.min, given.max);
  }
  static Shapes shape(const Site& site, const Fact& x) {
    return with_range(site, 1, with_rank(x.shape, 4, "x"));
  }
  void normalize(const uint8_t* x, int64_t pixels, int64_t channels, float step, float* y) const {
    const auto each = [&](const auto& visit) {
      for (int64_t at = 0; at < pixels * channels; at += channels) {
        for (int64_t i = 0; i < channels; ++i) visit(at + i, i);
      }
    };
    std::vector<float> means(channels);
    std::vector<float> scales(channels);
    each([&](int64_t at, int64_t i) { means[i] += static_cast<float>(x[at]); });
    for (float& mean : means) mean /= static_cast<float>(pixels);
    each([&](int64_t at, int64_t i) {
      y[at] = step * (static_cast<float>(x[at]) - means[i]);
      scales[i] += y[at] * y[at];
    });
    for (float& scale : scales)
      scale = 1 / std::sqrt((scale / static_cast<float>(pixels)) + epsilon);
    each([&](int64_t at, int64_t i) { y[at] *= scales[i]; });
  }
  void run(Call& c, const Tensor& x) const {
    const CodeRange from = CodeRange::of(c, 0, 1);
    require(from.min < from.max, "the range cannot run from {} to {}", from.min, from.max);
    Tensor values = uninitialized(kFloat32, x.shape());
    for (int64_t at = 0; at < x.size(); at += product(x.shape(), 1)) {
      normalize(x.data<uint8_t>() + at, product(x.shape(), 1, 3), x.dim(3),
                (from.max - from.min) / 255, values.data<float>() + at);
    }
    CodeRange to = given;
    if (!is_range_given && x.size() > 0) {
      to.min = std::ranges::min(values.values<float>());
      to.max = std::ranges::max(values.values<float>());
    }
    if (to.max - to.min < least_width) to.max = to.min + least_width;
    encode(to.encoding(), values, c.output(), 0, x.size());
    to.give(c);
  }
};

struct QuantizedBatchNormWithGlobalNormalization : QuantizedOp {
  static constexpr auto signature =
      "QuantizedBatchNormWithGlobalNormalization(t: Tinput, t_min: float32, t_max: float32, m: "
      "Tinput, m_min: float32, m_max: float32, v: Tinput, v_min: float32, v_max: float32, beta: "
      "Tinput, beta_min: float32, beta_max: float32, gamma: Tinput, gamma_min: float32, gamma_max: "
      "float32) -> (result: out_type, result_min: float32, result_max: float32); Tinput: type in "
      "[quantized]; out_type: type in [quantized]; variance_epsilon: float; "
      "scale_after_normalization: bool";
  static constexpr auto limits = "From quint8 to qint32 only.";
  float epsilon = attr<float>("variance_epsilon");
  bool scales = attr<bool>("scale_after_normalization");

  // Each operand is followed by its range.
  enum Input : uint8_t { kImage = 0, kMean = 3, kVariance = 6, kBeta = 9, kGamma = 12 };

  void check() const {
    only("Tinput", kQUInt8);
    only("out_type", kQInt32);
  }
  static Shapes shape(const Site& site, const Fact& t) {
    Shape shape = with_rank(t.shape, 4, "t");
    for (int i = 1; i < site.inputs().size(); ++i) {
      const Shape& operand = site.input(i).shape;
      if (i % 3 != 0) {
        with_rank(operand, 0, "the end of a range");
      } else {
        shape.set(3, merge_dims(shape[3], with_rank(operand, 1, "a statistic")[0], "the channels"));
      }
    }
    return {shape, {}, {}};
  }
  void run(Call& c, const Tensor& t) const {
    constexpr float kLimit = 1 << 20;
    const CodeRange to{kQInt32, -kLimit, kLimit};
    const auto value = [&](Input input, int64_t i) {
      return CodeRange::of(c, input, input + 1).value(c.in<uint8_t>(input)[i]);
    };
    std::array<int32_t, 256> wide{};
    for (int code = 0; code < std::ssize(wide); ++code) {
      wide[code] = to.code(CodeRange::of(c, kImage, kImage + 1).value(code));
    }
    const int32_t one = to.code(1);
    const auto* x = t.data<uint8_t>();
    auto* y = c.out<int32_t>();
    for (int64_t i = 0, channels = t.dim(3); i < channels; ++i) {
      const float scale =
          1 / std::sqrt(value(kVariance, i) + epsilon) * (scales ? value(kGamma, i) : 1);
      const int32_t times = to.code(scale);
      const int32_t plus = to.code((-value(kMean, i) * scale) + value(kBeta, i));
      for (int64_t at = i; at < t.size(); at += channels)
        y[at] = (wide[x[at]] * times / one) + plus;
    }
    to.give(c);
  }
};

}  // namespace

OpTable quantized_image_ops() {
  return table<QuantizedMaxPool, QuantizedAvgPool, QuantizedResizeBilinear, QuantizedInstanceNorm,
               QuantizedBatchNormWithGlobalNormalization>;
}

}  // namespace tailrace
