#pragma once

#include "graph/graph_state.h"

namespace tailrace {

/// Which part of a graph is to be a function.
struct FunctionSpec {
  std::string name;
  /// Adds "_" and a hash of the definition to the name, so that different functions differ in name.
  bool append_hash = false;
  /// The body; by default, all that the outputs and control outputs need beyond the inputs. A node
  /// that only gives inputs, such as their placeholder, is left out either way.
  std::optional<std::vector<Node*>> nodes = {};
  /// Any tensors of the graph but references. They become the arguments.
  Values inputs = {};
  Values outputs = {};
  /// One for each output, or none to name them after their nodes.
  std::vector<std::string> output_names = {};
  /// What every call must run. In a body with no Switch, the nodes that change state run anyway.
  std::vector<Node*> control_outputs = {};
  std::vector<std::string> control_output_names = {};
  std::string description = {};
};

/// A function that belongs to no graph, with all that it takes to call it.
struct LooseFunction {
  const std::string& name() const;
  /// Adds all of it or, if a name stands for another definition there, throws and adds nothing.
  void add_to(FunctionLibrary& library) const;

  std::shared_ptr<const proto::FunctionDef> definition;
  /// The functions that it uses, however indirectly.
  std::vector<std::shared_ptr<const proto::FunctionDef>> nested = {};
};

/// Hold the graph's lock. The graph is left as it is, and the result does not depend on it. Throws
/// INVALID_ARGUMENT if the body takes a tensor that is neither in it nor an input.
LooseFunction to_function(const GraphState& graph, const FunctionSpec& spec);

/// A definition, with those functions of `library` that it uses.
LooseFunction with_nested(std::shared_ptr<const proto::FunctionDef> definition,
                          const FunctionLibrary& library);

}  // namespace tailrace
