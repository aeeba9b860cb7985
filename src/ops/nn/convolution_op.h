#pragma once

#include "graph/op.h"
#include "ops/formulas.h"
#include "ops/nn/convolver.h"

namespace tailrace {

/// A convolution op and the ops of its two gradients. The gradients of each are the other two.
struct ConvolutionKind {
  int spatial_rank;
  bool is_depthwise;
  const char* forward;
  const char* to_image;
  const char* to_filter;
};

inline constexpr ConvolutionKind kConv2D{2, false, "Conv2D", "Conv2DBackpropInput",
                                         "Conv2DBackpropFilter"};
inline constexpr ConvolutionKind kConv3D{3, false, "Conv3D", "Conv3DBackpropInputV2",
                                         "Conv3DBackpropFilterV2"};
inline constexpr ConvolutionKind kDepthwise{2, true, "DepthwiseConv2dNative",
                                            "DepthwiseConv2dNativeBackpropInput",
                                            "DepthwiseConv2dNativeBackpropFilter"};

template <const ConvolutionKind& kKind>
struct ConvolutionOp : Op {
  static constexpr DTypes computes_in = kConvolvedTypes;
  ConvolutionRule rule{Sliding(attrs, kKind.spatial_rank), kKind.is_depthwise};

  Attrs window_attrs() const {
    return attrs_named({"strides", "padding", "explicit_paddings", "data_format", "dilations"});
  }
  Value forward(Value image, Value filter) const {
    return op(kKind.forward, {image, filter}, window_attrs());
  }
  /// Of `image` and `filter`, the one whose gradient this is gives only its shape.
  Value to_image(Value image, Value filter, Value dy) const {
    return op(kKind.to_image, {shape_of(image), filter, dy}, window_attrs());
  }
  Value to_filter(Value image, Value filter, Value dy) const {
    return op(kKind.to_filter, {image, shape_of(filter), dy}, window_attrs());
  }
};

}  // namespace tailrace
