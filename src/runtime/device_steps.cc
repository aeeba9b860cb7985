#include "runtime/device_steps.h"

namespace tailrace {

DeviceSteps::DeviceSteps(const Plan& plan, std::vector<Tensor>& slots)
    : plan_(plan), slots_(slots), twins_(slots.size()), stages_(plan.steps.size()) {}

void DeviceSteps::run(int index, RunContext& context, Tensor* const* inputs, const bool* expiring) {
  const Step& step = plan_.steps[index];
  step_ = &step;
  for (const int slot : step.inputs) {
    // It may have been written since it was copied.
    if (!is_pin(slot) && Storage::is_volatile(slots_[slot])) forget(slot);
  }
  std::optional<PlacedStage>& stage = stages_[index];
  if (!stage) stage.emplace(*step.op, step.name, step.offload);
  stage->run(context, inputs, expiring, slots_.data() + step.first_output, *this);
}

const Tensor& DeviceSteps::on_host(int slot) {
  return is_on_device(slots_[slot]) ? twin_of(slot) : slots_[slot];
}

void DeviceSteps::forget_run() {
  for (size_t slot = plan_.pins.size(); slot < twins_.size(); ++slot) {
    if (twins_[slot]) twins_[slot] = {};
  }
}

Tensor& DeviceSteps::of(int index, const Tensor& /*input*/) {
  return twin_of(step_->inputs[index]);
}

bool DeviceSteps::is_fixed(int index) const {
  const int slot = step_->inputs[index];
  return is_pin(slot) && !Storage::is_volatile(slots_[slot]);
}

Tensor& DeviceSteps::twin_of(int slot) {
  Tensor& twin = twins_[slot];
  if (twin) return twin;
  const Tensor& value = slots_[slot];
  if (is_on_device(value)) {
    twin = tailrace::on_host(value);
  } else if (is_pin(slot) && !Storage::is_volatile(value)) {
    const Plan::Pin& pin = plan_.pins[slot];
    twin = pin.source->copy_on(*plan_.accelerator, pin.output, value);
  } else {
    twin = plan_.accelerator->copy_of(value);
  }
  return twin;
}

}  // namespace tailrace
