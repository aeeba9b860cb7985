#pragma once

#include "compile/draft.h"
#include "graph/graph_state.h"
#include "tailrace/model.h"

namespace tailrace {

/// Shapes for a signature's inputs, by their names there, in place of those that the graph states.
using InputShapes = std::map<std::string, Shape>;

/// A private copy of what a signature's outputs need, for looking at. Calls are written out under
/// the names that their nodes have in a Trace, and shapes are followed through them and round
/// loops. It holds the graph's lock, and nothing else may be built on this thread while it lives.
class Excerpt {
 public:
  /// Throws if a function is missing, malformed or recursive.
  Excerpt(const Graph& graph, const Signature& signature, const InputShapes& shapes = {},
          const std::vector<Operation>& targets = {});

  const FunctionLibrary& library() const { return graph_.library(); }
  /// Each after its inputs, except across a back edge. They include the inputs that are used.
  const std::vector<Node*>& nodes() const { return nodes_; }
  /// Also those that give only such results of a call as nothing takes.
  std::vector<Node*> all_nodes() const;
  const std::map<std::string, Value>& inputs() const { return inputs_; }
  const std::map<std::string, Value>& outputs() const { return outputs_; }

 private:
  void infer_shapes();

  GraphState& graph_;
  std::unique_lock<std::recursive_mutex> lock_;
  Draft draft_;
  std::vector<Node*> nodes_;
  std::map<std::string, Value> inputs_;
  std::map<std::string, Value> outputs_;
};

/// Whether it is the Merge through which a loop carries a variable.
bool is_loop_head(const Node& node);

/// Two for each multiply-add of a product or convolution, and 0 for any other op. Empty if a shape
/// that matters is not known.
std::optional<double> flops_of(const Node& node);

}  // namespace tailrace
