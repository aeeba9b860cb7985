#pragma once

#include <map>
#include <string>

#include "tailrace/model.h"

namespace tailrace {

struct DrawingOptions {
  /// How many levels of name scopes to show. With 0, as many as stay easy to read.
  int depth = 0;
  /// For inputs, by their names in the signature, in place of the shapes that the graph states.
  std::map<std::string, Shape> shapes = {};
  /// By the names that nodes have in a Trace. If there are any, they shade the boxes.
  std::map<std::string, double> seconds = {};
};

/// The way from a signature's inputs to its outputs, in Graphviz's language, for render_dot. Throws
/// RESOURCE_EXHAUSTED for more boxes than Graphviz lays out in reasonable time.
std::string to_dot(const Graph& graph, const Signature& signature, const DrawingOptions& options);

/// The same for the graph's likely inputs and outputs.
std::string to_dot(const Graph& graph, int depth = 0);

}  // namespace tailrace
