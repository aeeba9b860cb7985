#pragma once

#include "graph/accelerator.h"

namespace tailrace {

/// Tells the planner where nodes are to run. A node that asks for no device goes where its call
/// does, or else to the default device. Without one, it goes to the GPU if an input comes from
/// there.
struct Placement {
  std::optional<Offload> by_default = {};
  /// Empty for a request that names no kind of device. Without it, requests are ignored.
  std::function<std::optional<Offload>(std::string_view request)> of = {};
};

}  // namespace tailrace
