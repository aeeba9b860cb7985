#include "compile/placed_stage.h"

#include <algorithm>

#include "ops/state/variable.h"

namespace tailrace {
namespace {

// The host is done with this many elements before a kernel would have started.
constexpr int64_t kFewIndices = 1024;

bool is_index_arithmetic(const Site& site) {
  const auto is_index = [](const Fact& fact) {
    return (kIntegers | kBool).has(fact.dtype) && fact.shape.elements() <= kFewIndices;
  };
  for (int i = 0; i < site.num_outputs(); ++i) {
    if (!is_index(site.output(i))) return false;
  }
  for (const Fact& input : site.inputs()) {
    if (!is_index(input)) return false;
  }
  return true;
}

VariableState* variable_behind(const Tensor& handle) {
  if (handle.dtype() != kResource || handle.size() != 1) return nullptr;
  return dynamic_cast<VariableState*>(handle.item<Handle>().get());
}

// They last for one step.
class PassingTwins : public Twins {
 public:
  PassingTwins(size_t inputs, DeviceMemory* device) : twins_(inputs), device_(device) {}

  Tensor& of(int index, const Tensor& input) override {
    Tensor& twin = twins_[index];
    if (!twin) twin = is_on_device(input) ? on_host(input) : device_->copy_of(input);
    return twin;
  }

 private:
  std::vector<Tensor> twins_;
  DeviceMemory* device_;
};

Offload offload_for(const BoundOp& op, Tensor* const* inputs, const Offload& asked) {
  if (!op.has(kReadsVariable | kWritesVariable) || op.inputs().empty()) return asked;
  const VariableState* variable = variable_behind(*inputs[0]);
  // NOLINTNEXTLINE(cppcoreguidelines-pro-type-static-cast-downcast): there is no other kind.
  return {variable != nullptr ? static_cast<Accelerator*>(variable->device()) : nullptr};
}

}  // namespace

PlacedStage::PlacedStage(const BoundOp& op, std::string_view node_name, Offload offload)
    : op_(&op),
      offload_(offload),
      on_host_(op, node_name),
      seen_(op, node_name, false),
      inputs_(op.inputs().size()) {}

void PlacedStage::run(RunContext& context, Tensor* const* inputs, const bool* expiring,
                      Tensor* outputs, Twins& twins) {
  if (const auto& defect = op_->defect()) throw Error(*defect);
  const auto bring_to_host = [&](bool only_constants) {
    for (int i = 0; i < std::ssize(inputs_); ++i) {
      if (only_constants && !op_->inputs()[i].is_const) continue;
      if (is_on_device(*inputs_[i])) inputs_[i] = &twins.of(i, *inputs_[i]);
    }
  };
  std::copy_n(inputs, inputs_.size(), inputs_.begin());
  bring_to_host(true);
  if (op_->has(kIgnoresElements)) {
    on_host_.run(context, inputs_.data(), expiring, outputs);
    return;
  }
  const Offload offload = offload_for(*op_, inputs, offload_);
  if (offload && try_device(offload, context, outputs, twins)) return;

  bring_to_host(false);
  std::vector<Tensor> handles;
  if (op_->has(kWritesVariable)) {
    for (const Tensor* input : inputs_) {
      if (variable_behind(*input) != nullptr) handles.push_back(*input);
    }
  }
  on_host_.run(context, inputs_.data(), expiring, outputs);
  // Views of a reference variable on the device have to see what the host wrote.
  for (const Tensor& handle : handles) {
    const VariableState& variable = variable_in(handle);
    if (variable.device() != nullptr && variable.is_initialized()) variable.read_on_device();
  }
}

bool PlacedStage::try_device(const Offload& offload, RunContext& context, Tensor* outputs,
                             Twins& twins) {
  if (!seen_.fits(inputs_.data())) {
    if (!offload.accelerator->runs(op_->name())) return false;
    kernel_.reset();
    seen_.see(inputs_.data(), context.store);
    is_index_arithmetic_ = is_index_arithmetic(seen_.site());
  }
  const auto is_away = [](const Tensor* input) { return is_on_device(*input); };
  if (is_index_arithmetic_ && std::ranges::none_of(inputs_, is_away)) return false;
  if (!kernel_) kernel_ = offload.accelerator->kernel(seen_.site(), offload.allows_tf32);
  if (!*kernel_) return false;
  DeviceCall call(seen_.site(), context, *offload.accelerator, twins, inputs_, outputs);
  (*kernel_)(call);
  return !call.is_declined();
}

std::vector<Tensor> run_placed(const BoundOp& op, std::vector<Tensor> inputs,
                               const Offload& offload, Store& store, std::string_view node_name) {
  check_runnable(op, inputs.size());
  RunContext context;
  context.store = &store;
  const auto expiring = std::make_unique<bool[]>(inputs.size());
  const std::vector<Tensor*> pointers = pointers_to(inputs);
  PassingTwins twins(inputs.size(), offload_for(op, pointers.data(), offload).accelerator);
  std::vector<Tensor> outputs(op.outputs().size());
  PlacedStage(op, node_name, offload)
      .run(context, pointers.data(), expiring.get(), outputs.data(), twins);
  return outputs;
}

bool can_offload(const BoundOp& op, const Accelerator& accelerator) {
  return op.role() != Role::kOrdinary || op.has(kIgnoresElements) || accelerator.runs(op.name());
}

}  // namespace tailrace
