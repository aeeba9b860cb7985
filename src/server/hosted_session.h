#pragma once

#include <map>
#include <mutex>

#include "base/allowance.h"
#include "base/function_ref.h"
#include "graph/store.h"
#include "model/server.h"
#include "server/traffic.h"

namespace tailrace::proto {
class ConfigProto;
class PartialRunSetupRequest;
class RunStepRequest;
class RunStepResponse;
}  // namespace tailrace::proto

namespace tailrace::server {

/// One client's Session on a server. Thread-safe.
class HostedSession {
 public:
  /// The options must outlive it.
  HostedSession(const ServerOptions& options, const proto::ConfigProto& config,
                std::shared_ptr<Store> store, std::shared_ptr<Allowance> allowance);

  /// Adds to the graph, if it is at that version, and returns the next one.
  int64_t extend(std::string_view graph_def, int64_t version);
  std::string begin_partial_run(const proto::PartialRunSetupRequest& request);
  void run(proto::RunStepRequest& request, proto::RunStepResponse& response);
  const Session& session() const { return session_; }
  void close() { session_.close(); }

 private:
  struct Pending {
    PartialRun run;
    int feeds_and_fetches_left = 0;
  };

  void as_guest(FunctionRef<void()> work);
  std::vector<Tensor> run_stage(const std::string& handle, const Feeds& feeds,
                                const std::vector<Output>& fetches);

  const ServerOptions& options_;
  std::shared_ptr<Store> shared_store_;
  std::shared_ptr<Allowance> allowance_;
  Store own_store_;
  std::chrono::milliseconds timeout_;
  Session session_;

  std::mutex mutex_;
  int64_t version_ = 0;
  std::map<std::string, std::string> task_;  // The job, replica and task that the graph names.
  std::vector<Charge> graph_memory_;
  int64_t partial_runs_begun_ = 0;
  std::map<std::string, Pending> partial_runs_;  // The oldest first.
};

}  // namespace tailrace::server
