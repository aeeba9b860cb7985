#pragma once

#include "base/function_ref.h"
#include "server/access.h"
#include "server/traffic.h"

// The two protocols. Each checks tokens, admits requests, limits their size and counts them. What a
// handler throws becomes the answer. The options and the Traffic must outlive a listener.

namespace tailrace::server {

class Listener {
 public:
  Listener() = default;
  Listener(const Listener&) = delete;
  Listener& operator=(const Listener&) = delete;
  /// Waits for the requests in progress.
  virtual ~Listener() = default;

  virtual std::string url() const = 0;
  /// Takes no more requests. It may wait for those in progress, and cancel them after `grace`.
  virtual void stop(std::chrono::milliseconds grace) = 0;
};

struct HttpAnswer {
  std::string body;
  const char* type = "application/json";
};
/// A GET has no body.
using HttpHandler = std::function<HttpAnswer(const std::string& path, const std::string* body)>;

/// It answers GET /healthz itself, to anyone.
std::unique_ptr<Listener> listen_for_http(const Address& address, const ServerOptions& options,
                                          Traffic& traffic, HttpHandler handler);

struct GrpcMethod {
  /// From one serialized message to another. A run inside it ends if the client goes away.
  std::function<std::string(std::string_view request)> answer;
  /// Whether it ends other requests, and so is let in when they fill the server.
  bool frees = false;
};
/// By path, as in "/package.Service/Method".
using GrpcMethods = std::map<std::string, GrpcMethod>;

std::unique_ptr<Listener> listen_for_grpc(const Address& address, const ServerOptions& options,
                                          Traffic& traffic, GrpcMethods methods);

}  // namespace tailrace::server
