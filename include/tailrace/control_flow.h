#pragma once

#include "tailrace/building.h"

// Branches and loops. Each function given here is called once, to build its part of the graph. What
// it builds runs only when that part does, and may use any tensor or variable from outside.

namespace tailrace {

using Outputs = std::vector<Output>;

/// The results of `if_true` or of `if_false`, which must agree in number and dtypes.
Outputs cond(const Output& predicate, const std::function<Outputs()>& if_true,
             const std::function<Outputs()>& if_false, std::string_view name = {});

struct LoopOptions {
  /// What stays the same of each variable's shape. If empty, all that is known of the initial ones.
  std::vector<Shape> shape_invariants = {};
  std::string name = {};
};

/// Starts from `initial`, and replaces the variables by `body` of them while `condition` holds.
Outputs while_loop(const std::function<Output(const Outputs&)>& condition,
                   const std::function<Outputs(const Outputs&)>& body,
                   const std::vector<Input>& initial, const LoopOptions& options = {});

/// A sequence of tensors that a loop fills or reads one at a time, in constant time for each, and
/// that gradients pass through. It is a value: write gives a new one. To carry it through a loop,
/// pass its flow(), and use with_flow on the loop's variable.
class TensorArray {
 public:
  /// `size` elements, none written yet.
  TensorArray(DType dtype, const Input& size, const Shape& element_shape = Shape::unknown());
  /// The rows of a tensor.
  static TensorArray unstack(const Output& tensor);

  Output read(const Input& index) const;
  [[nodiscard]] TensorArray write(const Input& index, const Input& value) const;
  /// All elements along a new first axis.
  Output stack() const;
  Output size() const;

  const Output& flow() const { return flow_; }
  TensorArray with_flow(Output flow) const;

 private:
  TensorArray() = default;

  DType dtype_ = DType::kInvalid;
  Shape element_shape_;
  Output flow_;
};

}  // namespace tailrace
