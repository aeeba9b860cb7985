#pragma once

#include <bit>
#include <functional>
#include <mutex>
#include <span>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "base/function_ref.h"
#include "gpu/status.h"
#include "tailrace/tensor.h"

namespace tailrace::gpu {

/// Every argument of a launch is eight bytes: an address, an integer or a double.
using Word = int64_t;
using Words = std::vector<Word>;

inline Word address_of(const Tensor& tensor) { return reinterpret_cast<Word>(tensor.raw()); }
inline Word word_of(double value) { return std::bit_cast<Word>(value); }
inline void* pointer_in(Word word) { return std::bit_cast<void*>(word); }

/// Puts work on a stream: a kernel, a copy, or a library's plan. The work must follow from the
/// arguments alone, since a recording may stand in for the call.
using Launcher = std::function<void(cudaStream_t stream, const Word* arguments)>;
using Routine = std::shared_ptr<const Launcher>;

inline Routine routine_of(Launcher launcher) {
  return std::make_shared<const Launcher>(std::move(launcher));
}

/// All the work of the device, in order, on one stream. Launches gather in a batch until a result
/// is needed. A batch that has been seen before becomes a CUDA graph, and is then replayed by a
/// single call. The host's part of a run, with its checks and branches, still happens every time.
/// Thread-safe.
class Queue {
 public:
  /// Keeps other threads out, and makes the device the calling thread's current one.
  class Turn {
   public:
    explicit Turn(Queue& queue);
    Turn(const Turn&) = delete;
    Turn& operator=(const Turn&) = delete;
    ~Turn();

   private:
    std::lock_guard<std::recursive_mutex> lock_;
    int outer_device_ = 0;
  };

  Queue();

  cudaStream_t stream() const { return stream_; }
  void push(const Routine& routine, std::span<const Word> arguments);
  void push(const Routine& routine, std::initializer_list<Word> arguments) {
    push(routine, std::span(arguments.begin(), arguments.size()));
  }
  /// Starts what has been pushed. Others count on that work, so if it fails, all later calls do.
  void flush();
  /// The same, and waits for it.
  void wait();

  /// Starts what `pushes` pushes, which nothing counts on yet. If that throws, no harm is done.
  void try_out(FunctionRef<void()> pushes);
  /// The same several times, and gives its best time in milliseconds.
  float time(FunctionRef<void()> pushes);
  /// A graph must not outlive the memory that it names.
  void forget_recordings();

  int64_t launches() const { return launches_; }
  int64_t replayed_launches() const { return replayed_launches_; }

 private:
  struct Batch {
    std::vector<Routine> routines;
    Words words;  // For each launch: its routine's address, its number of arguments, and those.
  };
  struct Recording {
    Batch batch;                   // It holds the routines, so that their addresses stay theirs.
    Owned<cudaGraphExec_t> graph;  // Null if a library would not be recorded.
    uint64_t last_use = 0;
  };

  Batch batch_of(FunctionRef<void()> pushes);
  void start(const Batch& batch) const;
  Owned<cudaGraphExec_t> record(const Batch& batch, int repetitions) const;
  const Recording* recording_of(const Batch& batch);
  float time(const Owned<cudaGraphExec_t>& graph) const;

  std::recursive_mutex mutex_;
  cudaStream_t stream_ = nullptr;
  Batch batch_;
  int trials_ = 0;  // In progress, one within another.
  std::exception_ptr failure_;
  std::unordered_set<size_t> seen_;  // Hashes of batches.
  std::unordered_map<size_t, Recording> recordings_;
  uint64_t uses_ = 0;
  std::atomic<int64_t> launches_{0};
  std::atomic<int64_t> replayed_launches_{0};
};

}  // namespace tailrace::gpu
