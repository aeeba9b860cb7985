#include "model/freeze.h"

#include <re2/re2.h>

#include <algorithm>
#include <unordered_set>

#include "compile/passes.h"
#include "model/draft_copy.h"
#include "ops/state/variable.h"
#include "runtime/session_state.h"
#include "tailrace/graph.pb.h"
#include "tailrace/saving.h"

namespace tailrace {
namespace {

// Turns each variable into a constant, and each node that took its handle into one that takes that.
class Freezing {
 public:
  Freezing(Draft& draft, Store& store) : draft_(draft), store_(store) {}

  void visit(Node& node) {
    const auto frozen = node.inputs.empty() ? names_.end() : names_.find(node.inputs[0].node);
    if (node.role() == Role::kVariable) {
      const Tensor handle = run_once(*node.op, {}, &store_, node.name)[0];
      const Store::VariableLock reading(store_, false);
      become(node, *constant(snapshot(variable_in(handle).read())).node);
      names_[&node] = node.name;
    } else if (frozen != names_.end() && takes_handle(node)) {
      freeze_user(node, std::string(frozen->second));
    } else if (node.type().find("Table") != std::string::npos && node.inputs.empty()) {
      fail(Code::kFailedPrecondition, "the table '{}' cannot be frozen", node.name);
    }
    for (size_t i = 1; i < node.inputs.size(); ++i) {
      const auto other = names_.find(node.inputs[i].node);
      if (other != names_.end() && takes_handle(node, i)) refuse(other->second, node);
    }
  }

 private:
  bool takes_handle(const Node& node, size_t index = 0) const {
    if (&node == draft_.results || index >= node.op->inputs().size()) return false;
    return node.op->inputs()[index].is_ref || node.op->inputs()[index].dtype == kResource;
  }

  [[noreturn]] static void refuse(const std::string& variable, const Node& user) {
    fail(Code::kFailedPrecondition, "the variable '{}' cannot be frozen: {} may write it", variable,
         user.describe());
  }

  // In place, so that the node keeps its name, its control inputs and its users.
  static void become(Node& node, const Node& model) {
    node.op = model.op;
    node.inputs = model.inputs;
    node.outputs = model.outputs;
  }

  void freeze_user(Node& node, const std::string& variable) {
    const Value value = node.inputs[0];
    const std::string type = node.type().starts_with("Ref") ? node.type().substr(3) : node.type();
    if (type == "Identity" || type == "Enter" || type == "Switch") {
      if (type == "Enter" && !node.attrs().get<bool>("is_constant")) refuse(variable, node);
      Attrs attrs = node.attrs();
      attrs.set("T", value.dtype());
      become(node, *make_node(op_named(type), node.inputs, attrs));
      names_[&node] = variable;
    } else if (type == "ReadVariableOp" || type == "_ReadReference") {
      become(node, *op("Identity", {value}).node);
    } else if (type == "VariableShape") {
      become(node, *op("Shape", {value}, {{"out_type", node.outputs[0].dtype}}).node);
    } else if (type == "ResourceGatherNd") {
      become(node, *op("GatherNd", {value, node.inputs[1]}).node);
    } else if (type == "ResourceGather") {
      const auto batch_dims = node.attrs().get<int64_t>("batch_dims");
      const Value axis = constant(static_cast<double>(batch_dims), kInt32);
      draft_.add_controls(*axis.node, {node.inputs[1].node});  // So that it is in the same loop.
      become(node,
             *op("GatherV2", {value, node.inputs[1], axis}, {{"batch_dims", batch_dims}}).node);
    } else if (type == "VarIsInitializedOp" || type == "IsVariableInitialized") {
      draft_.add_controls(node, {draft_.identity(value).node});
      become(node, *constant(Tensor::scalar(true)).node);
    } else {
      refuse(variable, node);
    }
  }

  Draft& draft_;
  Store& store_;
  std::unordered_map<const Node*, std::string> names_;  // Of the variable that a node now gives.
};

// The planner's own ops, in terms of standard ones.
void standardize(Draft& draft, Node& node) {
  if (node.type() == "_ReadReference") {
    node.op = op("Identity", {node.inputs[0]}).node->op;
  } else if (node.type() == "_SwitchN") {
    // An index that is out of range takes the last way, which is what is left by the others.
    const Value index = node.inputs[1];
    const int last = static_cast<int>(node.outputs.size()) - 1;
    Value rest = draft.identity(node.inputs[0], node.controls);
    for (int way = 0; way < last; ++way) {
      const Value number = constant(way, kInt32);
      draft.add_controls(*number.node, {draft.identity(index).node});
      const Values ways = multi_op("Switch", {rest, op("Equal", {index, number})});
      draft.replace(node.output(way), ways[1]);
      rest = ways[0];
    }
    draft.replace(node.output(last), rest);
  }
  // It names the nodes that this one is to be placed with, which may be gone.
  if (node.attrs().find("_class") != nullptr && node.op->type() != nullptr) {
    Attrs attrs;
    for (const auto& [name, value] : node.attrs()) {
      if (name != "_class") attrs.set(name, value);
    }
    node.op = std::make_shared<BoundOp>(*node.op->type(), std::move(attrs));
  }
}

// Each output gets its name back, from an identity if it was that of a call or a reference.
void name_results(Draft& draft, const Values& wanted) {
  std::unordered_set<const Node*> named;
  for (size_t i = 0; i < wanted.size(); ++i) {
    const Node& original = *wanted[i].node;
    const Node& result = *draft.results->inputs[i].node;
    const bool has_name =
        original.role() == Role::kVariable ||
        (result.name == original.name && result.outputs.size() == original.outputs.size());
    if (has_name || !named.insert(&original).second) continue;
    Values all(original.outputs.size(), draft.results->inputs[i]);
    for (size_t j = 0; j < wanted.size(); ++j) {
      if (wanted[j].node == &original) all[wanted[j].index] = draft.results->inputs[j];
    }
    Node& identity = *(all.size() == 1 ? op("Identity", {all[0]}) : op("IdentityN", {all})).node;
    identity.name = original.name;
    draft.add_controls(*draft.results, {&identity});
  }
}

// An empty graph of the same version, since TensorFlow refuses an old op in a newer graph. It has
// the functions that `nodes` still name, as datasets do.
void start_like(const GraphState& source, const std::vector<Node*>& nodes, GraphState& frozen) {
  proto::GraphDef remainder;
  source.export_remainder_to(remainder);
  const auto message = std::make_shared<proto::GraphDef>();
  message->mutable_versions()->set_producer(remainder.versions().producer());
  std::unordered_set<const Function*> seen;
  for (std::vector<const Node*> pending(nodes.begin(), nodes.end()); !pending.empty();) {
    const Node& node = *pending.back();
    pending.pop_back();
    for (const FunctionName& used : functions_used_by(node)) {
      const FunctionBody& body = source.library().body(used);
      const Function* function = source.library().find(used.name);
      if (!seen.insert(function).second) continue;
      *message->mutable_library()->add_function() = function->definition();
      for (const auto& inner : body.nodes) pending.push_back(inner.get());
    }
  }
  frozen.import(message, {});
}

// A tensor of the session's graph at which the frozen one starts.
struct Cut {
  Output tensor;
  std::string name;
  Tensor fallback;
};

bool is_node_name(const std::string& name) {
  return RE2::FullMatch(name, RE2("[A-Za-z0-9.][A-Za-z0-9_./-]*", RE2::Latin1));
}

// Returns what stands in `frozen` for the outputs, and leaves that for the cuts in their `tensor`.
std::vector<Output> freeze_into(Graph& frozen, const Session& session, std::vector<Cut>& cuts,
                                const std::vector<Output>& outputs) {
  SessionState& state = SessionState::of(session);
  state.check_open();
  const auto lock = state.graph().lock();
  Request request{.fetches = state.graph().values_of(outputs)};
  for (const Cut& cut : cuts) request.feeds.push_back(state.graph().value_of(cut.tensor));
  Building building(frozen);
  Draft draft;
  lower_for_graph(request, state.graph().library(), draft);
  for (size_t i = 0; i < cuts.size(); ++i)
    draft.feeds[i].node->outputs[0].shape = cuts[i].tensor.shape();
  Freezing freezing(draft, state.store());
  for (Node* node : draft.sorted()) {
    draft.current_name = node->name + "/";
    freezing.visit(*node);
    standardize(draft, *node);
  }
  name_results(draft, request.fetches);
  const std::vector<Node*> nodes = draft.sorted();
  start_like(state.graph(), nodes, building.graph);

  Values arguments;
  for (Cut& cut : cuts) {
    const Value original = state.graph().value_of(cut.tensor);
    const auto is_taken = [&](const std::string& name) {
      return frozen.find(name) || std::ranges::any_of(nodes, [&](const Node* node) {
               return node->name == name && node != draft.feeds[arguments.size()].node;
             });
    };
    const std::string& old = original.node->name;
    const bool keeps_old = original.index == 0 && !is_taken(old);
    std::string name = is_node_name(cut.name) && !is_taken(cut.name) ? cut.name : old;
    while (is_taken(name) || (name == old && !keeps_old)) name += "_input";
    const Shape shape = cut.tensor.shape();
    cut.tensor = cut.fallback
                     ? frozen
                           .add({.type = "PlaceholderWithDefault",
                                 .name = name,
                                 .inputs = {frozen.constant(cut.fallback, name + "/default")},
                                 .attrs = {{"shape", shape}}})
                           .output()
                     : frozen.placeholder(original.dtype(), shape, name);
    const bool has_two_names = keeps_old && name != old;
    arguments.push_back(building.graph.value_of(
        has_two_names ? frozen.add({"Identity", old, {cut.tensor}}).output() : cut.tensor));
  }
  std::vector<Output> results;
  for (const Value& value : copy_draft(draft, building, arguments, {}).values) {
    results.push_back(building.graph.handle(value));
  }
  return results;
}

}  // namespace

Graph freeze(const Session& session, const std::vector<Output>& outputs) {
  Graph frozen;
  std::vector<Cut> none;
  freeze_into(frozen, session, none, outputs);
  return frozen;
}

FrozenModel freeze_signature(const Session& session, const Signature& signature) {
  std::vector<Cut> cuts;
  std::map<std::string, size_t> cut_of;
  for (const auto& [name, input] : signature.inputs) {
    cut_of[name] = std::ranges::find(cuts, input, &Cut::tensor) - cuts.begin();
    if (cut_of[name] < cuts.size()) continue;
    cuts.push_back(
        {input, name, signature.defaults.contains(name) ? signature.defaults.at(name) : Tensor()});
  }
  std::vector<Output> outputs;
  for (const auto& [name, output] : signature.outputs) outputs.push_back(output);

  FrozenModel frozen;
  const std::vector<Output> results = freeze_into(frozen.graph, session, cuts, outputs);
  for (const auto& [name, cut] : cut_of) frozen.signature.inputs[name] = cuts[cut].tensor;
  for (size_t i = 0; const auto& [name, output] : signature.outputs) {
    // By way of the node that has its old name, so that the new ones are the graph's only ends.
    const auto same = frozen.graph.find(output.operation.name());
    const bool is_cut =
        std::ranges::any_of(signature.inputs, [&, &wanted = output](const auto& input) {
          return input.second.operation == wanted.operation;
        });
    const Output result = same && !is_cut ? same->output(output.index) : results[i];
    ++i;
    const bool is_free = is_node_name(name) && !frozen.graph.find(name);
    frozen.signature.outputs[name] =
        is_free ? frozen.graph.add({"Identity", name, {result}}).output() : result;
  }
  return frozen;
}

}  // namespace tailrace
