#include "ops/random/source.h"

#include "graph/bound_op.h"
#include "graph/registry.h"
#include "ops/state/variable.h"

namespace tailrace {
namespace {

constexpr int32_t kAnyAlgorithm = 3;

void check_algorithm(int64_t algorithm) {
  require(algorithm == kPhiloxAlgorithm || algorithm == kAnyAlgorithm,
          "the algorithm must be 1 (Philox) or 3 (any), but is {}", algorithm);
}

// The state is the counter and then the key. The oldest op puts the algorithm before them.
Philox take_from_variable(VariableState& variable, bool holds_algorithm, uint64_t blocks) {
  const int start = holds_algorithm ? 1 : 0;
  const Tensor& held = variable.read();
  require(held.dtype() == kInt64 && held.rank() == 1 && held.size() >= start + 3,
          "a generator's state is a vector of {} int64, but {} is {}{}", start + 3,
          variable.describe(), held.dtype(), held.shape());
  if (holds_algorithm) check_algorithm(held.data<int64_t>()[0]);
  auto* state = static_cast<uint64_t*>(variable.update().raw()) + start;
  const Philox generator{state[2], state[0], state[1]};
  state[0] = generator.after(blocks).low;
  state[1] = generator.after(blocks).high;
  return generator;
}

}  // namespace

int input_named(const Site& site, std::string_view name) {
  const std::vector<Parameter>& inputs = site.op().type()->signature().inputs;
  for (int i = 0; i < std::ssize(inputs); ++i) {
    if (inputs[i].name == name) return i;
  }
  return -1;
}

RandomSource::RandomSource(const Site& site)
    : seed_(input_named(site, "seed")),
      key_(input_named(site, "key")),
      algorithm_(std::max(input_named(site, "alg"), input_named(site, "algorithm"))) {
  if (seed_ >= 0 || key_ >= 0 || input_named(site, "resource") == 0) return;
  own_ = std::static_pointer_cast<SeededGenerator>(
      site.own_object([&] { return std::make_shared<SeededGenerator>(site.op().attrs()); }));
}

void RandomSource::check(const Site& site) {
  const auto expect = [&](std::string_view name, const Shape& shape) {
    const int index = input_named(site, name);
    if (index < 0) return;
    require(compatible(site.input(index).shape, shape), "'{}' must have shape {}, but has {}", name,
            shape, site.input(index).shape);
  };
  expect("seed", {2});
  expect("key", {1});
  expect("counter", {kUnknown});
  expect("alg", {});
  expect("algorithm", {});
}

Philox RandomSource::take(const Call& c, uint64_t blocks) const {
  if (own_) return own_->reserve(blocks);
  if (seed_ >= 0) return Philox::from_seed_input(c.input(seed_));
  if (algorithm_ >= 0) check_algorithm(to_int(c.input(algorithm_)));
  if (key_ < 0) return take_from_variable(variable_in(c.input(0)), algorithm_ < 0, blocks);
  const auto counter = c.input(key_ + 1).values<uint64_t>();
  require(counter.size() >= 2, "the counter needs two elements, but has {}", counter.size());
  return {c.input(key_).item<uint64_t>(), counter[0], counter[1]};
}

}  // namespace tailrace
