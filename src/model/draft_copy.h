#pragma once

#include "compile/draft.h"
#include "model/build_context.h"

namespace tailrace {

/// What stands in a graph for the inputs and control inputs of a draft's results.
struct CopiedResults {
  Values values;
  std::vector<Node*> effects;
};

/// Adds the nodes that a draft's results need to the graph, with `arguments` for its feeds. Those
/// that would wait for nothing else wait for `gate`.
CopiedResults copy_draft(Draft& draft, Building& building, const Values& arguments,
                         const std::vector<Node*>& gate);

}  // namespace tailrace
