#pragma once

#include <memory>

#include "graph/bound_op.h"

namespace tailrace {

namespace proto {
class NodeDef;
}

/// A node of a graph, of a function's body, or of the planner's private copy of either.
struct Node {
  /// A node that takes an output of this one as its input number `input`, or as a control input.
  struct Use {
    static constexpr int kControl = -1;

    Node* node;
    int input;
  };

  const std::string& type() const { return op->name(); }
  Role role() const { return op->role(); }
  const Attrs& attrs() const { return op->attrs(); }
  Value output(int index = 0) { return {this, index}; }
  Values all_outputs();
  /// Whether input number `index` comes from the previous iteration of a loop.
  bool is_back_edge(size_t index) const {
    return op->code().role == Role::kMerge &&
           inputs[index].node->op->code().role == Role::kNextIteration;
  }
  /// As in "node 'conv1' (Conv2D)".
  std::string describe() const;

  /// Throws FAILED_PRECONDITION if it was removed from its graph.
  void check_present() const;
  /// Throws if the inputs do not suit the signature.
  void check_inputs() const;
  /// Sets `outputs` from the facts of the inputs. If the shape rule throws, so does this, and the
  /// outputs' dtypes are all that is known.
  void infer();
  /// The same, where a rule that objects is left to object when the node runs.
  void infer_leniently();

  /// Its position among the nodes of its graph.
  int id = 0;
  /// A removed node keeps its address and name, for the handles that are left, and nothing else.
  bool is_removed = false;
  std::string name;
  std::string device;
  std::shared_ptr<const BoundOp> op;
  Values inputs;
  std::vector<Node*> controls;
  std::vector<Fact> outputs;
  /// In the order in which they were added.
  std::vector<Use> uses;
  /// What it was imported from, so that an export loses nothing.
  std::shared_ptr<const proto::NodeDef> source;
};

using Nodes = std::vector<std::unique_ptr<Node>>;

/// As in "conv1:0".
std::string name_of(Value value);

}  // namespace tailrace
