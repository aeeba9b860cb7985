#pragma once

#include <condition_variable>
#include <list>
#include <mutex>
#include <unordered_map>

#include "base/allowance.h"
#include "base/thread_pool.h"
#include "graph/graph_state.h"
#include "runtime/devices.h"
#include "runtime/execution.h"
#include "runtime/function_host.h"
#include "tailrace/session.h"

namespace tailrace {

class RemoteSession;

/// What stands behind a Session. Thread-safe.
class SessionState {
 public:
  /// A Request whose lists are borrowed.
  struct RequestView {
    std::span<const Value> feeds;
    std::span<const Value> fetches;
    std::span<Node* const> targets;
  };

  /// What a session has in place of its own: a server's session that does its runs, or on a server,
  /// the store and the allowance that all sessions share.
  struct Borrowed {
    std::shared_ptr<RemoteSession> remote;
    std::shared_ptr<Store> store;
    std::shared_ptr<Allowance> allowance;
  };

  SessionState(const Graph& graph, const SessionOptions& options, Borrowed borrowed = {});
  SessionState(const SessionState&) = delete;
  SessionState& operator=(const SessionState&) = delete;
  ~SessionState();

  static Session open(const Graph& graph, const SessionOptions& options, Borrowed borrowed);
  static SessionState& of(const Session& session) { return *session.state_; }
  GraphState& graph() const { return GraphState::of(graph_); }
  /// Null for a session in this process.
  RemoteSession* remote() const { return remote_.get(); }
  /// Throws UNIMPLEMENTED for a remote session.
  Store& store();
  const Devices& devices() const { return devices_; }

  /// `fed` and `results` have one tensor for each feed and each fetch.
  void run(const RequestView& request, Tensors fed, std::span<Tensor> results,
           const RunOptions& options = {});
  /// One op that has a kernel and does not block, with no plan. Tensors may be on either side.
  std::vector<Tensor> run_alone(const BoundOp& op, std::vector<Tensor> inputs,
                                std::string_view name, const Offload& offload = {});

  /// For runs of other kinds. `work` has the session's threads, and close() waits for it. The
  /// others are for use inside it, plan() under the graph's lock.
  void as_run(FunctionRef<void()> work);
  Plan plan(const Request& request);
  std::unique_ptr<Execution> new_execution(const Plan& plan);
  Deadline deadline(const RunOptions& options) const;

  /// Frees the memory that is kept only to make later runs quick.
  void drop_idle_buffers();
  void close();
  /// Throws CANCELLED once it is closed.
  void check_open() const;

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

  /// Keeps what a thread last ran. A repeated run then writes to no memory that other threads use.
  struct alignas(64) Lane {
    bool try_enter() { return is_taken.exchange(1) == 0; }
    void leave();

    std::atomic<int> is_taken{0};
    uint64_t removals = 0;
    std::shared_ptr<Prepared> prepared;
    std::unique_ptr<Execution> execution;
  };
  static constexpr size_t kLanes = 64;

  bool is_ready(const Lane& lane, const RequestView& request) const;
  std::unique_ptr<Execution> spare_execution(const Prepared& prepared);

  std::shared_ptr<Prepared> find_prepared(const RequestView& request, size_t hash);
  std::shared_ptr<Prepared> prepare(const RequestView& request, size_t hash);
  void forget(Cache::iterator entry);
  void forget(const std::vector<Node*>& removed);

  Graph graph_;
  SessionOptions options_;
  std::shared_ptr<RemoteSession> remote_;
  Devices devices_;
  std::shared_ptr<ThreadPool> pool_;
  std::shared_ptr<Allowance> allowance_;
  std::shared_ptr<Store> shared_store_;
  Store own_store_;
  Store& store_ = shared_store_ ? *shared_store_ : own_store_;
  DerivedValues derived_{store_};
  FunctionHost functions_{graph(), store_, derived_, options_.optimize};
  std::atomic<bool> is_closed_{false};

  std::atomic<uint64_t> removals_{0};  // Of nodes, each of which outdates every plan.
  std::array<Lane, kLanes> lanes_;

  std::mutex mutex_;
  std::condition_variable run_ended_;
  int runs_ = 0;
  Cache cache_;  // The most recently used first.
  std::unordered_multimap<size_t, Cache::iterator> by_hash_;
};

/// Throws unless each tensor has the dtype of the value that it is fed to.
void check_feeds(std::span<const Value> feeds, Tensors fed);

}  // namespace tailrace
