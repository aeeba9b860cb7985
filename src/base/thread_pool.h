#pragma once

#include <atomic>
#include <cstdint>
#include <memory>

#include "base/function_ref.h"

namespace tailrace {

/// Worker threads behind the functions of base/parallel.h.
///
/// Workers start on first need, spin briefly between jobs and then sleep. The pool does one job at
/// a time; a caller that finds it busy does its own work alone. It keeps working after a fork.
class ThreadPool {
 public:
  static constexpr int kMaxThreads = 1024;

  /// `threads` counts the caller, so 1 never starts a thread.
  explicit ThreadPool(int threads);
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;
  ~ThreadPool();

  /// A pool of that size, shared with everyone else who holds one. 0 means usable_cpus().
  static std::shared_ptr<ThreadPool> shared(int threads);

  int threads() const noexcept { return threads_; }

  /// See handover_nanoseconds.
  std::int64_t handover() const noexcept;

  /// See parallel_tasks.
  void run(std::int64_t count, FunctionRef<void(std::int64_t)> task);

  /// While it lives, the calling thread's parallel calls use `pool`, which may be null, and its
  /// arithmetic flushes denormals and rounds to nearest, as the workers' does.
  class Scope {
   public:
    explicit Scope(ThreadPool* pool) noexcept;
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope();

   private:
    ThreadPool* outer_pool_;
    std::uint64_t outer_float_mode_;
  };

 private:
  class Crew;

  int threads_;
  std::atomic<Crew*> crew_{nullptr};
};

/// The CPUs that this process may use, by its affinity mask and its cgroup's quota. At least 1.
int usable_cpus();

}  // namespace tailrace
