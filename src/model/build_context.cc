#include "model/build_context.h"

#include <algorithm>
#include <list>

namespace tailrace {
namespace {

// The innermost last.
thread_local std::list<BuildContext> contexts;

std::string in_ref_form(std::string_view type, Value value) {
  return (value.fact().is_ref ? "Ref" : "") + std::string(type);
}

}  // namespace

BuildContext& BuildContext::innermost() {
  if (contexts.empty()) {
    fail(Code::kFailedPrecondition, "there is no current graph; open a GraphScope first");
  }
  return contexts.back();
}

BuildScope::BuildScope(const Graph& graph) {
  const auto outer =
      std::ranges::find(contexts.rbegin(), contexts.rend(), graph, &BuildContext::graph);
  contexts.push_back(outer != contexts.rend() ? *outer : BuildContext{graph});
}

BuildScope::~BuildScope() { contexts.pop_back(); }

Building::Building(const Graph& graph) : BuildScope(graph), graph(GraphState::of(graph)) {}

std::string Building::open_scope(std::string_view name) {
  if (name.empty() || name.ends_with('/')) {
    context.name_scope = name;
  } else {
    context.name_scope = ledger.claim_name(context.name_scope + std::string(name)) + "/";
  }
  return context.name_scope.substr(0, context.name_scope.size() - (name.empty() ? 0 : 1));
}

bool Building::is_inside_flow() const {
  return std::ranges::any_of(contexts, [&](const BuildContext& open) {
    return open.graph == context.graph && open.flow != nullptr;
  });
}

void Building::undo_since(size_t size) {
  if (graph.nodes().size() == size || is_inside_flow() || context.gradient_override != nullptr) {
    return;
  }
  for (const auto& node : std::span(graph.nodes()).subspan(size)) ledger.release_name(node->name);
  graph.truncate(size);
  ledger.flows = {};
}

Node& Building::adopt(std::unique_ptr<Node> node) {
  Flow* flow = context.flow;
  bool is_guarded = flow == nullptr;
  for (Value& input : node->inputs) {
    input = bring(input, flow);
    // A loop's constants are live even after its last iteration.
    is_guarded |= ledger.flows.of(input) == flow && input.node->role() != Role::kEnter;
  }
  for (Node* control : context.controls) {
    const bool is_implied = std::ranges::count(node->inputs, control, &Value::node) > 0;
    if (!is_implied) node->controls.push_back(control);
  }
  for (Node*& control : node->controls) control = bring_control(*control);
  if (!is_guarded) node->controls.push_back(pivot_of(*flow));
  if (node->name.empty()) node->name = ledger.claim_name(context.name_scope + node->type());
  if (node->device.empty()) node->device = context.device;
  return graph.add(std::move(node));
}

Node& Building::add_plain(std::string_view type, Values inputs, const Attrs& attrs,
                          std::vector<Node*> controls) {
  auto node = make_node(op_named(type), std::move(inputs), attrs);
  node->name = ledger.claim_name(context.name_scope + node->type());
  node->controls = std::move(controls);
  return graph.add(std::move(node));
}

Node& Building::switch_on(const Flow& branch, Value value) {
  if (branch.predicate.dtype() == kBool) {
    return add_plain(in_ref_form("Switch", value), {value, branch.predicate});
  }
  return add_plain("_SwitchN", {value, branch.predicate}, {{"num_outs", branch.ways}});
}

Node* Building::pivot_of(Flow& flow) {
  if (flow.pivot != nullptr) return flow.pivot;
  if (flow.is_loop()) {
    // Only a loop that was imported has none yet. Its condition is computed in every iteration.
    return flow.pivot = &add_plain("Identity", {flow.body->predicate});
  }
  const Value predicate = flow.predicate;
  Node& ways = switch_on(flow, predicate);
  // The predicate may come from further out than the branch.
  if (ledger.flows.of(predicate) != flow.parent) {
    GraphState::reconnect(ways, 0, bring(predicate, flow.parent));
    if (flow.parent->is_loop_body()) GraphState::add_control(ways, *pivot_of(*flow.parent));
  }
  return flow.pivot = &add_plain("Identity", {ways.output(flow.way)});
}

Value Building::bring(Value value, Flow* flow) {
  if (context.recall != nullptr && !encloses(ledger.flows.of(value), flow)) {
    value = (*context.recall)(value);
  }
  Flow* home = ledger.flows.of(value);
  if (!encloses(home, flow)) {
    if (!encloses(loop_around(home), flow)) {
      invalid("'{}' is inside a loop, so it cannot be used outside it", name_of(value));
    }
    // A value of some branch can be used anywhere in the same loop, and is dead if its branch is.
    if (loop_around(home) == loop_around(flow)) return value;
  }
  if (home == flow) return value;
  const Value outside = bring(value, flow->parent);
  if (flow->is_loop_body()) return outside;

  Value& inside = flow->brought[key_of(outside)];
  if (inside) return inside;
  std::vector<Node*> guard;
  const bool is_unguarded = flow->parent != nullptr && (ledger.flows.of(outside) != flow->parent ||
                                                        outside.node->role() == Role::kEnter);
  if (is_unguarded) guard.push_back(pivot_of(*flow->parent));
  if (flow->is_loop()) {
    const Attrs attrs = {{"frame_name", flow->frame_name}, {"is_constant", true}};
    return inside = add_plain(in_ref_form("Enter", outside), {outside}, attrs, guard).output();
  }
  Node& ways = switch_on(*flow, outside);
  for (Node* control : guard) GraphState::add_control(ways, *control);
  return inside = ways.output(flow->way);
}

// A control edge cannot enter a loop, so a value carries it in.
Node* Building::bring_control(Node& control) {
  Flow* home = ledger.flows.after(control);
  if (loop_around(home) == loop_around(context.flow)) return &control;
  Node& token =
      add_plain("Const", {}, {{"value", Tensor::scalar(true)}, {"dtype", kBool}}, {&control});
  return &add_plain("Identity", {bring(token.output(), context.flow)});
}

Value Building::leave_branch(Value value, Flow& branch, FunctionRef<Value()> otherwise) {
  Values ways;
  for (int way = 0; way < branch.ways; ++way) {
    Building on_way(context.graph,
                    ledger.flows.branch(branch.parent, branch.predicate, way, branch.ways));
    ways.push_back(on_way.bring(way == branch.way ? value : otherwise(), on_way.context.flow));
  }
  Node& merged = add_plain("Merge", ways);
  merged.outputs[0].contents = value.fact().contents;
  return merged.output();
}

Flow& Building::open_loop() {
  return *ledger.flows.loop(context.flow, ledger.claim_name(context.name_scope + "while_context"));
}

LoopVariable Building::begin_variable(Flow& loop, Value initial, const Shape& invariant) {
  Building outside(context.graph, loop.parent);
  // The Identity reads a reference, and waits for the pivot and the control dependencies.
  const bool is_ready = context.controls.empty() && loop.parent == nullptr &&
                        ledger.flows.of(initial) == nullptr && !initial.fact().is_ref;
  const Value start = is_ready ? initial : op("Identity", {initial});
  LoopVariable variable;
  variable.enter = &add_plain("Enter", {start}, {{"frame_name", loop.frame_name}});
  variable.head = &add_plain("Merge", Values(2, variable.enter->output()));
  variable.head->outputs[0].shape = invariant;
  if (loop.pivot == nullptr) loop.pivot = variable.head;
  return variable;
}

void Building::set_condition(Flow& loop, Value goes_on) {
  const Building in_loop(context.graph, &loop);
  loop.body = ledger.flows.branch(&loop, op("LoopCond", {goes_on}), 1);
}

void Building::fork_variable(Flow& loop, LoopVariable& variable) {
  variable.fork = &switch_on(*loop.body, variable.tested());
  if (loop.body->pivot == nullptr) loop.body->pivot = &add_plain("Identity", {variable.inside()});
}

LoopVariable Building::add_variable(Flow& loop, Value initial, const Shape& invariant) {
  LoopVariable variable = begin_variable(loop, initial, invariant);
  fork_variable(loop, variable);
  return variable;
}

Value Building::end_variable(Flow& loop, const LoopVariable& variable, Value next) {
  Building in_body(context.graph, loop.body);
  in_body.context.controls.clear();
  GraphState::reconnect(*variable.head, 1, op("NextIteration", {next}));
  variable.head->check_inputs();
  return add_plain("Exit", {variable.fork->output(0)}).output();
}

}  // namespace tailrace
