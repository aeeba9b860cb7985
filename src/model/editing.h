#pragma once

#include "graph/graph_state.h"

// Changing nodes that are already in a graph. Sessions heed a change from their next run on. No
// other thread may be using the nodes concerned. What throws changes nothing.

namespace tailrace {

/// Adds to what is known of a tensor before any run, for the nodes that are built on it later.
void refine_shape(const Graph& graph, Value value, const Shape& shape);
void set_contents(const Graph& graph, Value handle, std::vector<Fact> contents);

void set_device(const Graph& graph, Node& node, std::string device);
/// These refuse what would make a cycle, or change the number or the dtypes of the node's outputs.
void set_input(const Graph& graph, Node& node, int input, Value value);
void set_controls(const Graph& graph, Node& node, std::vector<Node*> controls);
/// Without a value, the attribute goes back to its default, if it has one.
void set_attr(const Graph& graph, Node& node, std::string_view name, std::optional<Attr> value);

/// Removes the nodes and functions that `kept` do not need, and returns the number of those nodes.
int remove_unused(const Graph& graph, const std::vector<Node*>& kept);

}  // namespace tailrace
