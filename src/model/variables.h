#pragma once

#include "model/build_context.h"

namespace tailrace {

/// A new variable named `name` under the current name scope of `graph`, outside every branch, loop
/// and control dependency. `initial_value` builds under that name.
Variable make_variable(const Graph& graph, std::string_view name, const VariableOptions& options,
                       FunctionRef<Output()> initial_value);

/// A variable of the same kind as `primary` that is not trained, with this name from the root.
Variable make_companion(const Variable& primary, const std::string& name,
                        FunctionRef<Output()> initial_value);

/// The handle of a variable's state in a session.
Tensor handle_in(const Session& session, const Variable& variable);

/// A number as a constant of that dtype, or a tensor cast to it.
Output as_dtype(const Input& input, DType dtype);

}  // namespace tailrace
