// Making and advancing the state of generators.

#include "ops/random/source.h"

namespace tailrace {
namespace {

struct StatelessRandomGetKeyCounter : Op {
  static constexpr auto signature =
      "StatelessRandomGetKeyCounter(seed: Tseed) -> (key: uint64, counter: uint64); "
      "Tseed: type in [int32, int64] = int64";

  static Shapes shape(const Site& site) {
    RandomSource::check(site);
    return {{1}, {2}, {}};
  }
  static void run(Call& c, const Tensor& seed) {
    const Philox generator = Philox::from_seed_input(seed);
    *c.out<uint64_t>(0) = generator.key;
    c.set_output(1, Tensor::of<uint64_t>({2}, {generator.low, generator.high}));
    if (c.num_outputs() > 2) *c.out<int32_t>(2) = kPhiloxAlgorithm;
  }
  static Grads gradient() { return {}; }
};

struct StatelessRandomGetKeyCounterAlg : StatelessRandomGetKeyCounter {
  static constexpr auto signature =
      "StatelessRandomGetKeyCounterAlg(seed: Tseed) -> (key: uint64, counter: uint64, "
      "alg: int32); Tseed: type in [int32, int64] = int64";
};

struct StatelessRandomGetAlg : Op {
  static constexpr auto signature = "stateful StatelessRandomGetAlg() -> (alg: int32)";

  static Shape shape() { return {}; }
  static void run(Call& c) { *c.out<int32_t>() = kPhiloxAlgorithm; }
};

struct RngReadAndSkip : Sampler<RngReadAndSkip> {
  static constexpr auto signature =
      "stateful RngReadAndSkip(resource: resource, alg: int32, delta: uint64) -> (value: int64)";
  static constexpr Traits traits = kWritesVariable;

  static Shape shape(const Site& site) {
    RandomSource::check(site);
    with_rank(site.input(2).shape, 0, "delta");
    return {3};
  }
  static void draw(Call& c, const RandomSource& source) {
    const Philox before =
        source.take(c, c.input(2).cast(kUInt64).item<uint64_t>() * kBlocksPerResult);
    if (c.num_outputs() == 0) return;
    c.set_output(0, Tensor::of<uint64_t>({3}, {before.low, before.high, before.key}).cast(kInt64));
  }
};

struct RngSkip : RngReadAndSkip {
  static constexpr auto signature =
      "stateful RngSkip(resource: resource, algorithm: int64, delta: int64) -> ()";
};

}  // namespace

OpTable generators_ops() {
  return table<StatelessRandomGetKeyCounter, StatelessRandomGetKeyCounterAlg, StatelessRandomGetAlg,
               RngReadAndSkip, RngSkip>;
}

}  // namespace tailrace
