#include "graph/watcher.h"

#include <ctime>
#include <utility>

namespace tailrace {
namespace {

thread_local Watcher* current_watcher = nullptr;

// The coarse clock is cheap enough to read at every step.
std::int64_t milliseconds_now() {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
  return (now.tv_sec * 1000) + (now.tv_nsec / 1'000'000);
}

}  // namespace

Watcher::Watcher(void (*poll)())
    : poll_(poll),
      outer_(std::exchange(current_watcher, this)),
      due_(milliseconds_now() + kIntervalMilliseconds) {}

Watcher::~Watcher() { current_watcher = outer_; }

Watcher* Watcher::current() { return current_watcher; }

void Watcher::poll_if_due() {
  if (current_watcher != this || milliseconds_now() < due_) return;
  poll_();
  due_ = milliseconds_now() + kIntervalMilliseconds;
}

}  // namespace tailrace
