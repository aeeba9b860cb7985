#pragma once

#include <string>

// The registry as TensorFlow's messages.

namespace tailrace {

/// An OpList with the signature of every public op.
std::string serialized_op_list();

/// A KernelList with one CPU kernel for each op that runs.
std::string serialized_kernel_list();

}  // namespace tailrace
