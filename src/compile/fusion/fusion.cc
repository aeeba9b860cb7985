#include "compile/fusion/fusion.h"

#include <algorithm>

namespace tailrace {
namespace {

bool contains(const Group& group, const Node* node) {
  return std::find(group.begin(), group.end(), node) != group.end();
}

}  // namespace

Fusion::Fusion(Draft& plan_draft) : draft(plan_draft) {
  for (const Node* node : draft.sorted()) {
    if (!node->op->has(kWritesVariable)) continue;
    for (const Value& input : node->inputs) writes_references_ |= input.fact().is_ref;
  }
}

bool Fusion::can_merge(const Group& group) const {
  for (Node* node : group) {
    if (node->op->defect() || draft.notes(*node).is_derived) return false;
    if (draft.notes(*node).offload != draft.notes(*group[0]).offload) return false;
    for (int i = 1; i < std::ssize(node->outputs); ++i) {
      if (draft.is_used(node->output(i))) return false;
    }
    if (node == group[0]) continue;
    for (const Node::Use& use : draft.uses_of(*node)) {
      if (use.input == Node::Use::kControl || !contains(group, use.node)) return false;
    }
  }
  return !writes_references_ || !delays_a_member(group);
}

// An input may be a view of a reference variable, and what a member has to wait for may write that.
bool Fusion::delays_a_member(const Group& group) const {
  const auto is_ready = [&](Node* node) {
    return draft.notes(*node).is_derived ||
           (node->controls.empty() && node->op->has(kReadsVariable) && node->inputs.size() == 1 &&
            draft.is_derived(node->inputs[0]));
  };
  const auto waits_of = [](const Node* node) {
    Group waits = node->controls;
    for (const Value& input : node->inputs) waits.push_back(input.node);
    return waits;
  };
  for (const Node* first : group) {
    const Group own = waits_of(first);
    if (std::ranges::any_of(own, [&](Node* node) { return contains(group, node); })) continue;
    for (const Node* other : group) {
      for (Node* wait : waits_of(other)) {
        if (!contains(group, wait) && !contains(own, wait) && !is_ready(wait)) return true;
      }
    }
  }
  return false;
}

void Fusion::merge(const Group& group, Value fused) const {
  Group controls;
  for (const Node* node : group) {
    for (Node* control : node->controls) {
      if (!contains(controls, control)) controls.push_back(control);
    }
  }
  // What only initialises a variable was not derived, but its fused form is, and cannot wait.
  if (draft.is_derived(fused) && !controls.empty()) fused = draft.identity(fused);
  draft.add_controls(*fused.node, controls);
  draft.replace(*group[0], {fused});
}

Tensor Fusion::known(Value value) const {
  return draft.is_derived(value) ? value.fact().value : Tensor();
}

}  // namespace tailrace
