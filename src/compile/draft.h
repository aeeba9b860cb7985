#pragma once

#include "compile/placement.h"
#include "graph/builder.h"

namespace tailrace {

class VariableState;

/// The planner's private copy of the part of a graph that a run needs. Passes rewrite it in place,
/// and while one does, formulas build into it.
class Draft : public Builder {
 public:
  /// What the planner knows of a node besides its facts.
  struct Notes {
    /// Its outputs depend only on constants and on variables that the plan does not write, so it is
    /// no step: it is computed once, apart. Such a node has no control inputs.
    bool is_derived = false;
    /// The variable whose handle or reference its outputs are, where that is certain.
    VariableState* variable = nullptr;
    /// The position of its origin in the user's graph.
    int position = 0;
    /// Where its origin asked to run.
    Offload offload = {};
  };

  Draft();

  Node& adopt(std::unique_ptr<Node> node) override;
  /// A NoOp that waits for all of these, or the only one among them, or null.
  Node* join(std::vector<Node*> nodes);
  /// An Identity of `value`, with control inputs. Null ones are ignored.
  Value identity(Value value, const std::vector<Node*>& controls = {});

  Notes& notes(const Node& node) { return notes_[node.id]; }
  bool is_derived(Value value) const { return notes_[value.node->id].is_derived; }
  /// From now on a new node is derived if it is pure and all its inputs are.
  void derive_new_nodes() { derives_new_nodes_ = true; }
  size_t size() const { return nodes_.size(); }
  Node& node(size_t id) const { return *nodes_[id]; }

  /// The nodes that the results need, each after its inputs except across a back edge, and with
  /// exact `uses`.
  std::vector<Node*> sorted();
  /// Calls `change` on each such node that is still needed when its turn comes, with its facts up
  /// to date. New nodes are named after the one being visited.
  void rewrite(FunctionRef<void(Node&)> change);
  /// The same for these nodes, with their facts as they are.
  void visit(const std::vector<Node*>& nodes, FunctionRef<void(Node&)> change);

  void set_input(Node& node, int index, Value value);
  void add_controls(Node& node, const std::vector<Node*>& controls);
  /// Whatever took `old` takes `replacement`.
  void replace(Value old, Value replacement);
  /// The same for the first outputs of `old`, and for whatever waited for it.
  void replace(Node& old, const Values& replacements);
  /// Whether anything takes this value. The results count.
  bool is_used(Value value) const;
  /// Every use of any output, and as a control input.
  std::vector<Node::Use> uses_of(const Node& node) const;
  /// The one node that uses `node` in any way, if it does so just once and for data; else null.
  Node* sole_consumer(const Node& node) const;

  /// Nodes that never run; their outputs are fed.
  Values feeds;
  /// A node that never runs, whose inputs are the fetches and whose control inputs the targets.
  Node* results = nullptr;
  /// The origin of the nodes that are made next.
  std::string current_name;
  int current_position = 0;
  Offload current_offload;
  Placement placement;

 private:
  bool is_current(const Node& producer, const Node::Use& use) const;
  void drop_if_unused(Node& node);

  Nodes nodes_;
  std::vector<Notes> notes_;
  std::vector<bool> is_dropped_;
  bool derives_new_nodes_ = false;
  Scope scope_{*this};
};

/// The nodes that `roots` need, each after its inputs except across a back edge. It does not look
/// behind the inputs for which `is_cut` holds; a control input is a Value with a negative index.
std::vector<Node*> needed_by(const std::vector<Node*>& roots, FunctionRef<bool(Value)> is_cut);

}  // namespace tailrace
