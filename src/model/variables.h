#pragma once

#include "model/build_context.h"

namespace tailrace {

/// A new variable named `name` under the current name scope of `graph`, outside every branch, loop
/// and control dependency. `initial_value` builds under that name.
Variable make_variable(const Graph& graph, std::string_view name, const VariableOptions& options,
                       FunctionRef<Output()> initial_value);

/// The rules of get_variable. Gives what is shared under a full name, or nothing if the caller is
/// to make it and share it. `shape` and `dtype` are checked if they are given.
std::optional<Variable> find_shared(const Graph& graph, const std::string& name, Reuse reuse,
                                    const std::optional<Shape>& shape, DType dtype);
void share_as(const std::string& name, const Variable& variable);

/// A variable of the same kind as `primary` that is not trained. As in TensorFlow, it is named
/// "PRIMARY/NAME" under the current variable scope.
Variable make_companion(const Variable& primary, const std::string& name,
                        FunctionRef<Output()> initial_value);

/// The handle of a variable's state in a session.
Tensor handle_in(const Session& session, const Variable& variable);

/// A number as a constant of that dtype, or a tensor cast to it.
Output as_dtype(const Input& input, DType dtype);

}  // namespace tailrace
