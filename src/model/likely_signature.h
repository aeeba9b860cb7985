#pragma once

#include "tailrace/model.h"

namespace tailrace {

/// For a graph that states no signature: the tensors that nothing consumes, and the placeholders
/// that they need. For one that is set up for training: its predictions, and the inputs from which
/// its layers make them.
Signature likely_signature(const Graph& graph);

/// Drops the inputs that the outputs do not need, and adds the placeholders that they still do.
void settle_inputs(const Graph& graph, Signature& signature);

}  // namespace tailrace
