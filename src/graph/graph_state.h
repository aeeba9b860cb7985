#pragma once

#include <mutex>
#include <unordered_map>

#include "graph/function.h"
#include "tailrace/graph.h"

namespace tailrace {

namespace proto {
class GraphDef;
}

/// What stands behind a Graph. Nodes keep their address for as long as it lives.
///
/// Hold lock() to call any other non-static function, or to read a node's `uses`. The rest of a
/// node changes after the lock under which it was added only through redefine() and remove().
class GraphState : public std::enable_shared_from_this<GraphState> {
 public:
  GraphState();
  GraphState(const GraphState&) = delete;
  GraphState& operator=(const GraphState&) = delete;
  ~GraphState();

  [[nodiscard]] std::unique_lock<std::recursive_mutex> lock() const {
    return std::unique_lock(mutex_);
  }
  [[nodiscard]] std::unique_lock<std::recursive_mutex> try_lock() const {
    return {mutex_, std::try_to_lock};
  }

  /// Between the public handles and what they stand for. These need no lock, and throw
  /// INVALID_ARGUMENT for a null handle, a bad index, or one that belongs to another graph.
  static GraphState& of(const Graph& graph) { return *graph.state_; }
  static GraphState& of(const Operation& operation);
  Node& node_of(const Operation& operation) const;
  Value value_of(const Output& output) const;
  Values values_of(const std::vector<Output>& outputs) const;
  Graph handle() { return Graph(shared_from_this()); }
  Operation handle(Node& node);
  Output handle(Value value) { return {handle(*value.node), value.index}; }

  const Nodes& nodes() const { return nodes_; }
  void check_owns(const Node& node) const;
  Node* find(std::string_view name) const;
  /// Throws NOT_FOUND, and suggests similar names.
  Node& node_named(std::string_view name) const;

  /// `name`, or the first of name_1, name_2, ... that no node has.
  std::string unused_name(const std::string& name);
  /// Whether a node has this name, or one under it.
  bool is_scope_used(const std::string& scope) const;

  /// Takes nodes whose inputs are in the graph or among them. Adds none if a name is taken.
  void add(Nodes nodes);
  Node& add(std::unique_ptr<Node> node);
  /// Changes an input of a node that was added under the lock now held, to close a loop.
  static void reconnect(Node& node, int input, Value value);
  static void add_control(Node& node, Node& control);
  /// Has an older node compute the same outputs in another way. Plans that were made stay right.
  void redefine(Node& node, std::shared_ptr<const BoundOp> op, Values inputs,
                std::vector<Node*> controls);
  /// No other node may take their outputs. Control edges from them are dropped.
  void remove(const std::vector<Node*>& doomed);
  /// Takes back the nodes added under the lock now held, until `count` are left.
  void truncate(size_t count);

  FunctionLibrary& library() { return library_; }
  const FunctionLibrary& library() const { return library_; }

  /// Consumes the message: large constants are moved out of it.
  void import(const std::shared_ptr<proto::GraphDef>& message, const ImportOptions& options);
  void export_to(proto::GraphDef& message) const;
  /// All of an export but its nodes and functions.
  void export_remainder_to(proto::GraphDef& message) const;
  /// For exports alone. Throws if the function is noted to have another gradient.
  void note_gradient(const std::string& function, const std::string& gradient);

  /// By owner: what to tell, under the lock, of nodes that are about to be removed.
  std::map<const void*, std::function<void(const std::vector<Node*>&)>> removal_observers;
  /// What src/model keeps about this graph.
  std::unique_ptr<Object> ledger;

 private:
  mutable std::recursive_mutex mutex_;
  FunctionLibrary library_;
  Nodes nodes_;
  Nodes removed_;
  std::vector<std::shared_ptr<const BoundOp>> retired_ops_;
  std::unordered_map<std::string_view, Node*> by_name_;
  std::unordered_map<std::string, int> last_suffix_;
  /// All of the imported GraphDefs but their nodes and functions; null if there is none.
  std::unique_ptr<proto::GraphDef> remainder_;
};

/// A node that is not yet in the graph, as make_node gives, but with no name.
std::unique_ptr<Node> make_node_in(const GraphState& graph, const OperationSpec& spec);

void export_node(const Node& node, proto::NodeDef& message);

/// A GraphDef from its binary or text form. The error says so if the bytes are some other kind of
/// model file.
std::shared_ptr<proto::GraphDef> parse_graph_def(std::string_view bytes);

}  // namespace tailrace
