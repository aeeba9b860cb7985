#include "compile/fusion/pattern.h"

namespace tailrace {
namespace {

Pattern mean_of(const Pattern& x, Capture& axis) {
  return is("Mean", {x, axis},
            [](const Node& mean) { return mean.attrs().get<bool>("keep_dims"); });
}

}  // namespace

void fuse_layer_norm(const Fusion& fusion, Node& node) {
  if ((node.type() != "AddV2" && node.type() != "Add") || node.output().dtype() != kFloat32) return;
  if (node.inputs[0].node->type() != "Mul" && node.inputs[1].node->type() != "Mul") return;
  Capture x;
  Capture scale;
  Capture shift;
  Capture epsilon;
  Capture mean_axis;
  Capture variance_axis;
  const Pattern mean = mean_of(x, mean_axis);
  const Pattern centered = x - mean;
  const Pattern squares =
      is("SquaredDifference", {x, mean}) | is("Square", {centered}) | (centered * centered);
  const Pattern variance = mean_of(squares, variance_axis) + epsilon;
  const Pattern inverse = is("Rsqrt", {variance});
  const Pattern gain = inverse * scale;
  const Pattern offset = (shift - (mean * gain)) | (shift + (is("Neg", {mean}) * gain));
  const Pattern scaled = product_of(centered, inverse, scale) |
                         (is("RealDiv", {centered, is("Sqrt", {variance})}) * scale);

  const auto group = (((x * gain) + offset) | (scaled + shift)).match(fusion, node);
  if (!group) return;
  const Tensor axis = fusion.known(mean_axis.value);
  const Tensor small = fusion.known(epsilon.value);
  if (axis.size() != 1 || axis.rank() > 1 || !identical(axis, fusion.known(variance_axis.value)) ||
      !small || small.rank() != 0) {
    return;
  }
  fusion.merge(*group, op("_LayerNorm", {x.value, scale.value, shift.value},
                          {{"axis", to_int(axis)}, {"epsilon", small.item<float>()}}));
}

}  // namespace tailrace
