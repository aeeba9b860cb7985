#include <algorithm>
#include <map>
#include <unordered_set>

#include "compile/passes.h"
#include "graph/stage.h"
#include "ops/state/variable.h"

// A constant in a branch or a loop has a value, which can be computed once, and a moment at which
// it is live, which cannot. This pass parts the two: the node becomes derived, and what it waited
// for, its guard, becomes a control input of whatever uses it.

namespace tailrace {
namespace {

bool is_constant_enter(const Node& node) {
  return node.role() == Role::kEnter && node.attrs().get<bool>("is_constant");
}

// Whether every output is the first input, unchanged.
bool passes_on(const Node& node) {
  return node.role() == Role::kIdentity || node.role() == Role::kSwitch || is_constant_enter(node);
}

class Hoisting {
 public:
  Hoisting(Draft& draft, Store& store, bool folds) : draft_(draft), store_(store), folds_(folds) {}

  void run() {
    const std::vector<Node*> order = draft_.sorted();
    for (Node* node : order) follow_handles(*node);
    find_initializers(order);
    guards_.resize(draft_.size());
    draft_.rewrite([&](Node& node) { visit(node); });
    if (folds_) draft_.derive_new_nodes();
  }

 private:
  // A variable counts as written unless every use of its handle is known to be a read.
  void follow_handles(Node& node) {
    if (node.role() == Role::kVariable) {
      try {
        draft_.notes(node).variable = &variable_in(run_once(*node.op, {}, &store_, node.name)[0]);
      } catch (const Error&) {
        rethrow_within(node.describe());
      }
      const Draft::Notes& notes = draft_.notes(node);
      if (notes.offload) notes.variable->place_on(*notes.offload.accelerator);
    }
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      VariableState* variable = draft_.notes(*node.inputs[i].node).variable;
      if (variable == nullptr) continue;
      if (passes_on(node)) {
        draft_.notes(node).variable = variable;
      } else if (!node.op->has(kReadsVariable)) {
        written_.insert(variable);
      }
    }
  }

  bool is_read_only(const VariableState* variable) const {
    return variable != nullptr && !written_.contains(variable) && !feeds_a_handle_;
  }

  // What is computed only to be stored in a variable or table would be kept twice if it were
  // derived.
  void find_initializers(std::vector<Node*> order) {
    std::ranges::reverse(order);
    for (const Node* node : order) {
      const auto only_initializes = [&](const Node::Use& use) {
        return use.node->op->has(kInitializes) || initializers_.contains(use.node);
      };
      if (node->op->is_pure() && !node->inputs.empty() &&
          std::ranges::all_of(node->uses, only_initializes)) {
        initializers_.insert(node);
      }
    }
  }

  bool can_be_derived(Node& node) const {
    if (node.role() == Role::kConstant || node.role() == Role::kVariable) return true;
    if (&node == draft_.results ||
        !std::ranges::all_of(node.inputs, [&](Value input) { return draft_.is_derived(input); })) {
      return false;
    }
    if (node.role() == Role::kNoOp || node.role() == Role::kIdentity) return true;
    if (!folds_ || initializers_.contains(&node)) return false;
    return node.op->is_pure() || (node.op->has(kReadsVariable) && !node.op->defect() &&
                                  is_read_only(draft_.notes(*node.inputs.at(0).node).variable));
  }

  // Makes `value` the derived one that it stands for, if any, and returns its guard.
  Node* see_through(Value& value) {
    Node& producer = *value.node;
    if (draft_.is_derived(value)) {
      Node* guard = guards_[producer.id];
      if (producer.role() == Role::kIdentity) value = producer.inputs[value.index];
      return guard;
    }
    if (!passes_on(producer) || !draft_.is_derived(producer.inputs[0])) return nullptr;
    Node* guard = &producer;
    if (producer.role() == Role::kSwitch) {
      Node*& pivot = pivots_[{&producer, value.index}];
      if (pivot == nullptr) pivot = draft_.identity(value).node;
      guard = pivot;
    }
    value = producer.inputs[0];
    return guard;
  }

  void visit(Node& node) {
    const bool is_results = &node == draft_.results;
    std::vector<Node*> waits;
    for (Node* control : std::exchange(node.controls, {})) {
      if (!draft_.notes(*control).is_derived) {
        waits.push_back(control);
        continue;
      }
      waits.push_back(guards_[control->id]);
      // A target is run for the error that it may raise.
      if (is_results && !control->outputs.empty()) {
        waits.push_back(draft_.identity(control->output(), {guards_[control->id]}).node);
      }
    }
    for (int i = 0; i < std::ssize(node.inputs); ++i) {
      Value input = node.inputs[i];
      Node* guard = see_through(input);
      // For these two it matters which of the inputs is dead.
      if (guard != nullptr && (is_results || node.role() == Role::kMerge)) {
        input = draft_.identity(input, {std::exchange(guard, nullptr)});
      }
      draft_.set_input(node, i, input);
      waits.push_back(guard);
    }

    if (node.role() == Role::kVariable) trust_shape(node);
    if (can_be_derived(node)) {
      guards_[node.id] = draft_.join(waits);
      draft_.notes(node).is_derived = true;
      return;
    }
    std::erase(waits, nullptr);
    std::ranges::sort(waits, {}, &Node::id);
    waits.erase(std::unique(waits.begin(), waits.end()), waits.end());
    if (node.role() == Role::kIdentity && waits.empty() &&
        node.inputs[0].node->role() != Role::kSwitch) {
      draft_.replace(node, node.inputs);
    } else {
      draft_.add_controls(node, waits);
    }
  }

  // A variable that the plan writes may change its shape during a run.
  void trust_shape(Node& node) {
    const VariableState* variable = draft_.notes(node).variable;
    if (!is_read_only(variable)) return;
    Fact& fact = node.outputs[0];
    if (fact.is_ref) {
      fact.shape = variable->trusted_shape();
    } else {
      fact = Fact::of_handle({Fact(variable->trusted_shape(), variable->dtype())});
      fact.dtype = kResource;
    }
  }

  Draft& draft_;
  Store& store_;
  bool folds_;
  // Which could be that of any variable.
  bool feeds_a_handle_ = std::ranges::count(draft_.feeds, kResource, &Value::dtype) > 0;
  std::unordered_set<const VariableState*> written_;
  std::unordered_set<const Node*> initializers_;
  std::vector<Node*> guards_;
  std::map<std::pair<const Node*, int>, Node*> pivots_;
};

}  // namespace

void hoist(Draft& draft, Store& store, bool folds) { Hoisting(draft, store, folds).run(); }

}  // namespace tailrace
