#include "compile/fusion/pattern.h"

namespace tailrace {
namespace {

bool is_unpadded(const Node& convolution) {
  return convolution.attrs().get<std::string>("padding") == "VALID";
}

bool is_plain_window(const Node& convolution) {
  const Attrs& attrs = convolution.attrs();
  return is_unpadded(convolution) && attrs.get<std::string>("data_format") == "NHWC" &&
         attrs.get<Ints>("strides") == Ints(4, 1) && attrs.get<Ints>("dilations") == Ints(4, 1);
}

Pattern convolution_of(const Pattern& image, const Pattern& filter, Pattern::Condition condition) {
  return is("Conv2D", {image, filter}, condition) |
         is("DepthwiseConv2dNative", {image, filter}, condition);
}

// The elements of an integer constant of this shape, or none.
Ints known_ints(const Fusion& fusion, const Capture& capture, const Shape& shape) {
  const Tensor known = fusion.known(capture.value);
  return known && known.shape() == shape ? to_ints(known) : Ints();
}

// Throws if the paddings are negative, or for the batch or the channels.
Value padded_like(const Node& convolution, Value image, Value filter, const Ints& paddings,
                  const Ints& dilations) {
  Attrs attrs = convolution.attrs();
  attrs.set("padding", "EXPLICIT");
  attrs.set("explicit_paddings", paddings);
  attrs.set("dilations", dilations);
  return op(convolution.type(), {image, filter}, attrs);
}

}  // namespace

void fuse_padding(const Fusion& fusion, Node& node) {
  if (node.inputs.size() != 2 || !node.inputs[0].node->type().starts_with("Pad")) return;
  Capture image;
  Capture filter;
  Capture paddings;
  const Pattern padded = is("Pad", {image, paddings}) | is("PadV2", {image, paddings, 0.0});
  const auto group = convolution_of(padded, filter, is_unpadded).match(fusion, node);
  if (!group) return;
  const Ints pads = known_ints(fusion, paddings, {4, 2});
  if (pads.empty()) return;
  fusion.merge(*group, padded_like(node, image.value, filter.value, pads,
                                   node.attrs().get<Ints>("dilations")));
}

void fuse_dilation(const Fusion& fusion, Node& node) {
  if (node.type() != "BatchToSpaceND") return;
  Capture image;
  Capture filter;
  Capture block;
  Capture block_back;
  Capture paddings;
  Capture crops;
  const Pattern convolution =
      convolution_of(is("SpaceToBatchND", {image, block, paddings}), filter, is_plain_window);
  const auto group = is("BatchToSpaceND", {convolution, block_back, crops}).match(fusion, node);
  if (!group) return;
  const Ints rate = known_ints(fusion, block, {2});
  const Ints added = known_ints(fusion, paddings, {2, 2});
  const Ints cut = known_ints(fusion, crops, {2, 2});
  if (rate.empty() || rate != known_ints(fusion, block_back, {2}) || added.empty() || cut.empty()) {
    return;
  }
  Ints pads(8);
  for (size_t i = 0; i < cut.size(); ++i) {
    if (cut[i] < 0 || cut[i] > added[i]) return;
    pads[i + 2] = added[i] - cut[i];
  }
  fusion.merge(*group, padded_like(*node.inputs[0].node, image.value, filter.value, pads,
                                   {1, rate[0], rate[1], 1}));
}

}  // namespace tailrace
