// The global step, clipping, learning-rate schedules and moving averages.

#include <algorithm>
#include <numbers>

#include "model/variables.h"
#include "tailrace/train.h"

namespace tailrace::train {
namespace {

Output apply(std::string_view type, const std::vector<Input>& inputs) {
  return build(type, inputs).output();
}

Output squared_norm(const SparseGradient& gradient) {
  return 2 * apply("L2Loss", {gradient.values});
}

// step / steps, which stops at 1 if `is_capped`.
Output progress(const Input& step, int64_t steps, bool staircase, bool is_capped) {
  require(steps > 0, "a schedule needs a positive number of steps, not {}", steps);
  const Output quotient = as_dtype(step, kFloat32) / steps;
  if (is_capped) return apply("Minimum", {quotient, 1});
  return staircase ? apply("Floor", {quotient}) : quotient;
}

}  // namespace

Variable global_step(const Graph& graph) {
  Building building(graph);
  for (const CollectionItem& item : get_collection(graph, collections::kGlobalStep)) {
    if (const auto* step = std::get_if<Variable>(&item)) return *step;
  }
  if (auto step = find_variable(graph, "global_step")) return *step;
  building.open_scope("");
  return Variable(0, "global_step",
                  {.dtype = kInt64,
                   .trainable = false,
                   .collections = {collections::kGlobalVariables, collections::kGlobalStep}});
}

std::vector<VariableGradient> clip_by_value(std::vector<VariableGradient> gradients, double low,
                                            double high) {
  for (auto& [gradient, variable] : gradients) {
    if (gradient)
      gradient.values = apply("Maximum", {apply("Minimum", {gradient.values, high}), low});
  }
  return gradients;
}

std::vector<VariableGradient> clip_by_norm(std::vector<VariableGradient> gradients, double limit) {
  for (VariableGradient& each : gradients) {
    if (each.gradient) each = clip_by_global_norm({each}, limit)[0];
  }
  return gradients;
}

Output global_norm(const std::vector<VariableGradient>& gradients) {
  std::vector<Output> squares;
  for (const auto& [gradient, variable] : gradients) {
    if (!gradient) continue;
    squares.push_back(
        as_dtype(squared_norm(gradient), squares.empty() ? variable.dtype() : squares[0].dtype()));
  }
  require(!squares.empty(), "there is no gradient to take the norm of");
  return apply("Sqrt", {build("AddN", {squares})});
}

std::vector<VariableGradient> clip_by_global_norm(std::vector<VariableGradient> gradients,
                                                  double limit) {
  require(limit > 0, "the limit must be positive, but is {}", limit);
  const Output scale = limit / apply("Maximum", {global_norm(gradients), limit});
  for (auto& [gradient, variable] : gradients) {
    if (gradient) gradient.values = gradient.values * as_dtype(scale, variable.dtype());
  }
  return gradients;
}

Output exponential_decay(double rate, const Input& step, int64_t steps, double decay,
                         bool staircase) {
  return rate * apply("Pow", {decay, progress(step, steps, staircase, false)});
}

Output inverse_time_decay(double rate, const Input& step, int64_t steps, double decay,
                          bool staircase) {
  return rate / (1 + decay * progress(step, steps, staircase, false));
}

Output polynomial_decay(double rate, const Input& step, int64_t steps, double end_rate,
                        double power) {
  return (rate - end_rate) * apply("Pow", {1 - progress(step, steps, false, true), power}) +
         end_rate;
}

Output cosine_decay(double rate, const Input& step, int64_t steps, double alpha) {
  const Output left =
      0.5 * (1 + apply("Cos", {std::numbers::pi * progress(step, steps, false, true)}));
  return rate * ((1 - alpha) * left + alpha);
}

Output piecewise_constant(const Input& step, const Ints& boundaries,
                          const std::vector<double>& rates) {
  require(rates.size() == boundaries.size() + 1 && std::ranges::is_sorted(boundaries),
          "the boundaries must be sorted, and one fewer than the rates");
  const Output passed = apply("Sum", {as_dtype(as_dtype(step, kInt64) > boundaries, kInt32), 0});
  return apply("GatherV2", {rates, passed, 0});
}

Operation MovingAverage::apply(const std::vector<Variable>& variables) {
  require(!variables.empty(), "there is no variable to average");
  Building building(variables[0].graph());
  const std::string scope = building.open_scope("ExponentialMovingAverage") + "/";
  Output decay = to_output(decay_);
  if (updates_) {
    const Output count = as_dtype(*updates_, kFloat32);
    decay = train::apply("Minimum", {decay, (1 + count) / (10 + count)});
  }
  std::vector<Operation> updates;
  for (const Variable& variable : variables) {
    if (std::ranges::count(shadows_, variable, &decltype(shadows_)::value_type::first) == 0) {
      shadows_.emplace_back(variable, make_companion(variable, "ExponentialMovingAverage",
                                                     [&] { return variable.value(); }));
      add_to_collection(variable.graph(), "moving_average_variables", variable);
    }
    const Variable shadow = average(variable);
    updates.push_back(
        shadow.assign_sub((shadow - variable) * as_dtype(1 - decay, variable.dtype())).operation);
  }
  return group(updates, scope);
}

Variable MovingAverage::average(const Variable& variable) const {
  for (const auto& [original, shadow] : shadows_) {
    if (original == variable) return shadow;
  }
  fail(Code::kNotFound, "the variable '{}' has no moving average; call apply first",
       variable.name());
}

}  // namespace tailrace::train
