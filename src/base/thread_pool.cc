#include "base/thread_pool.h"

#include <pthread.h>

#include <algorithm>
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
#include "base/parallel.h"

namespace tailrace {
namespace {

// Long enough to bridge the serial steps between two parallel ones, and the gap between two runs.
constexpr auto kSpinTime = std::chrono::microseconds(200);
// More ranges than threads, so that a thread that is held up does not hold up the job.
constexpr int64_t kRangesPerThread = 4;
constexpr size_t kCacheLine = 64;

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

// Returns false if `ready` is still false after kSpinTime.
template <class Ready>
bool spin_until(const Ready& ready) {
  constexpr int kPausesPerClockRead = 64;
  if (ready()) return true;
  const auto deadline = std::chrono::steady_clock::now() + kSpinTime;
  do {
    for (int i = 0; i < kPausesPerClockRead; ++i) {
      if (ready()) return true;
      pause_cpu();
    }
  } while (std::chrono::steady_clock::now() < deadline);
  return false;
}

}  // namespace

class ThreadPool::Crew {
 public:
  explicit Crew(int threads) : shares_(threads) {
    static const int kRegistered = pthread_atfork(nullptr, nullptr, [] { ++fork_generation; });
    static_cast<void>(kRegistered);
  }
  Crew(const Crew&) = delete;
  Crew& operator=(const Crew&) = delete;

  ~Crew() {
    stopping_ = true;
    announce();
    for (std::thread& worker : workers_) worker.join();
  }

  bool is_from_before_fork() const { return generation_ != fork_generation; }

  // Returns false, having done nothing, if another caller's job is in progress.
  bool try_run(int64_t count, FunctionRef<void(int64_t)> task) {
    const std::unique_lock one_job(job_mutex_, std::try_to_lock);
    if (!one_job) return false;
    if (workers_.empty()) start_workers();

    const auto threads = std::ssize(shares_);
    for (int64_t i = 0; i < threads; ++i) {
      shares_[i].next.store(ceil_div(count * i, threads), std::memory_order_relaxed);
      shares_[i].end = ceil_div(count * (i + 1), threads);
    }
    task_ = &task;
    announce();
    work(task, 0);

    // Only the workers that joined are waited for, never one that is still waking up.
    task_ = nullptr;
    while (!spin_until([&] { return joined_ == 0; })) std::this_thread::yield();
    if (failed_.exchange(false)) std::rethrow_exception(std::exchange(failure_, nullptr));
    return true;
  }

 private:
  struct alignas(kCacheLine) Share {
    std::atomic<int64_t> next{0};
    int64_t end = 0;
  };

  void start_workers() {
    for (size_t i = 1; i < shares_.size(); ++i) {
      try {
        workers_.emplace_back([this, i, seen = job_number_.load()] { serve(i, seen); });
      } catch (const std::system_error&) {
        return;  // At the process's thread limit. The others take over the missing shares.
      }
    }
  }

  void announce() {
    ++job_number_;
    if (sleepers_ == 0) return;
    const std::lock_guard lock(sleep_mutex_);
    wake_.notify_all();
  }

  void serve(size_t own_share, uint64_t seen) {
    const Scope scope(nullptr);
    const auto has_news = [&] { return job_number_ != seen; };
    while (!stopping_) {
      if (!spin_until(has_news)) {
        std::unique_lock lock(sleep_mutex_);
        ++sleepers_;
        wake_.wait(lock, has_news);
        --sleepers_;
      }
      seen = job_number_;
      ++joined_;
      if (const auto* task = task_.load()) work(*task, own_share);
      --joined_;
    }
  }

  void work(FunctionRef<void(int64_t)> task, size_t own_share) {
    try {
      for (size_t i = 0; i < shares_.size(); ++i) {
        Share& share = shares_[(own_share + i) % shares_.size()];
        while (share.next.load(std::memory_order_relaxed) < share.end) {
          const int64_t index = share.next.fetch_add(1, std::memory_order_relaxed);
          if (index < share.end) task(index);
        }
      }
    } catch (...) {
      if (!failed_.exchange(true)) failure_ = std::current_exception();
    }
  }

  const int generation_ = fork_generation;
  std::vector<Share> shares_;
  std::vector<std::thread> workers_;
  std::mutex job_mutex_;
  std::atomic<bool> failed_{false};
  std::exception_ptr failure_;

  alignas(kCacheLine) std::atomic<uint64_t> job_number_{0};
  std::atomic<const FunctionRef<void(int64_t)>*> task_{nullptr};
  std::atomic<int> joined_{0};
  std::atomic<int> sleepers_{0};
  std::atomic<bool> stopping_{false};
  std::mutex sleep_mutex_;
  std::condition_variable wake_;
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
