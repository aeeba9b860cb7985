#pragma once

#include "tailrace/train.h"

namespace tailrace::train {

/// An optimizer as data: its Apply op, its slots, and what the op takes after them.
class OptimizerState {
 public:
  struct Slot {
    std::string name;
    double initial = 0;
  };

  static OptimizerState& of(const Optimizer& optimizer) { return *optimizer.state_; }

  /// The operations go under `scope_name`, by default the optimizer's name.
  Operation apply(const std::vector<VariableGradient>& gradients,
                  const std::optional<Variable>& step, std::string_view scope_name = {});
  std::optional<Variable> slot(const Variable& variable, std::string_view slot_name) const;

  std::string name;
  std::string op;
  std::vector<Slot> slots;
  std::vector<Input> before_gradient;
  std::vector<Input> after_gradient = {};
  Attrs attrs = {};
  /// Variables that hold these numbers to the power of the step come first among the op's scalars.
  std::vector<Input> powers_of = {};
  /// Whether the op takes its first two slots in the other order than they are made and named in.
  bool swaps_first_slots = false;

  std::vector<Variable> all_made = {};
  std::map<const Node*, std::vector<Variable>> slots_of = {};
  std::vector<Variable> powers = {};

 private:
  void make_slots(const Variable& variable);
  void make_powers(const Variable& first);
  Operation update(const Variable& variable, SparseGradient gradient) const;
};

}  // namespace tailrace::train
