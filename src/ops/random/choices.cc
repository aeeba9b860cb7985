// Shuffles, and draws among classes.

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/arithmetic.h"
#include "ops/random/source.h"

namespace tailrace {
namespace {

struct RandomShuffle : Sampler<RandomShuffle> {
  static constexpr auto signature =
      "stateful RandomShuffle(value: T) -> (output: T); seed: int = 0; seed2: int = 0; T: type";

  static Shape shape(const Site& site, const Fact& value) {
    RandomSource::check(site);
    return value.shape;
  }
  static void draw(Call& c, const RandomSource& source) {
    const Tensor& value = c.input(0);
    if (value.size() <= 1 || value.dim(0) == 1) {
      c.forward(0);
      return;
    }
    const int64_t count = value.dim(0);
    RandomStream stream(source.take(c, ceil_div(count - 1, 4)));
    Ints order(count);
    std::iota(order.begin(), order.end(), 0);
    const int64_t width = value.size() / count;
    for (int64_t i = 0; i < count; ++i) {
      std::swap(order[i], order[i + (stream.next32() % (count - i))]);
      copy_elements(value, order[i] * width, c.output(), i * width, width);
    }
  }
};

struct StatelessShuffle : RandomShuffle {
  static constexpr auto signature =
      "StatelessShuffle(value: T, key: uint64, counter: uint64, alg: int32) -> (output: T); "
      "T: type";
};

struct Multinomial : Sampler<Multinomial> {
  static constexpr auto signature =
      "stateful Multinomial(logits: T, const num_samples: int32) -> (output: output_dtype); "
      "seed: int = 0; seed2: int = 0; T: type in [reals]; "
      "output_dtype: type in [int32, int64] = int64";

  static Shape shape(const Site& site, const Fact& logits, const Fact& num_samples) {
    RandomSource::check(site);
    with_rank(logits.shape, 2, "the logits");
    with_rank(num_samples.shape, 0, "num_samples");
    require(num_samples.as_int().value_or(0) >= 0, "num_samples must not be negative");
    return {logits.shape[0], num_samples.as_int().value_or(kUnknown)};
  }
  // Logits that are not finite get no share.
  static void accumulate_shares(std::span<const double> logits, std::span<double> bounds) {
    double largest = std::numeric_limits<double>::lowest();
    for (const double logit : logits) {
      if (std::isfinite(logit)) largest = std::max(largest, logit);
    }
    double total = 0;
    for (size_t i = 0; i < logits.size(); ++i) {
      if (std::isfinite(logits[i])) total += std::exp(logits[i] - largest);
      bounds[i] = total;
    }
  }
  static void draw(Call& c, const RandomSource& source) {
    const Tensor logits = c.input(0).cast(kFloat64);
    Tensor classes = uninitialized(kInt64, c.site().shape());
    const int64_t samples = classes.dim(1);
    if (classes.size() > 0) {
      require(logits.dim(1) > 0, "there are no classes to draw from");
      const int64_t reserved = round_up(samples, 4) * 2;  // Each draw is a double.
      RandomStream stream(source.take(c, logits.dim(0) * reserved * kBlocksPerResult));
      std::vector<double> bounds(logits.dim(1));
      for (int64_t i = 0; i < logits.dim(0); ++i) {
        accumulate_shares(logits.values<double>().subspan(i * bounds.size(), bounds.size()),
                          bounds);
        for (int64_t& chosen : classes.values<int64_t>().subspan(i * samples, samples)) {
          chosen = std::ranges::upper_bound(bounds, stream.next_double() * bounds.back()) -
                   bounds.begin();
        }
      }
    }
    c.set_output(0, classes.cast(c.site().dtype()));
  }
};

struct StatelessMultinomial : Multinomial {
  static constexpr auto signature =
      "StatelessMultinomial(logits: T, const num_samples: int32, seed: Tseed) -> "
      "(output: output_dtype); T: type in [reals]; Tseed: type in [int32, int64] = int64; "
      "output_dtype: type in [int32, int64] = int64";
};

}  // namespace

OpTable choices_ops() {
  return table<RandomShuffle, StatelessShuffle, Multinomial, StatelessMultinomial>;
}

}  // namespace tailrace
