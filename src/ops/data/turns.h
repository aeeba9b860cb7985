#pragma once

#include <condition_variable>
#include <mutex>
#include <thread>

#include "graph/call.h"

namespace tailrace::data {

/// A lock that may be held for long, even while a function runs. A run that waits for it can still
/// be cancelled, time out or be stopped by its watcher.
class Turns {
 public:
  class Turn {
   public:
    /// Throws FAILED_PRECONDITION if this thread already has its turn at `holder`.
    Turn(Turns& turns, const Object& holder, const RunContext& context);
    Turn(const Turn&) = delete;
    Turn& operator=(const Turn&) = delete;
    ~Turn();

   private:
    Turns& turns_;
  };

 private:
  std::mutex mutex_;
  std::condition_variable ended_;
  std::thread::id user_;
};

}  // namespace tailrace::data
