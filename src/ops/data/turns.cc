#include "ops/data/turns.h"

#include "graph/watcher.h"

namespace tailrace::data {

Turns::Turn::Turn(Turns& turns, const Object& holder, const RunContext& context) : turns_(turns) {
  std::unique_lock lock(turns.mutex_);
  if (turns.user_ == std::this_thread::get_id()) {
    fail(Code::kFailedPrecondition, "{} is used by a function that it calls", holder.describe());
  }
  const std::chrono::milliseconds interval(Watcher::kIntervalMilliseconds);
  while (!turns.ended_.wait_for(lock, interval, [&] { return turns.user_ == std::thread::id(); })) {
    lock.unlock();  // The watcher may wait for locks of its own.
    context.check_interrupt();
    lock.lock();
  }
  turns.user_ = std::this_thread::get_id();
}

Turns::Turn::~Turn() {
  const std::lock_guard lock(turns_.mutex_);
  turns_.user_ = {};
  turns_.ended_.notify_one();
}

}  // namespace tailrace::data
