#pragma once

#include <deque>
#include <map>
#include <unordered_map>

#include "graph/node.h"

namespace tailrace {

using ValueKey = std::pair<const Node*, int>;
inline ValueKey key_of(Value value) { return {value.node, value.index}; }

/// A part of a graph that runs under a condition: one way of a branch, or a loop. They nest, and
/// null stands for the part outside them all. A loop's body is the branch, inside the loop, on
/// which its condition holds.
struct Flow {
  bool is_loop() const { return ways == 0; }
  bool is_loop_body() const { return parent != nullptr && parent->body == this; }

  Flow* parent = nullptr;
  int depth = 1;

  /// Of a branch: a bool, or an int32 index, that is live in `parent`, and the value it has here.
  Value predicate;
  int way = 0;
  int ways = 0;

  /// Of a loop.
  std::string frame_name;
  Flow* body = nullptr;
  std::vector<Node*> enters;

  /// A node that is live just when this part runs. Made on first need.
  Node* pivot = nullptr;
  /// What stands here for each value of `parent` that has been brought in.
  std::map<ValueKey, Value> brought;
};

/// Whether `outer` is `inner` or around it.
bool encloses(const Flow* outer, const Flow* inner);
/// The innermost loop that is `flow` or around it.
Flow* loop_around(Flow* flow);

/// Which Flow each node of a graph is in. It goes by the edges alone, so imported graphs serve as
/// well as those built here.
class FlowMap {
 public:
  /// Where the node runs, and where its outputs are read. Those differ for Switch, Enter and Exit.
  Flow* of(Node& node);
  Flow* of(Value value);
  /// Where a control edge from the node counts.
  Flow* after(Node& node) { return node.role() == Role::kSwitch ? of(node) : of(node.output()); }

  Flow* branch(Flow* parent, Value predicate, int way, int ways = 2);
  Flow* loop(Flow* parent, const std::string& frame_name);

 private:
  void classify(Node& node);
  Flow* add(Flow* parent);

  std::deque<Flow> flows_;
  std::map<std::tuple<const Flow*, ValueKey, int>, Flow*> branches_;
  std::map<std::pair<const Flow*, std::string>, Flow*> loops_;
  std::unordered_map<const Node*, Flow*> flow_of_;
};

/// One variable that a loop carries.
struct LoopVariable {
  Node* enter = nullptr;
  Node* head = nullptr;  ///< The Merge.
  Node* fork = nullptr;  ///< The Switch.

  /// Its value in the condition, and in the body.
  Value tested() const { return head->output(); }
  Value inside() const { return fork->output(1); }
};

}  // namespace tailrace
