#pragma once

#include "graph/op.h"
#include "ops/state/variable.h"

namespace tailrace {

/// The base of the ops that change elements of the variable that is their first input. The form for
/// reference variables has that reference as its output, and the one for resources has no output.
struct VariableUpdate : Op {
  static constexpr Traits traits = kWritesVariable;

  static void pass_on_reference(Call& c) {
    if (c.num_outputs() > 0) c.set_output(0, c.take_input(0));
  }
  static Grads gradient() { return {}; }
};

/// Throws unless the variable behind `handle` holds `dtype`.
inline VariableState& variable_of(const Tensor& handle, DType dtype) {
  VariableState& variable = variable_in(handle);
  if (variable.dtype() != dtype) {
    invalid("{} holds {}, not {}", variable.describe(), variable.dtype(), dtype);
  }
  return variable;
}

}  // namespace tailrace
