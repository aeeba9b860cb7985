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
  if (dtype == DType::kFloat64 || dtype == DType::kComplex128) return {0x1p-17, 1e-6};
  if (dtype == DType::kFloat32 || dtype == DType::kComplex64) return {0x1p-8, 5e-3};
  return {0x1p-3, 1e-1};
}

bool has_imaginary_part(DType dtype) {
  return dtype == DType::kComplex64 || dtype == DType::kComplex128;
}

// Multiples of 1/8 in [0.5, 1.5), of either sign: exact in every dtype, and never negligible.
Tensor random_weights(const Tensor& like, std::minstd_rand& random) {
  const auto draw = [&] {
    const double size = static_cast<double>(4 + random() % 8) / 8;
    return random() % 2 == 0 ? -size : size;
  };
  Tensor weights(DType::kComplex128, like.shape());
  for (Complex128& weight : weights.values<Complex128>()) {
    weight = {draw(), has_imaginary_part(like.dtype()) ? draw() : 0};
  }
  return weights;
}

// The sum of a statement's float outputs, each real and imaginary part with a random weight.
class Loss {
 public:
  Loss(const Statement& statement, Trial& trial) : trial_(trial), session_(trial.graph) {
    std::minstd_rand random;
    for (const Output& output : trial.fetches) {
      if (!is_float(output.dtype())) continue;
      ys_.push_back(output);
      weights_.push_back(random_weights(statement.results[output.index].tensor, random));
      options_.initial.push_back(trial.graph.constant(weights_.back().cast(output.dtype())));
    }
  }

  /// One for each feed; no tensor where no gradient flows.
  std::vector<Tensor> derived_gradients() {
    std::vector<Output> xs;
    for (const auto& [x, value] : trial_.feeds) xs.push_back(x);
    for (const auto& [feed, handle] : trial_.variables) xs[feed] = handle;
    // A gradient may ask for the shape of a variable without waiting for its assignment.
    session_.run(trial_.feeds, ys_);
    std::vector<Tensor> results;
    for (const Output& dx : gradients(ys_, xs, options_)) {
      results.push_back(dx ? session_.run(trial_.feeds, {dx}, {trial_.last})[0] : Tensor());
    }
    return results;
  }

  /// For a complex input, the slope along the real axis plus i times that along the imaginary one.
  Tensor finite_differences(size_t input, double step) {
    const Tensor& x = trial_.feeds[input].second;
    Tensor slopes(DType::kComplex128, x.shape());
    for (int64_t i = 0; i < slopes.size(); ++i) {
      const auto slope_along = [&](Complex128 shift) {
        const auto [x1, y1] = shifted(input, i, shift);
        const auto [x0, y0] = shifted(input, i, -shift);
        return (y1 - y0) / std::abs(x1 - x0);
      };
      slopes.data<Complex128>()[i] = {slope_along({step, 0}),
                                      has_imaginary_part(x.dtype()) ? slope_along({0, step}) : 0};
    }
    return slopes.cast(x.dtype());
  }

 private:
  // One element after a shift and rounding to its dtype, and the loss there.
  std::pair<Complex128, double> shifted(size_t input, int64_t element, Complex128 shift) {
    Feeds feeds = trial_.feeds;
    Tensor& x = feeds[input].second;
    Tensor wide = x.cast(DType::kComplex128).clone();
    wide.data<Complex128>()[element] += shift;
    x = wide.cast(x.dtype());
    const std::vector<Tensor> results = session_.run(feeds, ys_);
    double sum = 0;
    for (size_t k = 0; k < results.size(); ++k) {
      const Tensor y = results[k].cast(DType::kComplex128);
      require(y.shape() == weights_[k].shape(), "a small step changes the shape of an output");
      for (int64_t i = 0; i < y.size(); ++i) {
        sum += (y.data<Complex128>()[i] * std::conj(weights_[k].data<Complex128>()[i])).real();
      }
    }
    return {x.cast(DType::kComplex128).data<Complex128>()[element], sum};
  }

  const Trial& trial_;
  Session session_;
  std::vector<Output> ys_;
  std::vector<Tensor> weights_;
  GradientOptions options_;
};

// That of the least precise float that the statement takes or gives.
Probe coarsest_probe(const Trial& trial) {
  Probe probe = probe_for(DType::kFloat64);
  const auto consider = [&](DType dtype) {
    if (is_float(dtype) && probe_for(dtype).step > probe.step) probe = probe_for(dtype);
  };
  for (const auto& [x, value] : trial.feeds) consider(x.dtype());
  for (const Output& y : trial.fetches) consider(y.dtype());
  return probe;
}

}  // namespace

std::optional<std::string> gradient_mismatch(std::span<const Statement> statements,
                                             Feeding feeding) {
  Trial trial(statements, feeding);
  Loss loss(statements.back(), trial);
  const Probe probe = coarsest_probe(trial);
  const std::vector<Tensor> gradients = loss.derived_gradients();
  bool flows = false;
  for (size_t i = 0; i < gradients.size(); ++i) {
    if (!gradients[i]) continue;
    flows = true;
    const Expected slopes{loss.finite_differences(i, probe.step)};
    if (auto why = mismatch(gradients[i], slopes, probe.tolerance)) {
      return fmt::format("in the gradient of float input {}, {}", i, *why);
    }
  }
  if (!flows) return "no input gets a gradient";
  return std::nullopt;
}

}  // namespace tailrace::cases
