#pragma once

#include <functional>
#include <map>

#include "graph/registry.h"

// Ops and kernels that are added while the process runs. They last as long as it does. Thread-safe.

namespace tailrace {

/// One way to run an op, for the nodes that meet its constraints.
struct AddedKernel {
  /// Returns the outputs. Runs may call it at once.
  using Compute = std::function<std::vector<Tensor>(const Call& call)>;

  /// Called before a node first runs, and for a stateful op once in each Session.
  std::function<Compute(const Site& site)> create;
  /// For some type attributes, the dtypes that it takes.
  std::map<std::string, DTypes> constraints = {};
  /// Must equal the node's attribute "_kernel".
  std::string label = {};
  /// Of those that suit a node, the highest is taken.
  int priority = 0;
};

/// `infer` answers through the Site, and may be empty. Throws as add_op does.
void define_op(OpSignature signature, std::function<void(const Site&)> infer);

/// For an op that is defined before or after this, or one of which only the signature is built in.
/// Throws ALREADY_EXISTS for a built-in op that runs.
void add_kernel(const std::string& op_name, AddedKernel kernel);

/// As load_plugin. If loading adds no kernel, the library's TF_InitKernel is called, if it has one.
std::vector<const OpType*> load_ops(const std::string& library);

/// Runs `registration`. What it throws is thrown on, and also fails the load_ops in progress on
/// this thread, since a plugin that is being loaded has nobody to tell.
void while_loading(FunctionRef<void()> registration);

}  // namespace tailrace
