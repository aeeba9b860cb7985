#pragma once

#include "graph/builder.h"
#include "model/ledger.h"

namespace tailrace {

/// Gives a node's gradients in place of its op's rule, or nothing to leave them to that.
using GradientOverride = std::function<std::optional<Grads>(Node& node, Backprop& backprop)>;

/// What the calling thread's scopes say about new nodes of one graph.
struct BuildContext {
  /// That of the innermost scope on this graph, which may change it. There must be one.
  static BuildContext& innermost();

  Graph graph;
  std::string name_scope = {};  ///< Empty, or ends in a slash.
  std::vector<Node*> controls = {};
  std::string device = {};
  Flow* flow = nullptr;
  /// While a loop is differentiated: gives what stands for a forward value in the backward loop.
  const std::function<Value(Value)>* recall = nullptr;
  const GradientOverride* gradient_override = nullptr;

  std::string variable_scope = {};  ///< Empty, or ends in a slash.
  VariableScopeOptions variables = {};
};

/// A scope of the layer's own. It locks the graph, and while it lives, formulas build into the
/// graph under its context, which starts as a copy of the one around it.
class Building : BuildScope, public Builder {
 public:
  explicit Building(const Graph& graph);
  Building(const Graph& graph, Flow* flow) : Building(graph) { context.flow = flow; }

  /// Goes into a new name scope, as NameScope does, and returns its name without the slash.
  std::string open_scope(std::string_view name);

  /// Whether this scope, or one around it, is in a branch or a loop.
  bool is_inside_flow() const;
  /// Takes back the nodes added since the graph had `size` of them. They stay inside a Flow, and
  /// under a GradientOverride, since either may have come to refer to them.
  void undo_since(size_t size);

  /// Names the node, unless it has a name, and connects it as the context asks.
  Node& adopt(std::unique_ptr<Node> node) override;
  /// A node just as it is given, for the ops that begin and end a Flow.
  Node& add_plain(std::string_view type, Values inputs, const Attrs& attrs = {},
                  std::vector<Node*> controls = {});

  /// What stands for `value` inside `flow`. A value from outside comes through Switch and Enter.
  Value bring(Value value, Flow* flow);
  /// A value of the flow around a branch: `value` on that way, and `otherwise()` on the others.
  Value leave_branch(Value value, Flow& branch, FunctionRef<Value()> otherwise);

  /// A new loop inside the context's flow. Add its variables, set its condition, then fork them.
  Flow& open_loop();
  LoopVariable begin_variable(Flow& loop, Value initial, const Shape& invariant);
  void set_condition(Flow& loop, Value goes_on);
  void fork_variable(Flow& loop, LoopVariable& variable);
  /// For a loop that has its condition: both steps at once.
  LoopVariable add_variable(Flow& loop, Value initial, const Shape& invariant = Shape::unknown());
  /// Closes the back edge with a value of the body, and returns the variable's final value.
  Value end_variable(Flow& loop, const LoopVariable& variable, Value next);

  GraphState& graph;
  std::unique_lock<std::recursive_mutex> lock = graph.lock();
  Ledger& ledger = Ledger::of(graph);
  BuildContext& context = BuildContext::innermost();

 private:
  Node* pivot_of(Flow& flow);
  Node* bring_control(Node& control);
  Node& switch_on(const Flow& branch, Value value);

  Builder::Scope formulas_{*this};
};

/// That of the first input that is not a literal, or else the current graph.
Graph graph_of(const std::vector<Input>& inputs);

}  // namespace tailrace
