#include "model/editing.h"

#include <algorithm>
#include <unordered_set>

#include "compile/draft.h"
#include "graph/to_function.h"
#include "model/build_context.h"

namespace tailrace {
namespace {

// The node and all that comes after it in the same iteration, each after its inputs.
std::vector<Node*> downstream_of(Node& start) {
  std::vector<Node*> nodes = {&start};
  std::unordered_set<const Node*> seen = {&start};
  for (size_t visited = 0; visited < nodes.size();) {
    for (const auto& [user, input] : nodes[visited++]->uses) {
      const bool is_back_edge = input != Node::Use::kControl && user->is_back_edge(input);
      if (!is_back_edge && seen.insert(user).second) nodes.push_back(user);
    }
  }
  return needed_by(nodes, [&](Value edge) { return !seen.contains(edge.node); });
}

void check_no_cycle(Node& node, const Node& source) {
  require(std::ranges::count(downstream_of(node), &source) == 0,
          "'{}' cannot wait for '{}', since that would make a cycle", node.name, source.name);
}

void redefine(Building& building, Node& node, std::shared_ptr<const BoundOp> op, Values inputs,
              std::vector<Node*> controls) {
  building.graph.redefine(node, std::move(op), std::move(inputs), std::move(controls));
  building.ledger.flows = {};
  for (const auto& [owner, forget_plans] : building.graph.removal_observers) forget_plans({});
}

void rebuild(Building& building, Node& node, Values inputs, Attrs attrs) {
  if (node.op->type() == nullptr) throw Error(node.op->defect().value());
  std::unique_ptr<Node> changed;
  try {
    changed = make_node(*node.op->type(), std::move(inputs), std::move(attrs));
    require(std::ranges::equal(changed->outputs, node.outputs, {}, &Fact::dtype, &Fact::dtype),
            "the number and dtypes of its outputs cannot change");
  } catch (const Error&) {
    rethrow_within(node.describe());
  }
  redefine(building, node, changed->op, changed->inputs, node.controls);
  for (Node* later : downstream_of(node)) later->infer_leniently();
}

void remove_unused_functions(GraphState& graph) {
  FunctionLibrary& library = graph.library();
  std::unordered_set<const proto::FunctionDef*> used;
  for (const auto& node : graph.nodes()) {
    for (const FunctionName& name : functions_used_by(*node)) {
      const Function* function = library.find(name.name);
      if (function == nullptr || !used.insert(&function->definition()).second) continue;
      const std::shared_ptr<const proto::FunctionDef> borrowed(std::shared_ptr<void>(),
                                                               &function->definition());
      for (const auto& nested : with_nested(borrowed, library).nested) used.insert(nested.get());
    }
  }
  for (const auto& function : std::vector(library.functions())) {
    if (!used.contains(&function->definition())) library.remove(function->type().name());
  }
}

}  // namespace

void refine_shape(const Graph& graph, Value value, const Shape& shape) {
  const Building building(graph);
  building.graph.check_owns(*value.node);
  require(compatible(value.shape(), shape), "'{}' has shape {}, so it cannot have shape {}",
          name_of(value), value.shape(), shape);
  const Shape known = merge(value.shape(), shape);
  known.elements();  // Throws on overflow.
  value.node->outputs[value.index].shape = known;
}

void set_contents(const Graph& graph, Value handle, std::vector<Fact> contents) {
  const Building building(graph);
  building.graph.check_owns(*handle.node);
  require(kHandles.has(handle.dtype()), "'{}' is {}, not a handle", name_of(handle),
          handle.dtype());
  handle.node->outputs[handle.index].contents = Fact::of_handle(std::move(contents)).contents;
}

void set_device(const Graph& graph, Node& node, std::string device) {
  const Building building(graph);
  building.graph.check_owns(node);
  node.device = std::move(device);
}

void set_input(const Graph& graph, Node& node, int input, Value value) {
  Building building(graph);
  building.graph.check_owns(node);
  building.graph.check_owns(*value.node);
  if (input < 0 || input >= std::ssize(node.inputs)) {
    fail(Code::kOutOfRange, "{} has no input {}", node.describe(), input);
  }
  const bool closes_loop =
      node.role() == Role::kMerge && value.node->role() == Role::kNextIteration;
  if (!closes_loop) check_no_cycle(node, *value.node);
  Values inputs = node.inputs;
  inputs[input] = value;
  rebuild(building, node, std::move(inputs), node.attrs());
}

void set_controls(const Graph& graph, Node& node, std::vector<Node*> controls) {
  Building building(graph);
  building.graph.check_owns(node);
  for (const Node* control : controls) {
    building.graph.check_owns(*control);
    if (std::ranges::count(node.controls, control) == 0) check_no_cycle(node, *control);
  }
  redefine(building, node, node.op, node.inputs, std::move(controls));
}

void set_attr(const Graph& graph, Node& node, std::string_view name, std::optional<Attr> value) {
  Building building(graph);
  building.graph.check_owns(node);
  Attrs attrs;
  for (const auto& [other, kept] : node.attrs()) {
    if (other != name) attrs.set(other, kept);
  }
  if (value) attrs.set(name, std::move(*value));
  rebuild(building, node, node.inputs, std::move(attrs));
}

int remove_unused(const Graph& graph, const std::vector<Node*>& kept) {
  const Building building(graph);
  for (const Node* node : kept) building.graph.check_owns(*node);
  const std::vector<Node*> needed = needed_by(kept, [](Value) { return false; });
  const std::unordered_set<const Node*> stays(needed.begin(), needed.end());
  std::vector<Node*> doomed;
  for (const auto& node : building.graph.nodes()) {
    if (stays.contains(node.get())) continue;
    doomed.push_back(node.get());
    building.ledger.release_name(node->name);
  }
  building.graph.remove(doomed);
  building.ledger.forget_removed_nodes();
  remove_unused_functions(building.graph);
  return static_cast<int>(doomed.size());
}

}  // namespace tailrace
