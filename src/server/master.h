#pragma once

#include <deque>
#include <set>
#include <thread>

#include "server/hosted_session.h"
#include "server/listeners.h"

namespace tailrace::server {

/// By this a client knows one of our servers.
inline constexpr auto kDeviceDescription = "Tailrace";

/// TensorFlow's MasterService, for a single task. Its sessions share one store and one budget of
/// memory. Thread-safe.
class Master {
 public:
  /// The options must outlive it.
  explicit Master(const ServerOptions& options);

  /// It must outlive them.
  GrpcMethods methods();
  /// In Prometheus's text format.
  std::string metrics() const;

 private:
  struct Entry {
    std::shared_ptr<HostedSession> session;
    Clock::time_point last_used = Clock::now();
  };

  std::string open(const proto::ConfigProto& config, std::string_view graph_def);
  /// Throws ABORTED for a session that is gone, and for a request that has come before.
  std::shared_ptr<HostedSession> find(const std::string& handle, int64_t request_id = 0);
  void close_if(FunctionRef<bool(const std::string& handle, Entry& entry)> is_doomed);
  void close_abandoned();
  void drop_idle_buffers();

  const ServerOptions& options_;
  std::shared_ptr<Store> store_ = std::make_shared<Store>();
  std::shared_ptr<Allowance> allowance_;

  mutable std::mutex mutex_;
  std::map<std::string, Entry> sessions_;
  std::set<int64_t> recent_requests_;
  std::deque<int64_t> request_order_;
  std::jthread sweeper_;
};

}  // namespace tailrace::server
