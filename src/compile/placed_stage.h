#pragma once

#include "graph/accelerator.h"
#include "graph/stage.h"

namespace tailrace {

/// As Stage, where tensors may be on a device. The op runs where it is asked to, except that
///  - an op on a variable runs where the variable is;
///  - arithmetic on a few integers that are on the host, such as shapes and counters, stays there;
///  - the host runs what the device has no kernel for.
class PlacedStage {
 public:
  /// `op` and `node_name` must outlive it.
  PlacedStage(const BoundOp& op, std::string_view node_name, Offload offload);

  void run(RunContext& context, Tensor* const* inputs, const bool* expiring, Tensor* outputs,
           Twins& twins);

 private:
  bool try_device(const Offload& offload, RunContext& context, Tensor* outputs, Twins& twins);

  const BoundOp* op_;
  Offload offload_;
  Stage on_host_;
  SeenInputs seen_;
  std::optional<DeviceKernel> kernel_;  // Asked for on first use.
  bool is_index_arithmetic_ = false;
  std::vector<Tensor*> inputs_;
};

/// As run_once. The inputs and the outputs may be on either side.
std::vector<Tensor> run_placed(const BoundOp& op, std::vector<Tensor> inputs,
                               const Offload& offload, Store& store, std::string_view node_name);

/// Whether asking for this op on the accelerator can put it there, or leave its tensors there.
bool can_offload(const BoundOp& op, const Accelerator& accelerator);

}  // namespace tailrace
