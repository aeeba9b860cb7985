#pragma once

#include "tailrace/gradients.h"
#include "tailrace/variable.h"

// Optimizers and what goes with them. Their arithmetic, and the names of the variables that they
// make, are TensorFlow's, so checkpoints go both ways.

namespace tailrace::train {

struct VariableGradient {
  /// Null where none flows.
  SparseGradient gradient;
  Variable variable;
};

/// With no `variables`, the graph's trainable ones.
std::vector<VariableGradient> compute_gradients(const Output& loss,
                                                const std::vector<Variable>& variables = {});

struct MomentumOptions {
  bool use_nesterov = false;
};
struct AdagradOptions {
  double initial_accumulator = 0.1;
};
struct AdadeltaOptions {
  double rho = 0.95;
  double epsilon = 1e-8;
};
struct RMSPropOptions {
  double decay = 0.9;
  double momentum = 0;
  double epsilon = 1e-10;
  bool centered = false;
};
struct AdamOptions {
  double beta1 = 0.9;
  double beta2 = 0.999;
  double epsilon = 1e-8;
};
struct FtrlOptions {
  double learning_rate_power = -0.5;
  double initial_accumulator = 0.1;
  double l1 = 0;
  double l2 = 0;
};

struct MinimizeOptions {
  /// By default the graph's trainable ones.
  std::vector<Variable> variables = {};
  /// Goes up by one after each update.
  std::optional<Variable> global_step = {};
};

class OptimizerState;

/// Builds updates of variables from their gradients. The first one for a variable makes its slots,
/// which have to be initialised like any variable. Copies share their slots. A learning rate is a
/// number or a scalar tensor.
class Optimizer {
 public:
  static Optimizer sgd(const Input& learning_rate);
  static Optimizer momentum(const Input& learning_rate, double momentum,
                            const MomentumOptions& options = {});
  static Optimizer adagrad(const Input& learning_rate, const AdagradOptions& options = {});
  static Optimizer adadelta(const Input& learning_rate, const AdadeltaOptions& options = {});
  static Optimizer rms_prop(const Input& learning_rate, const RMSPropOptions& options = {});
  static Optimizer adam(const Input& learning_rate = 0.001, const AdamOptions& options = {});
  static Optimizer ftrl(const Input& learning_rate, const FtrlOptions& options = {});

  /// An operation that takes one step each time that it is run.
  Operation minimize(const Output& loss, const MinimizeOptions& options = {}) const;
  Operation apply_gradients(const std::vector<VariableGradient>& gradients,
                            const std::optional<Variable>& global_step = {}) const;

  /// `name` is TensorFlow's, such as "m" and "v" for Adam.
  std::optional<Variable> slot(const Variable& variable, std::string_view name) const;
  /// All that it has made.
  std::vector<Variable> variables() const;

 private:
  friend class OptimizerState;
  explicit Optimizer(std::shared_ptr<OptimizerState> state) : state_(std::move(state)) {}

  std::shared_ptr<OptimizerState> state_;
};

/// The graph's int64 count of training steps, made on first use.
Variable global_step(const Graph& graph);

/// Limits each element to [low, high].
std::vector<VariableGradient> clip_by_value(std::vector<VariableGradient> gradients, double low,
                                            double high);
/// Scales each gradient so that its L2 norm is at most `limit`.
std::vector<VariableGradient> clip_by_norm(std::vector<VariableGradient> gradients, double limit);
/// Scales them all alike so that their global_norm is at most `limit`.
std::vector<VariableGradient> clip_by_global_norm(std::vector<VariableGradient> gradients,
                                                  double limit);
Output global_norm(const std::vector<VariableGradient>& gradients);

// Learning rates, as float32 scalars, that follow a step.

/// rate * decay ^ (step / steps), with the quotient rounded down if `staircase`.
Output exponential_decay(double rate, const Input& step, std::int64_t steps, double decay,
                         bool staircase = false);
/// rate / (1 + decay * step / steps), likewise.
Output inverse_time_decay(double rate, const Input& step, std::int64_t steps, double decay,
                          bool staircase = false);
/// From `rate` to `end_rate` in `steps`, as (1 - step / steps) ^ power.
Output polynomial_decay(double rate, const Input& step, std::int64_t steps, double end_rate = 1e-4,
                        double power = 1);
/// From `rate` to rate * alpha in `steps`, along half a cosine.
Output cosine_decay(double rate, const Input& step, std::int64_t steps, double alpha = 0);
/// rates[i] while boundaries[i - 1] < step <= boundaries[i].
Output piecewise_constant(const Input& step, const std::vector<std::int64_t>& boundaries,
                          const std::vector<double>& rates);

/// Keeps, for each variable, a shadow named "NAME/ExponentialMovingAverage" that trails it.
class MovingAverage {
 public:
  /// With `updates`, the decay is at most (1 + updates) / (10 + updates).
  explicit MovingAverage(double decay, std::optional<Input> updates = {})
      : decay_(decay), updates_(std::move(updates)) {}

  /// An operation that moves each shadow toward its variable.
  Operation apply(const std::vector<Variable>& variables);
  /// Throws NOT_FOUND for a variable that apply was never given.
  Variable average(const Variable& variable) const;

 private:
  double decay_;
  std::optional<Input> updates_;
  std::vector<std::pair<Variable, Variable>> shadows_;
};

}  // namespace tailrace::train
