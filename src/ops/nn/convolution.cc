// The forward convolutions.

#include "ops/nn/convolution_op.h"

namespace tailrace {
namespace {

Kernel convolution_kernel(const ConvolutionRule& rule, const Shape& image, const Shape& filter) {
  return [layout = rule.sliding.layout, convolution = rule.convolution(image, filter)](Call& c) {
    layout.write_output(c, [&](Tensor& output) {
      convolve(c, convolution, layout.to_last(c.input(0)), c.input(1), output);
    });
  };
}

template <const ConvolutionKind& kKind>
struct Forward : ConvolutionOp<kKind> {
  Shape shape(const Fact& input, const Fact& filter) const {
    return this->rule.output_shape(input.shape, filter.shape);
  }
  Kernel kernel(const Fact& input, const Fact& filter) const {
    return convolution_kernel(this->rule, input.shape, filter.shape);
  }
  Grads gradient(Backprop& b) const {
    return {b.wants(0) ? this->to_image(b.x(0), b.x(1), b.dy()) : Value(),
            b.wants(1) ? this->to_filter(b.x(0), b.x(1), b.dy()) : Value()};
  }
};

struct Conv2D : Forward<kConv2D> {
  static constexpr auto signature =
      "Conv2D(input: T, filter: T) -> (output: T); T: type in [floats, int32]; strides: list(int); "
      "use_cudnn_on_gpu: bool = true; padding: string in ['SAME', 'VALID', 'EXPLICIT']; "
      "explicit_paddings: list(int) = []; data_format: string in ['NHWC', 'NCHW'] = 'NHWC'; "
      "dilations: list(int) = [1, 1, 1, 1]";
};

struct DepthwiseConv2dNative : Forward<kDepthwise> {
  static constexpr auto signature =
      "DepthwiseConv2dNative(input: T, filter: T) -> (output: T); T: type in [floats]; "
      "strides: list(int); padding: string in ['SAME', 'VALID', 'EXPLICIT']; "
      "explicit_paddings: list(int) = []; data_format: string in ['NHWC', 'NCHW'] = 'NHWC'; "
      "dilations: list(int) = [1, 1, 1, 1]";
};

struct Conv3D : Forward<kConv3D> {
  static constexpr auto signature =
      "Conv3D(input: T, filter: T) -> (output: T); T: type in [floats]; strides: list(int) >= 5; "
      "padding: string in ['SAME', 'VALID']; data_format: string in ['NDHWC', 'NCDHW'] = 'NDHWC'; "
      "dilations: list(int) = [1, 1, 1, 1, 1]";
};

// Conv2D or Conv3D, with any number of batch dimensions.
struct Conv : Op {
  static constexpr auto signature =
      "Conv(input: T, filter: T) -> (output: T); T: type in [floats, int32]; strides: list(int); "
      "padding: string in ['SAME', 'VALID', 'EXPLICIT']; explicit_paddings: list(int) = []; "
      "data_format: string in ['CHANNELS_FIRST', 'CHANNELS_LAST'] = 'CHANNELS_LAST'; "
      "dilations: list(int) = []; batch_dims: int = 1; groups: int = 1";
  static constexpr DTypes computes_in = kConvolvedTypes;
  ConvolutionRule rule{Sliding(attrs, attr<Ints>("strides").size() == 5 ? 3 : 2)};
  int batch_dims = static_cast<int>(std::clamp<int64_t>(attr<int64_t>("batch_dims"), -1, 255));

  void check() const { require(batch_dims >= 0, "batch_dims must not be negative"); }
  Shape with_one_batch(const Shape& input) const {
    return Shape{product(input, 0, batch_dims)} + subshape(input, batch_dims);
  }
  Shape shape(const Fact& input, const Fact& filter) const {
    const Shape image = with_rank(input.shape, batch_dims + rule.sliding.rank() - 1, "the input");
    const Shape flat = with_one_batch(image);
    const Shape output = rule.output_shape(flat, filter.shape);
    merge_dims(flat[rule.sliding.layout.channel_axis()],
               mul_dims(filter.shape[-2], std::max<int64_t>(attr<int64_t>("groups"), 0)),
               "the input's channels and the filter's times the groups");
    return subshape(image, 0, batch_dims) + subshape(output, 1);
  }
  void run(Call& c, const Tensor& input, const Tensor& filter) const {
    const Tensor image = input.reshaped(with_one_batch(input.shape()));
    const ImageLayout& layout = rule.sliding.layout;
    Tensor output = uninitialized(input.dtype(), layout.to_last(with_one_batch(c.site().shape())));
    convolve(c, rule.convolution(image.shape(), filter.shape()), layout.to_last(image), filter,
             output);
    c.set_output(0, layout.from_last(output).reshaped(c.site().shape()));
  }
};

}  // namespace

OpTable convolution_ops() { return table<Conv2D, DepthwiseConv2dNative, Conv3D, Conv>; }

}  // namespace tailrace
