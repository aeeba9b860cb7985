#pragma once

#include <map>
#include <mutex>

#include "graph/host.h"
#include "runtime/execution.h"

namespace tailrace {

class GraphState;

/// The plans of the functions that one Session's kernels call.
class FunctionHost final : public Host {
 public:
  /// The arguments must outlive it.
  FunctionHost(GraphState& graph, Store& store, DerivedValues& derived, bool optimize)
      : graph_(graph), store_(store), derived_(derived), optimize_(optimize) {}

  std::vector<Tensor> call(const FunctionName& function, Tensors arguments, const Handle& owner,
                           const RunContext& caller) override;
  /// Forgets all plans. No call may be in progress.
  void clear();

 private:
  struct Prepared;

  std::shared_ptr<Prepared> prepared(const FunctionName& function, const std::string& name,
                                     const Handle& owner);
  void forget_orphans();

  GraphState& graph_;
  Store& store_;
  DerivedValues& derived_;
  bool optimize_;
  std::mutex mutex_;
  std::map<std::string, std::shared_ptr<Prepared>> by_name_;
};

}  // namespace tailrace
