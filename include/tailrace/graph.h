#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tailrace/attr.h"

namespace tailrace {

class Graph;
class GraphState;
struct Node;
struct Output;
struct Consumer;

/// A node of a Graph. It is a cheap handle that keeps its graph alive.
class Operation {
 public:
  /// No operation: converts to false, and every other use throws INVALID_ARGUMENT.
  Operation() = default;

  explicit operator bool() const noexcept { return node_ != nullptr; }
  Graph graph() const;
  const std::string& name() const;
  /// The op that it runs, such as "Conv2D", or the name of a function.
  const std::string& type() const;
  const std::string& device() const;
  /// Every attribute, with defaults and those inferred from the inputs filled in.
  const Attrs& attrs() const;

  std::vector<Output> inputs() const;
  std::vector<Operation> control_inputs() const;
  std::vector<Operation> control_outputs() const;
  int num_outputs() const;
  Output output(int index = 0) const;
  std::vector<Output> outputs() const;
  /// How many tensors stand for the input, or the output, that the op's signature calls `name`.
  int input_list_size(std::string_view name) const;
  int output_list_size(std::string_view name) const;

  /// Why a run that needs this operation would fail whatever it is fed: an op that Tailrace does
  /// not run, a bad attribute, inputs that do not fit. Empty if there is no such reason.
  std::string defect() const;

  friend bool operator==(const Operation& a, const Operation& b) noexcept {
    return a.node_ == b.node_;
  }

 private:
  friend class GraphState;

  std::shared_ptr<GraphState> graph_;
  Node* node_ = nullptr;
};

/// One result of an operation: a tensor that has a value only during a run.
struct Output {
  Operation operation;
  int index = 0;

  explicit operator bool() const noexcept { return static_cast<bool>(operation); }
  /// As in "conv/Relu:0".
  std::string name() const;
  /// kInvalid for the outputs of an op that Tailrace has never heard of.
  DType dtype() const;
  /// Whether it is a reference variable's, which assignment ops take.
  bool is_reference() const;
  /// What is known of its shape before any run.
  Shape shape() const;
  /// In the order in which they were added.
  std::vector<Consumer> consumers() const;

  friend bool operator==(const Output&, const Output&) noexcept = default;
};

/// An operation that takes some Output as its input number `index`.
struct Consumer {
  Operation operation;
  int index = 0;
};

/// What is given for one input of an op's signature: a tensor, or a list of them.
struct Argument {
  Argument(Output output) : outputs{std::move(output)} {}
  Argument(const Operation& operation) : Argument(operation.output()) {}
  Argument(std::vector<Output> list) : outputs(std::move(list)), is_list(true) {}

  std::vector<Output> outputs;
  bool is_list = false;
};

/// An operation to add to a graph.
struct OperationSpec {
  std::string type;
  /// Must be free. If empty, the type is used, with a suffix such as "_1" where that is taken.
  std::string name = {};
  std::vector<Argument> inputs = {};
  /// Those with a default, and those that follow from the inputs, may be left out.
  Attrs attrs = {};
  std::vector<Operation> control_inputs = {};
  std::string device = {};
};

struct ImportOptions {
  /// Put, with a slash, before the name of every imported operation.
  std::string prefix = {};
  /// Wherever an imported operation takes a tensor named as a key ("x" or "x:1", without the
  /// prefix), it takes the graph's existing tensor instead.
  std::map<std::string, Output> input_map = {};
  /// For the operations that name no device.
  std::string default_device = {};
};

/// A dataflow graph. Copies are handles to the same graph.
///
/// Every function may be called from several threads, also while Sessions run the graph. One that
/// throws leaves the graph as it was. Only remove() and gradients() change operations that exist,
/// and no other thread may be using the handles of those.
class Graph {
 public:
  Graph();

  /// Checks the operation against its op's signature and shape rule, and adds it.
  Operation add(const OperationSpec& spec);
  /// Shorthands for the ops Const and Placeholder.
  Output constant(Tensor value, std::string name = {});
  Output placeholder(DType dtype, Shape shape = Shape::unknown(), std::string name = {});

  /// Adds the operations and functions of a GraphDef, binary or text. An operation that cannot run
  /// is still imported, and fails only the runs that need it; see Operation::defect.
  void import_graph_def(std::string_view graph_def, const ImportOptions& options = {});
  /// The graph as a binary GraphDef. Fields of imported graphs that Tailrace ignores are kept.
  std::string to_graph_def() const;
  /// The same in protobuf's text format.
  std::string to_graph_def_text() const;

  std::optional<Operation> find(std::string_view name) const;
  /// Throws NOT_FOUND, and suggests similar names.
  Operation operation(std::string_view name) const;
  /// The tensor called "name:index", or "name" for index 0. Throws as operation() does.
  Output output(std::string_view name) const;
  /// In the order in which they were added; those of an import come after their inputs.
  std::vector<Operation> operations() const;

  friend bool operator==(const Graph&, const Graph&) noexcept = default;

 private:
  friend class GraphState;
  explicit Graph(std::shared_ptr<GraphState> state);

  std::shared_ptr<GraphState> state_;
};

}  // namespace tailrace
