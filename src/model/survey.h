#pragma once

#include <map>

#include "tailrace/graph.h"

namespace tailrace {

/// What a graph is made of, the functions that it calls included.
struct Survey {
  /// Nodes that share an op and a reason why they cannot run.
  struct Obstacle {
    std::string op;
    std::string reason;
    std::vector<std::string> nodes;
  };

  std::map<std::string, std::int64_t> op_counts;
  std::int64_t constant_bytes = 0;
  /// Of the variables whose shapes are known.
  std::int64_t variable_bytes = 0;
  std::vector<Obstacle> obstacles;
};

Survey survey(const Graph& graph);

}  // namespace tailrace
