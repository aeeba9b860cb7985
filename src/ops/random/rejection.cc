// The gamma, Poisson and binomial distributions.

#include "base/parallel.h"
#include "ops/formulas.h"
#include "ops/random/blocks.h"
#include "ops/random/parameters.h"
#include "ops/random/source.h"

namespace tailrace {
namespace {

constexpr int64_t kSampleCycles = 300;
constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

// Gives the output, whose last dimensions run over `distributions`. Samples are numbered by their
// distribution first.
void give_samples(Call& c, int64_t distributions,
                  FunctionRef<double(int64_t distribution, uint64_t number)> sample) {
  Tensor result = uninitialized(kFloat64, c.site().shape());
  auto* values = result.data<double>();
  parallel_for(result.size(), kSampleCycles, [&](int64_t begin, int64_t end) {
    const int64_t each = result.size() / distributions;
    for (int64_t i = begin; i < end; ++i)
      values[(i % each * distributions) + (i / each)] = sample(i / each, i);
  });
  c.set_output(0, result.cast(c.site().dtype()));
}

Tensor last_parameter(const Call& c) {
  return trailing_parameters({c.input(c.inputs().size() - 1)}, kFloat64, c.site().shape())[0];
}

// Marsaglia and Tsang, "A simple method for generating gamma variables".
double gamma_sample(double alpha, Philox generator) {
  DrawBuffer<double> uniform(generator);
  DrawBuffer<double, normal_draws<double>> normal(generator);
  if (alpha == 1) return -std::log(1 - uniform());
  const double d = alpha + (alpha < 1 ? 2.0 / 3 : -1.0 / 3);
  if (!(d > 0)) return kNan;
  while (true) {
    const double x = normal();
    const double root = 1 + (1.0 / 3 / std::sqrt(d) * x);
    if (root <= 0) continue;
    const double v = root * root * root;
    const double u = uniform();
    if (u < 1 - (0.0331 * x * x * x * x) ||
        std::log(u) < (x * x / 2) + (d * (1 - v + std::log(v)))) {
      return d * v * (alpha < 1 ? std::pow(uniform(), 1 / alpha) : 1);
    }
  }
}

// Unlike std::lgamma, this writes no global.
double log_factorial(double k) {
  int sign = 0;
  return lgamma_r(k + 1, &sign);
}

// A product of uniforms for small rates, and else Hormann, "The transformed rejection method for
// generating Poisson random variables".
double poisson_sample(double rate, Philox generator) {
  DrawBuffer<double> uniform(generator);
  if (!(rate < HUGE_VAL)) return rate;
  if (rate < 10) {
    int count = 0;
    for (double product = uniform(); product > std::exp(-rate); product *= uniform()) ++count;
    return count;
  }
  const double b = 0.931 + (2.53 * std::sqrt(rate));
  const double a = -0.059 + (0.02483 * b);
  while (true) {
    const double u = uniform() - 0.5;
    const double v = uniform();
    const double margin = 0.5 - std::abs(u);
    const double k = std::floor((((2 * a / margin) + b) * u) + rate + 0.43);
    if (margin >= 0.07 && v <= 0.9277 - (3.6224 / (b - 2))) return k;
    if (k < 0 || (margin < 0.013 && v > margin)) continue;
    const double hat = (1.1239 + (1.1328 / (b - 3.4))) / ((a / (margin * margin)) + b);
    if (std::log(v * hat) <= (k * std::log(rate)) - rate - log_factorial(k)) return k;
  }
}

// Counts geometric waiting times.
double rare_successes(double count, double p, Philox generator) {
  DrawBuffer<double> uniform(generator);
  double trials = 0;
  for (int successes = 0;; ++successes) {
    trials += std::ceil(std::log(uniform()) / std::log1p(-p));
    if (trials > count) return successes;
  }
}

// Hormann, "The generation of binomial random variates".
double frequent_successes(double count, double p, Philox generator) {
  const double deviation = std::sqrt(count * p * (1 - p));
  const double b = 1.15 + (2.53 * deviation);
  const double a = -0.0873 + (0.0248 * b) + (0.01 * p);
  const auto log_mass = [&](double k) {
    return (k * std::log(p / (1 - p))) - log_factorial(k) - log_factorial(count - k);
  };
  while (true) {
    const auto [v, shifted] = uniform_draws<double>(generator);
    const double u = shifted - 0.5;
    const double margin = 0.5 - std::abs(u);
    const double k = std::floor((((2 * a / margin) + b) * u) + (count * p) + 0.5);
    if (margin >= 0.07 && v <= 0.92 - (4.2 / b)) return k;
    if (k < 0 || k > count) continue;
    const double hat = (2.83 + (5.1 / b)) * deviation / ((a / (margin * margin)) + b);
    if (std::log(v * hat) <= log_mass(k) - log_mass(std::floor((count + 1) * p))) return k;
  }
}

double binomial_sample(double count, double p, Philox generator, uint64_t number) {
  constexpr uint64_t kBlocksPerRareSample = 42;
  if (count <= 0 || p <= 0) return 0;
  if (p >= 1) return count;
  if (!std::isfinite(count * p)) return count * p;
  if (p > 0.5) return count - binomial_sample(count, 1 - p, generator, number);
  return count * p < 10 ? rare_successes(count, p, generator.after(number * kBlocksPerRareSample))
                        : frequent_successes(count, p, generator.after(number * kBlocksPerResult));
}

struct StatelessRandomGammaV2 : Sampler<StatelessRandomGammaV2> {
  static constexpr auto signature =
      "StatelessRandomGammaV2(const shape: T, seed: Tseed, alpha: dtype) -> (output: dtype); "
      "dtype: type in [float16, float32, float64]; T: type in [int32, int64]; "
      "Tseed: type in [int32, int64] = int64";

  static void draw(Call& c, const RandomSource& source) {
    const Tensor alpha = last_parameter(c);
    const Philox generator = source.take(c, c.site().shape().elements() * kBlocksPerResult);
    give_samples(c, alpha.size(), [&](int64_t i, uint64_t number) {
      return gamma_sample(alpha.data<double>()[i], generator.after(number * kBlocksPerResult));
    });
  }
  static Grads gradient(Backprop& b) {
    const Value alpha = b.x(b.num_inputs() - 1);
    Grads grads(b.num_inputs());
    grads.back() = unbroadcast(b.dy() * op("RandomGammaGrad", {alpha, b.y()}), alpha);
    return grads;
  }
};

struct StatelessRandomGammaV3 : StatelessRandomGammaV2 {
  static constexpr auto signature =
      "StatelessRandomGammaV3(const shape: shape_dtype, key: uint64, counter: uint64, "
      "alg: int32, alpha: dtype) -> (output: dtype); dtype: type in [float16, float32, float64]; "
      "shape_dtype: type in [int32, int64] = int32";
};

struct RandomGamma : StatelessRandomGammaV2 {
  static constexpr auto signature =
      "stateful RandomGamma(const shape: S, alpha: T) -> (output: T); seed: int = 0; "
      "seed2: int = 0; S: type in [int32, int64]; T: type in [float16, float32, float64]";

  static Shape shape(const Site& site) { return Sampler::shape(site) + site.input(1).shape; }
};

struct StatelessRandomPoisson : Sampler<StatelessRandomPoisson> {
  static constexpr auto signature =
      "StatelessRandomPoisson(const shape: T, seed: Tseed, lam: Rtype) -> (output: dtype); "
      "Rtype: type in [float16, float32, float64, int32, int64]; "
      "dtype: type in [float16, float32, float64, int32, int64]; T: type in [int32, int64]; "
      "Tseed: type in [int32, int64] = int64";

  static void draw(Call& c, const RandomSource& source) {
    const Tensor rates = last_parameter(c);

    const Philox generator = source.take(c, c.site().shape().elements() * kBlocksPerResult);
    give_samples(c, rates.size(), [&](int64_t i, uint64_t number) {
      return poisson_sample(rates.data<double>()[i], generator.after(number * kBlocksPerResult));
    });
  }
};

struct RandomPoissonV2 : StatelessRandomPoisson {
  static constexpr auto signature =
      "stateful RandomPoissonV2(const shape: S, rate: R) -> (output: dtype); seed: int = 0; "
      "seed2: int = 0; S: type in [int32, int64]; "
      "R: type in [float16, float32, float64, int32, int64] = float64; "
      "dtype: type in [float16, float32, float64, int32, int64] = int64";

  static Shape shape(const Site& site) { return RandomGamma::shape(site); }
};

struct RandomPoisson : RandomPoissonV2 {
  static constexpr auto signature =
      "stateful RandomPoisson(const shape: S, rate: dtype) -> (output: dtype); seed: int = 0; "
      "seed2: int = 0; S: type in [int32, int64]; dtype: type in [float16, float32, float64]";
};

struct StatelessRandomBinomial : Sampler<StatelessRandomBinomial> {
  static constexpr auto signature =
      "StatelessRandomBinomial(const shape: S, seed: Tseed, counts: T, probs: T) -> "
      "(output: dtype); S: type in [int32, int64]; Tseed: type in [int32, int64] = int64; "
      "T: type in [float16, float32, float64, int32, int64] = float64; "
      "dtype: type in [float16, float32, float64, int32, int64] = int64";

  static void draw(Call& c, const RandomSource& source) {
    const int counts = input_named(c.site(), "counts");
    const auto both =
        trailing_parameters({c.input(counts), c.input(counts + 1)}, kFloat64, c.site().shape());
    const int64_t distributions = both[0].size();
    const uint64_t reserved = 50 * (c.site().shape().elements() + (3 * distributions));
    const Philox generator = source.take(c, reserved * kBlocksPerResult);
    give_samples(c, distributions, [&](int64_t i, uint64_t number) {
      return binomial_sample(both[0].data<double>()[i], both[1].data<double>()[i], generator,
                             number);
    });
  }
};

struct StatefulRandomBinomial : StatelessRandomBinomial {
  static constexpr auto signature =
      "stateful StatefulRandomBinomial(resource: resource, algorithm: int64, const shape: S, "
      "counts: T, probs: T) -> (output: dtype); S: type in [int32, int64]; "
      "T: type in [float16, float32, float64, int32, int64] = float64; "
      "dtype: type in [float16, float32, float64, int32, int64] = int64";
  static constexpr Traits traits = kWritesVariable;
};

}  // namespace

OpTable rejection_ops() {
  return table<StatelessRandomGammaV2, StatelessRandomGammaV3, RandomGamma, StatelessRandomPoisson,
               RandomPoissonV2, RandomPoisson, StatelessRandomBinomial, StatefulRandomBinomial>;
}

}  // namespace tailrace
