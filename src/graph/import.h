#pragma once

#include "graph/to_function.h"

// Adding to a graph with the freedoms that TensorFlow's C API gives. Hold the graph's lock. What
// throws adds no node.

namespace tailrace {

/// A node's name in a GraphDef, with no prefix, and the index of one of its outputs.
using TensorKey = std::pair<std::string, int>;

struct ImportRequest {
  std::string prefix;
  std::string default_device;
  /// Whether a name, or the prefix, that is in use gets a suffix such as "_1".
  bool uniquify_names = false;
  bool uniquify_prefix = false;
  /// Whether a name that the GraphDef uses but does not define means the graph's own node.
  bool extends = false;
  /// What the graph gives in place of a tensor of the GraphDef, or of a control input from a node.
  std::map<TensorKey, Value> input_map;
  std::map<std::string, Node*> control_map;
  /// Every imported node runs after these.
  std::vector<Node*> control_inputs;
  std::vector<TensorKey> wanted_outputs;
  std::vector<std::string> wanted_nodes;
};

struct Imported {
  Values outputs;
  std::vector<Node*> nodes;
  /// The keys of the input map that the GraphDef neither defines nor uses.
  std::vector<TensorKey> unused_keys;
};

/// Takes a GraphDef, binary or text.
Imported import_into(GraphState& graph, std::string_view graph_def, const ImportRequest& request);

/// Exports name `gradient`, which may be null, as the function's gradient.
void add_function(GraphState& graph, const LooseFunction& function, const LooseFunction* gradient);

struct NodeRequest {
  std::string type;
  std::string name;
  std::string device = {};
  Values inputs = {};
  /// How many of `inputs` stand for each input of the signature.
  std::vector<int> lengths = {};
  std::vector<Node*> controls = {};
  Attrs attrs = {};
};

/// As Graph::add, but attributes need only obey the signature: those that the kernel would refuse
/// become the node's defect, and those that the op lacks are kept. In a graph that is to become a
/// function's body they may be placeholders.
Node& add_node(GraphState& graph, const NodeRequest& request);

}  // namespace tailrace
