#pragma once

#include <map>
#include <optional>

#include "tailrace/model.h"

// What can be told of a model without running it.

namespace tailrace {

/// A node of such an op runs only in the Python process that built it.
bool calls_python(std::string_view op);

/// Nodes that share an op and a reason why they cannot run. A fault of the graph as a whole, such
/// as a function that calls itself, has only a reason.
struct Obstacle {
  std::string op;
  std::string reason;
  std::vector<std::string> nodes;
};

/// What a graph is made of, the functions that it calls included.
struct Survey {
  struct Variable {
    DType dtype;
    Shape shape;
  };

  std::map<std::string, std::int64_t> op_counts;
  std::map<std::string, Variable> variables;
  std::int64_t constant_bytes = 0;
  /// Of the variables whose shapes are known.
  std::int64_t variable_bytes = 0;
  std::vector<Obstacle> obstacles;
};

Survey survey(const Graph& graph);

/// What a model reads from the serialized tf.train.Example messages of an input.
struct ExampleFeature {
  DType dtype;
  /// Of one example. A list of any length has the shape [?].
  Shape shape;
  bool is_required = false;
};
using ExampleFeatures = std::map<std::string, ExampleFeature>;

/// What one way of calling a model takes.
struct CallSurvey {
  /// All that would stop every run.
  std::vector<Obstacle> obstacles;
  /// Those that stop only a run which takes their branch.
  std::vector<Obstacle> obstacles_on_branches;

  /// Of its products and convolutions, two for each multiply-add. An input's first dimension counts
  /// as 1 if it is unknown, a loop's body counts once, and so does each way of a branch.
  double flops = 0;
  /// The products and convolutions that are left out, since their shapes are not known.
  int uncounted = 0;
  bool has_loops = false;

  /// By the name of the input, for those that are parsed as examples.
  std::map<std::string, ExampleFeatures> features;
};

/// `shapes` replace those of the inputs of the same names. `targets` are run as well.
CallSurvey survey(const Graph& graph, const Signature& signature,
                  std::map<std::string, Shape> shapes = {},
                  const std::vector<Operation>& targets = {});

}  // namespace tailrace
