// From floats to codes, back, and from 32-bit codes to eight-bit ones.

#include <algorithm>
#include <cmath>
#include <mutex>

#include "base/parallel.h"
#include "ops/quantized/channels.h"
#include "ops/quantized/range.h"

namespace tailrace {
namespace {

struct Conversion : Op {
  std::string mode = attr<std::string>("mode");
  int64_t axis = attr<int64_t>("axis");
  DType dtype = attr<DType>("T");
  // Of the modes, only SCALED heeds narrow_range.
  float lowest = static_cast<float>(lowest_code(dtype) +
                                    (mode == "SCALED" && attr<bool>("narrow_range") ? 1 : 0));
  float highest = static_cast<float>(highest_code(dtype));
};

struct QuantizeV2 : Conversion {
  static constexpr auto signature =
      "QuantizeV2(input: float32, min_range: float32, max_range: float32) -> (output: T, "
      "output_min: float32, output_max: float32); T: type in [quantized]; mode: string in "
      "['MIN_COMBINED', 'MIN_FIRST', 'SCALED'] = 'MIN_COMBINED'; round_mode: string in "
      "['HALF_AWAY_FROM_ZERO', 'HALF_TO_EVEN'] = 'HALF_AWAY_FROM_ZERO'; narrow_range: bool = false;"
      " axis: int = -1; ensure_minimum_range: float = 0.01";
  bool rounds_to_even = attr<std::string>("round_mode") == "HALF_TO_EVEN";
  float least_width = attr<float>("ensure_minimum_range");

  void check() const {
    require(!rounds_to_even || mode == "SCALED", "HALF_TO_EVEN needs the mode SCALED, not {}",
            mode);
  }
  Shapes shape(const Fact& input, const Fact& min, const Fact& max) const {
    const Shape range = Channels::range_shape(input.shape, axis, min.shape, max.shape);
    return {input.shape, range, range};
  }

  // Stretched to hold zero and to have some width.
  CodeRange usable_range(float min, float max) const {
    require(!(max < min), "the range cannot run from {} down to {}", min, max);
    const float width = std::max({1.0F, std::abs(min), std::abs(max)}) * least_width;
    const float low = std::min(0.0F, min);
    return {dtype, low, std::max({0.0F, max, low + width})};
  }
  // SCALED moves one end of the range, so that zero is code 0.
  simd::Encoding encoding_for(CodeRange& range) const {
    using enum simd::Rounding;
    if (mode == "MIN_FIRST") return range.encoding();
    if (mode == "MIN_COMBINED") {
      const auto steps = static_cast<double>(highest_code(dtype) - lowest_code(dtype));
      return {.low = range.min,
              .high = range.max,
              .shift = range.min,
              .scale = static_cast<float>(steps / (range.max - range.min)),
              .bias = lowest,
              .rounding = lowest < 0 ? kHalfAwayFromZero : kFloorOfHalfMore};
    }
    const auto scale_for = [](float code, float value) {
      return code * value > 0 ? code / value : std::numeric_limits<float>::max();
    };
    const float scale = std::min(scale_for(lowest, range.min), scale_for(highest, range.max));
    range = {dtype, lowest / scale, highest / scale};
    return {.low = range.min,
            .high = range.max,
            .scale = scale,
            .rounding = rounds_to_even ? kHalfToEven : kHalfAwayFromZero};
  }
  void run(Call& c, const Tensor& input) const {
    const Channels channels(input.shape(), axis);
    const Tensor values = channels.gathered(input);
    auto* mins = c.out<float>(1);
    auto* maxes = c.out<float>(2);
    channels.write_output(c, dtype, [&](Tensor& codes) {
      for (int64_t i = 0; i < channels.count(); ++i) {
        CodeRange range = usable_range(c.in<float>(1)[i], c.in<float>(2)[i]);
        encode(encoding_for(range), values, codes, i * channels.size(), channels.size());
        mins[i] = range.min;
        maxes[i] = range.max;
      }
    });
  }
};

struct Dequantize : Conversion {
  static constexpr auto signature =
      "Dequantize(input: T, min_range: float32, max_range: float32) -> (output: dtype); T: type in "
      "[quantized]; mode: string in ['MIN_COMBINED', 'MIN_FIRST', 'SCALED'] = 'MIN_COMBINED'; "
      "narrow_range: bool = false; axis: int = -1; dtype: type in [bfloat16, float32] = float32";

  Shape shape(const Fact& input, const Fact& min, const Fact& max) const {
    Channels::range_shape(input.shape, axis, min.shape, max.shape);
    return input.shape;
  }
  simd::Decoding decoding_for(float min, float max) const {
    if (mode == "MIN_FIRST") return CodeRange{dtype, min, max}.decoding();
    if (mode == "MIN_COMBINED") {
      return {.bias = -lowest, .scale = (max - min) / (highest - lowest), .shift = min};
    }
    return {.scale = lowest < 0 ? std::max(min / lowest, max / highest) : max / highest};
  }
  void run(Call& c, const Tensor& input) const {
    const Channels channels(input.shape(), axis);
    const Tensor codes = channels.gathered(input);
    channels.write_output(c, kFloat32, [&](Tensor& values) {
      for (int64_t i = 0; i < channels.count(); ++i) {
        decode(decoding_for(c.in<float>(1)[i], c.in<float>(2)[i]), codes, values,
               i * channels.size(), channels.size());
      }
    });
  }
};

// From the least value that occurs, or zero, to the greatest.
CodeRange used_range(const Tensor& codes, const CodeRange& range) {
  const auto* x = codes.data<int32_t>();
  std::mutex mutex;
  int32_t least = std::numeric_limits<int32_t>::max();
  int32_t greatest = std::numeric_limits<int32_t>::min();
  parallel_for(codes.size(), 1, [&](int64_t begin, int64_t end) {
    const auto [low, high] = simd::extremes(x + begin, end - begin);
    const std::lock_guard lock(mutex);
    least = std::min(least, low);
    greatest = std::max(greatest, high);
  });
  return {kQUInt8, std::min(0.0F, range.value(least)), range.value(greatest)};
}

// In fixed point, with 16 bits after the point.
void narrow_codes(Call& c, const CodeRange& from, const CodeRange& to) {
  constexpr int kFraction = 16;
  constexpr float kOne = 1 << kFraction;
  const float width = to.max - to.min;
  int64_t scale = 0;
  int64_t offset = 1 << (kFraction - 1);
  if (width != 0) {
    const auto middle = static_cast<float>((from.min + from.max) / 2.0);
    scale = truncated(255.0 * kOne * (from.max - from.min) / width);
    offset += truncated(middle * static_cast<float>(255.0 / width) * kOne) -
              truncated(std::round(kOne * (to.min * 255.0) / width));
  }
  const auto* x = c.in<int32_t>(0);
  auto* y = c.out<uint8_t>();
  parallel_for(c.input(0).size(), 2, [=](int64_t begin, int64_t end) {
    const int32_t* from_code = x + begin;
    const int64_t times = scale;
    const int64_t plus = offset;
    for (uint8_t& code : std::span(y + begin, y + end)) {
      const int64_t wide = (((*from_code++ * times) >> 32) + plus) >> kFraction;
      code = static_cast<uint8_t>(std::min<int64_t>(std::max<int64_t>(wide, 0), 255));
    }
  });
  to.give(c);
}

struct RequantizationRange : QuantizedOp {
  static constexpr auto signature =
      "RequantizationRange(input: Tinput, input_min: float32, input_max: float32) -> (output_min: "
      "float32, output_max: float32); Tinput: type in [quantized]";
  static constexpr auto limits = "Takes qint32 only.";

  void check() const { only("Tinput", kQInt32); }
  static Shapes shape(const Site& site) { return with_range(site, 1, {}); }
  static void run(Call& c) { used_range(c.input(0), CodeRange::of(c, 0, 1)).give(c); }
};

struct QuantizeDownAndShrinkRange : QuantizedOp {
  static constexpr auto signature =
      "QuantizeDownAndShrinkRange(input: Tinput, input_min: float32, input_max: float32) -> "
      "(output: out_type, output_min: float32, output_max: float32); Tinput: type in [quantized]; "
      "out_type: type in [quantized]";
  static constexpr auto limits = "From qint32 to quint8 only.";

  void check() const {
    only("Tinput", kQInt32);
    only("out_type", kQUInt8);
  }
  static Shapes shape(const Site& site, const Fact& input) {
    return with_range(site, 1, input.shape);
  }
  static void run(Call& c) {
    const CodeRange from = CodeRange::of(c, 0, 1);
    narrow_codes(c, from, used_range(c.input(0), from));
  }
};

struct Requantize : QuantizeDownAndShrinkRange {
  static constexpr auto signature =
      "Requantize(input: Tinput, input_min: float32, input_max: float32, requested_output_min: "
      "float32, requested_output_max: float32) -> (output: out_type, output_min: float32, "
      "output_max: float32); Tinput: type in [quantized]; out_type: type in [quantized]";
  static constexpr auto limits = "Takes qint32 only.";

  void check() const { only("Tinput", kQInt32); }
  static void run(Call& c) {
    const CodeRange to{c.site().dtype(), *c.in<float>(3), *c.in<float>(4)};
    require(to.min <= 0 && to.max >= to.min,
            "the requested range must run up from zero or less, not from {} to {}", to.min, to.max);
    const CodeRange from = CodeRange::of(c, 0, 1);
    if (to.dtype == kQUInt8) {
      narrow_codes(c, from, to);
    } else {
      c.set_output(0, recoded(c.input(0), from, to));
      to.give(c);
    }
  }
};

}  // namespace

OpTable quantize_ops() {
  return table<QuantizeV2, Dequantize, RequantizationRange, QuantizeDownAndShrinkRange, Requantize>;
}

}  // namespace tailrace
