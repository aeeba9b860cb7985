#include <algorithm>

#include "compile/draft.h"
#include "model/variables.h"
#include "ops/state/variable.h"
#include "runtime/session_state.h"
#include "tailrace/control_flow.h"

namespace tailrace {
namespace {

// A copy of `value` in which each variable that it reads gives its own initial value if it has none
// yet, so that all initializers can run at once.
Value independent_of_order(Building& building, Value value) {
  std::map<ValueKey, Value> replaced;
  const auto is_cut = [](Value edge) { return edge.index < 0; };
  const std::vector<Node*> needed = needed_by({value.node}, is_cut);
  if (std::ranges::any_of(needed, [](Node* node) { return node->role() == Role::kMerge; }))
    return value;

  GraphState& graph = building.graph;
  for (Node* node : needed) {
    Node* source = node->inputs.empty() ? nullptr : node->inputs[0].node;
    const bool is_read = node->role() == Role::kVariable ? node->outputs[0].is_ref
                                                         : node->type() == "ReadVariableOp" &&
                                                               source->role() == Role::kVariable;
    if (is_read) {
      const Variable other =
          building.ledger.handle(building.ledger.record_of(source != nullptr ? *source : *node));
      if (!other.initializer()) continue;
      replaced[{node, 0}] = graph.value_of(cond(
          other.is_initialized(), [&] { return Outputs{other.read_value()}; },
          [&] { return Outputs{other.initial_value()}; })[0]);
      continue;
    }
    Values inputs = node->inputs;
    for (size_t i = 0; i < inputs.size(); ++i) {
      const auto found = replaced.find(key_of(inputs[i]));
      if (found != replaced.end() && !node->op->inputs()[i].is_ref) inputs[i] = found->second;
    }
    if (inputs == node->inputs) continue;
    auto copy = make_node(*node->op->type(), inputs, node->attrs());
    copy->controls = node->controls;
    Node& added = building.adopt(std::move(copy));
    for (int i = 0; i < std::ssize(added.outputs); ++i) replaced[{node, i}] = added.output(i);
  }
  const auto found = replaced.find(key_of(value));
  return found != replaced.end() ? found->second : value;
}

Output update(const Variable& variable, const std::string& op, const Input& value,
              Attrs attrs = {}) {
  attrs.set(variable.is_resource() ? "dtype" : "T", variable.dtype());
  if (!variable.is_resource()) return build(op, {variable.handle(), value}, attrs).output();
  const ControlDependencies after({build(op + "VariableOp", {variable.handle(), value}, attrs)});
  return build("ReadVariableOp", {variable.handle()}, {{"dtype", variable.dtype()}}).output();
}

}  // namespace

Tensor handle_in(const Session& session, const Variable& variable) {
  SessionState& state = SessionState::of(session);
  const Node& node = state.graph().node_of(variable.handle().operation);
  state.check_open();
  return run_once(*node.op, {}, &state.store(), node.name)[0];
}

Variable make_companion(const Variable& primary, const std::string& name,
                        FunctionRef<Output()> initial_value) {
  Building building(primary.graph());
  building.open_scope(building.context.variable_scope);
  return make_variable(primary.graph(), primary.name() + "/" + name,
                       {.trainable = false, .use_resource = primary.is_resource()}, initial_value);
}

Variable make_variable(const Graph& graph, std::string_view name, const VariableOptions& options,
                       FunctionRef<Output()> initial_value) {
  Building building(graph, nullptr);
  building.context.controls.clear();
  const std::string full_name = building.open_scope(name);
  Value first;
  try {
    first = building.graph.value_of(initial_value());
    require(building.ledger.flows.of(first) == nullptr,
            "its initial value is inside a branch or a loop; use get_variable with an initializer");
  } catch (const Error&) {
    building.ledger.release_name(full_name);
    rethrow_within(fmt::format("the variable '{}'", full_name));
  }
  Attrs attrs = {{"dtype", first.dtype()}, {"shape", first.shape()}};
  if (options.use_resource) attrs.set("shared_name", full_name);
  const Output handle =
      build(options.use_resource ? "VarHandleOp" : "VariableV2", {}, attrs, full_name + "/")
          .output();

  const auto& record = building.ledger.record_of(building.graph.node_of(handle.operation));
  const Output ordered = building.graph.handle(independent_of_order(building, first));
  record->trainable = options.trainable;
  record->initializer = &building.graph.node_of(
      build(options.use_resource ? "AssignVariableOp" : "Assign", {handle, ordered},
            {{"validate_shape", first.shape().is_known()}}, "Assign"));
  record->read = building.graph.value_of(
      (options.use_resource
           ? build("ReadVariableOp", {handle}, {{"dtype", first.dtype()}}, "Read/ReadVariableOp")
           : build("Identity", {handle}, {}, "read"))
          .output());

  auto& collected = building.ledger.collections;
  for (const std::string& key : options.collections) collected[key].emplace_back(record);
  if (options.trainable &&
      std::ranges::count(options.collections, collections::kTrainableVariables) == 0) {
    collected[collections::kTrainableVariables].emplace_back(record);
  }
  Variable variable = building.ledger.handle(record);
  if (options.regularizer) {
    building.open_scope("Regularizer");
    if (const Output loss = options.regularizer(variable.value())) {
      add_to_collection(graph, collections::kRegularizationLosses, loss);
    }
  }
  return variable;
}

Variable::Variable(const Input& initial_value, std::string_view name,
                   const VariableOptions& options)
    : Variable(make_variable(
          graph_of({initial_value}), name.empty() ? "Variable" : name, options,
          [&] { return to_output(initial_value, options.dtype, "initial_value"); })) {}

const std::string& Variable::name() const { return Ledger::record_of(*this).node->name; }
DType Variable::dtype() const { return Ledger::record_of(*this).node->attrs().get<DType>("dtype"); }
Shape Variable::shape() const { return variable_shape(Ledger::record_of(*this).node->outputs[0]); }
bool Variable::trainable() const { return Ledger::record_of(*this).trainable; }
bool Variable::is_resource() const { return !Ledger::record_of(*this).node->outputs[0].is_ref; }

Output Variable::handle() const {
  return GraphState::of(graph_).handle(Ledger::record_of(*this).node->output());
}

Output Variable::value() const {
  if (is_resource()) return build("ReadVariableOp", {handle()}, {{"dtype", dtype()}}).output();
  const Value read = Ledger::record_of(*this).read;
  return read ? GraphState::of(graph_).handle(read) : handle();
}

Output Variable::read_value() const {
  if (!is_resource()) return build("Identity", {handle()}, {}, "read").output();
  return build("ReadVariableOp", {handle()}, {{"dtype", dtype()}}, "Read").output();
}

Output Variable::is_initialized() const {
  return build(is_resource() ? "VarIsInitializedOp" : "IsVariableInitialized", {handle()}).output();
}

Operation Variable::initializer() const {
  Node* node = Ledger::record_of(*this).initializer;
  return node != nullptr ? GraphState::of(graph_).handle(*node) : Operation();
}

Output Variable::initial_value() const {
  return initializer() ? initializer().inputs().at(1) : Output();
}

Output Variable::assign(const Input& value, bool validate_shape) const {
  return update(*this, "Assign", value, {{"validate_shape", validate_shape}});
}
Output Variable::assign_add(const Input& delta) const { return update(*this, "AssignAdd", delta); }
Output Variable::assign_sub(const Input& delta) const { return update(*this, "AssignSub", delta); }

Tensor Variable::eval(const Session& session) const {
  if (SessionState::of(session).remote() != nullptr) return Session(session).run({}, {value()})[0];
  const Tensor handle = handle_in(session, *this);
  const Store::VariableLock reading(SessionState::of(session).store(), false);
  return variable_in(handle).read().clone();
}

void Variable::load(const Session& session, const Tensor& value) const {
  require(value.dtype() == dtype() && compatible(value.shape(), shape()),
          "the variable '{}' is {}{}, and cannot be given {}{}", name(), dtype(), shape(),
          value.dtype(), value.shape());
  if (SessionState::of(session).remote() != nullptr) {
    const Operation assignment = initializer();
    require(assignment && assignment.inputs().size() == 2,
            "the remote variable '{}' has no initializer to take a value", name());
    Session(session).run({{assignment.inputs()[1], value}}, {}, {assignment});
    return;
  }
  const Tensor handle = handle_in(session, *this);
  const Store::VariableLock writing(SessionState::of(session).store(), true);
  variable_in(handle).assign(value);
}

Operation variables_initializer(const std::vector<Variable>& variables) {
  std::vector<Operation> initializers;
  for (const Variable& variable : variables) {
    initializers.push_back(variable.initializer());
    if (!initializers.back())
      fail(Code::kNotFound, "the variable '{}' has no initializer", variable.name());
  }
  return group(initializers, "init");
}

Operation global_variables_initializer(const Graph& graph) {
  const GraphScope scope(graph);
  return variables_initializer(global_variables(graph));
}

}  // namespace tailrace
