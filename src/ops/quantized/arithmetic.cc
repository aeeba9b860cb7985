// Elementwise ops on codes, and those that only move them.

#include <algorithm>
#include <cmath>

#include "base/parallel.h"
#include "graph/bound_op.h"
#include "graph/registry.h"
#include "ops/quantized/range.h"
#include "tensor/strided_copy.h"

namespace tailrace {
namespace {

// An int32 for each quint8 code.
Tensor looked_up(const Tensor& codes, FunctionRef<int64_t(int64_t)> meaning) {
  std::array<int32_t, 256> meanings{};
  for (int code = 0; code < std::ssize(meanings); ++code) {
    meanings[code] = static_cast<int32_t>(meaning(code));
  }
  Tensor result = uninitialized(kInt32, codes.shape());
  std::ranges::transform(codes.values<uint8_t>(), result.data<int32_t>(),
                         [&](uint8_t code) { return meanings[code]; });
  return result;
}

// What the rule of the op for plain tensors makes of the first `count` inputs.
Shape shape_by(std::string_view type, const Attrs& attrs, const Site& site, int count) {
  const BoundOp plain(op_named(type), attrs);
  std::vector<Fact> outputs = plain.unknown_outputs();
  plain.infer(Site(plain, site.inputs().slice(0, count), outputs));
  return outputs[0].shape;
}

struct QuantizedMul : QuantizedOp {
  static constexpr auto signature =
      "QuantizedMul(x: T1, y: T2, min_x: float32, max_x: float32, min_y: float32, max_y: float32) "
      "-> (z: Toutput, min_z: float32, max_z: float32); T1: type in [quantized]; T2: type in "
      "[quantized]; Toutput: type in [quantized] = qint32";
  static constexpr auto limits = "From quint8 to qint32 only.";

  void check() const {
    only("T1", kQUInt8);
    only("T2", kQUInt8);
    only("Toutput", kQInt32);
  }
  static Shapes shape(const Site& site, const Fact& x, const Fact& y) {
    return with_range(site, 2, broadcast(x.shape, y.shape));
  }
  static CodeRange range_of(const Call& c, int operand) {
    const CodeRange range = CodeRange::of(c, operand, 2 + (2 * operand));
    require(range.max > range.min, "a range cannot run from {} to {}", range.min, range.max);
    return range;
  }
  static void run(Call& c) {
    const auto centred = [&](int operand) {
      const int64_t zero = range_of(c, operand).unclamped_code(0);
      return looked_up(c.input(operand), [&](int64_t code) { return code - zero; });
    };
    c.set_output(0, ints_as_codes(evaluate("Mul", {centred(0), centred(1)}), kQInt32));
    CodeRange::of_product(range_of(c, 0), range_of(c, 1)).give(c);
  }
};

struct QuantizedAdd : QuantizedMul {
  static constexpr auto signature =
      "QuantizedAdd(x: T1, y: T2, min_x: float32, max_x: float32, min_y: float32, max_y: float32) "
      "-> (z: Toutput, min_z: float32, max_z: float32); T1: type in [quantized]; T2: type in "
      "[quantized]; Toutput: type in [quantized] = qint32";

  static void run(Call& c, const Tensor& x, const Tensor& y) {
    constexpr float kHeadroom = 1 << 14;
    const float limit =
        kHeadroom * std::max(std::abs(std::min(range_of(c, 0).min, range_of(c, 1).min)),
                             std::abs(std::max(range_of(c, 0).max, range_of(c, 1).max)));
    const CodeRange sum{kQInt32, -limit, limit};
    // A single number is converted exactly, and the others in whole steps from the lowest code.
    const auto widened = [&](int operand, bool is_single) {
      const CodeRange range = range_of(c, operand);
      const int64_t first = sum.unclamped_code(range.value(0));
      const auto step = static_cast<int32_t>(sum.unclamped_code(range.value(1)) - first);
      const int64_t lowest = lowest_code(kQInt32);
      return looked_up(c.input(operand), [&](int64_t code) {
        return is_single ? sum.code(range.value(code))
                         : std::clamp(first + (code * step), lowest, -lowest - 1);
      });
    };
    const Tensor total =
        evaluate("AddV2", {widened(0, x.size() == 1), widened(1, x.size() != 1 && y.size() == 1)});
    c.set_output(0, ints_as_codes(total, kQInt32));
    sum.give(c);
  }
};

struct QuantizedBiasAdd : QuantizedOp {
  static constexpr auto signature =
      "QuantizedBiasAdd(input: T1, bias: T2, min_input: float32, max_input: float32, min_bias: "
      "float32, max_bias: float32) -> (output: out_type, min_out: float32, max_out: float32); T1: "
      "type in [quantized]; T2: type in [quantized]; out_type: type in [quantized]";
  static constexpr auto limits = "Gives qint32 only.";

  void check() const { only("out_type", kQInt32); }
  static Shapes shape(const Site& site, const Fact& input, const Fact& bias) {
    const int64_t channels =
        merge_dims(with_rank_at_least(input.shape, 2, "the input")[-1],
                   with_rank(bias.shape, 1, "the bias")[0], "the input's channels and the bias's");
    return with_range(site, 2, with_dim(input.shape, -1, channels));
  }
  static void run(Call& c, const Tensor& input, const Tensor& bias) {
    constexpr float kHeadroom = 1 << 17;
    const CodeRange a = CodeRange::of(c, 0, 2);
    const CodeRange b = CodeRange::of(c, 1, 4);
    const float limit = kHeadroom * std::max({a.max, -a.min, b.max, -b.min});
    const CodeRange sum{kQInt32, -limit, limit};
    Tensor offsets = codes_as_ints(recoded(bias, b, sum));
    const int32_t zero = sum.code(0);
    for (int32_t& offset : offsets.values<int32_t>()) offset += zero;
    c.set_output(0,
                 ints_as_codes(evaluate("AddV2", {codes_as_ints(recoded(input, a, sum)), offsets}),
                               kQInt32));
    sum.give(c);
  }
};

struct QuantizedRelu : QuantizedOp {
  static constexpr auto signature =
      "QuantizedRelu(features: Tinput, min_features: float32, max_features: float32) -> "
      "(activations: out_type, min_activations: float32, max_activations: float32); Tinput: type in"
      " [quantized]; out_type: type in [quantized] = quint8";
  static constexpr auto limits = "The result has the input's dtype.";

  void check() const { only("out_type", attr<DType>("Tinput")); }
  static Shapes shape(const Site& site, const Fact& features) {
    return with_range(site, 1, features.shape);
  }
  static void clip(Call& c, std::optional<float> cap) {
    const CodeRange range = CodeRange::of(c, 0, c.inputs().size() - 2);
    const int32_t low = range.code(0);
    const int64_t high = cap ? range.code(*cap) : highest_code(range.dtype);
    if (range.dtype == kQUInt8) {
      const auto* x = c.in<uint8_t>(0);
      auto* y = c.output_over({0}).data<uint8_t>();
      parallel_for(c.input(0).size(), 1, [&](int64_t begin, int64_t end) {
        simd::clip(x + begin, static_cast<uint8_t>(low), static_cast<uint8_t>(high), y + begin,
                   end - begin);
      });
    } else {
      Tensor codes = codes_as_ints(c.input(0)).clone();
      for (int32_t& code : codes.values<int32_t>()) {
        code = std::min(std::max(code, low), static_cast<int32_t>(high));
      }
      c.set_output(0, ints_as_codes(codes, range.dtype));
    }
    range.give(c);
  }
  static void run(Call& c) { clip(c, std::nullopt); }
};

struct QuantizedRelu6 : QuantizedRelu {
  static constexpr auto signature =
      "QuantizedRelu6(features: Tinput, min_features: float32, max_features: float32) -> "
      "(activations: out_type, min_activations: float32, max_activations: float32); Tinput: type in"
      " [quantized]; out_type: type in [quantized] = quint8";

  static void run(Call& c) { clip(c, 6); }
};

struct QuantizedReluX : QuantizedRelu {
  static constexpr auto signature =
      "QuantizedReluX(features: Tinput, max_value: float32, min_features: float32, max_features: "
      "float32) -> (activations: out_type, min_activations: float32, max_activations: float32); "
      "Tinput: type in [quantized]; out_type: type in [quantized] = quint8";

  static void run(Call& c) { clip(c, *c.in<float>(1)); }
};

struct QuantizedReshape : QuantizedOp {
  static constexpr auto signature =
      "QuantizedReshape(tensor: T, const shape: Tshape, input_min: float32, input_max: float32) -> "
      "(output: T, output_min: float32, output_max: float32); T: type; Tshape: type in [int32, "
      "int64] = int32";

  Shapes shape(const Site& site) const {
    return with_range(site, 2, shape_by("Reshape", attrs_named({"T", "Tshape"}), site, 2));
  }
  static void run(Call& c) {
    c.forward(0);
    CodeRange::of(c, 0, 2).give(c);
  }
};

struct QuantizedConcat : QuantizedOp {
  static constexpr auto signature =
      "QuantizedConcat(const concat_dim: int32, values: N * T, input_mins: N * float32, "
      "input_maxes: N * float32) -> (output: T, output_min: float32, output_max: float32); N: int "
      ">= 2; T: type";
  static constexpr auto limits = "Takes quantized dtypes only.";

  void check() const { only("T", kQuantized); }
  Shapes shape(const Site& site, const Fact& /*axis*/, Facts values) const {
    const int count = 1 + values.size();
    return with_range(site, count, shape_by("Concat", attrs_named({"N", "T"}), site, count));
  }
  static void run(Call& c, const Tensor& axis, Tensors values, Tensors mins, Tensors maxes) {
    CodeRange whole{c.site().dtype(), 0, std::numeric_limits<float>::lowest()};
    for (const Tensor& min : mins) whole.min = std::min(whole.min, min.item<float>());
    for (const Tensor& max : maxes) whole.max = std::max(whole.max, max.item<float>());
    if (lowest_code(whole.dtype) < 0) {
      whole.max = std::max(-whole.min, std::abs(whole.max));
      whole.min = -whole.max;
    }
    std::vector<Tensor> parts;
    for (int i = 0; i < values.size(); ++i) {
      const CodeRange own{whole.dtype, mins[i].item<float>(), maxes[i].item<float>()};
      parts.push_back(own.min == whole.min && own.max == whole.max
                          ? values[i]
                          : recoded(values[i], own, whole));
    }
    c.set_output(0, concatenated(parts, axis.item<int32_t>()));
    whole.give(c);
  }
};

}  // namespace

OpTable quantized_arithmetic_ops() {
  return table<QuantizedMul, QuantizedAdd, QuantizedBiasAdd, QuantizedRelu, QuantizedRelu6,
               QuantizedReluX, QuantizedReshape, QuantizedConcat>;
}

}  // namespace tailrace
