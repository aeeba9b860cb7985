#pragma once

#include "compile/plan.h"
#include "runtime/device_steps.h"

namespace tailrace {

class Trace;

/// Follows a plan, one run at a time, on the caller's thread. It owns all that a run changes: the
/// slots, the buffers and the specialised kernels. These carry over, so later runs are cheap.
class Execution {
 public:
  /// The arguments must outlive it.
  Execution(const Plan& plan, Store& store, DerivedValues& derived,
            const std::atomic<bool>& cancelled, Host& host);

  /// One tensor for each feed and for each fetch of the plan. The results share no memory with
  /// anything. After a throw it can run again.
  void run(Tensors feeds, std::span<Tensor> results, const Deadline& deadline);

  /// Instead of run(), for a staged request: gives some of the feeds, by index, and runs what can
  /// run. It waits for blocked steps only if a fetch needs them, or if this stage `is_last`.
  std::vector<Tensor> advance(std::span<const int> feed_indices, Tensors feeds,
                              std::span<const int> fetch_indices, bool is_last,
                              const Deadline& deadline);

 private:
  /// Steps of one level that run in whatever order they can.
  struct Backlog {
    std::vector<int> pending;
    std::vector<bool> is_done;  // By step.
    std::unique_ptr<bool[]> never_expiring;
  };

  struct StepState {
    std::vector<Tensor*> inputs;
    std::optional<Stage> stage;
    bool needs_pins = true;
  };

  void drop_stale_pins();
  Tensor& filled(int slot);
  void run_steps(int begin, int end);
  bool run_step(int index, const bool* expiring);
  bool is_live(const Step& step) const;
  void run_kernel(int index, const bool* expiring);
  void run_traced(int index, const bool* expiring);
  void run_loop(int index);
  Backlog backlog_of(int begin, int end) const;
  void work_off(Backlog& backlog, FunctionRef<bool()> is_enough);
  void finish_out_of_order(int blocked, int end);
  Tensor fetched(size_t index);
  void release(const Step& step);
  void take_results(std::span<Tensor> results);
  void clear_slots();

  const Plan& plan_;
  DerivedValues& derived_;
  RunContext context_;
  Trace* trace_ = nullptr;
  std::vector<Tensor> slots_;
  std::vector<StepState> states_;
  std::unique_ptr<DeviceSteps> device_;  // Null unless the plan uses a GPU.
  std::vector<uint8_t> was_live_;        // By step.
  std::vector<uint64_t> pin_stamps_;
  uint64_t seen_writes_ = 0;
  bool loop_goes_on_ = false;
  std::optional<Backlog> staged_;
};

}  // namespace tailrace
