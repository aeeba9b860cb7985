// The gradients of the convolutions. That of the image is also the transposed convolution.

#include "graph/bound_op.h"
#include "ops/nn/convolution_op.h"

namespace tailrace {
namespace {

// The shape that an input lists, or, in some versions of the ops, has.
Shape shape_given_by(const Site& site, int index) {
  const Fact& fact = site.input(index);
  return site.op().inputs()[index].is_const ? fact.as_shape() : fact.shape;
}

void check_gradient(const ConvolutionRule& rule, const Shape& image, const Shape& filter,
                    const Shape& dy) {
  merge(rule.output_shape(image, filter), dy, "the convolution's shape and that of out_backprop");
}

Shape image_shape(const ConvolutionRule& rule, const Site& site) {
  const Shape& filter = site.input(1).shape;
  const Shape& dy = site.input(2).shape;
  Shape image = shape_given_by(site, 0);
  if (image.rank() == 2 && site.op().name() == kConv2D.to_image) {
    image = rule.sliding.layout.from_last({kUnknown, image[0], image[1], filter[-2]});
    image.set(0, dy[0]);
  }
  image = with_rank(image, rule.sliding.rank(), "the input");
  check_gradient(rule, image, filter, dy);
  return image[0] == kUnknown ? with_dim(image, 0, dy[0]) : image;
}

Kernel image_kernel(const ConvolutionRule& rule, const Site& site) {
  return [layout = rule.sliding.layout,
          convolution = rule.convolution(site.shape(), site.input(1).shape)](Call& c) {
    layout.write_output(c, [&](Tensor& result) {
      image_gradient(c, convolution, c.input(1), layout.to_last(c.input(2)), result);
    });
  };
}

Kernel filter_kernel(const ConvolutionRule& rule, const Site& site) {
  return [layout = rule.sliding.layout,
          convolution = rule.convolution(site.input(0).shape, site.shape())](Call& c) {
    filter_gradient(c, convolution, layout.to_last(c.input(0)), layout.to_last(c.input(2)),
                    c.output());
  };
}

template <const ConvolutionKind& kKind>
struct ToImage : ConvolutionOp<kKind> {
  Shape shape(const Site& site) const { return image_shape(this->rule, site); }
  Kernel kernel(const Site& site) const { return image_kernel(this->rule, site); }
  Grads gradient(Backprop& b) const {
    return {{},
            b.wants(1) ? this->to_filter(b.dy(), b.x(1), b.x(2)) : Value(),
            b.wants(2) ? this->forward(b.dy(), b.x(1)) : Value()};
  }
};

template <const ConvolutionKind& kKind>
struct ToFilter : ConvolutionOp<kKind> {
  Shape shape(const Site& site, const Fact& input, const Fact& /*filter*/, const Fact& dy) const {
    Shape filter = with_rank(shape_given_by(site, 1), this->rule.sliding.rank(), "the filter");
    check_gradient(this->rule, input.shape, filter, dy.shape);
    return filter;
  }
  Kernel kernel(const Site& site) const { return filter_kernel(this->rule, site); }
  Grads gradient(Backprop& b) const {
    return {b.wants(0) ? this->to_image(b.x(0), b.dy(), b.x(2)) : Value(),
            {},
            b.wants(2) ? this->forward(b.x(0), b.dy()) : Value()};
  }
};

struct Conv2DBackpropInput : ToImage<kConv2D> {
  static constexpr auto signature =
      "Conv2DBackpropInput(const input_sizes: int32, filter: T, out_backprop: T) -> (output: T); "
      "T: type in [floats, int32]; strides: list(int); use_cudnn_on_gpu: bool = true; padding: "
      "string in ['SAME', 'VALID', 'EXPLICIT']; explicit_paddings: list(int) = []; data_format: "
      "string in ['NHWC', 'NCHW'] = 'NHWC'; dilations: list(int) = [1, 1, 1, 1]";
};

struct Conv2DBackpropInputV2 : ToImage<kConv2D> {
  static constexpr auto signature =
      "Conv2DBackpropInputV2(input: T, filter: T, out_backprop: T) -> (output: T); T: type in "
      "[floats, int32]; strides: list(int); use_cudnn_on_gpu: bool = true; padding: string in "
      "['SAME', 'VALID', 'EXPLICIT']; explicit_paddings: list(int) = []; data_format: string in "
      "['NHWC', 'NCHW'] = 'NHWC'; dilations: list(int) = [1, 1, 1, 1]";
};

struct DepthwiseConv2dNativeBackpropInput : ToImage<kDepthwise> {
  static constexpr auto signature =
      "DepthwiseConv2dNativeBackpropInput(const input_sizes: int32, filter: T, out_backprop: T) -> "
      "(output: T); T: type in [floats]; strides: list(int); padding: string in ['SAME', 'VALID', "
      "'EXPLICIT']; explicit_paddings: list(int) = []; data_format: string in ['NHWC', 'NCHW'] = "
      "'NHWC'; dilations: list(int) = [1, 1, 1, 1]";
};

struct Conv3DBackpropInput : ToImage<kConv3D> {
  static constexpr auto signature =
      "Conv3DBackpropInput(input: T, filter: T, out_backprop: T) -> (output: T); T: type in "
      "[float16, float32, float64]; strides: list(int) >= 5; padding: string in ['SAME', 'VALID']; "
      "dilations: list(int) = [1, 1, 1, 1, 1]";
};

struct Conv3DBackpropInputV2 : ToImage<kConv3D> {
  static constexpr auto signature =
      "Conv3DBackpropInputV2(const input_sizes: Tshape, filter: T, out_backprop: T) -> (output: "
      "T); T: type in [floats]; strides: list(int) >= 5; padding: string in ['SAME', 'VALID']; "
      "data_format: string in ['NDHWC', 'NCDHW'] = 'NDHWC'; dilations: list(int) = [1, 1, 1, 1, "
      "1]; Tshape: type in [int32, int64] = int32";
};

struct Conv2DBackpropFilter : ToFilter<kConv2D> {
  static constexpr auto signature =
      "Conv2DBackpropFilter(input: T, const filter_sizes: int32, out_backprop: T) -> (output: T); "
      "T: type in [floats]; strides: list(int); use_cudnn_on_gpu: bool = true; padding: string in "
      "['SAME', 'VALID', 'EXPLICIT']; explicit_paddings: list(int) = []; data_format: string in "
      "['NHWC', 'NCHW'] = 'NHWC'; dilations: list(int) = [1, 1, 1, 1]";
};

struct Conv2DBackpropFilterV2 : ToFilter<kConv2D> {
  static constexpr auto signature =
      "Conv2DBackpropFilterV2(input: T, filter: T, out_backprop: T) -> (output: T); T: type in "
      "[floats]; strides: list(int); use_cudnn_on_gpu: bool = true; padding: string in ['SAME', "
      "'VALID', 'EXPLICIT']; explicit_paddings: list(int) = []; data_format: string in ['NHWC', "
      "'NCHW'] = 'NHWC'; dilations: list(int) = [1, 1, 1, 1]";
};

struct DepthwiseConv2dNativeBackpropFilter : ToFilter<kDepthwise> {
  static constexpr auto signature =
      "DepthwiseConv2dNativeBackpropFilter(input: T, const filter_sizes: int32, out_backprop: T) "
      "-> (output: T); T: type in [floats]; strides: list(int); padding: string in ['SAME', "
      "'VALID', 'EXPLICIT']; explicit_paddings: list(int) = []; data_format: string in ['NHWC', "
      "'NCHW'] = 'NHWC'; dilations: list(int) = [1, 1, 1, 1]";
};

struct Conv3DBackpropFilter : ToFilter<kConv3D> {
  static constexpr auto signature =
      "Conv3DBackpropFilter(input: T, filter: T, out_backprop: T) -> (output: T); T: type in "
      "[float16, float32, float64]; strides: list(int) >= 5; padding: string in ['SAME', 'VALID']; "
      "dilations: list(int) = [1, 1, 1, 1, 1]";
};

struct Conv3DBackpropFilterV2 : ToFilter<kConv3D> {
  static constexpr auto signature =
      "Conv3DBackpropFilterV2(input: T, const filter_sizes: int32, out_backprop: T) -> (output: "
      "T); T: type in [floats]; strides: list(int) >= 5; padding: string in ['SAME', 'VALID']; "
      "data_format: string in ['NDHWC', 'NCDHW'] = 'NDHWC'; dilations: list(int) = [1, 1, 1, 1, 1]";
};

}  // namespace

OpTable convolution_backprop_ops() {
  return table<Conv2DBackpropInput, Conv2DBackpropInputV2, DepthwiseConv2dNativeBackpropInput,
               Conv3DBackpropInput, Conv3DBackpropInputV2, Conv2DBackpropFilter,
               Conv2DBackpropFilterV2, DepthwiseConv2dNativeBackpropFilter, Conv3DBackpropFilter,
               Conv3DBackpropFilterV2>;
}

}  // namespace tailrace
