#include "compile/passes.h"
#include "model/differentiation.h"
#include "model/draft_copy.h"

namespace tailrace {

void expand_in_place(Building& building, Node& node) {
  GraphState& graph = building.graph;
  // What starts from nothing but the arguments must wait, and be live, as the node was.
  std::vector<Node*> gate = node.controls;
  Values arguments;
  {
    Building here(building.context.graph, building.ledger.flows.of(node));
    here.context.name_scope = node.name + "/";
    here.context.controls = node.controls;
    if (here.context.flow != nullptr) gate = {&op_node("NoOp", {})};
    for (const Value& input : node.inputs) {
      arguments.push_back(input.fact().is_ref ? op("Identity", {input}) : input);
    }
  }

  Draft draft;
  lower_alone(node, arguments, graph.library(), draft);
  CopiedResults results = copy_draft(draft, building, arguments, gate);
  const auto identity = make_node(op_named("IdentityN"), results.values, {});
  graph.redefine(node, identity->op, std::move(results.values), std::move(results.effects));
}

}  // namespace tailrace
