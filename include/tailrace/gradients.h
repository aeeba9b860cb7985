#pragma once

#include <string>
#include <vector>

#include "tailrace/graph.h"

namespace tailrace {

struct GradientOptions {
  /// The gradient of the final result with respect to each of `ys`. If there are none, or for one
  /// that is null, ones are used.
  std::vector<Output> initial = {};
  /// The scope of the new operations, which must be free. If empty: "gradients", "gradients_1"...
  std::string prefix = {};
  /// Tensors to treat as constants.
  std::vector<Output> stop = {};
};

/// Adds operations that compute the gradient of the sum of `ys` with respect to each of `xs`. A
/// result is null where no gradient flows. Throws NOT_FOUND, and leaves the graph as it was, if an
/// op on the way has no gradient.
std::vector<Output> gradients(const std::vector<Output>& ys, const std::vector<Output>& xs,
                              const GradientOptions& options = {});

}  // namespace tailrace
