// A few seconds of each fuzzer with no coverage to guide it.

#include <gtest/gtest.h>

#include "fuzz/targets.h"

namespace tailrace::fuzz {
namespace {

struct Fuzzer : testing::TestWithParam<Target> {};

TEST_P(Fuzzer, AcceptsOrRefusesChangedSeeds) {
  constexpr int kInputs = 300;
  const Target& target = GetParam();
  const Inputs seeds = target.seeds();
  ASSERT_FALSE(seeds.empty());
  Random random(1);  // NOLINT(cert-msc51-cpp): every run tries the same inputs.
  int refused = 0;
  for (int i = 0; i < kInputs; ++i) {
    std::string input = seeds[below(seeds.size(), random)];
    target.mutate(input, random);
    refused += try_input(target, input) ? 0 : 1;
  }
  EXPECT_GT(refused, 0);
  EXPECT_LT(refused, kInputs);
}

INSTANTIATE_TEST_SUITE_P(, Fuzzer, testing::ValuesIn(all_targets()),
                         [](const auto& target) { return target.param.name; });

}  // namespace
}  // namespace tailrace::fuzz
