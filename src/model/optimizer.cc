#include <algorithm>

#include "model/variables.h"
#include "tailrace/train.h"

namespace tailrace::train {

/// An optimizer as data: its Apply op, its slots, and what the op takes after them.
class OptimizerState {
 public:
  struct Slot {
    std::string name;
    double initial = 0;
  };

  Operation apply(const std::vector<VariableGradient>& gradients,
                  const std::optional<Variable>& step) {
    std::vector<VariableGradient> present = gradients;
    std::erase_if(present, [](const VariableGradient& each) { return !each.gradient; });
    require(!present.empty(), "no gradient reaches any of the {} variables", gradients.size());
    Building building(present[0].variable.graph());
    for (const VariableGradient& each : present) make_slots(each.variable);
    if (!powers_of.empty() && powers.empty()) make_powers(present[0].variable);

    const std::string scope = building.open_scope(name) + "/";
    std::vector<Operation> updates;
    for (const auto& [gradient, variable] : present) {
      const NameScope for_variable("update_" + variable.name());
      updates.push_back(update(variable, gradient));
    }
    if (!powers.empty()) {
      const ControlDependencies after(std::exchange(updates, {}));
      for (size_t i = 0; i < powers.size(); ++i) {
        updates.push_back(powers[i].assign(powers[i].read_value() * powers_of[i]).operation);
      }
    }
    if (step) {
      const ControlDependencies after(std::exchange(updates, {}));
      updates.push_back(step->assign_add(1).operation);
    }
    return group(updates, scope);
  }

  std::optional<Variable> slot(const Variable& variable, std::string_view slot_name) const {
    const auto owner = slots_of.find(Ledger::record_of(variable).node);
    const auto index = std::ranges::find(slots, slot_name, &Slot::name) - slots.begin();
    if (owner == slots_of.end() || index == std::ssize(slots)) return std::nullopt;
    return owner->second[index];
  }

  std::string name;
  std::string op;
  std::vector<Slot> slots;
  std::vector<Input> before_gradient;
  std::vector<Input> after_gradient = {};
  Attrs attrs = {};
  /// Variables that hold these numbers to the power of the step come first among the op's scalars.
  std::vector<double> powers_of = {};
  /// Whether the op takes its first two slots in the other order than they are made and named in.
  bool swaps_first_slots = false;

  std::vector<Variable> all_made = {};
  std::map<const Node*, std::vector<Variable>> slots_of = {};
  std::vector<Variable> powers = {};

 private:
  void make_slots(const Variable& variable) {
    std::vector<Variable>& own = slots_of[Ledger::record_of(variable).node];
    for (size_t i = own.size(); i < slots.size(); ++i) {
      own.push_back(make_companion(variable, variable.name() + "/" + name, [&] {
        require(variable.shape().is_known(), "'{}' needs a known shape to have slots",
                variable.name());
        return initializers::constant(slots[i].initial)(variable.shape(), variable.dtype());
      }));
      all_made.push_back(own.back());
    }
  }

  void make_powers(const Variable& first) {
    for (const double base : powers_of) {
      const std::string power_name = fmt::format("beta{}_power", powers.size() + 1);
      powers.push_back(make_companion(first, power_name, [&] { return to_output(base); }));
      all_made.push_back(powers.back());
    }
  }

  // Accumulators are not linear, so the rows that share an index have to be summed first.
  static SparseGradient without_repeats(const SparseGradient& gradient) {
    const Operation unique = build("Unique", {gradient.indices});
    const Output sums = build("UnsortedSegmentSum", {gradient.values, unique.output(1),
                                                     build("Size", {unique.output(0)})})
                            .output();
    return {sums, unique.output(0), gradient.dense_shape};
  }

  Operation update(const Variable& variable, SparseGradient gradient) const {
    const std::string prefix = variable.is_resource() ? "Resource" : "";
    const auto typed = [&](const Input& scalar) { return as_dtype(scalar, variable.dtype()); };
    if (gradient.indices && slots.empty()) {
      return build(prefix + "ScatterSub", {variable.handle(), gradient.indices,
                                           gradient.values * typed(before_gradient[0])});
    }
    // Adam moves every row, whether it has a gradient or not.
    if (gradient.indices)
      gradient = powers.empty() ? without_repeats(gradient) : SparseGradient{gradient.dense()};

    std::vector<Input> inputs = {variable.handle()};
    for (const Variable& slot : slots_of.at(Ledger::record_of(variable).node))
      inputs.emplace_back(slot.handle());
    if (swaps_first_slots) std::swap(inputs[1], inputs[2]);
    for (const Variable& power : powers) inputs.emplace_back(typed(power));
    for (const Input& scalar : before_gradient) inputs.emplace_back(typed(scalar));
    inputs.emplace_back(gradient.values);
    if (gradient.indices) inputs.emplace_back(gradient.indices);
    for (const Input& scalar : after_gradient) inputs.emplace_back(typed(scalar));
    return build(prefix + (gradient.indices ? "SparseApply" : "Apply") + op, inputs, attrs);
  }
};

namespace {

std::shared_ptr<OptimizerState> shared(OptimizerState state) {
  return std::make_shared<OptimizerState>(std::move(state));
}

}  // namespace

Optimizer Optimizer::sgd(const Input& rate) {
  return Optimizer(shared({"GradientDescent", "GradientDescent", {}, {rate}}));
}

Optimizer Optimizer::momentum(const Input& rate, double momentum, const MomentumOptions& options) {
  return Optimizer(shared({"Momentum",
                           "Momentum",
                           {{"momentum"}},
                           {rate},
                           {momentum},
                           {{"use_nesterov", options.use_nesterov}}}));
}

Optimizer Optimizer::adagrad(const Input& rate, const AdagradOptions& options) {
  return Optimizer(
      shared({"Adagrad", "Adagrad", {{"accumulator", options.initial_accumulator}}, {rate}}));
}

Optimizer Optimizer::adadelta(const Input& rate, const AdadeltaOptions& options) {
  return Optimizer(shared({"Adadelta",
                           "Adadelta",
                           {{"accum"}, {"accum_update"}},
                           {rate, options.rho, options.epsilon}}));
}

Optimizer Optimizer::rms_prop(const Input& rate, const RMSPropOptions& options) {
  OptimizerState state{"RMSProp",
                       "RMSProp",
                       {{"rms", 1}, {"momentum"}},
                       {rate, options.decay, options.momentum, options.epsilon}};
  if (options.centered) {
    state.op = "CenteredRMSProp";
    state.slots.insert(state.slots.begin() + 1, {"mg"});
    state.swaps_first_slots = true;
  }
  return Optimizer(shared(std::move(state)));
}

Optimizer Optimizer::adam(const Input& rate, const AdamOptions& options) {
  return Optimizer(shared({.name = "Adam",
                           .op = "Adam",
                           .slots = {{"m"}, {"v"}},
                           .before_gradient = {rate, options.beta1, options.beta2, options.epsilon},
                           .powers_of = {options.beta1, options.beta2}}));
}

Optimizer Optimizer::ftrl(const Input& rate, const FtrlOptions& options) {
  return Optimizer(shared({"Ftrl",
                           "Ftrl",
                           {{"accum", options.initial_accumulator}, {"linear"}},
                           {},
                           {rate, options.l1, options.l2, options.learning_rate_power}}));
}

std::vector<VariableGradient> compute_gradients(const Output& loss,
                                                const std::vector<Variable>& variables) {
  const std::vector<Variable> chosen =
      variables.empty() ? trainable_variables(loss.operation.graph()) : variables;
  require(!chosen.empty(), "the graph has no trainable variable");
  std::vector<Output> handles;
  for (const Variable& variable : chosen) handles.push_back(variable.handle());
  std::vector<VariableGradient> results;
  for (const SparseGradient& gradient : sparse_gradients({loss}, handles)) {
    results.push_back({gradient, chosen[results.size()]});
  }
  return results;
}

Operation Optimizer::minimize(const Output& loss, const MinimizeOptions& options) const {
  return apply_gradients(compute_gradients(loss, options.variables), options.global_step);
}

Operation Optimizer::apply_gradients(const std::vector<VariableGradient>& gradients,
                                     const std::optional<Variable>& global_step) const {
  return state_->apply(gradients, global_step);
}

std::optional<Variable> Optimizer::slot(const Variable& variable, std::string_view name) const {
  return state_->slot(variable, name);
}

std::vector<Variable> Optimizer::variables() const { return state_->all_made; }

}  // namespace tailrace::train
