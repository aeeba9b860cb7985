#include <cmath>
#include <random>

#include "base/error.h"
#include "ops/trial.h"
#include "tailrace/gradients.h"

namespace tailrace::cases {
namespace {

struct Probe {
  // Near the cube root of the dtype's precision, where rounding and curvature cost about the same.
  double step;
  double tolerance;
};

Probe probe_for(DType dtype) {
  if (dtype == DType::kFloat64) return {0x1p-17, 1e-6};
  if (dtype == DType::kFloat32) return {0x1p-8, 5e-3};
  return {0x1p-3, 1e-1};
}

// Multiples of 1/8 in [0.5, 1.5), of either sign: exact in every dtype, and never negligible.
Tensor random_weights(const Shape& shape, std::minstd_rand& random) {
  Tensor weights(DType::kFloat64, shape);
  for (double& weight : weights.values<double>()) {
    weight = static_cast<double>(4 + random() % 8) / 8;
    if (random() % 2 == 0) weight = -weight;
  }
  return weights;
}

// The sum of a statement's float outputs, each element with a random weight.
class Loss {
 public:
  Loss(const Statement& statement, Trial& trial) : session_(trial.graph) {
    std::minstd_rand random;
    for (const Output& output : trial.fetches) {
      if (!is_real_float(output.dtype())) continue;
      ys_.push_back(output);
      weights_.push_back(random_weights(statement.results[output.index].tensor.shape(), random));
      options_.initial.push_back(trial.graph.constant(weights_.back().cast(output.dtype())));
    }
  }

  /// No tensor where no gradient flows.
  std::vector<Tensor> gradients_at(const Feeds& feeds) {
    std::vector<Output> xs;
    for (const auto& [x, value] : feeds) xs.push_back(x);
    std::vector<Tensor> results;
    for (const Output& dx : gradients(ys_, xs, options_)) {
      results.push_back(dx ? session_.run(feeds, {dx})[0] : Tensor());
    }
    return results;
  }

  Tensor finite_differences(const Feeds& feeds, size_t input, double step) {
    Tensor slopes(DType::kFloat64, feeds[input].second.shape());
    for (int64_t i = 0; i < slopes.size(); ++i) {
      const auto [x1, y1] = shifted(feeds, input, i, step);
      const auto [x0, y0] = shifted(feeds, input, i, -step);
      slopes.data<double>()[i] = (y1 - y0) / (x1 - x0);
    }
    return slopes.cast(feeds[input].second.dtype());
  }

 private:
  // One element after a shift and rounding to its dtype, and the loss there.
  std::pair<double, double> shifted(Feeds feeds, size_t input, int64_t element, double shift) {
    Tensor& x = feeds[input].second;
    Tensor wide = x.cast(DType::kFloat64).clone();
    wide.data<double>()[element] += shift;
    x = wide.cast(x.dtype());
    const std::vector<Tensor> results = session_.run(feeds, ys_);
    double sum = 0;
    for (size_t k = 0; k < results.size(); ++k) {
      const Tensor y = results[k].cast(DType::kFloat64);
      require(y.shape() == weights_[k].shape(), "a small step changes the shape of an output");
      for (int64_t i = 0; i < y.size(); ++i) {
        sum += y.data<double>()[i] * weights_[k].data<double>()[i];
      }
    }
    return {x.cast(DType::kFloat64).data<double>()[element], sum};
  }

  Session session_;
  std::vector<Output> ys_;
  std::vector<Tensor> weights_;
  GradientOptions options_;
};

// That of the least precise float that the statement takes or gives.
Probe coarsest_probe(const Trial& trial) {
  Probe probe = probe_for(DType::kFloat64);
  const auto consider = [&](DType dtype) {
    if (is_real_float(dtype) && probe_for(dtype).step > probe.step) probe = probe_for(dtype);
  };
  for (const auto& [x, value] : trial.feeds) consider(x.dtype());
  for (const Output& y : trial.fetches) consider(y.dtype());
  return probe;
}

}  // namespace

std::optional<std::string> gradient_mismatch(const Statement& statement, Feeding feeding) {
  Trial trial({&statement, 1}, feeding);
  Loss loss(statement, trial);
  const Probe probe = coarsest_probe(trial);
  const std::vector<Tensor> gradients = loss.gradients_at(trial.feeds);
  bool flows = false;
  for (size_t i = 0; i < gradients.size(); ++i) {
    if (!gradients[i]) continue;
    flows = true;
    const Expected slopes{loss.finite_differences(trial.feeds, i, probe.step)};
    if (auto why = mismatch(gradients[i], slopes, probe.tolerance)) {
      return fmt::format("in the gradient of float input {}, {}", i, *why);
    }
  }
  if (!flows) return "no input gets a gradient";
  return std::nullopt;
}

}  // namespace tailrace::cases
