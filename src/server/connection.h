#pragma once

#include <sys/types.h>

#include <array>

#include "server/access.h"
#include "server/traffic.h"

struct ssl_ctx_st;
struct ssl_st;

namespace tailrace::server {

/// Owns a file descriptor.
class Descriptor {
 public:
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&&) = delete;
  ~Descriptor();

  int number() const { return number_; }

 private:
  int number_;
};

/// A socket that listens, and does not block. Sets the port, if that was 0.
Descriptor listen_on(Address& address);

/// Null if the options have no certificate. Throws if their files do not make sense.
std::shared_ptr<ssl_ctx_st> tls_settings(const ServerOptions& options);

/// A client's socket, which does not block, with TLS if there are settings for it. No client can
/// make it read more, or wait longer, than it has been allowed.
class Connection {
 public:
  Connection(Descriptor socket, ssl_ctx_st* tls);

  int socket() const { return socket_.number(); }
  /// From now on.
  void allow(int64_t bytes, std::chrono::seconds time);
  /// False if time runs out, or `interruption` becomes readable, before the client sends anything.
  bool await_request(int interruption);

  /// As read(2). Sends what has been written first.
  ssize_t read(char* into, size_t size);
  void write(std::string_view bytes) { unsent_ += bytes; }
  bool flush();
  /// Lets the client finish sending, for a moment. Closing with bytes unread would reset the
  /// connection, and the client would never see why it was refused.
  void linger();

 private:
  bool wait_for(short events, int interruption = -1) const;
  ssize_t transfer(char* bytes, size_t size, bool sends);

  Descriptor socket_;
  std::unique_ptr<ssl_st, void (*)(ssl_st*)> tls_;
  int64_t allowance_ = 0;
  Clock::time_point deadline_;
  std::array<char, 16384> buffer_{};
  std::string_view unread_;
  std::string unsent_;
};

}  // namespace tailrace::server
