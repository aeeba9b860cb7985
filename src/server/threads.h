#pragma once

#include <chrono>
#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace tailrace::server {

/// Gives each job a thread at once, since jobs may wait for each other. Threads are reused, and
/// callers limit the number of jobs. Destroying it waits for them all.
class Workers {
 public:
  Workers() = default;
  Workers(const Workers&) = delete;
  Workers& operator=(const Workers&) = delete;
  ~Workers();

  /// The job must not throw. If this throws, the job will not run.
  void start(std::function<void()> job);

 private:
  void work();

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<std::function<void()>> jobs_;
  std::size_t idle_ = 0;
  bool is_ending_ = false;
  std::vector<std::thread> threads_;
};

/// Calls a function a few times a second on a thread of its own, for as long as it lives. What the
/// function throws only ends that call.
std::jthread repeat(std::function<void()> chore);

}  // namespace tailrace::server
