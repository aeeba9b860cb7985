#include "base/thread_pool.h"

#include <pthread.h>
#include <sched.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <condition_variable>
#include <exception>
#include <map>
#include <mutex>
#include <system_error>
#include <thread>
#include <utility>
#include <vector>

#include "base/arithmetic.h"
#include "base/float_mode.h"
#include "base/handover.h"
#include "base/parallel.h"

namespace tailrace {
namespace {

// Long enough to bridge the serial steps between two parallel ones, and the gap between two runs.
constexpr auto kSpinTime = std::chrono::microseconds(200);
// More ranges than threads, so that a thread that is held up does not hold up the job.
constexpr int64_t kRangesPerThread = 4;
// A worker that has done its share looks at this many others. On many cores, all would be too many.
constexpr size_t kNeighboursHelped = 4;
constexpr size_t kCacheLine = 64;
constexpr size_t kClosureBytes = 768;
// The time of a handover is the median of a few samples. It is forgotten for as many jobs as that
// takes, once in so many times that it is asked for.
constexpr int64_t kJobsPerSample = 4;
constexpr size_t kSamples = 5;
constexpr uint32_t kAnswersPerMeasurement = 8192;

thread_local ThreadPool* current_pool = nullptr;

// Threads do not survive a fork, so a crew is good only in the generation that started it.
std::atomic<int> fork_generation{0};

void pause_cpu() {
#if defined(__x86_64__)
  _mm_pause();
#else
  asm volatile("yield");
#endif
}

// Returns false if `ready` is still false after kSpinTime. On a busy machine the thread that is
// waited for may have been put on this very CPU, and then needs it.
template <class Ready>
bool spin_until(const Ready& ready, const std::atomic<int>& cpu_of_other) {
  constexpr int kPausesPerClockRead = 64;
  if (ready()) return true;
  const auto deadline = std::chrono::steady_clock::now() + kSpinTime;
  do {
    for (int i = 0; i < kPausesPerClockRead; ++i) {
      if (ready()) return true;
      pause_cpu();
    }
    if (sched_getcpu() == cpu_of_other.load(std::memory_order_relaxed)) std::this_thread::yield();
  } while (std::chrono::steady_clock::now() < deadline);
  return false;
}

}  // namespace

// Between cores that share no cache, each line that changes hands costs a few hundred nanoseconds.
// So a job is one line that the caller writes, and each thread has one line for its share.
class ThreadPool::Crew {
 public:
  using Task = FunctionRef<void(int64_t)>;
  /// The low bits of a share's claims count its tasks.
  static constexpr int kCountBits = 16;
  static constexpr int64_t kMostTasks = (1 << kCountBits) - 1;

  explicit Crew(int threads) : shares_(threads), expected_(threads) {
    static const int kRegistered = pthread_atfork(nullptr, nullptr, [] { ++fork_generation; });
    static_cast<void>(kRegistered);
  }
  Crew(const Crew&) = delete;
  Crew& operator=(const Crew&) = delete;

  ~Crew() {
    stopping_ = true;
    announce(nullptr, 0);
    for (std::thread& worker : workers_) worker.join();
  }

  int64_t handover() const { return handover_.load(std::memory_order_relaxed); }

  bool is_from_before_fork() const { return generation_ != fork_generation; }

  // Returns false, having done nothing, if another caller's job is in progress.
  bool try_run(int64_t count, Task task) {
    const std::unique_lock one_job(job_mutex_, std::try_to_lock);
    if (!one_job) return false;
    if (workers_.empty()) start_workers();

    // The caller goes through every share, so it never waits for a worker that is still waking up.
    const Job job{timed_announce(&task, count), &task, count};
    for (size_t i = 0; i < shares_.size(); ++i) work(job, i);
    for (size_t i = 0; i < shares_.size(); ++i) {
      expected_[i].done += first_task(count, i + 1) - first_task(count, i);
      const auto is_done = [&] { return shares_[i].done == expected_[i].done; };
      while (!spin_until(is_done, shares_[i].cpu)) std::this_thread::yield();
    }
    if (failed_) {
      failed_ = false;
      std::rethrow_exception(std::exchange(failure_, nullptr));
    }
    return true;
  }

 private:
  struct Job {
    uint64_t number;
    const Task* task;
    int64_t count;
  };
  struct alignas(kCacheLine) Share {
    std::atomic<uint64_t> claims{0};  // The last job that it had a task of, and how many.
    std::atomic<int64_t> done{0};     // In all jobs.
    std::atomic<int> cpu{-1};
  };
  struct alignas(kCacheLine) Expected {
    int64_t done = 0;
  };

  int64_t first_task(int64_t count, size_t share) const {
    return ceil_div(count * static_cast<int64_t>(share), std::ssize(shares_));
  }

  void start_workers() {
    for (size_t i = 1; i < shares_.size(); ++i) {
      try {
        workers_.emplace_back([this, i, seen = number_.load()] { serve(i, seen); });
      } catch (const std::system_error&) {
        return;  // At the process's thread limit. The others take over the missing shares.
      }
    }
  }

  // The number is odd while the rest is being written.
  uint64_t announce(const Task* task, int64_t count) {
    const uint64_t number = last_number_ += 2;
    number_.store(number - 1, std::memory_order_relaxed);
    cpu_.store(sched_getcpu(), std::memory_order_relaxed);
    task_.store(task, std::memory_order_release);
    count_.store(count, std::memory_order_release);
    number_ = number;
    if (sleepers_ > 0) {
      const std::lock_guard lock(sleep_mutex_);
      wake_.notify_all();
    }
    return number;
  }

  // Spinning workers hold the job's line, so writing it takes as long as any handover.
  uint64_t timed_announce(const Task* task, int64_t count) {
    if (last_number_ % (2 * kJobsPerSample) != 0 || sleepers_ > 0) return announce(task, count);
    const auto start = std::chrono::steady_clock::now();
    const uint64_t number = announce(task, count);
    samples_[sampled_++] =
        std::chrono::nanoseconds(std::chrono::steady_clock::now() - start).count();
    if (sampled_ == samples_.size()) {
      sampled_ = 0;
      std::ranges::sort(samples_);
      handover_.store(samples_[samples_.size() / 2], std::memory_order_relaxed);
    }
    return number;
  }

  void serve(size_t own, uint64_t seen) {
    const Scope scope(nullptr);
    const auto has_news = [&] { return number_ != seen; };
    while (!stopping_) {
      if (!spin_until(has_news, cpu_)) {
        std::unique_lock lock(sleep_mutex_);
        ++sleepers_;
        wake_.wait(lock, has_news);
        --sleepers_;
      }
      const Job job{number_, task_, count_};
      if (job.number % 2 != 0 || job.number != number_) continue;
      seen = job.number;
      if (first_task(job.count, own) == first_task(job.count, own + 1)) continue;
      // A task's closures lie up the caller's stack, and would be fetched one after another.
      for (size_t at = 0; at < kClosureBytes; at += kCacheLine) {
        __builtin_prefetch(reinterpret_cast<const char*>(job.task) + at);
      }
      shares_[own].cpu.store(sched_getcpu(), std::memory_order_relaxed);
      const size_t threads = shares_.size();
      const size_t helped = std::cmp_greater(job.count, threads) ? kNeighboursHelped : 0;
      for (size_t i = 0; i <= helped && i < threads; ++i) work(job, (own + i) % threads);
    }
  }

  // A job that has ended has no task left to claim, so a late worker never touches its closure.
  void work(const Job& job, size_t index) {
    Share& share = shares_[index];
    const int64_t first = first_task(job.count, index);
    const uint64_t none = job.number << kCountBits;
    const uint64_t all = none + (first_task(job.count, index + 1) - first);
    for (uint64_t seen = share.claims; std::max(seen, none) < all;) {
      const uint64_t next = std::max(seen, none);
      if (!share.claims.compare_exchange_weak(seen, next + 1)) continue;
      try {
        if (!failed_) (*job.task)(first + static_cast<int64_t>(next - none));
      } catch (...) {
        if (!failed_.exchange(true)) failure_ = std::current_exception();
      }
      ++share.done;
      seen = next + 1;
    }
  }

  // These seldom change.
  const int generation_ = fork_generation;
  std::vector<Share> shares_;
  std::atomic<int> sleepers_{0};
  std::atomic<bool> stopping_{false};
  std::atomic<bool> failed_{false};
  std::exception_ptr failure_;

  // The caller's.
  alignas(kCacheLine) std::mutex job_mutex_;
  uint64_t last_number_ = 0;
  std::vector<Expected> expected_;
  std::array<int64_t, kSamples> samples_{};
  size_t sampled_ = 0;
  std::vector<std::thread> workers_;
  std::mutex sleep_mutex_;
  std::condition_variable wake_;

  alignas(kCacheLine) std::atomic<uint64_t> number_{0};
  std::atomic<const Task*> task_{nullptr};
  std::atomic<int64_t> count_{0};
  std::atomic<int> cpu_{-1};

  alignas(kCacheLine) std::atomic<int64_t> handover_{0};
};

ThreadPool::ThreadPool(int threads) : threads_(std::clamp(threads, 1, kMaxThreads)) {}

ThreadPool::~ThreadPool() {
  const Crew* crew = crew_;
  if (crew != nullptr && !crew->is_from_before_fork()) delete crew;
}

std::shared_ptr<ThreadPool> ThreadPool::shared(int threads) {
  struct Pools {
    std::mutex mutex;
    std::map<int, std::weak_ptr<ThreadPool>> by_size;
  };
  static auto* const kPools = new Pools;  // Never destroyed: hosts open Sessions during exit.
  if (threads <= 0) threads = usable_cpus();
  const std::lock_guard lock(kPools->mutex);
  std::weak_ptr<ThreadPool>& known = kPools->by_size[threads];
  std::shared_ptr<ThreadPool> pool = known.lock();
  if (!pool) known = pool = std::make_shared<ThreadPool>(threads);
  return pool;
}

void ThreadPool::run(int64_t count, FunctionRef<void(int64_t)> task) {
  if (count > Crew::kMostTasks) {
    const int64_t half = count / 2;
    run(half, task);
    run(count - half, [&](int64_t i) { task(half + i); });
    return;
  }
  if (threads_ > 1 && count > 1) {
    Crew* crew = crew_;
    if (crew == nullptr || crew->is_from_before_fork()) {
      // A crew from before a fork is abandoned: its threads cannot be joined, nor its locks taken.
      auto fresh = std::make_unique<Crew>(threads_);
      if (crew_.compare_exchange_strong(crew, fresh.get())) crew = fresh.release();
    }
    const Scope no_nesting(nullptr);
    if (crew->try_run(count, task)) return;
  }
  for (int64_t i = 0; i < count; ++i) task(i);
}

ThreadPool::Scope::Scope(ThreadPool* pool) noexcept
    : outer_pool_(std::exchange(current_pool, pool)), outer_float_mode_(float_mode()) {
  set_float_mode(kKernelFloatMode);
}

ThreadPool::Scope::~Scope() {
  set_float_mode(outer_float_mode_);
  current_pool = outer_pool_;
}

int available_threads() noexcept { return current_pool != nullptr ? current_pool->threads() : 1; }

int64_t ThreadPool::handover() const noexcept {
  const Crew* crew = crew_;
  return crew != nullptr ? crew->handover() : 0;
}

int64_t handover_nanoseconds() noexcept {
  thread_local uint32_t answers = 0;
  const bool is_due = answers++ % kAnswersPerMeasurement <= kJobsPerSample * (kSamples + 1);
  return is_due || current_pool == nullptr ? 0 : current_pool->handover();
}

void parallel_tasks(int64_t count, FunctionRef<void(int64_t)> task) {
  if (current_pool != nullptr) {
    current_pool->run(count, task);
    return;
  }
  for (int64_t i = 0; i < count; ++i) task(i);
}

void parallel_for(int64_t count, int64_t cycles_each, FunctionRef<void(int64_t, int64_t)> body) {
  if (count <= 0) return;
  const double cycles =
      static_cast<double>(count) * static_cast<double>(std::max<int64_t>(cycles_each, 1));
  const int64_t threads = cycles < kCyclesWorthSplitting ? 1 : available_threads();
  if (threads == 1) {
    body(0, count);
    return;
  }
  const auto affordable = static_cast<int64_t>(std::min(
      2 * cycles / kCyclesWorthSplitting, static_cast<double>(threads * kRangesPerThread)));
  const int64_t ranges =
      std::min(count, affordable > threads ? affordable - (affordable % threads) : affordable);
  const int64_t length = count / ranges;
  const int64_t longer = count % ranges;
  parallel_tasks(ranges, [&](int64_t i) {
    const int64_t begin = (i * length) + std::min(i, longer);
    body(begin, begin + length + (i < longer ? 1 : 0));
  });
}

}  // namespace tailrace
