#pragma once

#include "gpu/blocks.h"
#include "gpu/queue.h"
#include "graph/accelerator.h"

namespace tailrace::gpu {

/// The first GPU that CUDA shows the process.
class Device : public Accelerator {
 public:
  /// Throws if there is none.
  Device();

  Tensor allocate(DType dtype, const Shape& shape) override;
  void copy(const Tensor& from, Tensor& to) override;
  void bring_back(std::span<Tensor> tensors) override;

  int64_t memory_bytes() const override { return memory_bytes_; }
  bool runs(std::string_view type) const override;
  DeviceKernel kernel(const Site& site, bool allows_tf32) override;
  void flush() override { queue.flush(); }
  void trim() override;
  Counts counts() const override;

  /// As in 90, for "sm_90".
  int architecture() const { return architecture_; }
  /// Of `count` ways to push the same work, the fastest that runs, if any does. Work of few
  /// `operations` takes the first, since timing costs more. Throws only if memory was lacking.
  std::optional<size_t> fastest(size_t count, double operations, FunctionRef<void(size_t)> push);

  Queue queue;

 private:
  /// Part of the staging memory, and where on the host it is to go when the queue has finished.
  struct Arrival {
    const char* staged;
    char* destination;
    size_t bytes;
  };

  char* stage(size_t bytes);
  void wait();

  Blocks blocks_;
  int64_t memory_bytes_ = 0;
  int architecture_ = 0;
  Routine copying_;

  // Under the queue's lock. Copies pass through locked pages, so the device can read them later.
  char* staging_ = nullptr;
  size_t staged_bytes_ = 0;
  std::vector<Arrival> arrivals_;
  std::atomic<int64_t> bytes_sent_{0};
  std::atomic<int64_t> bytes_brought_back_{0};
};

/// It lasts as long as the process, since tensors may.
Device& device();

}  // namespace tailrace::gpu
