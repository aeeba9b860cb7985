#pragma once

#include "graph/node.h"

namespace tailrace {

/// What the tensor is in every run that feeds nothing on the way to it, or null if that depends on
/// placeholders, state or control flow. Hold the graph's lock. Throws what its ops throw.
Tensor constant_value(Value value);

}  // namespace tailrace
