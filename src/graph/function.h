#pragma once

#include <map>
#include <mutex>

#include "graph/node.h"
#include "graph/registry.h"

namespace tailrace {

namespace proto {
class FunctionDef;
}

class FunctionLibrary;

/// A function's nodes, for one choice of its attributes.
struct FunctionBody {
  /// The arguments' placeholders come first, and every node comes after its inputs.
  Nodes nodes;
  int num_arguments = 0;
  Values results;
  /// What a call must run even if no result needs it.
  std::vector<Node*> effects;
};

/// A function of a graph's library. Immutable and thread-safe.
class Function {
 public:
  explicit Function(std::shared_ptr<const proto::FunctionDef> definition);

  const proto::FunctionDef& definition() const { return *definition_; }
  /// For a node that calls it by naming it as its op.
  const OpType& type() const { return type_; }
  /// Built on first use, and kept.
  const FunctionBody& body(const Attrs& attrs, const FunctionLibrary& library) const;

 private:
  std::shared_ptr<const proto::FunctionDef> definition_;
  OpType type_;
  mutable std::mutex mutex_;
  mutable std::map<std::string, FunctionBody> bodies_;
};

/// Functions by name. Copies share them.
class FunctionLibrary {
 public:
  /// Adding the same definition again does nothing. Throws if the name has another.
  void add(std::shared_ptr<const proto::FunctionDef> definition);

  /// Frees the name. The function itself lasts, for the nodes that call it. Throws NOT_FOUND.
  void remove(std::string_view name);

  /// Null if there is no function of that name.
  const Function* find(std::string_view name) const;
  /// The function, or else the op, of that name; null if there is neither.
  const OpType* find_type(std::string_view name) const;
  /// The same, but throws NOT_FOUND and suggests similar names.
  const OpType& type_named(std::string_view name) const;
  /// Throws NOT_FOUND.
  const FunctionBody& body(const FunctionName& function) const;

  /// In the order in which they were added.
  const std::vector<std::shared_ptr<const Function>>& functions() const { return functions_; }

 private:
  std::vector<std::shared_ptr<const Function>> functions_;
  std::vector<std::shared_ptr<const Function>> removed_;
  std::map<std::string_view, const Function*> by_name_;
};

/// The functions that a node names in its attributes, or calls as its op.
std::vector<FunctionName> functions_used_by(const Node& node);
/// The function that a node with Role::kCall calls.
FunctionName callee_of(const Node& node);

}  // namespace tailrace
