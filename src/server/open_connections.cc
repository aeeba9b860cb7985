#include "server/open_connections.h"

#include <sys/socket.h>

namespace tailrace::server {
namespace {

bool has_unread_bytes(int socket) {
  char byte = 0;
  return recv(socket, &byte, 1, MSG_PEEK | MSG_DONTWAIT) > 0;
}

}  // namespace

bool OpenConnections::admit(int socket) {
  std::unique_lock lock(mutex_);
  if (entries_.size() >= most_ && !shut_down_longest_idle()) return false;
  removed_.wait(lock, [&] { return entries_.size() < most_; });
  entries_[socket] = {};
  return true;
}

bool OpenConnections::shut_down_longest_idle() {
  auto longest = entries_.end();
  for (auto each = entries_.begin(); each != entries_.end(); ++each) {
    const auto& [socket, entry] = *each;
    const bool is_longer = longest == entries_.end() || entry.since < longest->second.since;
    // One whose request has just arrived is idle only until its thread wakes.
    if (entry.state == State::kIdle && is_longer && !has_unread_bytes(socket)) longest = each;
  }
  if (longest == entries_.end()) return false;
  longest->second.state = State::kShutDown;
  shutdown(longest->first, SHUT_RDWR);
  return true;
}

void OpenConnections::remove(int socket) {
  const std::lock_guard lock(mutex_);
  entries_.erase(socket);
  removed_.notify_one();
}

bool OpenConnections::begin_request(int socket) {
  const std::lock_guard lock(mutex_);
  State& state = entries_.at(socket).state;
  if (state == State::kShutDown) return false;
  state = State::kBusy;
  return true;
}

void OpenConnections::end_request(int socket) {
  const std::lock_guard lock(mutex_);
  Entry& entry = entries_.at(socket);
  if (entry.state == State::kBusy) entry = {};
}

}  // namespace tailrace::server
