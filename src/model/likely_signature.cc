#include "model/likely_signature.h"

#include <algorithm>
#include <set>

#include "compile/draft.h"
#include "graph/graph_state.h"
#include "model/flow.h"

namespace tailrace {
namespace {

bool type_has(const Node& node, std::initializer_list<std::string_view> parts) {
  return std::ranges::any_of(
      parts, [&](std::string_view part) { return node.type().find(part) != std::string::npos; });
}

bool type_is(const Node& node, std::initializer_list<std::string_view> types) {
  return std::ranges::count(types, node.type()) > 0;
}

bool is_placeholder(const Node& node) { return type_is(node, {"Placeholder", "PlaceholderV2"}); }

bool gives_batches(const Node& node) { return type_has(node, {"IteratorGetNext", "QueueDequeue"}); }

bool is_gradient(const Node& node) {
  const std::string path = "/" + node.name;
  return path.find("/gradients") != std::string::npos ||
         path.find("/gradient_tape/") != std::string::npos;
}

// A result of the graph, as opposed to a leftover of saving, training or initialising it.
bool could_be_output(const Node& node) {
  if (node.inputs.empty() || node.outputs.empty()) return false;
  const Fact& fact = node.outputs[0];
  const bool is_plumbing = node.role() == Role::kExit || node.role() == Role::kSwitch ||
                           node.op->has(kWritesVariable | kReadsVariable | kTouchesFiles);
  return !is_plumbing && !fact.is_ref && !kHandles.has(fact.dtype) &&
         !node.type().ends_with("Summary") && !node.name.starts_with("save/") &&
         !node.name.starts_with("save_") && !is_gradient(node);
}

// The nodes that `starts` holds for, and all that take their values. Shapes do not count.
class Followers {
 public:
  Followers(const GraphState& graph, FunctionRef<bool(const Node&)> starts)
      : follows_(graph.nodes().size()) {
    std::vector<const Node*> pending;
    for (const auto& node : graph.nodes()) {
      if (starts(*node)) pending.push_back(node.get());
    }
    while (!pending.empty()) {
      const Node& node = *pending.back();
      pending.pop_back();
      if (follows_[node.id]) continue;
      follows_[node.id] = true;
      if (type_is(node, {"Shape", "ShapeN", "Rank", "Size"})) continue;
      for (const Node::Use& use : node.uses) {
        if (use.input != Node::Use::kControl) pending.push_back(use.node);
      }
    }
  }

  bool has(const Node& node) const { return follows_[node.id]; }

 private:
  std::vector<bool> follows_;
};

// The tensors that are fed to compute `ends`: placeholders, and those for which `is_fed` holds.
Values inputs_of(const std::vector<Node*>& ends, FunctionRef<bool(Value)> is_fed) {
  Values inputs;
  needed_by(ends, [&](Value edge) {
    const bool is_input = is_placeholder(*edge.node) || is_fed(edge);
    if (is_input && edge.index >= 0) inputs.push_back(edge);
    return is_input;
  });
  return inputs;
}

bool is_batch(Value value) { return gives_batches(*value.node); }

std::string short_name_of(Value value) {
  return value.index == 0 ? value.node->name : name_of(value);
}

// Back from what a loss takes, past what only makes it ready for that.
Value prediction_behind(Value value) {
  for (;;) {
    const Node& node = *value.node;
    const bool is_bounded = type_is(node, {"Add", "AddV2", "Maximum", "Minimum"}) &&
                            node.inputs.size() == 2 && node.inputs[1].fact().value &&
                            node.inputs[1].shape().rank() == 0;
    const bool prepares =
        type_is(node, {"Log", "ArgMax", "Reshape", "Cast", "ClipByValue"}) || is_bounded;
    if (!prepares || node.op->defect()) return value;
    value = node.inputs[0];
  }
}

// Labels are the inputs that reach no layer. Predictions are where the layers' results meet them.
Values predictions_of(const GraphState& graph) {
  const Followers backward(graph, [](const Node& node) { return is_gradient(node); });
  const auto trains = [&](const auto& node) {
    return backward.has(*node) && node->op->has(kWritesVariable);
  };
  if (std::ranges::none_of(graph.nodes(), trains)) return {};

  const auto is_input = [](const Node& node) {
    return is_placeholder(node) || gives_batches(node);
  };
  const Followers fed(graph, is_input);
  const Followers weighted(graph, [](const Node& node) { return node.role() == Role::kVariable; });
  std::vector<Node*> layers;
  for (const auto& node : graph.nodes()) {
    const auto is_weight = [&](Value in) { return weighted.has(*in.node) && !fed.has(*in.node); };
    if (type_has(*node, {"MatMul", "Conv", "Gather", "Einsum", "LSTM", "GRU"}) && fed.has(*node) &&
        !backward.has(*node) && std::ranges::any_of(node->inputs, is_weight)) {
      layers.push_back(node.get());
    }
  }
  std::set<ValueKey> features;
  for (const Value& input : inputs_of(layers, [](Value in) { return is_batch(in); }))
    features.insert(key_of(input));
  const Followers labelled(graph, [&](const Node& node) {
    const bool finds_iterator = !node.outputs.empty() && kHandles.has(node.outputs[0].dtype);
    return !is_input(node) && !finds_iterator && std::ranges::any_of(node.inputs, [&](Value in) {
      return is_input(*in.node) && !features.contains(key_of(in));
    });
  });
  const std::set<const Node*> is_layer(layers.begin(), layers.end());
  const Followers computed(graph, [&](const Node& node) { return is_layer.contains(&node); });

  Values predictions;
  const auto is_candidate = [&](Value value) {
    const Node& node = *value.node;
    return computed.has(node) && !labelled.has(node) && value.shape().rank() != 0 &&
           !type_is(node, {"Shape", "ShapeN"});
  };
  for (const auto& node : graph.nodes()) {
    if (backward.has(*node) || !could_be_output(*node)) continue;
    if (node->uses.empty() && is_candidate(node->output())) predictions.push_back(node->output());
    for (const Value& input : node->inputs) {
      if (labelled.has(*node) && is_candidate(input))
        predictions.push_back(prediction_behind(input));
    }
  }
  return predictions;
}

Values unused_results_of(const GraphState& graph) {
  std::vector<bool> follows_input(graph.nodes().size());
  Values ends;
  for (const auto& node : graph.nodes()) {
    follows_input[node->id] =
        is_placeholder(*node) || node->type() == "PlaceholderWithDefault" ||
        std::ranges::any_of(node->inputs, [&](Value in) { return follows_input[in.node->id]; });
    if (node->uses.empty() && could_be_output(*node)) ends.push_back(node->output());
  }
  const auto is_constant = [&](Value end) { return !follows_input[end.node->id]; };
  if (!std::ranges::all_of(ends, is_constant)) std::erase_if(ends, is_constant);
  return ends;
}

}  // namespace

Signature likely_signature(const Graph& graph) {
  GraphState& state = GraphState::of(graph);
  const auto lock = state.lock();
  const Values predictions = predictions_of(state);
  Signature signature;
  std::vector<Node*> ends;
  for (const Value& end : predictions.empty() ? unused_results_of(state) : predictions) {
    signature.outputs[short_name_of(end)] = state.handle(end);
    ends.push_back(end.node);
  }
  const auto is_fed = [&](Value value) { return !predictions.empty() && is_batch(value); };
  for (const Value& input : inputs_of(ends, is_fed)) {
    signature.inputs[short_name_of(input)] = state.handle(input);
  }
  return signature;
}

void settle_inputs(const Graph& graph, Signature& signature) {
  GraphState& state = GraphState::of(graph);
  const auto lock = state.lock();
  std::map<ValueKey, std::string> names;
  for (const auto& [name, input] : signature.inputs) names[key_of(state.value_of(input))] = name;
  Node results;
  for (const auto& [name, output] : signature.outputs)
    results.inputs.push_back(state.value_of(output));
  results.op = std::make_shared<BoundOp>(op_named("NoOp"), Attrs());

  signature.inputs.clear();
  for (const Value& input :
       inputs_of({&results}, [&](Value in) { return names.contains(key_of(in)); })) {
    signature.inputs[names.emplace(key_of(input), short_name_of(input)).first->second] =
        state.handle(input);
  }
  std::erase_if(signature.defaults,
                [&](const auto& given) { return !signature.inputs.contains(given.first); });
}

}  // namespace tailrace
