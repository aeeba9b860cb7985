#pragma once

#include "compile/plan.h"
#include "tailrace/remote.h"

// The way in to the client in the server module.

namespace tailrace {

/// A session on a server. Each call first sends what has been added to the graph. Thread-safe.
class RemoteSession {
 public:
  RemoteSession() = default;
  RemoteSession(const RemoteSession&) = delete;
  RemoteSession& operator=(const RemoteSession&) = delete;
  virtual ~RemoteSession() = default;

  virtual const std::vector<Device>& devices() const = 0;
  /// With the handle of a partial run, one stage of it.
  virtual std::vector<Tensor> run(const Request& request, Tensors fed, const RunOptions& options,
                                  const std::string& partial_run) = 0;
  virtual std::string begin_partial_run(const Request& request) = 0;
  /// Cancels the calls in progress. A server that cannot be told reclaims the session by itself.
  virtual void close() = 0;
};

}  // namespace tailrace

extern "C" {
tailrace::RemoteSession* tailrace_open_session(const std::string& target,
                                               const tailrace::Graph& graph,
                                               const tailrace::remote::Options& options);
void tailrace_reset_target(const std::string& target, const std::vector<std::string>& containers);
}
