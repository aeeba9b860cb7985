#pragma once

#include "graph/to_function.h"
#include "tailrace/eager.h"

// What the doors need of eager execution beyond its public classes. Thread-safe.

namespace tailrace {

/// As TensorHandle::resolve, but with no copy of what is on the host.
Tensor shared_tensor(const TensorHandle& handle);

void add_function(const Context& context, const LooseFunction& function);
bool has_function(const Context& context, std::string_view name);
/// No call of it may be in progress, or queued. Throws NOT_FOUND.
void remove_function(const Context& context, std::string_view name);
/// The function, or else the op. It lasts as long as the context. Throws NOT_FOUND.
const OpType& type_named(const Context& context, std::string_view name);

}  // namespace tailrace
