#pragma once

#include "graph/graph_state.h"
#include "model/flow.h"
#include "tailrace/gradients.h"
#include "tailrace/variable.h"

namespace tailrace {

struct VariableRecord {
  Node* node = nullptr;
  bool trainable = false;
  /// These may be null in an imported graph. Only a reference variable's value is always this read.
  Value read;
  Node* initializer = nullptr;
};

/// What this layer keeps about a graph beside its nodes. The graph owns it, so it refers to nodes
/// directly and holds no handle. Use it under the graph's lock.
class Ledger : public Object {
 public:
  using Item = std::variant<std::shared_ptr<VariableRecord>, Value, Node*, std::string>;

  explicit Ledger(GraphState& graph) : graph_(graph) {}
  static Ledger& of(GraphState& graph);
  std::string describe() const override { return "a graph's ledger"; }

  /// `name`, or else the first free one of name_1, name_2, ..., which is then taken. As in
  /// TensorFlow, the names of scopes count too, and case does not.
  std::string claim_name(const std::string& name);
  void release_name(const std::string& name);

  /// The one record of a node with Role::kVariable. For a node that was imported, it is made on
  /// first use from the nodes that TensorFlow puts around a variable.
  const std::shared_ptr<VariableRecord>& record_of(Node& variable);
  Variable handle(std::shared_ptr<VariableRecord> record) {
    return {graph_.handle(), std::move(record)};
  }
  /// Throws FAILED_PRECONDITION if the variable was removed. Needs no lock.
  static VariableRecord& record_of(const Variable& variable);
  static bool is_removed(const Variable& variable) { return variable.record_->node->is_removed; }

  /// TensorFlow's pair of seeds for a new random op, so that seeded graphs give its numbers. None
  /// if neither the op nor the graph has a seed.
  std::optional<std::pair<int64_t, int64_t>> next_seeds(std::optional<int64_t> op_seed);

  /// Drops all that refers to nodes which have just been removed.
  void forget_removed_nodes();

  FlowMap flows;
  std::optional<int64_t> seed;
  std::map<std::string, std::vector<Item>> collections;
  /// Those that get_variable made, by the full name that it was given.
  std::map<std::string, std::shared_ptr<VariableRecord>> shared_variables;
  std::unordered_map<const Node*, GradientRule> custom_gradients;

 private:
  GraphState& graph_;
  int64_t seeded_ops_ = 0;
  std::unordered_map<std::string, int> name_counts_;
  std::unordered_map<const Node*, std::shared_ptr<VariableRecord>> records_;
};

}  // namespace tailrace
