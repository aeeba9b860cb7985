#pragma once

#include "graph/bound_op.h"

namespace tailrace {

/// What an op's shape rule made of the inputs that it last saw.
class SeenInputs {
 public:
  /// `op` and `node_name` must outlive it. With `widens`, the facts have the computed dtype.
  SeenInputs(const BoundOp& op, std::string_view node_name, bool widens)
      : widens_(widens), site_(op, {}, {}, nullptr, node_name) {}
  SeenInputs(SeenInputs&&) noexcept = default;
  SeenInputs& operator=(SeenInputs&&) noexcept = default;
  SeenInputs(const SeenInputs&) = delete;
  SeenInputs& operator=(const SeenInputs&) = delete;
  ~SeenInputs() = default;

  /// Whether site() holds for these inputs.
  bool fits(Tensor* const* inputs) const {
    for (const Seen& seen : seen_) {
      const Tensor& input = **inputs++;
      if (input.dtype() != seen.dtype || input.shape() != seen.shape) return false;
      if (seen.value && !identical(input, seen.value)) return false;
    }
    return is_accepted_;
  }
  /// Checks the inputs, and applies the shape rule.
  void see(Tensor* const* inputs, Store* store);
  const Site& site() const { return site_; }

 private:
  struct Seen {
    DType dtype = kInvalid;
    Shape shape;
    Tensor value;
  };

  std::vector<Seen> seen_;
  bool is_accepted_ = false;
  bool widens_;
  Site site_;
  std::vector<Fact> input_facts_;
  std::vector<const Fact*> input_pointers_;
  std::vector<Fact> output_facts_;
};

/// An op made ready for the input shapes that it last saw. The one way that kernels run on the
/// host: in plans, in loop bodies, in constant folding and in eager calls. For one thread at a
/// time.
class Stage {
 public:
  /// `op` and `node_name` must outlive it.
  Stage(const BoundOp& op, std::string_view node_name) : seen_(op, node_name, true) {}

  /// The arguments are as for Call, with one for each input and output of the op.
  void run(RunContext& context, Tensor* const* inputs, const bool* expiring, Tensor* outputs) {
    if (!seen_.fits(inputs) || !kernel_) [[unlikely]] {
      specialize(context, inputs);
    }
    if (seen_.site().op().widens()) [[unlikely]] {
      run_widened(context, inputs, expiring, outputs);
      return;
    }
    Call call(seen_.site(), context, inputs, expiring, outputs);
    kernel_(call);
  }

 private:
  void specialize(RunContext& context, Tensor* const* inputs);
  void run_widened(RunContext& context, Tensor* const* inputs, const bool* expiring,
                   Tensor* outputs);

  Kernel kernel_;
  SeenInputs seen_;
};

std::vector<Tensor*> pointers_to(std::vector<Tensor>& tensors);
/// Throws if the op has a defect, or takes another number of inputs.
void check_runnable(const BoundOp& op, size_t inputs);

/// Runs an op once. Without a store, an op that needs one throws.
std::vector<Tensor> run_once(const BoundOp& op, std::vector<Tensor> inputs, Store* store = nullptr,
                             std::string_view node_name = {});

}  // namespace tailrace
