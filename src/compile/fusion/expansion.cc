#include <algorithm>

#include "compile/fusion/fusion.h"

namespace tailrace {
namespace {

/// Each task expands the rows along its edges again, which a layer with more inputs cannot afford.
constexpr int64_t kMostInputs = 256;

bool is_plain_convolution(const Node& node) {
  return node.type() == "_FusedConvolution" && node.attrs().get<int64_t>("residuals") == 0;
}

bool is_expansion(const Node& node) {
  if (!is_plain_convolution(node)) return false;
  const Attrs& attrs = node.attrs();
  const auto& filter = attrs.get<Shape>("packed_from");
  const auto& pads = attrs.get<Ints>("explicit_paddings");
  return filter[0] == 1 && filter[1] == 1 && filter[2] <= std::min(kMostInputs, filter[3] / 2) &&
         attrs.get<int64_t>("groups") == 1 && attrs.get<Ints>("strides") == Ints(4, 1) &&
         pads == Ints(pads.size(), 0);
}

Values bias_of(const Node& convolution) {
  return {convolution.inputs.begin() + 2, convolution.inputs.end()};
}

}  // namespace

void fuse_expansion(const Fusion& fusion, Node& node) {
  if (!is_plain_convolution(node) || !node.attrs().get<bool>("is_depthwise")) return;
  Node& first = *node.inputs[0].node;
  const Shape& filter = node.inputs[1].shape();
  if (!is_expansion(first) || filter.rank() != 4 || filter[3] != 1 ||
      !fusion.can_merge({&node, &first}))
    return;
  Attrs attrs = node.attrs();
  for (const char* name : {"packed_from", "activation", "alpha"}) {
    attrs.set(fmt::format("first_{}", name), first.attrs().at(name));
  }
  fusion.merge(
      {&node, &first},
      op("_ExpandedDepthwise",
         {first.inputs[0], first.inputs[1], node.inputs[1], bias_of(first), bias_of(node)}, attrs));
}

}  // namespace tailrace
