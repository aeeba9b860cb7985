#include <algorithm>

#include "compile/lowering.h"

namespace tailrace {
namespace lowering {

constexpr size_t kMostNodes = 4'000'000;

void Lowering::lower_request(const Request& request) {
  Scope scope{{.offload = draft_.placement.by_default}};
  for (const Value& feed : request.feeds) {
    const Value slot = feed_for(feed);
    if (!scope.given.try_emplace({feed.node, feed.index}, Argument{slot}).second) {
      invalid("the tensor '{}' is fed twice", name_of(feed));
    }
    draft_.feeds.push_back(slot);
  }
  const Lowered all = splice(scope, request.fetches, request.targets);
  Node& results = *draft_.results;
  results.inputs.resize(all.outputs.size());
  for (int i = 0; i < std::ssize(all.outputs); ++i) {
    draft_.current_name = request.fetches[i].node->name;
    draft_.set_input(results, i, as_tensor(all.outputs[i], {}));
  }
  for (Node* target : request.targets) draft_.add_controls(results, {scope.done(target)});
}

void Lowering::lower_alone(const Node& node, const Values& arguments) {
  Node alone{.name = node.name, .op = node.op, .outputs = node.outputs};
  Scope scope;
  for (const Value& argument : arguments) {
    const Value slot = feed_for(argument);
    slot.node->outputs[0] = argument.fact();
    draft_.feeds.push_back(slot);
    alone.inputs.push_back(slot);
    scope.given[{slot.node, 0}] = {slot};
  }
  const Lowered lowered = lower_node(scope, alone);
  draft_.results->inputs = lowered.outputs;
  draft_.add_controls(*draft_.results, {lowered.done});
}

// A feed need not have the shape that the graph gives the tensor, so only its dtype is known.
Value Lowering::feed_for(Value fed) {
  draft_.current_name = fed.node->name;
  const Value slot =
      op("Placeholder", {}, {{"dtype", fed.dtype() == kInvalid ? kFloat32 : fed.dtype()}});
  slot.node->outputs[0].dtype = fed.dtype();
  return slot;
}

// Lowers what `results` and `effects` need. `done` waits for the effects.
Lowered Lowering::splice(Scope& scope, const Values& results, const std::vector<Node*>& effects) {
  std::vector<Node*> roots;
  for (const Value& result : results) {
    if (!scope.is_cut(result)) roots.push_back(result.node);
  }
  for (Node* effect : effects) {
    if (!scope.is_cut({effect, -1})) roots.push_back(effect);
  }
  const auto order = needed_by(roots, [&](Value edge) { return scope.is_cut(edge); });
  for (Node* source : order) scope.nodes[source] = lower_node(scope, *source);
  for (Node* source : order) close_loop(scope, *source);

  Lowered all;
  for (const Value& result : results) all.outputs.push_back(scope.value(result).value);
  std::vector<Node*> finished;
  for (Node* effect : effects) finished.push_back(scope.done(effect));
  all.done = draft_.join(finished);
  return all;
}

void Lowering::close_loop(const Scope& scope, Node& source) {
  for (int i = 0; i < std::ssize(source.inputs); ++i) {
    if (!source.is_back_edge(i)) continue;
    Value back = scope.value(source.inputs[i]).value;
    // A body may return a reference for a variable that is a plain tensor.
    if (back.fact().is_ref && back.node->role() == Role::kNextIteration &&
        !source.outputs.empty() && !source.outputs[0].is_ref) {
      back = op("NextIteration", {as_tensor(back.node->inputs[0], back.node->controls)});
    }
    draft_.set_input(*scope.done(&source), i, back);
  }
}

Lowered Lowering::lower_node(const Scope& scope, const Node& source) {
  if (++nodes_lowered_ > kMostNodes) {
    fail(Code::kResourceExhausted, "inlining gives more than {} nodes", kMostNodes);
  }
  const std::string name = scope.context.prefix + source.name;
  draft_.current_name = name;
  if (scope.context.depth == 0) draft_.current_position = source.id;
  Values inputs;
  std::vector<Node*> controls;
  for (Node* control : source.controls) controls.push_back(scope.done(control));
  std::erase(controls, nullptr);
  bool is_gated = !controls.empty();
  for (size_t i = 0; i < source.inputs.size(); ++i) {
    const Argument input = source.is_back_edge(i) ? Argument() : scope.value(source.inputs[i]);
    inputs.push_back(input.value);
    is_gated |= input.implies_gate;
  }
  if (!is_gated && scope.context.gate != nullptr) controls.push_back(scope.context.gate);
  const std::optional<Offload> offload = asked_by(source, scope.context);
  draft_.current_offload = offload ? *offload : offload_of(inputs);

  try {
    read_references(source, inputs, controls);
    const Context inner{name + "/", nullptr, scope.context.depth + 1, offload};
    Lowered lowered;
    switch (source.role()) {
      case Role::kIdentity:
        return is_for_graph_ ? copy_node(source, inputs, controls)
                             : lower_identity(inputs, controls);
      case Role::kCall:
        lowered = lower_call(callee_of(source), inputs, inner, gate_for(inputs, controls));
        break;
      case Role::kIf:
      case Role::kCase:
        lowered = lower_branches(source, inputs, inner, gate_for(inputs, controls));
        break;
      case Role::kWhile:
        lowered = lower_while(source, inputs, inner, gate_for(inputs, controls));
        break;
      case Role::kEnter:
        return copy_node(in_own_frame(source, scope.context), std::move(inputs), controls);
      default:
        return copy_node(source, std::move(inputs), controls);
    }
    check_results(source, lowered.outputs);
    return lowered;
  } catch (const Error&) {
    // The innermost name is a path through all the calls.
    if (std::exchange(error_is_named_, true)) throw;
    rethrow_within(fmt::format("node '{}' ({})", name, source.type()));
  }
}

std::optional<Offload> Lowering::asked_by(const Node& source, const Context& context) const {
  if (source.device.empty() || !draft_.placement.of) return context.offload;
  const std::optional<Offload> own = draft_.placement.of(source.device);
  return own ? own : context.offload;
}

// So the gradients of a model that asks for the GPU are computed there too.
Offload Lowering::offload_of(const Values& inputs) const {
  for (const Value& input : inputs) {
    if (input && draft_.notes(*input.node).offload) return draft_.notes(*input.node).offload;
  }
  return {};
}

// Each inlined copy of a function's loop is a loop of its own.
Node Lowering::in_own_frame(const Node& enter, const Context& context) {
  Attrs attrs = enter.attrs();
  attrs.set("frame_name", context.prefix + attrs.get<std::string>("frame_name"));
  return {.op = std::make_shared<BoundOp>(*enter.op->type(), std::move(attrs))};
}

Value Lowering::as_tensor(Value value, const std::vector<Node*>& after) {
  if (!value || !value.fact().is_ref) return value;
  const Value read = op("_ReadReference", {value});
  draft_.add_controls(*read.node, after);
  return read;
}

// A reference is read when its consumer runs, so after all else that the consumer waits for.
void Lowering::read_references(const Node& source, Values& inputs,
                               const std::vector<Node*>& controls) {
  if (source.op->defect()) return;
  std::optional<Node*> gate;
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (!inputs[i]) continue;
    if (source.op->inputs()[i].is_ref) {
      require(inputs[i].fact().is_ref, "input {} must be a reference, so it cannot be fed", i);
    } else if (inputs[i].fact().is_ref) {
      if (!gate) gate = source.role() == Role::kMerge ? nullptr : gate_for(inputs, controls);
      inputs[i] = as_tensor(inputs[i], {*gate});
    }
  }
}

Lowered Lowering::copy_node(const Node& source, Values inputs, const std::vector<Node*>& controls) {
  auto copy = std::make_unique<Node>();
  copy->op = source.op;
  copy->inputs = std::move(inputs);
  copy->infer_leniently();
  // Until it is known whether the plan writes a variable, its shape may change.
  if (source.role() == Role::kVariable) copy->outputs = source.op->unknown_outputs();
  Node& node = draft_.adopt(std::move(copy));
  draft_.add_controls(node, controls);
  // On a branch, such as one written for a GPU, it matters only if the branch is taken.
  const auto& defect = source.op->defect();
  if (defect && !is_for_graph_ && !is_ordered(node)) throw Error(*defect);
  return {node.all_outputs(), &node};
}

// Only a Switch's outputs can be dead while the node itself is live.
Node* Lowering::node_for(Value value) {
  return value.node->role() == Role::kSwitch ? draft_.identity(value).node : value.node;
}

Lowered Lowering::lower_identity(Values values, const std::vector<Node*>& controls) {
  if (values.size() == 1 && controls.empty()) return {values, node_for(values[0])};
  Node* gate = values.size() == 1 ? draft_.join(controls) : gate_for(values, controls);
  std::vector<Node*> nodes;
  for (Value& value : values) {
    if (gate != nullptr) value = draft_.identity(value, {gate});
    nodes.push_back(node_for(value));
  }
  return {values, draft_.join(nodes)};
}

// Whether it matters that something runs after this node: it may be dead, or follow a change.
bool Lowering::is_ordered(const Node& node) {
  while (ordered_.size() <= static_cast<size_t>(node.id)) {
    const Node& next = draft_.node(ordered_.size());
    const auto follows = [&](const Node* earlier) {
      return earlier != nullptr && (earlier->id >= next.id || ordered_[earlier->id]);
    };
    const bool is_source = next.inputs.empty() || next.op->has(kReadsVariable);
    ordered_.push_back(
        (!next.op->is_pure() && !is_source && !next.op->defect()) ||
        std::ranges::any_of(next.controls, follows) ||
        std::ranges::any_of(next.inputs, [&](Value input) { return follows(input.node); }));
  }
  return ordered_[node.id];
}

// What must have run before a node with these inputs may start, leaving out what is pure.
Node* Lowering::gate_for(const Values& inputs, std::vector<Node*> controls) {
  for (const Value& input : inputs) {
    if (input && is_ordered(*input.node)) controls.push_back(node_for(input));
  }
  return draft_.join(std::move(controls));
}

}  // namespace lowering

void lower(const Request& request, const FunctionLibrary& library, Draft& draft) {
  lowering::Lowering(library, draft, false).lower_request(request);
}

void lower_for_graph(const Request& request, const FunctionLibrary& library, Draft& draft) {
  lowering::Lowering(library, draft, true).lower_request(request);
}

void lower_alone(const Node& node, const Values& arguments, const FunctionLibrary& library,
                 Draft& draft) {
  lowering::Lowering(library, draft, true).lower_alone(node, arguments);
}

}  // namespace tailrace
