// Convolutions and their gradients.

#include "gpu/convolver.h"
#include "gpu/ops/table.h"

namespace tailrace::gpu {
namespace {

// Which of an op's inputs are the convolution's three tensors. -1 is its output.
struct Places {
  Pass pass;
  int image;
  int filter;
  int output;
};

DeviceKernel convolving(const Use& use, const Places& places) {
  const bool is_fused = use.type() == "_FusedConvolution";
  if (!kRealTypes.has(use.dtype()) || (is_fused && use.attr<Shape>("packed_from").has_rank())) {
    return {};
  }
  const auto shape_at = [&](int place) { return place < 0 ? use.shape() : use.input(place).shape; };
  const ConvolutionRule rule{
      Sliding(use.attrs(), use.type().starts_with("Conv3D") ? 3 : 2),
      is_fused ? use.attr<bool>("is_depthwise") : use.type().starts_with("Depthwise")};
  const Shape image = shape_at(places.image);
  const Shape filter = shape_at(places.filter);
  const Shape output = shape_at(places.output);
  if (output.elements() == 0 || rule.output_shape(image, filter) != output) return {};
  const Epilogue epilogue = is_fused ? Epilogue(use.site) : Epilogue();
  Convolver convolver(places.pass, rule.convolution(image, filter), rule.sliding, use.dtype(),
                      use.allows_tf32, epilogue);
  if (!convolver.is_within_limits()) return {};
  return [=](DeviceCall& c) mutable {
    const auto at = [&](int place) { return place < 0 ? c.output() : c.on_device(place); };
    const bool is_fixed = places.filter >= 0 && c.is_fixed(places.filter);
    if (!convolver({at(places.image), at(places.filter), at(places.output), is_fixed,
                    epilogue.inputs_of(c)})) {
      c.decline();
    }
  };
}

Maker with(const Places& places) {
  return [=](const Use& use) { return convolving(use, places); };
}

}  // namespace

void add_convolutions(OpList& list) {
  list.add({"Conv2D", "Conv3D", "DepthwiseConv2dNative", "_FusedConvolution"},
           with({Pass::kForward, 0, 1, -1}));
  list.add({"Conv2DBackpropInput", "Conv2DBackpropInputV2", "Conv3DBackpropInputV2",
            "DepthwiseConv2dNativeBackpropInput"},
           with({Pass::kToImage, -1, 1, 2}));
  list.add({"Conv2DBackpropFilter", "Conv2DBackpropFilterV2", "Conv3DBackpropFilterV2",
            "DepthwiseConv2dNativeBackpropFilter"},
           with({Pass::kToFilter, 0, -1, 2}));
}

}  // namespace tailrace::gpu
