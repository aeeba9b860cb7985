#pragma once

#include "tailrace/session.h"

namespace tailrace {

class ContextState;
struct HandleState;

/// A tensor on a device, which may still be being computed. Immutable and thread-safe, and it may
/// outlive its Context. Copies are handles to the same tensor.
class TensorHandle {
 public:
  /// On the first CPU. It shares the tensor's elements, so leave those as they are.
  TensorHandle(Tensor tensor);

  DType dtype() const;
  /// Where the op that made it was placed.
  const std::string& device() const;

  // These wait for it, and throw the error of the op that made it, or of one that that depended on.

  /// Where its elements are. Strings, handles and shapes are on the host, whatever made them.
  const std::string& backing_device() const;
  Shape shape() const;
  /// A copy that is the caller's to change.
  Tensor resolve() const;

 private:
  friend class ContextState;
  explicit TensorHandle(std::shared_ptr<HandleState> state) : state_(std::move(state)) {}

  std::shared_ptr<HandleState> state_;
};

struct ContextOptions {
  /// Whether execute returns at once, leaving ops to run in order on another thread.
  bool async = false;
  SessionOptions session = {};
};

/// Runs ops and functions one at a time, with no graph, on the kernels that graphs use. It holds
/// the state of their variables and tables. Thread-safe; copies are handles to the same context.
class Context {
 public:
  explicit Context(const ContextOptions& options = {});

  /// Runs the op or function `type`. The tensors of a list are given one after another, so where an
  /// op has several lists, `attrs` must give their lengths. `device` is as an operation's; see
  /// Session::placement.
  std::vector<TensorHandle> execute(std::string_view type, const std::vector<TensorHandle>& inputs,
                                    const Attrs& attrs = {}, std::string_view device = {});

  /// Makes the functions of a graph available to execute.
  void add_functions(const Graph& graph);

  std::vector<Device> devices() const;
  /// Throws NOT_FOUND if there is no such device.
  TensorHandle copy_to_device(const TensorHandle& handle, std::string_view device);

  /// Waits for every op so far. Throws the first error among them since the last call.
  void sync();

 private:
  friend class ContextState;

  std::shared_ptr<ContextState> state_;
};

}  // namespace tailrace
