#pragma once

#include <map>
#include <mutex>
#include <unordered_map>

#include "graph/accelerator.h"
#include "graph/node.h"

namespace tailrace {

class VariableState;

/// A node whose outputs follow from constants and variables alone: a folded constant, a batch
/// norm's scale, packed weights. Whoever holds one must also hold all that it is computed from.
class Derived {
 public:
  struct Input {
    Derived* source;
    int output;
  };

  bool depends_on_variables() const { return !variables_.empty(); }
  /// Differs from an earlier reading if a variable that it depends on has changed since.
  uint64_t stamp() const;
  /// A copy of `value`, which is that output and on the host. Runs share it. Thread-safe.
  Tensor copy_on(DeviceMemory& device, int output, const Tensor& value);

 private:
  friend class DerivedValues;

  bool is_fresh() const { return has_outputs_ && stamp_ == stamp(); }

  uint64_t serial_ = 0;
  std::shared_ptr<const BoundOp> op_;
  std::string name_;
  std::vector<Input> inputs_;
  const VariableState* handle_of_ = nullptr;
  Handle variable_;  // Keeps it alive, should it be removed from the store during a run.
  std::vector<const VariableState*> variables_;
  std::optional<Offload> offload_;  // Set if its inputs and outputs may be on a device.

  bool has_outputs_ = false;
  std::vector<Tensor> outputs_;
  uint64_t stamp_ = 0;

  std::mutex copies_mutex_;
  std::map<int, std::pair<Tensor, Tensor>> copies_;  // By output: the value, and its copy.
};

/// The derived values of one Session, which its plans share. Thread-safe.
class DerivedValues {
 public:
  explicit DerivedValues(Store& store) : store_(store) {}

  /// The one that applies the node's op to these inputs. `variable` is the one that the node gives
  /// a handle to, if any. A plan that uses a GPU gives an `offload`: what follows from variables is
  /// then computed as a step would be, and what follows from constants alone, on the host.
  std::shared_ptr<Derived> share(const Node& node, std::vector<Derived::Input> inputs,
                                 const VariableState* variable, std::optional<Offload> offload);

  /// An output, computed now unless it is kept and no variable behind it has changed, and the stamp
  /// for which it holds. It stays kept; of the steps on the way to it, only small ones do.
  std::pair<Tensor, uint64_t> get(Derived& wanted, int output, const RunContext& run);

 private:
  Store& store_;
  std::mutex mutex_;
  std::unordered_map<std::string, std::weak_ptr<Derived>> by_key_;
  size_t sweep_at_ = 0;
  uint64_t last_serial_ = 0;
};

}  // namespace tailrace
