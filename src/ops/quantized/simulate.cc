// Rounding floats to the values that codes would stand for, to train for a quantized model. The
// gradients pass straight through the rounding.

#include <algorithm>
#include <cmath>

#include "base/parallel.h"
#include "ops/quantized/channels.h"
#include "ops/quantized/range.h"

namespace tailrace {
namespace {

void round_floats(const simd::Encoding& encoding, float step, const float* x, float* y, int64_t n) {
  parallel_for(n, 1, [&](int64_t begin, int64_t end) {
    simd::encode(encoding, x + begin, step, y + begin, end - begin);
  });
}

struct Clipped {
  double below = 0;
  double above = 0;
};

// Passes on the gradients of the values in [min, max], and sums those of the others.
template <class T>
Clipped pass_inside(const T* dy, const T* x, T min, T max, T* dx, int64_t n) {
  Clipped sums;
  for (int64_t i = 0; i < n; ++i) {
    dx[i] = dy[i] * (x[i] >= min && x[i] <= max ? 1 : 0);
    sums.below += dy[i] * (x[i] < min ? 1 : 0);
    sums.above += dy[i] * (x[i] > max ? 1 : 0);
  }
  return sums;
}

// Zero is code 0, and the scale is the largest at which the range fits.
struct QuantizeAndDequantizeV2 : Op {
  static constexpr auto signature =
      "QuantizeAndDequantizeV2(input: T, input_min: T, input_max: T) -> (output: T); signed_input: "
      "bool = true; num_bits: int = 8; range_given: bool = false; T: type in [floats]; round_mode: "
      "string in ['HALF_TO_EVEN', 'HALF_UP'] = 'HALF_TO_EVEN'; narrow_range: bool = false; axis: "
      "int = -1";
  static constexpr DTypes computes_in = kFloats;
  bool is_signed = attr<bool>("signed_input");
  bool is_range_given = attr<bool>("range_given");
  bool is_narrow = attr<bool>("narrow_range", false);
  bool rounds_up = attr<std::string>("round_mode", "") == "HALF_UP";
  int64_t axis = attr<int64_t>("axis", Channels::kWhole);
  int64_t stated_bits = attr<int64_t>("num_bits", 8);
  float stated_min = attr<float>("input_min", 0);
  float stated_max = attr<float>("input_max", 0);

  void check_bits(int64_t bits) const {
    require(bits > 0 && bits < (is_signed ? 62 : 63), "num_bits cannot be {}", bits);
  }
  void check() const { check_bits(stated_bits); }
  Shape shape(const Fact& input, const Fact* min, const Fact* max, const Fact* bits) const {
    if (bits != nullptr) with_rank(bits->shape, 0, "num_bits");
    const bool is_used = min != nullptr && is_range_given;
    Channels::range_shape(input.shape, axis, is_used ? min->shape : Shape::unknown(),
                          is_used ? max->shape : Shape::unknown());
    return input.shape;
  }

  template <class T>
  void round_channel(const T* x, T* y, int64_t n, T min, T max, int64_t bits) const {
    const int64_t half = int64_t{1} << (bits - 1);
    const auto lowest = static_cast<T>(is_signed ? (is_narrow ? 1 : 0) - half : 0);
    const auto highest = static_cast<T>(is_signed ? half - 1 : (2 * half) - 1);
    const auto scale_for = [](T code, T value) {
      return code * value > 0 ? code / value : std::numeric_limits<T>::max();
    };
    const bool min_decides = scale_for(lowest, min) < scale_for(highest, max);
    const T scale = min_decides ? scale_for(lowest, min) : scale_for(highest, max);
    const T step = min_decides ? min / lowest : max / highest;
    T low = -std::numeric_limits<T>::infinity();
    T high = -low;
    if (is_range_given) {
      low = min_decides ? min : lowest * step;
      high = min_decides ? highest * step : max;
    }
    if constexpr (std::is_same_v<T, float>) {
      const auto rounding = rounds_up ? simd::Rounding::kHalfUp : simd::Rounding::kHalfToEven;
      round_floats({.low = low, .high = high, .scale = scale, .rounding = rounding}, step, x, y, n);
    } else {
      for (int64_t i = 0; i < n; ++i) {
        const T code = std::max(std::min(x[i], high), low) * scale;
        const T below = std::floor(code);
        y[i] = (rounds_up ? below + (code - below >= 0.5 ? 1 : 0) : std::nearbyint(code)) * step;
      }
    }
  }

  template <class T>
  void run(Call& c, const Tensor& input, const Tensor* mins, const Tensor* maxes,
           const Tensor* given_bits) const {
    const int64_t bits = given_bits != nullptr ? to_int(*given_bits) : stated_bits;
    check_bits(bits);
    const Channels channels(input.shape(), axis);
    const Tensor values = channels.gathered(input);
    const int64_t n = channels.size();
    channels.write_output(c, input.dtype(), [&](Tensor& result) {
      for (int64_t i = 0; i < channels.count() && (is_range_given || n > 0); ++i) {
        const T* x = values.data<T>() + (i * n);
        T min = mins != nullptr && is_range_given ? mins->data<T>()[i] : stated_min;
        T max = maxes != nullptr && is_range_given ? maxes->data<T>()[i] : stated_max;
        if (!is_range_given) {
          min = *std::min_element(x, x + n);
          max = *std::max_element(x, x + n);
        } else if (axis == Channels::kWhole) {
          require(min <= max, "the range cannot run from {} to {}", min, max);
        }
        round_channel(x, result.data<T>() + (i * n), n, min, max, bits);
      }
    });
  }
  static Grads gradient(Backprop& b) { return {b.dy()}; }
};

struct QuantizeAndDequantize : QuantizeAndDequantizeV2 {
  static constexpr auto signature =
      "QuantizeAndDequantize(input: T) -> (output: T); signed_input: bool = true; num_bits: int = "
      "8; range_given: bool = false; input_min: float = 0; input_max: float = 0; T: type in "
      "[floats]";
};

struct QuantizeAndDequantizeV3 : QuantizeAndDequantizeV2 {
  static constexpr auto signature =
      "QuantizeAndDequantizeV3(input: T, input_min: T, input_max: T, num_bits: int32) -> (output: "
      "T); signed_input: bool = true; range_given: bool = true; T: type in [floats]; narrow_range: "
      "bool = false; axis: int = -1";
};

struct QuantizeAndDequantizeV4 : QuantizeAndDequantizeV2 {
  static constexpr auto signature =
      "QuantizeAndDequantizeV4(input: T, input_min: T, input_max: T) -> (output: T); signed_input: "
      "bool = true; num_bits: int = 8; range_given: bool = false; T: type in [floats]; round_mode: "
      "string in ['HALF_TO_EVEN', 'HALF_UP'] = 'HALF_TO_EVEN'; narrow_range: bool = false; axis: "
      "int = -1";

  Grads gradient(Backprop& b) const {
    const Values all = multi_op("QuantizeAndDequantizeV4Grad", {b.dy(), b.x(0), b.x(1), b.x(2)},
                                attrs_named({"axis"}));
    return {all.begin(), all.end()};
  }
};

struct QuantizeAndDequantizeV4Grad : Op {
  static constexpr auto signature =
      "QuantizeAndDequantizeV4Grad(gradients: T, input: T, input_min: T, input_max: T) -> "
      "(input_backprop: T, input_min_backprop: T, input_max_backprop: T); T: type in [floats]; "
      "axis: int = -1";
  static constexpr DTypes computes_in = kFloats;
  int64_t axis = attr<int64_t>("axis");

  Shapes shape(const Fact& gradients, const Fact& input, const Fact& min, const Fact& max) const {
    const Shape both = merge(gradients.shape, input.shape, "the gradients' and the input's shapes");
    const Shape range = Channels::range_shape(both, axis, min.shape, max.shape);
    return {both, range, range};
  }
  template <class T>
  void run(Call& c, const Tensor& gradients, const Tensor& input) const {
    const Channels channels(input.shape(), axis);
    const Tensor dy = channels.gathered(gradients);
    const Tensor x = channels.gathered(input);
    channels.write_output(c, input.dtype(), [&](Tensor& dx) {
      for (int64_t i = 0, at = 0; i < channels.count(); ++i, at += channels.size()) {
        pass_inside(dy.data<T>() + at, x.data<T>() + at, c.in<T>(2)[i], c.in<T>(3)[i],
                    dx.data<T>() + at, channels.size());
      }
    });
    fill_zeros(c.output(1));
    fill_zeros(c.output(2));
  }
  Grads gradient(Backprop& b) const {
    return {
        op("QuantizeAndDequantizeV4Grad", {b.dy(), b.x(1), b.x(2), b.x(3)}, attrs_named({"axis"}))};
  }
};

// The range is shifted so that zero is a code. It is an attribute, a pair of scalar inputs, or a
// pair of vectors with an entry for each index of the last axis.
struct FakeQuantOp : Op {
  int64_t bits = attr<int64_t>("num_bits");
  float lowest = attr<bool>("narrow_range") ? 1 : 0;
  float stated_min = attr<float>("min", -1);
  float stated_max = attr<float>("max", 1);

  struct Grid {
    float min;
    float max;
    float step;
    float scale;
    /// A range from 0 to 0, which variables have before their first update.
    bool is_unset;
  };

  void check() const {
    require(bits >= 2 && bits <= 16, "num_bits must be from 2 to 16, but is {}", bits);
    require(stated_min < stated_max, "min must be below max, but they are {} and {}", stated_min,
            stated_max);
  }
  Grid grid(const Tensor* mins, const Tensor* maxes, int64_t channel) const {
    const float min = mins != nullptr ? mins->data<float>()[channel] : stated_min;
    const float max = maxes != nullptr ? maxes->data<float>()[channel] : stated_max;
    const auto highest = static_cast<float>((1 << bits) - 1);
    const float step = (max - min) / (highest - lowest);
    const float zero = std::round(std::clamp(lowest - (min / step), lowest, highest));
    return {(lowest - zero) * step, (highest - zero) * step, step, (highest - lowest) / (max - min),
            min == 0 && max == 0};
  }
  static int64_t axis_for(const Tensor& input, const Tensor* mins) {
    return mins != nullptr && mins->rank() == 1 ? input.rank() - 1 : Channels::kWhole;
  }
  static Shape range_shape(const Shape& input, const Fact* min, const Fact* max, bool per_channel) {
    if (min == nullptr) return {};
    if (!per_channel) return Channels::range_shape(input, Channels::kWhole, min->shape, max->shape);
    return Channels::range_shape({with_rank_at_least(input, 1, "inputs")[-1]}, 0, min->shape,
                                 max->shape);
  }
  Grads gradient_by(std::string_view type, std::initializer_list<Operand> inputs) const {
    const Values all =
        multi_op(type, inputs, attrs_named({"min", "max", "num_bits", "narrow_range"}));
    return {all.begin(), all.end()};
  }
};

struct FakeQuantWithMinMaxArgs : FakeQuantOp {
  static constexpr auto signature =
      "FakeQuantWithMinMaxArgs(inputs: float32) -> (outputs: float32); min: float = -6; max: float "
      "= 6; num_bits: int = 8; narrow_range: bool = false";

  static Shape shape(const Fact& inputs, const Fact* min, const Fact* max) {
    range_shape(inputs.shape, min, max, false);
    return inputs.shape;
  }
  void run(Call& c, const Tensor& inputs, const Tensor* mins, const Tensor* maxes) const {
    const Channels channels(inputs.shape(), axis_for(inputs, mins));
    const Tensor x = channels.gathered(inputs);
    // TensorFlow's op for a scalar range divides by the step, and its others multiply.
    const bool divides = mins != nullptr && mins->rank() == 0;
    channels.write_output(c, kFloat32, [&](Tensor& y) {
      for (int64_t i = 0, at = 0; i < channels.count(); ++i, at += channels.size()) {
        const Grid g = grid(mins, maxes, i);
        if (g.is_unset) {
          std::fill_n(y.data<float>() + at, channels.size(), 0);
          continue;
        }
        round_floats({.low = g.min,
                      .high = g.max,
                      .shift = g.min,
                      .scale = divides ? g.step : g.scale,
                      .divides = divides,
                      .bias = -std::floor((-g.min * g.scale) + 0.5F),
                      .rounding = simd::Rounding::kFloorOfHalfMore},
                     g.step, x.data<float>() + at, y.data<float>() + at, channels.size());
      }
    });
  }
  Grads gradient(Backprop& b) const {
    return gradient_by("FakeQuantWithMinMaxArgsGradient", {b.dy(), b.x()});
  }
};

struct FakeQuantWithMinMaxVars : FakeQuantWithMinMaxArgs {
  static constexpr auto signature =
      "FakeQuantWithMinMaxVars(inputs: float32, min: float32, max: float32) -> (outputs: float32); "
      "num_bits: int = 8; narrow_range: bool = false";

  Grads gradient(Backprop& b) const {
    return gradient_by("FakeQuantWithMinMaxVarsGradient", {b.dy(), b.x(0), b.x(1), b.x(2)});
  }
};

struct FakeQuantWithMinMaxVarsPerChannel : FakeQuantWithMinMaxArgs {
  static constexpr auto signature =
      "FakeQuantWithMinMaxVarsPerChannel(inputs: float32, min: float32, max: float32) -> (outputs: "
      "float32); num_bits: int = 8; narrow_range: bool = false";

  static Shape shape(const Fact& inputs, const Fact& min, const Fact& max) {
    range_shape(inputs.shape, &min, &max, true);
    return inputs.shape;
  }
  Grads gradient(Backprop& b) const {
    return gradient_by("FakeQuantWithMinMaxVarsPerChannelGradient",
                       {b.dy(), b.x(0), b.x(1), b.x(2)});
  }
};

struct FakeQuantWithMinMaxArgsGradient : FakeQuantOp {
  static constexpr auto signature =
      "FakeQuantWithMinMaxArgsGradient(gradients: float32, inputs: float32) -> (backprops: "
      "float32); min: float = -6; max: float = 6; num_bits: int = 8; narrow_range: bool = false";

  static Shapes shapes(const Fact& dy, const Fact& x, const Fact* min, const Fact* max,
                       bool per_channel) {
    const Shape both = merge(dy.shape, x.shape, "the gradients' and the inputs' shapes");
    const Shape range = range_shape(both, min, max, per_channel);
    return {both, range, range};
  }
  static Shapes shape(const Fact& dy, const Fact& x, const Fact* min, const Fact* max) {
    return shapes(dy, x, min, max, false);
  }
  void run(Call& c, const Tensor& gradients, const Tensor& inputs, const Tensor* mins,
           const Tensor* maxes) const {
    const Channels channels(inputs.shape(), axis_for(inputs, mins));
    const Tensor dy = channels.gathered(gradients);
    const Tensor x = channels.gathered(inputs);
    for (int i = 1; i < c.num_outputs(); ++i) fill_zeros(c.output(i));
    channels.write_output(c, kFloat32, [&](Tensor& dx) {
      for (int64_t i = 0, at = 0; i < channels.count(); ++i, at += channels.size()) {
        const Grid g = grid(mins, maxes, i);
        if (g.is_unset) {
          copy_elements(dy, at, dx, at, channels.size());
          continue;
        }
        const Clipped sums = pass_inside(dy.data<float>() + at, x.data<float>() + at, g.min, g.max,
                                         dx.data<float>() + at, channels.size());
        if (mins == nullptr) continue;
        c.out<float>(1)[i] = static_cast<float>(sums.below);
        c.out<float>(2)[i] = static_cast<float>(sums.above);
      }
    });
  }
  static Grads gradient() { return {}; }
};

struct FakeQuantWithMinMaxVarsGradient : FakeQuantWithMinMaxArgsGradient {
  static constexpr auto signature =
      "FakeQuantWithMinMaxVarsGradient(gradients: float32, inputs: float32, min: float32, max: "
      "float32) -> (backprops_wrt_input: float32, backprop_wrt_min: float32, backprop_wrt_max: "
      "float32); num_bits: int = 8; narrow_range: bool = false";
};

struct FakeQuantWithMinMaxVarsPerChannelGradient : FakeQuantWithMinMaxArgsGradient {
  static constexpr auto signature =
      "FakeQuantWithMinMaxVarsPerChannelGradient(gradients: float32, inputs: float32, min: float32,"
      " max: float32) -> (backprops_wrt_input: float32, backprop_wrt_min: float32, "
      "backprop_wrt_max: float32); num_bits: int = 8; narrow_range: bool = false";

  static Shapes shape(const Fact& dy, const Fact& x, const Fact& min, const Fact& max) {
    return shapes(dy, x, &min, &max, true);
  }
};

}  // namespace

OpTable simulated_quantization_ops() {
  return table<QuantizeAndDequantizeV2, QuantizeAndDequantize, QuantizeAndDequantizeV3,
               QuantizeAndDequantizeV4, QuantizeAndDequantizeV4Grad, FakeQuantWithMinMaxArgs,
               FakeQuantWithMinMaxVars, FakeQuantWithMinMaxVarsPerChannel,
               FakeQuantWithMinMaxArgsGradient, FakeQuantWithMinMaxVarsGradient,
               FakeQuantWithMinMaxVarsPerChannelGradient>;
}

}  // namespace tailrace
