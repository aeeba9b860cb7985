#include "server/threads.h"

#include <csignal>

namespace tailrace::server {

Workers::~Workers() {
  std::unique_lock lock(mutex_);
  is_ending_ = true;
  lock.unlock();
  changed_.notify_all();
  for (std::thread& thread : threads_) thread.join();
}

void Workers::start(std::function<void()> job) {
  std::unique_lock lock(mutex_);
  if (idle_ <= jobs_.size()) {
    threads_.emplace_back([this] { work(); });
    ++idle_;
  }
  jobs_.push_back(std::move(job));
  lock.unlock();
  changed_.notify_one();
}

void Workers::work() {
  // Writing to a client that has gone must not end the process.
  sigset_t broken_pipe;
  sigemptyset(&broken_pipe);
  sigaddset(&broken_pipe, SIGPIPE);
  pthread_sigmask(SIG_BLOCK, &broken_pipe, nullptr);

  std::unique_lock lock(mutex_);
  while (true) {
    changed_.wait(lock, [&] { return is_ending_ || !jobs_.empty(); });
    if (jobs_.empty()) return;
    std::function<void()> job = std::move(jobs_.front());
    jobs_.pop_front();
    --idle_;
    lock.unlock();
    job();
    job = nullptr;
    lock.lock();
    ++idle_;
  }
}

std::jthread repeat(std::function<void()> chore) {
  return std::jthread([chore = std::move(chore)](const std::stop_token& stop) {
    constexpr std::chrono::milliseconds kInterval{250};
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any stopped;
    while (!stopped.wait_for(lock, stop, kInterval, [&] { return stop.stop_requested(); })) {
      try {
        chore();
      } catch (const std::exception&) {
        continue;
      }
    }
  });
}

}  // namespace tailrace::server
