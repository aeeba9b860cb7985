// Candidate samplers, for losses that look at a few of many classes.

#include <cmath>
#include <numeric>
#include <unordered_map>
#include <unordered_set>

#include "ops/random/source.h"

namespace tailrace {
namespace {

constexpr uint64_t kBlocksPerCandidate = 512;

Shape true_classes_shape(const Op& op, const Fact& true_classes) {
  require(op.attr<int64_t>("num_true") >= 0, "num_true must not be negative");
  return merge(true_classes.shape, {kUnknown, op.attr<int64_t>("num_true")},
               "the shapes of true_classes and [batch, num_true]");
}

struct CandidateSampler : Op {
  int64_t count = attr<int64_t>("num_sampled");
  int64_t range = attr<int64_t>("range_max", count);
  bool is_unique = attr<bool>("unique");

  Shapes shape(const Fact& true_classes) const {
    return {{count}, true_classes_shape(*this, true_classes), {count}};
  }
  static Grads gradient() { return {}; }

  using Pick = int64_t (*)(RandomStream& stream, int64_t range);
  using Probability = double (*)(int64_t id, int64_t range);

  Kernel sampling(const Site& site, Pick pick, Probability probability) const {
    require(!is_unique || count <= range, "cannot draw {} different classes out of {}", count,
            range);
    return [=, this, source = RandomSource(site)](Call& c) {
      RandomStream stream(source.take(c, count * kBlocksPerCandidate));
      std::unordered_set<int64_t> seen;
      int64_t tries = 0;
      for (int64_t& id : c.output(0).values<int64_t>()) {
        for (bool is_new = false; !is_new; ++tries) {
          c.check_interrupt();
          id = pick(stream, range);
          is_new = !is_unique || seen.insert(id).second;
        }
      }
      const auto expect = [&](const Tensor& ids, float* counts) {
        for (const int64_t id : ids.values<int64_t>()) {
          require(id >= 0 && id < range, "the class {} is not in [0, {})", id, range);
          const double p = probability(id, range);
          const auto n = static_cast<double>(tries);
          *counts++ = static_cast<float>(tries == count ? p * n : -std::expm1(n * std::log1p(-p)));
        }
      };
      expect(c.input(0), c.out<float>(1));
      expect(c.output(0), c.out<float>(2));
    };
  }
};

struct UniformCandidateSampler : CandidateSampler {
  static constexpr auto signature =
      "stateful UniformCandidateSampler(true_classes: int64) -> (sampled_candidates: int64, "
      "true_expected_count: float32, sampled_expected_count: float32); num_true: int >= 1; "
      "num_sampled: int >= 1; unique: bool; range_max: int >= 1; seed: int = 0; seed2: int = 0";

  Kernel kernel(const Site& site) const {
    return sampling(
        site,
        [](RandomStream& stream, int64_t n) { return static_cast<int64_t>(stream.below64(n)); },
        [](int64_t /*id*/, int64_t n) { return 1 / static_cast<double>(n); });
  }
};

struct LogUniformCandidateSampler : CandidateSampler {
  static constexpr auto signature =
      "stateful LogUniformCandidateSampler(true_classes: int64) -> (sampled_candidates: int64, "
      "true_expected_count: float32, sampled_expected_count: float32); num_true: int >= 1; "
      "num_sampled: int >= 1; unique: bool; range_max: int >= 1; seed: int = 0; seed2: int = 0";

  static int64_t pick(RandomStream& stream, int64_t n) {
    const auto from_one = static_cast<uint64_t>(std::exp(stream.next_double() * std::log1p(n)));
    return static_cast<int64_t>((from_one - 1) % n);
  }
  static double probability(int64_t id, int64_t n) {
    return std::log1p(1 / static_cast<double>(id + 1)) / std::log1p(n);
  }
  Kernel kernel(const Site& site) const { return sampling(site, pick, probability); }
};

struct AllCandidateSampler : CandidateSampler {
  static constexpr auto signature =
      "stateful AllCandidateSampler(true_classes: int64) -> (sampled_candidates: int64, "
      "true_expected_count: float32, sampled_expected_count: float32); num_true: int >= 1; "
      "num_sampled: int >= 1; unique: bool; seed: int = 0; seed2: int = 0";

  void run(Call& c) const {
    std::iota(c.out<int64_t>(0), c.out<int64_t>(0) + count, int64_t{0});
    for (const int counts : {1, 2}) fill(c.output(counts), Tensor::scalar(1.0F));
  }
};

struct ComputeAccidentalHits : Op {
  static constexpr auto signature =
      "ComputeAccidentalHits(true_classes: int64, sampled_candidates: int64) -> (indices: int32, "
      "ids: int64, weights: float32); num_true: int; seed: int = 0; seed2: int = 0";

  Shape shape(const Fact& true_classes, const Fact& sampled) const {
    true_classes_shape(*this, true_classes);
    with_rank(sampled.shape, 1, "sampled_candidates");
    return {kUnknown};
  }
  static void run(Call& c, const Tensor& true_classes, const Tensor& sampled) {
    std::unordered_map<int64_t, int64_t> positions;
    for (int64_t i = 0; i < sampled.size(); ++i) positions[sampled.data<int64_t>()[i]] = i;
    Ints hit_rows;
    Ints hit_positions;
    for (int64_t i = 0; i < true_classes.size(); ++i) {
      const auto found = positions.find(true_classes.data<int64_t>()[i]);
      if (found == positions.end()) continue;
      hit_rows.push_back(i / true_classes.dim(1));
      hit_positions.push_back(found->second);
    }
    c.set_output(0, from_ints(hit_rows, kInt32));
    c.set_output(1, from_ints(hit_positions));
    fill(c.allocate(2, {std::ssize(hit_rows)}),
         Tensor::scalar(std::numeric_limits<float>::lowest()));
  }
  static Grads gradient() { return {}; }
};

}  // namespace

OpTable candidates_ops() {
  return table<UniformCandidateSampler, LogUniformCandidateSampler, AllCandidateSampler,
               ComputeAccidentalHits>;
}

}  // namespace tailrace
