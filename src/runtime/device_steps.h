#pragma once

#include "compile/placed_stage.h"
#include "compile/plan.h"

namespace tailrace {

/// What an Execution needs besides, if its plan uses a GPU. A slot's value stays on the side that
/// made it, and is copied to the other, once, when a step there asks for it.
class DeviceSteps : private Twins {
 public:
  /// The arguments must outlive it.
  DeviceSteps(const Plan& plan, std::vector<Tensor>& slots);

  /// The kernel of step number `index`.
  void run(int index, RunContext& context, Tensor* const* inputs, const bool* expiring);
  const Tensor& on_host(int slot);

  /// The slot is about to lose its value.
  void forget(int slot) { twins_[slot] = {}; }
  /// The same for all but the pins.
  void forget_run();

 private:
  Tensor& of(int index, const Tensor& input) override;
  bool is_fixed(int index) const override;
  Tensor& twin_of(int slot);
  bool is_pin(int slot) const { return std::cmp_less(slot, plan_.pins.size()); }

  const Plan& plan_;
  std::vector<Tensor>& slots_;
  std::vector<Tensor> twins_;                       // By slot.
  std::vector<std::optional<PlacedStage>> stages_;  // By step.
  const Step* step_ = nullptr;                      // The one that is running.
};

}  // namespace tailrace
