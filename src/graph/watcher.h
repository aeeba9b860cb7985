#pragma once

#include <cstdint>

namespace tailrace {

/// While it lives, the runs of the thread that made it call `poll` now and then, between steps and
/// while they wait. `poll` stops a run by throwing an Error. Python handles its signals this way.
class Watcher {
 public:
  static constexpr std::int64_t kIntervalMilliseconds = 20;

  explicit Watcher(void (*poll)());
  Watcher(const Watcher&) = delete;
  Watcher& operator=(const Watcher&) = delete;
  ~Watcher();

  /// The calling thread's, or null.
  static Watcher* current();
  /// Does nothing on any other thread.
  void poll_if_due();

 private:
  void (*poll_)();
  Watcher* outer_;
  std::int64_t due_ = 0;
};

}  // namespace tailrace
