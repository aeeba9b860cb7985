#include <algorithm>
#include <unordered_set>

#include "compile/passes.h"

namespace tailrace {

// Nodes on a branch that is ruled out are only cut loose. Any that a fetch still needs stay behind
// their Switch, and are dead when the plan runs.
void fold_branches(Draft& draft) {
  std::unordered_set<const Node*> dead;
  const auto is_dead = [&](const Node* node) { return dead.contains(node); };

  const auto fold_switch = [&](Node& node) {
    const Tensor& choice = node.inputs[1].fact().value;
    if (!choice || choice.rank() != 0) return;
    const int last = static_cast<int>(node.outputs.size()) - 1;
    const int index = choice.cast(kInt32).item<int32_t>();
    std::vector<Node*> controls = node.controls;
    controls.push_back(draft.identity(node.inputs[1]).node);
    draft.replace(node.output(index >= 0 && index < last ? index : last),
                  draft.identity(node.inputs[0], controls));
    // What still takes an output of it is dead, though what merely waits for it is not.
    for (const Node::Use& use : node.uses) {
      if (use.input != Node::Use::kControl && use.node->inputs[use.input].node == &node &&
          use.node->role() != Role::kMerge) {
        dead.insert(use.node);
      }
    }
  };

  const auto fold_merge = [&](Node& node) {
    std::vector<int> live;
    for (int i = 0; i < std::ssize(node.inputs); ++i) {
      if (node.is_back_edge(i)) return;
      const Node& producer = *node.inputs[i].node;
      const bool is_untaken_way = producer.role() == Role::kSwitch &&
                                  producer.inputs[1].fact().value &&
                                  producer.inputs[1].shape().rank() == 0;
      if (!is_dead(&producer) && !is_untaken_way) live.push_back(i);
    }
    if (live.empty()) dead.insert(&node);
    if (live.size() != 1 || !node.controls.empty()) return;
    const Value taken = draft.identity(node.inputs[live[0]]);
    const Value index = constant(live[0], kInt32);
    draft.add_controls(*index.node, {taken.node});
    draft.replace(node, {taken, index});
  };

  draft.rewrite([&](Node& node) {
    if (node.role() == Role::kMerge) {
      fold_merge(node);
    } else if (node.role() != Role::kControlTrigger &&
               (is_dead(&node) || std::ranges::any_of(node.controls, is_dead) ||
                std::ranges::any_of(node.inputs, is_dead, &Value::node))) {
      dead.insert(&node);
    } else if (node.role() == Role::kSwitch) {
      fold_switch(node);
    }
  });
}

}  // namespace tailrace
