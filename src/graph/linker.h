#pragma once

#include <map>
#include <unordered_map>

#include "graph/function.h"

namespace tailrace {

/// The parts of "node", "node:index", "^node" and, in a function, "node:output:index".
struct TensorName {
  explicit TensorName(std::string_view text);

  std::string_view node;
  std::string_view output;
  std::optional<int> index;
  bool is_control = false;
};

/// Turns the NodeDefs of a graph or a function, in any order, into connected nodes.
///
/// It is lenient: an unknown op, a bad attribute or inputs that do not fit become a node's defect.
/// Only what leaves no graph at all throws: a repeated name, a missing input, a cycle.
class Linker {
 public:
  /// In a function, `function_attrs` has the values of the placeholders among attributes.
  Linker(const FunctionLibrary& library, const Attrs* function_attrs)
      : library_(library), function_attrs_(function_attrs) {}

  /// `definition` must outlive the linker. `attrs` replace its own.
  void declare(const proto::NodeDef& definition, Attrs attrs = {});
  void define_argument(const std::string& name, Values list) { arguments_[name] = std::move(list); }
  /// Nodes that would take the tensor of that name take `value` instead.
  void remap(std::string_view name, Value value);

  /// The declared nodes, each after its inputs, and otherwise in the order of their declaration.
  Nodes link();

  /// After link().
  Node& node_named(std::string_view name) const;
  Values values_named(std::string_view name) const { return resolve(TensorName(name)); }

 private:
  struct Entry {
    const proto::NodeDef* definition;
    const OpType* type;
    Attrs attrs;
    std::vector<int> producers = {};  // Without those across a back edge.
    int outputs_used = 1;
    Node* node = nullptr;
    BoundOp* op = nullptr;
  };

  bool has_role(int entry, Role role) const;
  bool is_external(const TensorName& name) const;
  int entry_named(std::string_view name) const;
  void find_producers(int entry);
  std::vector<int> order() const;
  Values resolve(const TensorName& name) const;
  void connect(Entry& entry) const;
  void bind(Entry& entry) const;
  void finish(Entry& entry) const;

  const FunctionLibrary& library_;
  const Attrs* function_attrs_;
  std::vector<Entry> entries_;
  std::unordered_map<std::string_view, int> by_name_;
  std::map<std::string, Values, std::less<>> arguments_;
  std::map<std::pair<std::string_view, int>, Value> remapped_;
};

}  // namespace tailrace
