#include "ops/math/chain.h"

#include <algorithm>

#include "compile/fusion/fusion.h"

namespace tailrace {
namespace {

// BiasAdd is Add where the shapes are known to pass its stricter checks.
bool is_plain_add(const Node& bias_add) {
  const Shape& value = bias_add.inputs[0].shape();
  return bias_add.attrs().get<std::string>("data_format") == "NHWC" && value.rank() >= 2 &&
         value[-1] != kUnknown && bias_add.inputs[1].shape() == Shape{value[-1]};
}

bool can_be_chained(const Fusion& fusion, Node& node) {
  return operands_in_chain(node.type()) > 0 && !node.op->defect() &&
         !fusion.draft.notes(node).is_derived && node.output().dtype() == kFloat32 &&
         std::ranges::all_of(node.inputs, [](Value x) { return x.dtype() == kFloat32; }) &&
         (node.type() != "BiasAdd" || is_plain_add(node));
}

// The root, and the ops before it whose results nothing else sees, each after its consumers.
Group chain_ending_in(const Fusion& fusion, Node& root) {
  Group group{&root};
  for (size_t i = 0; i < group.size(); ++i) {
    for (const Value& input : Values(group[i]->inputs)) {
      Node& node = *input.node;
      if (group.size() == kLongestChain || node.uses.size() > 4 * kLongestChain ||
          std::ranges::count(group, &node) > 0 || !can_be_chained(fusion, node)) {
        continue;
      }
      group.push_back(&node);
      if (!fusion.can_merge(group)) group.pop_back();
    }
  }
  return group;
}

// What a chain reads: a tensor, or a part that a Split would have copied out of one.
struct ChainInput {
  ChainInput(const Fusion& fusion, Value value) : whole(value) {
    const Node& split = *value.node;
    if (split.type() != "Split" || split.op->defect() || !split.controls.empty() ||
        fusion.writes_references() || fusion.draft.is_derived(value)) {
      return;
    }
    const Tensor axis = fusion.known(split.inputs[0]);
    if (!axis || axis.rank() != 0) return;
    whole = split.inputs[1];
    part = {to_int(axis), value.index, std::ssize(split.outputs)};
  }

  Value whole;
  Ints part = {0, 0, 1};
};

void fuse_chain(const Fusion& fusion, const Group& group) {
  const auto is_inside = [&](Value value) { return std::ranges::count(group, value.node) > 0; };
  const Group in_order(group.rbegin(), group.rend());
  Values values;
  std::vector<Values> operands_of;
  for (Node* node : in_order) {
    Values& operands = operands_of.emplace_back(node->inputs);
    if (node->type() == "LeakyRelu") {
      operands.push_back(constant(node->attrs().get<float>("alpha"), kFloat32));
    }
    for (const Value& operand : operands) {
      if (!is_inside(operand) && std::ranges::count(values, operand) == 0)
        values.push_back(operand);
    }
  }
  Values inputs;
  Ints parts;
  for (const Value& value : values) {
    const ChainInput input(fusion, value);
    inputs.push_back(input.whole);
    parts.insert(parts.end(), input.part.begin(), input.part.end());
  }
  if (group.size() == 1 && inputs == values) return;

  std::vector<std::string> types;
  std::vector<std::string> names;
  Ints numbers;
  for (Node* node : in_order) {
    for (const Value& operand :
         {operands_of[types.size()].front(), operands_of[types.size()].back()}) {
      numbers.push_back(std::ranges::find(values, operand) - values.begin());
    }
    types.push_back(node->type());
    names.push_back(node->name);
    values.push_back(node->output());
  }
  fusion.merge(group,
               op("_Elementwise", {inputs},
                  {{"ops", types}, {"names", names}, {"operands", numbers}, {"parts", parts}}));
}

}  // namespace

void fuse_elementwise(const Fusion& fusion, Node& node) {
  if (can_be_chained(fusion, node)) fuse_chain(fusion, chain_ending_in(fusion, node));
}

void spell_out_batch_norm(const Fusion& fusion, Node& node) {
  const std::string& type = node.type();
  if (type != "FusedBatchNorm" && type != "FusedBatchNormV2" && type != "FusedBatchNormV3") return;
  const Values x = node.inputs;
  const auto& format = node.attrs().get<std::string>("data_format");
  const int rank = static_cast<int>(format.size());
  const bool is_last = format.ends_with('C');
  if (node.attrs().get<bool>("is_training") || x[0].dtype() != kFloat32 ||
      x[0].shape().rank() != rank)
    return;
  const Shape channels{x[0].shape()[is_last ? -1 : 1]};
  const auto is_fixed = [&](Value vector) {
    return fusion.draft.is_derived(vector) && vector.dtype() == kFloat32 &&
           vector.shape() == channels;
  };
  if (!channels.is_known() || !std::all_of(x.begin() + 1, x.end(), is_fixed) ||
      !fusion.can_merge({&node}))
    return;
  Ints dims(is_last ? 1 : rank - 1, 1);
  dims[0] = channels[0];
  const Value gain = op("Rsqrt", {x[4] + node.attrs().get<float>("epsilon")}) * x[1];
  const Value scaled = x[0] * op("Reshape", {gain, dims});
  fusion.draft.add_controls(*scaled.node, node.controls);
  fusion.draft.replace(node, {scaled + op("Reshape", {x[2] - (x[3] * gain), dims})});
}

}  // namespace tailrace
