#include "model/optimizer.h"

#include <algorithm>

#include "model/variables.h"

namespace tailrace::train {
namespace {

// Accumulators are not linear, so the rows that share an index have to be summed first.
SparseGradient without_repeats(const SparseGradient& gradient) {
  const Operation unique = build("Unique", {gradient.indices});
  const Output sums = build("UnsortedSegmentSum",
                            {gradient.values, unique.output(1), build("Size", {unique.output(0)})})
                          .output();
  return {sums, unique.output(0), gradient.dense_shape};
}

std::shared_ptr<OptimizerState> shared(OptimizerState state) {
  return std::make_shared<OptimizerState>(std::move(state));
}

}  // namespace

Operation OptimizerState::apply(const std::vector<VariableGradient>& gradients,
                                const std::optional<Variable>& step, std::string_view scope_name) {
  std::vector<VariableGradient> present = gradients;
  std::erase_if(present, [](const VariableGradient& each) { return !each.gradient; });
  require(!present.empty(), "no gradient reaches any of the {} variables", gradients.size());
  Building building(present[0].variable.graph());
  if (powers.empty()) make_powers(present[0].variable);
  for (const VariableGradient& each : present) make_slots(each.variable);

  const std::string scope = building.open_scope(scope_name.empty() ? name : scope_name) + "/";
  std::vector<Operation> updates;
  for (const auto& [gradient, variable] : present) {
    const NameScope for_variable("update_" + variable.name());
    updates.push_back(update(variable, gradient));
  }
  if (!powers.empty()) {
    const ControlDependencies after(std::exchange(updates, {}));
    for (size_t i = 0; i < powers.size(); ++i) {
      const Output next = powers[i].read_value() * as_dtype(powers_of[i], kFloat32);
      updates.push_back(powers[i].assign(next).operation);
    }
  }
  if (step) {
    const ControlDependencies after(std::exchange(updates, {}));
    updates.push_back(step->assign_add(1).operation);
  }
  return group(updates, scope);
}

std::optional<Variable> OptimizerState::slot(const Variable& variable,
                                             std::string_view slot_name) const {
  const auto owner = slots_of.find(Ledger::record_of(variable).node);
  const auto index = std::ranges::find(slots, slot_name, &Slot::name) - slots.begin();
  if (owner == slots_of.end() || index == std::ssize(slots)) return std::nullopt;
  return owner->second[index];
}

void OptimizerState::make_slots(const Variable& variable) {
  std::vector<Variable>& own = slots_of[Ledger::record_of(variable).node];
  for (size_t i = own.size(); i < slots.size(); ++i) {
    own.push_back(make_companion(variable, name, [&] {
      const Output value = to_output(slots[i].initial, variable.dtype());
      if (variable.shape().is_known()) return build("Fill", {variable.shape(), value}).output();
      return build("Fill", {build("Shape", {variable.value()}), value}).output();
    }));
    all_made.push_back(own.back());
  }
}

void OptimizerState::make_powers(const Variable& first) {
  for (const Input& base : powers_of) {
    powers.push_back(make_variable(first.graph(), fmt::format("beta{}_power", powers.size() + 1),
                                   {.trainable = false, .use_resource = first.is_resource()},
                                   [&] { return as_dtype(base, kFloat32); }));
    all_made.push_back(powers.back());
  }
}

Operation OptimizerState::update(const Variable& variable, SparseGradient gradient) const {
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
