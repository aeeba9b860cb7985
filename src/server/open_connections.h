#pragma once

#include <condition_variable>
#include <map>
#include <mutex>

#include "server/traffic.h"

namespace tailrace::server {

/// Limits the number of connections, by their sockets, so that those with no request in progress
/// cannot keep others out. One thread admits them, and any may call the rest.
class OpenConnections {
 public:
  explicit OpenConnections(std::size_t most) : most_(most) {}

  /// At the limit, shuts down the one that has been idle longest, and waits for its removal. False
  /// if none is idle. A new one is idle.
  bool admit(int socket);
  /// Call it before the socket is closed.
  void remove(int socket);

  /// False if it has been shut down, and so could not be answered.
  bool begin_request(int socket);
  void end_request(int socket);

 private:
  enum class State : std::uint8_t { kIdle, kBusy, kShutDown };
  struct Entry {
    State state = State::kIdle;
    Clock::time_point since = Clock::now();
  };

  bool shut_down_longest_idle();

  std::size_t most_;
  std::mutex mutex_;
  std::condition_variable removed_;
  std::map<int, Entry> entries_;
};

}  // namespace tailrace::server
