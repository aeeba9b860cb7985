#pragma once

#include "graph/call.h"
#include "tailrace/attr.h"

namespace tailrace {

/// How a kernel calls a function of the graph's library. A Session is the host of its runs, and is
/// found in RunContext::host. Thread-safe.
class Host {
 public:
  Host() = default;
  Host(const Host&) = delete;
  Host& operator=(const Host&) = delete;
  virtual ~Host() = default;

  /// Runs `function` on this thread, with the Session's state and under the deadline, watcher and
  /// cancellation of `caller`, whose step must hold no lock on variables. Only the first call makes
  /// a plan. The function's seeded random ops have a stream for each `owner`, while that lives.
  virtual std::vector<Tensor> call(const FunctionName& function, Tensors arguments,
                                   const Handle& owner, const RunContext& caller) = 0;
};

}  // namespace tailrace
