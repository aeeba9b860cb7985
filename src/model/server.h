#pragma once

#include <functional>

#include "tailrace/model.h"

// The way in to the server module. docs/serving.md describes what it offers.

namespace tailrace {

struct ServerOptions {
  /// A model, or a folder of numbered versions of one. With none, the server hosts Sessions.
  std::string model = {};
  /// What requests call the model. By default, the name of its file or folder.
  std::string name = {};
  /// Its `session` also limits hosted Sessions. A time or memory of zero means the default.
  LoadOptions load = {};

  /// HOST:PORT, or a port of 127.0.0.1. Port 0 is any free one. With neither, the usual ports.
  std::string http = {};
  std::string grpc = {};

  std::string token = {};
  /// PEM files.
  std::string certificate = {};
  std::string key = {};
  std::string client_ca = {};
  /// Allows an address beyond loopback with no token and no client certificates.
  bool open_to_anyone = false;
  /// The only folder that hosted graphs may touch. With none, they touch no file.
  std::string files = {};

  std::int64_t max_request_bytes = std::int64_t{64} << 20;
  int max_requests = 64;
  int max_sessions = 256;
  double idle_seconds = 3600;

  /// The most rows that are gathered into one run, and how long a request waits for others.
  int batch_rows = 1;
  double batch_wait_milliseconds = 2;

  /// The server's place in a cluster. With no job, it stands for whichever task a graph names.
  std::string job = {};
  int task = 0;

  /// Is told, on any thread, of versions that load or fail to.
  std::function<void(const std::string&)> report = {};
};

/// Answers on threads of its own. Destroying it stops it with no grace.
class Server {
 public:
  /// Returns once the model is loaded and the ports are open.
  static std::unique_ptr<Server> start(const ServerOptions& options);

  Server() = default;
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;
  virtual ~Server() = default;

  /// As in "http://127.0.0.1:8501" and "grpc://127.0.0.1:8500".
  virtual std::vector<std::string> urls() const = 0;
  /// Takes no more requests, and returns when those in progress have ended. Calls over gRPC that
  /// outlast `grace` are cancelled.
  virtual void stop(std::chrono::milliseconds grace) = 0;
};

}  // namespace tailrace

extern "C" tailrace::Server* tailrace_start_server(const tailrace::ServerOptions& options);
