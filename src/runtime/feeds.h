#pragma once

#include "graph/graph_state.h"
#include "tailrace/session.h"

namespace tailrace {

/// The two halves of a caller's Feeds, which must outlive it.
struct SplitFeeds {
  SplitFeeds(const GraphState& graph, const Feeds& feeds) {
    for (const auto& [output, tensor] : feeds) {
      values.push_back(graph.value_of(output));
      pointers.push_back(&tensor);
    }
  }
  Tensors tensors() const { return {pointers.data(), static_cast<int>(pointers.size())}; }

  Values values;
  std::vector<const Tensor*> pointers;
};

}  // namespace tailrace
