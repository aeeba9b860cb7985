#pragma once

#include "model/excerpt.h"

namespace tailrace {

/// The work that a model does on its inputs, which is what a reader wants to see of its graph.
/// Constants, variables and shape arithmetic are folded into the steps that use them, and the nodes
/// that only pass values on, or into and round loops, have become edges.
struct Dataflow {
  struct Step {
    enum class Kind : uint8_t { kOp, kInput, kOutput };

    Kind kind = Kind::kOp;
    std::string name;
    /// For an input or output, its dtype and shape.
    std::string op;
    /// The number of floating-point or quantized values in the weights that it is first to use.
    double parameters = 0;
    /// Whether it is a product or a convolution.
    bool multiplies = false;
    bool cannot_run = false;
    /// Whether a loop or a branch goes by its result.
    bool decides = false;
    /// The innermost loop that it is in, counting from 1, or else 0.
    int loop = 0;
  };
  struct Edge {
    enum class Kind : uint8_t { kData, kNextIteration, kCondition };

    int from;
    int to;
    Kind kind;
    /// Unknown for a list or other handle.
    Shape shape;
  };

  /// Each after those that it takes, except from the previous iteration.
  std::vector<Step> steps;
  std::vector<Edge> edges;
};

Dataflow dataflow_of(const Excerpt& excerpt);

}  // namespace tailrace
