// Adding a value to each channel.

#include "graph/op.h"
#include "ops/formulas.h"
#include "ops/nn/layout.h"
#include "simd/elementwise.h"
#include "simd/reduce.h"

namespace tailrace {
namespace {

struct BiasOp : Op {
  ImageLayout layout{attrs};

  // The value as [outer, channels, inner].
  Shape around_channels(const Shape& shape) const {
    const int axis = normalize_axis(layout.channel_axis(), shape.rank());
    return {product(shape, 0, axis), shape[axis], product(shape, axis + 1)};
  }
};

struct BiasAdd : BiasOp {
  static constexpr auto signature =
      "BiasAdd(value: T, bias: T) -> (output: T); T: type in [numbers]; "
      "data_format: string in ['NHWC', 'NCHW'] = 'NHWC'";

  Shape shape(const Fact& value, const Fact& bias) const {
    const int64_t count = with_rank(bias.shape, 1, "the bias")[0];
    if (!with_rank_at_least(value.shape, 2, "the value").has_rank()) return value.shape;
    const int axis = layout.channel_axis();
    return with_dim(value.shape, axis,
                    merge_dims(value.shape[axis], count, "the channels and the bias's length"));
  }
  Kernel kernel(const Fact& value) const {
    const Shape box = around_channels(value.shape);
    if (value.dtype == kFloat32 && box[2] == 1) {
      return [rows = box[0], channels = box[1]](Call& c) {
        float* y = c.output_over({0}).data<float>();
        if (channels == 0) return;
        simd::binary_rows(simd::BinaryOp::kAdd, simd::RowOperand::kSecond, c.in<float>(0),
                          c.in<float>(1), y, rows, channels);
      };
    }
    return [box](Call& c) {
      const Tensor sum =
          evaluate("AddV2", {c.input(0).reshaped(box), c.input(1).reshaped({box[1], 1})});
      c.set_output(0, sum.reshaped(c.site().shape()));
    };
  }
  Grads gradient(Backprop& b) const {
    return {b.dy(), op("BiasAddGrad", {b.dy()}, attrs_named({"data_format"}))};
  }
};

struct BiasAddV1 : BiasAdd {
  static constexpr auto signature =
      "BiasAddV1(value: T, bias: T) -> (output: T); T: type in [numbers]";
};

struct BiasAddGrad : BiasOp {
  static constexpr auto signature =
      "BiasAddGrad(out_backprop: T) -> (output: T); T: type in [numbers]; "
      "data_format: string in ['NHWC', 'NCHW'] = 'NHWC'";

  Shape shape(const Fact& out_backprop) const {
    return {with_rank_at_least(out_backprop.shape, 2, "out_backprop")[layout.channel_axis()]};
  }
  Kernel kernel(const Fact& out_backprop) const {
    const Shape box = around_channels(out_backprop.shape);
    if (out_backprop.dtype == kFloat32 && box[2] == 1 && box[1] > 0) {
      return [rows = box[0], channels = box[1]](Call& c) {
        simd::reduce(simd::Reduction::kSum, c.in<float>(0), c.out<float>(), 1, rows, channels);
      };
    }
    return [box](Call& c) {
      c.set_output(0, evaluate("Sum", {c.input(0).reshaped(box), from_ints(Ints{0, 2})}));
    };
  }
  Grads gradient(Backprop& b) const {
    return {op("BiasAdd", {zeros_like(b.x()), b.dy()}, attrs_named({"data_format"}))};
  }
};

}  // namespace

OpTable bias_ops() { return table<BiasAdd, BiasAddV1, BiasAddGrad>; }

}  // namespace tailrace
