// Colour spaces and adjustments. Hue is a fraction of a turn.

#include <algorithm>
#include <cmath>

#include "base/parallel.h"
#include "graph/op.h"
#include "ops/formulas.h"

namespace tailrace {
namespace {

template <class T>
using Pixel = std::array<T, 3>;

template <class T>
Pixel<T> to_hsv(Pixel<T> rgb) {
  const auto [red, green, blue] = rgb;
  const T value = std::max({red, green, blue});
  const T range = value - std::min({red, green, blue});
  const T sixths = red == value     ? (green - blue) / range
                   : green == value ? ((blue - red) / range) + 2
                                    : ((red - green) / range) + 4;
  const T hue = range > 0 ? sixths / 6 : 0;
  return {hue < 0 ? hue + 1 : hue, value > 0 ? range / value : 0, value};
}

// The colour of that hue whose least and greatest components are given.
template <class T>
Pixel<T> from_hue(T hue, T least, T greatest) {
  const auto level = [&](T share) {
    return least + ((greatest - least) * std::clamp<T>(share, 0, 1));
  };
  const T sixths = 6 * hue;
  return {level(std::abs(sixths - 3) - 1), level(2 - std::abs(sixths - 2)),
          level(2 - std::abs(sixths - 4))};
}

template <class T>
Pixel<T> to_rgb(Pixel<T> hsv) {
  return from_hue(hsv[0], hsv[2] * (1 - hsv[1]), hsv[2]);
}

struct EachPixel : Op {
  static Shape shape(const Fact& images, const Fact* amount) {
    if (amount != nullptr) with_rank(amount->shape, 0, "the amount");
    with_rank_at_least(images.shape, amount != nullptr ? 3 : 1, "images");
    merge_dims(images.shape[-1], 3, "the channels of the images and of a colour");
    return with_dim(images.shape, -1, 3);
  }
  template <class T, class F>
  static void map(Call& c, const F& f) {
    const T* in = c.in<T>(0);
    T* out = c.out<T>();
    parallel_for(c.input(0).size() / 3, 40, [&](int64_t begin, int64_t end) {
      for (int64_t i = 3 * begin; i < 3 * end; i += 3) {
        const Pixel<T> result = f(Pixel<T>{in[i], in[i + 1], in[i + 2]});
        std::copy(result.begin(), result.end(), out + i);
      }
    });
  }
};

struct RGBToHSV : EachPixel {
  static constexpr auto signature =
      "RGBToHSV(images: T) -> (output: T); T: type in [floats] = float32";
  static constexpr DTypes computes_in = kFloats;

  template <class T>
  static void run(Call& c) {
    map<T>(c, to_hsv<T>);
  }
  static Grads gradient(Backprop& b) {
    const auto channels = [](Value x) {
      return multi_op("Unpack", {x}, {{"num", 3}, {"axis", -1}});
    };
    const auto flag = [&](std::string_view test, Value x, Value y) {
      return cast(op(test, {x, y}), x.dtype());
    };
    const Values x = channels(b.x());
    const Values dy = channels(b.dy());
    // Of equal channels, the first counts as the greatest and the last as the least.
    const auto first_that_is = [&](std::string_view test) {
      const Value red = flag(test, x[0], x[1]) * flag(test, x[0], x[2]);
      const Value green = (1 - red) * flag(test, x[1], x[2]);
      return Values{red, green, 1 - red - green};
    };
    const Values is_most = first_that_is("GreaterEqual");
    const Values is_least = first_that_is("Less");
    const Value value = op("Max", {b.x(), -1});
    const Value range = value - op("Min", {b.x(), -1});

    // Saturation is range / value, and hue is a constant plus rise / (6 range).
    Value rise = zeros_like(value);
    for (int i = 0; i < 3; ++i) rise = rise + (is_most[i] * (x[(i + 1) % 3] - x[(i + 2) % 3]));
    const Value d_rise = op("DivNoNan", {dy[0], 6 * range});
    const Value per_value =
        op("DivNoNan", {dy[1] * flag("Greater", value, zeros_like(value)), value});
    const Value d_range = per_value - op("DivNoNan", {d_rise * rise, range});
    const Value d_value = dy[2] - op("DivNoNan", {per_value * range, value});
    Values grads;
    for (int i = 0; i < 3; ++i) {
      grads.push_back((is_most[i] * (d_value + d_range)) - (is_least[i] * d_range) +
                      ((is_most[(i + 2) % 3] - is_most[(i + 1) % 3]) * d_rise));
    }
    return {op("Pack", {grads}, {{"axis", -1}})};
  }
};

struct HSVToRGB : EachPixel {
  static constexpr auto signature =
      "HSVToRGB(images: T) -> (output: T); T: type in [floats] = float32";
  static constexpr DTypes computes_in = kFloats;

  template <class T>
  static void run(Call& c) {
    map<T>(c, to_rgb<T>);
  }
  static Grads gradient() { return {}; }
};

struct AdjustHue : EachPixel {
  static constexpr auto signature =
      "AdjustHue(images: T, delta: float32) -> (output: T); "
      "T: type in [float16, float32] = float32";
  static constexpr DTypes computes_in = kFloat32;

  static void run(Call& c) {
    map<float>(c, [delta = c.input(1).item<float>()](Pixel<float> rgb) {
      const float hue = to_hsv(rgb)[0] + delta;
      const auto [least, greatest] = std::minmax({rgb[0], rgb[1], rgb[2]});
      return from_hue(hue - std::floor(hue), least, greatest);
    });
  }
};

struct AdjustSaturation : EachPixel {
  static constexpr auto signature =
      "AdjustSaturation(images: T, scale: float32) -> (output: T); "
      "T: type in [float16, float32] = float32";
  static constexpr DTypes computes_in = kFloat32;

  static void run(Call& c) {
    map<float>(c, [scale = c.input(1).item<float>()](Pixel<float> rgb) {
      Pixel<float> hsv = to_hsv(rgb);
      hsv[1] = std::clamp(hsv[1] * scale, 0.0F, 1.0F);
      return to_rgb(hsv);
    });
  }
};

// Moves each value away from the mean of its channel in its image.
struct AdjustContrastv2 : Op {
  static constexpr auto signature =
      "AdjustContrastv2(images: T, contrast_factor: float32) -> (output: T); "
      "T: type in [float16, float32] = float32";

  static Shape shape(const Site& site, const Fact& images) {
    for (const Fact& input : site.inputs().slice(1, site.inputs().size())) {
      with_rank(input.shape, 0, "a factor or bound");
    }
    return with_rank_at_least(images.shape, 3, "images");
  }
  static void run(Call& c, const Tensor& given, const Tensor& contrast, const Tensor* least,
                  const Tensor* most) {
    const Tensor images = given.cast(kFloat32);
    const Tensor means =
        evaluate("Mean", {images, Tensor::of<int32_t>({2}, {-3, -2})}, {{"keep_dims", true}});
    Tensor result = evaluate("Mul", {evaluate("Sub", {images, means}), contrast});
    result = evaluate("AddV2", {result, means});
    if (least != nullptr)
      result = evaluate("Maximum", {evaluate("Minimum", {result, *most}), *least});
    c.set_output(0, result.cast(c.site().dtype()));
  }
};

struct AdjustContrast : AdjustContrastv2 {
  static constexpr auto signature =
      "AdjustContrast(images: T, contrast_factor: float32, min_value: float32, "
      "max_value: float32) -> (output: float32); "
      "T: type in [uint8, int8, int16, int32, int64, float32, float64]";
};

}  // namespace

OpTable color_ops() {
  return table<RGBToHSV, HSVToRGB, AdjustHue, AdjustSaturation, AdjustContrastv2, AdjustContrast>;
}

}  // namespace tailrace
