#pragma once

#include "graph/bound_op.h"

namespace tailrace {

/// An op made ready for the input shapes that it last saw. The one way that kernels run: in plans,
/// in loop bodies, in constant folding and in eager calls. For one thread at a time.
class Stage {
 public:
  /// `op` and `node_name` must outlive it.
  Stage(const BoundOp& op, std::string_view node_name);
  Stage(Stage&&) noexcept = default;
  Stage& operator=(Stage&&) noexcept = default;
  Stage(const Stage&) = delete;
  Stage& operator=(const Stage&) = delete;
  ~Stage() = default;

  /// The arguments are as for Call, with one for each input and output of the op.
  void run(RunContext& context, Tensor* const* inputs, const bool* expiring, Tensor* outputs) {
    if (!fits(inputs)) [[unlikely]] {
      specialize(context, inputs);
    }
    if (site_.op().widens()) [[unlikely]] {
      run_widened(context, inputs, expiring, outputs);
      return;
    }
    Call call(site_, context, inputs, expiring, outputs);
    kernel_(call);
  }

 private:
  struct Seen {
    DType dtype = kInvalid;
    Shape shape;
    Tensor value;
  };

  bool fits(Tensor* const* inputs) const {
    for (const Seen& seen : seen_) {
      const Tensor& input = **inputs++;
      if (input.dtype() != seen.dtype || input.shape() != seen.shape) return false;
      if (seen.value && !identical(input, seen.value)) return false;
    }
    return static_cast<bool>(kernel_);
  }
  void specialize(RunContext& context, Tensor* const* inputs);
  void run_widened(RunContext& context, Tensor* const* inputs, const bool* expiring,
                   Tensor* outputs);

  std::vector<Seen> seen_;
  Kernel kernel_;
  Site site_;
  std::vector<Fact> input_facts_;
  std::vector<const Fact*> input_pointers_;
  std::vector<Fact> output_facts_;
};

/// Runs an op once. Without a store, an op that needs one throws.
std::vector<Tensor> run_once(const BoundOp& op, std::vector<Tensor> inputs, Store* store = nullptr,
                             std::string_view node_name = {});

}  // namespace tailrace
