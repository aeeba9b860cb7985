#pragma once

#include <condition_variable>
#include <list>
#include <mutex>
#include <unordered_map>

#include "base/thread_pool.h"
#include "graph/graph_state.h"
#include "runtime/execution.h"
#include "tailrace/session.h"

namespace tailrace {

/// What stands behind a Session. Thread-safe.
class SessionState {
 public:
  /// A Request whose lists are borrowed.
  struct RequestView {
    std::span<const Value> feeds;
    std::span<const Value> fetches;
    std::span<Node* const> targets;
  };

  SessionState(const Graph& graph, const SessionOptions& options);

  static SessionState& of(const Session& session) { return *session.state_; }
  GraphState& graph() const { return GraphState::of(graph_); }
  Store& store() { return store_; }

  /// `fed` and `results` have one tensor for each feed and each fetch.
  void run(const RequestView& request, Tensors fed, std::span<Tensor> results,
           const RunOptions& options = {});
  void close();

 private:
  struct Prepared {
    bool serves(const RequestView& view) const;

    Request request;
    size_t hash = 0;
    uint64_t reshaped_variables = 0;
    Plan plan;
    std::vector<std::unique_ptr<Execution>> idle;  // Under the session's mutex.
  };
  using Cache = std::list<std::shared_ptr<Prepared>>;
  class Lease;

  std::shared_ptr<Prepared> find_prepared(const RequestView& request, size_t hash);
  std::shared_ptr<Prepared> prepare(const RequestView& request, size_t hash);
  void forget(Cache::iterator entry);

  Graph graph_;
  SessionOptions options_;
  std::shared_ptr<ThreadPool> pool_;
  Store store_;
  DerivedValues derived_{store_};
  std::atomic<bool> is_closed_{false};

  std::mutex mutex_;
  std::condition_variable run_ended_;
  int runs_ = 0;
  Cache cache_;  // The most recently used first.
  std::unordered_multimap<size_t, Cache::iterator> by_hash_;
};

}  // namespace tailrace
