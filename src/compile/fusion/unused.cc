#include "compile/fusion/fusion.h"

namespace tailrace {

void skip_unused_product(const Fusion& fusion, Node& node) {
  const std::string& type = node.type();
  const bool is_costly = type == "MatMul" || type.starts_with("BatchMatMul") ||
                         type.find("BackpropInput") != std::string::npos ||
                         type.find("BackpropFilter") != std::string::npos;
  if (!is_costly || !node.op->is_pure()) return;
  Draft& draft = fusion.draft;
  for (const Node::Use& use : draft.uses_of(node)) {
    if (use.input != Node::Use::kControl || use.node == draft.results) return;
  }
  // What waited for it still waits for its inputs, and is dead where one of them is.
  std::vector<Node*> waits = node.controls;
  for (const Value& input : node.inputs) {
    if (!draft.is_derived(input)) waits.push_back(draft.identity(input).node);
  }
  draft.replace(node, {draft.identity(constant(0, kFloat32), waits)});
}

}  // namespace tailrace
