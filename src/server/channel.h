#pragma once

#include <chrono>
#include <memory>
#include <string>

namespace google::protobuf {
class Message;
}

namespace tailrace::server {

/// A connection to a MasterService, with the token and the certificates that the environment names.
/// It never sends a request twice. Thread-safe.
class Channel {
 public:
  /// Takes HOST:PORT, grpc://HOST:PORT or grpcs://HOST:PORT. With `pings`, it notices within
  /// seconds a server that has vanished; TensorFlow's servers hang up on clients that do so.
  Channel(const std::string& target, bool pings);
  Channel(const Channel&) = delete;
  Channel& operator=(const Channel&) = delete;
  ~Channel();

  /// Throws the server's error, or UNAVAILABLE. The thread's Watcher can interrupt it.
  void call(const char* method, const google::protobuf::Message& request,
            google::protobuf::Message& response, std::chrono::milliseconds timeout = {});
  /// Ends the calls in progress with CANCELLED.
  void cancel_calls();

 private:
  struct Insides;

  std::unique_ptr<Insides> insides_;
};

}  // namespace tailrace::server
