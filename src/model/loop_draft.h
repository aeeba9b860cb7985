#pragma once

#include "tailrace/control_flow.h"

namespace tailrace {

/// A while loop whose condition and body are built as graphs of their own, as the C API does it.
struct LoopDraft {
  /// A graph with a placeholder for each loop variable.
  struct Part {
    Graph graph;
    Outputs variables;
  };

  explicit LoopDraft(Outputs initial_values);

  /// Adds the loop to the graph of the initial values, and returns the variables' final values.
  /// `goes_on` is a tensor of the condition's graph, and `next` are of the body's. The loop calls
  /// the two as functions.
  Outputs finish(const Output& goes_on, const Outputs& next, const std::string& name) const;

  Outputs initial;
  Part condition;
  Part body;
};

}  // namespace tailrace
