// The convolutions that TensorFlow's graph tools merge with a MirrorPad and a ResizeBilinear.

#include "graph/op.h"
#include "ops/nn/convolver.h"

namespace tailrace {
namespace {

struct PaddedConvolution : Op {
  static constexpr DTypes computes_in = kFloats;
  ConvolutionRule rule{Sliding(attrs, 2)};

  Shape convolved_shape(Shape image, const Fact& paddings, const Fact& filter) const {
    merge(paddings.shape, {4, 2}, "the shape of paddings and that which an image needs");
    const Ints pads = paddings.as_ints().value_or(Ints());
    for (const int64_t pad : pads) require(pad >= 0, "a padding cannot be {}", pad);
    for (size_t i = 0; i < 4; ++i) {
      const auto axis = static_cast<int>(i);
      image.set(axis,
                pads.empty() ? kUnknown : add_dims(image[axis], pads[2 * i] + pads[(2 * i) + 1]));
    }
    return rule.output_shape(image, filter.shape);
  }
  void pad_and_convolve(Call& c, const Tensor& image, const Tensor& paddings,
                        const Tensor& filter) const {
    const Tensor padded = evaluate("MirrorPad", {image, paddings}, attrs_named({"mode"}));
    convolve(c, rule.convolution(padded.shape(), filter.shape()), padded, filter, c.output());
  }
};

struct FusedPadConv2D : PaddedConvolution {
  static constexpr auto signature =
      "FusedPadConv2D(input: T, const paddings: int32, filter: T) -> (output: T); T: type in "
      "[floats]; mode: string in ['REFLECT', 'SYMMETRIC']; strides: list(int); padding: string in "
      "['SAME', 'VALID']";

  Shape shape(const Fact& input, const Fact& paddings, const Fact& filter) const {
    return convolved_shape(rule.sliding.image_shape(input.shape), paddings, filter);
  }
  void run(Call& c, const Tensor& input, const Tensor& paddings, const Tensor& filter) const {
    pad_and_convolve(c, input, paddings, filter);
  }
};

struct FusedResizeAndPadConv2D : PaddedConvolution {
  static constexpr auto signature =
      "FusedResizeAndPadConv2D(input: T, const size: int32, const paddings: int32, filter: T) -> "
      "(output: T); T: type in [float16, float32, float64]; resize_align_corners: bool = false; "
      "mode: string in ['REFLECT', 'SYMMETRIC']; strides: list(int); padding: string in ['SAME', "
      "'VALID']";

  Shape shape(const Fact& input, const Fact& size, const Fact& paddings, const Fact& filter) const {
    const Shape image = rule.sliding.image_shape(input.shape);
    const Shape area = with_rank(size.as_shape(), 2, "the resized area");
    return convolved_shape({image[0], area[0], area[1], image[3]}, paddings, filter);
  }
  void run(Call& c, const Tensor& input, const Tensor& size, const Tensor& paddings,
           const Tensor& filter) const {
    const Tensor resized = evaluate("ResizeBilinear", {input, size},
                                    {{"align_corners", attr<bool>("resize_align_corners")}});
    pad_and_convolve(c, resized.cast(input.dtype()), paddings, filter);
  }
};

}  // namespace

OpTable padded_convolution_ops() { return table<FusedPadConv2D, FusedResizeAndPadConv2D>; }

}  // namespace tailrace
