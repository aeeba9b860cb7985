// Normal distributions cut to any interval, after Robert, "Simulation of truncated normal
// variables".

#include "base/arithmetic.h"
#include "ops/formulas.h"
#include "ops/random/blocks.h"
#include "ops/random/parameters.h"
#include "ops/random/source.h"

namespace tailrace {
namespace {

constexpr int kMostRejections = 1000;

template <class T>
using Accept = FunctionRef<void(T proposal, bool is_accepted)>;

// One block's worth of proposals for a standard normal on [low, high], where high is not negative.
template <class T>
void propose(T low, T high, Philox& generator, Accept<T> judge) {
  // With the mean and this much more inside the bounds, plain normal draws mostly succeed.
  constexpr T kWide = 1.3;
  const T root = std::sqrt((low * low) + 4);
  if ((low < -kWide && high >= 0) || (high > kWide && low <= 0)) {
    for (const T z : normal_draws<T>(generator)) judge(z, z >= low && z <= high);
  } else if (high - low < 2 * std::exp(T(0.5) + (low * (low - root) / 4)) / (low + root)) {
    const Draws<T> places = uniform_draws<T>(generator);
    const Draws<T> heights = uniform_draws<T>(generator);
    for (size_t i = 0; i < places.size(); ++i) {
      const T z = (places[i] * (high - low)) + low;
      judge(z, heights[i] <= std::exp(((low < 0 ? 0 : low * low) - (z * z)) / 2));
    }
  } else {
    const T rate = (low + root) / 2;
    const Draws<T> draws = uniform_draws<T>(generator);
    for (size_t i = 0; i < draws.size(); i += 2) {
      const T z = (-std::log(draws[i]) / rate) + low;
      judge(z, draws[i + 1] <= std::exp(-(rate - z) * (rate - z) / 2) && z < high);
    }
  }
}

// Writes `count` samples, `stride` apart, of one of the distributions.
template <class T>
void sample(const std::vector<Tensor>& parameters, int64_t distribution, Philox& generator,
            T* samples, int64_t count, int64_t stride) {
  const auto parameter = [&](int i) {
    return parameters[i].data<T>()[parameters[i].size() == 1 ? 0 : distribution];
  };
  const T mean = parameter(0);
  T deviation = parameter(1);
  T low = parameter(2);
  T high = parameter(3);
  require(deviation > 0 && low < high && (std::isfinite(low) || std::isfinite(high)),
          "cannot cut a normal of deviation {} to the interval from {} to {}", deviation, low,
          high);
  if (std::isinf(low) || high < mean) {
    std::swap(low, high);
    deviation = -deviation;
  }
  int rejections = 0;
  int64_t done = 0;
  while (done < count) {
    propose<T>((low - mean) / deviation, (high - mean) / deviation, generator,
               [&](T z, bool is_accepted) {
                 rejections = is_accepted ? 0 : rejections + 1;
                 if (is_accepted && done < count) samples[stride * done++] = (z * deviation) + mean;
               });
    if (rejections > kMostRejections)
      fail(Code::kInternal, "no sample near {} falls between {} and {}", mean, low, high);
  }
}

struct ParameterizedTruncatedNormal : Sampler<ParameterizedTruncatedNormal> {
  static constexpr auto signature =
      "stateful ParameterizedTruncatedNormal(const shape: T, means: dtype, stdevs: dtype, "
      "minvals: dtype, maxvals: dtype) -> (output: dtype); seed: int = 0; seed2: int = 0; "
      "dtype: type in [floats]; T: type in [int32, int64]";
  static constexpr DTypes computes_in = kFloats;
  static constexpr auto type_attr = "dtype";

  static Shape shape(const Site& site) {
    for (int i = 1; i <= 4; ++i) with_rank_at_most(site.input(i).shape, 1, "each parameter");
    return with_rank_at_least(Sampler::shape(site), 1, "the result");
  }
  static void draw(Call& c, const RandomSource& source) {
    const std::vector parameters = {c.input(1), c.input(2), c.input(3), c.input(4)};
    Tensor& result = c.output();
    bool all_scalars = true;
    for (const Tensor& parameter : parameters) {
      require(parameter.size() == 1 || parameter.size() == result.dim(0),
              "a parameter has {} values for {} rows", parameter.size(), result.dim(0));
      all_scalars &= parameter.rank() == 0;
    }
    if (result.size() == 0) return;
    constexpr int64_t kScalarBatch = 100;
    const int64_t each = all_scalars ? kScalarBatch : result.size() / result.dim(0);
    const int64_t batches = ceil_div(result.size(), each);
    Philox generator = source.take(c, batches * 2 * kMostRejections * (each + 3) / 4);
    dispatch<kFloats>(result.dtype(), [&]<class T>() {
      for (int64_t i = 0; i < batches; ++i) {
        sample(parameters, i, generator, result.data<T>() + (i * each),
               std::min(each, result.size() - (i * each)), 1);
      }
    });
  }
};

struct StatelessParameterizedTruncatedNormal : Sampler<StatelessParameterizedTruncatedNormal> {
  static constexpr auto signature =
      "StatelessParameterizedTruncatedNormal(const shape: S, seed: Tseed, means: dtype, "
      "stddevs: dtype, minvals: dtype, maxvals: dtype) -> (output: dtype); "
      "S: type in [int32, int64]; Tseed: type in [int32, int64] = int64; "
      "dtype: type in [float16, float32, float64]";
  static constexpr DTypes computes_in = kFloats;
  static constexpr auto type_attr = "dtype";

  static void draw(Call& c, const RandomSource& source) {
    Tensor& result = c.output();
    const auto parameters = trailing_parameters({c.input(2), c.input(3), c.input(4), c.input(5)},
                                                result.dtype(), result.shape());
    const int64_t batches = parameters[0].size();
    Philox generator = source.take(c, 0);
    dispatch<kFloats>(result.dtype(), [&]<class T>() {
      for (int64_t i = 0; i < batches && result.size() > 0; ++i) {
        sample(parameters, i, generator, result.data<T>() + i, result.size() / batches, batches);
      }
    });
  }
  // A sample moves with the bounds so as to keep its quantile, and with the mean and deviation as
  // an unbounded one would.
  static Grads gradient(Backprop& b) {
    const auto standard = [&](Value x) { return (x - b.x(2)) / b.x(3); };
    const auto cdf = [](Value x) { return 0.5 * op("Erfc", {-x / std::numbers::sqrt2}); };
    const Value z = standard(b.y());
    const Value low = standard(b.x(4));
    const Value high = standard(b.x(5));
    const Value quantile = op("ClipByValue", {(cdf(z) - cdf(low)) / (cdf(high) - cdf(low)), 0, 1});
    const Value by_low = op("Exp", {(0.5 * (z * z - low * low)) + op("Log1p", {-quantile})});
    const Value by_high = op("Exp", {(0.5 * (z * z - high * high)) + op("Log", {quantile})});

    return {{},
            {},
            unbroadcast(b.dy(), b.x(2)),
            unbroadcast(b.dy() * z, b.x(3)),
            unbroadcast(b.dy() * by_low, b.x(4)),
            unbroadcast(b.dy() * by_high, b.x(5))};
  }
};

}  // namespace

OpTable bounded_normal_ops() {
  return table<ParameterizedTruncatedNormal, StatelessParameterizedTruncatedNormal>;
}

}  // namespace tailrace
