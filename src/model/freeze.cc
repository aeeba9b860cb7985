#include <unordered_set>

#include "compile/passes.h"
#include "model/draft_copy.h"
#include "ops/state/variable.h"
#include "runtime/session_state.h"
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
      fail(Code::kFailedPrecondition, "the table '{}' cannot be frozen",
           node.op->shared_name(node.name));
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

}  // namespace

Graph freeze(const Session& session, const std::vector<Output>& outputs) {
  SessionState& state = SessionState::of(session);
  state.check_open();
  const auto lock = state.graph().lock();
  const Values wanted = state.graph().values_of(outputs);
  Graph frozen;
  Building building(frozen);
  Draft draft;
  lower_for_graph({.fetches = wanted}, state.graph().library(), draft);
  Freezing freezing(draft, state.store());
  for (Node* node : draft.sorted()) {
    draft.current_name = node->name + "/";
    freezing.visit(*node);
  }

  // Each output gets its name back, from an identity if it was that of a call or a reference.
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
  copy_draft(draft, building, {}, {});
  return frozen;
}

}  // namespace tailrace
