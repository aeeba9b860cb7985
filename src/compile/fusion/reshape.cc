#include "compile/fusion/fusion.h"
#include "ops/nn/activation.h"

namespace tailrace {
namespace {

// Whether the value is a product's, or that of a product and its bias.
bool ends_a_product(const Fusion& fusion, const Node& node) {
  const auto is_product = [](const Node& other) {
    return other.type() == "MatMul" || other.type() == "BatchMatMulV2";
  };
  return fusion.draft.sole_consumer(node) != nullptr &&
         (is_product(node) || (node.type() == "BiasAdd" && is_product(*node.inputs[0].node)));
}

// Whether the bias has the last dimensions of `shape`, which are `columns` elements together.
bool covers_a_row(const Shape& bias, const Shape& shape, int64_t columns) {
  return bias.is_known() && bias.rank() >= 1 && bias.rank() < shape.rank() &&
         bias.elements() == columns && subshape(shape, -bias.rank()) == bias;
}

}  // namespace

void delay_reshape(const Fusion& fusion, Node& node) {
  if (node.inputs.empty() || node.inputs[0].node->type() != "Reshape" ||
      node.output().dtype() != kFloat32)
    return;
  Node& reshape = *node.inputs[0].node;
  const Value product = reshape.inputs[0];
  if (!ends_a_product(fusion, *product.node) || !fusion.can_merge({&node, &reshape})) return;
  const std::string& type = node.type();
  const bool adds = type == "AddV2" || type == "Add" ||
                    (type == "BiasAdd" && node.attrs().get<std::string>("data_format") == "NHWC" &&
                     node.inputs[1].shape().rank() == 1);
  Value finished;
  if (activation_of(type)) {
    finished = op(type, {product}, node.attrs());
  } else if (adds && product.node->type() != "BiasAdd" && fusion.draft.is_derived(node.inputs[1]) &&
             covers_a_row(node.inputs[1].shape(), reshape.output().shape(), product.shape()[-1])) {
    finished = op("BiasAdd", {product, op("Reshape", {node.inputs[1], Ints{-1}})});
  } else {
    return;
  }
  fusion.merge({&node, &reshape}, op("Reshape", {finished, reshape.inputs[1]}));
}

}  // namespace tailrace
