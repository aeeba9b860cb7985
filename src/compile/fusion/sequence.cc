#include "compile/fusion/fusion.h"

// A recurrent layer multiplies each element of its input list by the same weights. One product of
// all the elements, before the loop, reads the weights once and is large enough for every thread.

namespace tailrace {
namespace {

/// The whole product is kept for as long as the loop runs, so it must not dwarf the input.
constexpr int64_t kMostColumnsPerInput = 64;

Node& behind_passes(Value value) {
  while (value.node->role() == Role::kIdentity || value.node->role() == Role::kSwitch) {
    value = value.node->inputs[value.node->role() == Role::kSwitch ? 0 : value.index];
  }
  return *value.node;
}

// The Enter through which a value comes that no iteration changes, or null.
Node* entry_of(Value value) {
  Node& source = behind_passes(value);
  if (source.role() == Role::kEnter) {
    return source.attrs().get<bool>("is_constant") ? &source : nullptr;
  }
  const bool is_carried = source.role() == Role::kMerge && source.inputs.size() == 2 &&
                          source.inputs[0].node->role() == Role::kEnter &&
                          source.inputs[1].node->role() == Role::kNextIteration &&
                          &behind_passes(source.inputs[1].node->inputs[0]) == &source;
  return is_carried ? source.inputs[0].node : nullptr;
}

}  // namespace

void hoist_sequence_product(const Fusion& fusion, Node& node) {
  if (node.type() != "MatMul" || node.output().dtype() != kFloat32 ||
      node.attrs().get<bool>("transpose_a") || fusion.writes_references()) {
    return;
  }
  Draft& draft = fusion.draft;
  Node& item = *node.inputs[0].node;
  Node* enter =
      item.type() == "TensorListGetItem" && !item.op->defect() ? entry_of(item.inputs[0]) : nullptr;
  if (enter == nullptr) return;
  Node& list = behind_passes(enter->inputs[0]);
  if (list.type() != "TensorListFromTensor" || list.op->defect() ||
      draft.is_derived(list.inputs[0]) || list.inputs[0].dtype() != kFloat32) {
    return;
  }
  const Value weights = node.inputs[1];
  const bool flips = node.attrs().get<bool>("transpose_b");
  const Shape each = list.outputs[0].content().shape;
  const Shape& matrix = weights.shape();
  if (!draft.is_derived(weights) || matrix.rank() != 2 || !matrix.is_known() || each.rank() != 2 ||
      each[1] != matrix[flips ? 1 : 0] || matrix[flips ? 0 : 1] / kMostColumnsPerInput > each[1]) {
    return;
  }

  // It checks what the list would have, and begins where that would have begun.
  const Value rows = op("EnsureShape", {list.inputs[0]}, {{"shape", Shape{kUnknown} + each}});
  draft.add_controls(*rows.node, list.controls);
  if (enter->inputs[0].node != &list)
    draft.add_controls(*rows.node, {draft.identity(enter->inputs[0]).node});
  Value all = op("BatchMatMulV2", {rows, weights}, {{"adj_y", flips}});
  Group group{&node};
  if (Node* next = draft.sole_consumer(node);
      next != nullptr && next->type() == "BiasAdd" && draft.is_derived(next->inputs[1]) &&
      next->inputs[1].shape() == Shape{all.shape()[-1]} && fusion.can_merge({next, &node})) {
    all = op("BiasAdd", {all, next->inputs[1]});
    group.insert(group.begin(), next);
  }
  const Value entered =
      op("Enter", {all}, {{"frame_name", enter->attrs().at("frame_name")}, {"is_constant", true}});
  draft.add_controls(*entered.node, enter->controls);
  const Value row = op("GatherV2", {entered, item.inputs[1], 0});
  draft.add_controls(*row.node, item.controls);
  if (item.inputs[0].node != enter)
    draft.add_controls(*row.node, {draft.identity(item.inputs[0]).node});
  fusion.merge(group, row);
}

}  // namespace tailrace
