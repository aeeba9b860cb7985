#pragma once

#include "graph/op.h"
#include "ops/random/philox.h"

namespace tailrace {

/// The blocks set aside for each result, which is more than a sampler that rejects will need.
inline constexpr uint64_t kBlocksPerResult = 256;
/// The number by which ops name Philox.
inline constexpr int32_t kPhiloxAlgorithm = 1;

/// The position of the input of that name in an op without lists, or -1.
int input_named(const Site& site, std::string_view name);

/// Where a random op gets its generator. Its signature decides: from an input `seed`, from inputs
/// `key`, `counter` and `alg`, from a variable `resource`, or else from the node's own state.
class RandomSource {
 public:
  explicit RandomSource(const Site& site);

  /// For shape rules: checks the shapes of those inputs.
  static void check(const Site& site);

  /// The generator for this run. A source with state moves on by `blocks`.
  Philox take(const Call& c, uint64_t blocks) const;

 private:
  int seed_;
  int key_;
  int algorithm_;
  std::shared_ptr<SeededGenerator> own_;
};

/// The base of ops that draw from a RandomSource. O has `static void draw(Call&, const
/// RandomSource&)`.
template <class O>
struct Sampler : Op {
  static Shape shape(const Site& site) {
    RandomSource::check(site);
    const Fact& dims = site.input(input_named(site, "shape"));
    with_rank(dims.shape, 1, "the shape");
    require(kIndices.has(dims.dtype), "the shape must be int32 or int64, but is {}", dims.dtype);
    return dims.as_shape();
  }
  static Kernel kernel(const Site& site) {
    return [source = RandomSource(site)](Call& c) { O::draw(c, source); };
  }
  static Grads gradient() { return {}; }
};

}  // namespace tailrace
