// Datasets that draw random numbers, in the order that makes seeded ones agree with TensorFlow's.

#include <deque>

#include "ops/data/dataset.h"
#include "ops/random/philox.h"

namespace tailrace::data {
namespace {

// Gives each pass over a dataset its random numbers. Thread-safe.
class Seeds final : public Object {
 public:
  Seeds(const Tensor& seed, const Tensor& seed2, bool varies)
      : fixed_(Philox::seeded(count_in(seed, "seed"), count_in(seed2, "seed2"))), varies_(varies) {}

  std::string describe() const override { return "a seed generator"; }
  RandomStream for_next_pass() {
    if (!varies_) return RandomStream(fixed_);
    const std::lock_guard lock(mutex_);
    const uint32_t seed = stream_.next32();
    return RandomStream(Philox{seed, 0, stream_.next32()});
  }

 private:
  const Philox fixed_;
  const bool varies_;
  std::mutex mutex_;
  RandomStream stream_{fixed_};
};

// Null for a dummy.
std::shared_ptr<Seeds> seeds_in(const Tensor* generator) {
  return generator != nullptr ? std::dynamic_pointer_cast<Seeds>(generator->item<Handle>())
                              : nullptr;
}

struct Shuffler {
  bool operator()(const Pull& pull, Element& element) {
    while (std::ssize(buffer) < capacity && from.next(pull, element))
      buffer.push_back(std::move(element));
    if (buffer.empty()) return false;
    buffer[random.next32() % buffer.size()].swap(buffer.front());
    element = std::move(buffer.front());
    buffer.pop_front();
    return true;
  }

  RandomStream random;
  Cursor from;
  int64_t capacity;
  std::deque<Element> buffer = {};
};

struct ShuffleOp : DatasetOp {
  std::shared_ptr<Seeds> seeds(const Tensor& seed, const Tensor& seed2,
                               const Tensor* generator) const {
    if (auto shared = seeds_in(generator)) return shared;
    return std::make_shared<Seeds>(seed, seed2, attr<bool>("reshuffle_each_iteration"));
  }
  static Action<Cursor> shuffled(Call& c, const std::shared_ptr<Seeds>& seeds) {
    const bool takes_all = count_in(c.input(1), "buffer_size") == kUncounted;
    const int64_t capacity =
        takes_all ? std::numeric_limits<int64_t>::max() : positive_in(c.input(1), "buffer_size");
    return [input = dataset_in(c.input(0)), seeds, capacity] {
      return Cursor(Shuffler{seeds->for_next_pass(), input->begin(), capacity});
    };
  }
  void give_shuffled(Call& c, const std::shared_ptr<Seeds>& seeds) const {
    give(c, dataset_in(c.input(0))->cardinality, shuffled(c, seeds)).is_shuffle = true;
  }
};

struct ShuffleDataset : ShuffleOp {
  static constexpr auto signature =
      "ShuffleDataset(input_dataset: variant, buffer_size: int64, seed: int64, seed2: int64) -> "
      "(handle: variant); reshuffle_each_iteration: bool = true; output_types: list(type) >= 1; "
      "output_shapes: list(shape) >= 1; metadata: string = ''";

  void run(Call& c, const Tensor& /*input*/, const Tensor& /*buffer_size*/, const Tensor& seed,
           const Tensor& seed2, const Tensor* generator) const {
    give_shuffled(c, seeds(seed, seed2, generator));
  }
};

struct ShuffleDatasetV3 : ShuffleDataset {
  static constexpr auto signature =
      "stateful ShuffleDatasetV3(input_dataset: variant, buffer_size: int64, seed: int64, seed2: "
      "int64, seed_generator: resource) -> (handle: variant); reshuffle_each_iteration: bool = "
      "true; output_types: list(type) >= 1; output_shapes: list(shape) >= 1; metadata: string = ''";
};

struct ShuffleDatasetV2 : ShuffleOp {
  static constexpr auto signature =
      "stateful ShuffleDatasetV2(input_dataset: variant, buffer_size: int64, seed_generator: "
      "resource) -> (handle: variant); output_types: list(type) >= 1; output_shapes: list(shape) "
      ">= 1; metadata: string = ''";

  void run(Call& c) const {
    const std::shared_ptr<Seeds> shared = seeds_in(&c.input(2));
    const Tensor none(kInt64, {});
    give_shuffled(c, shared ? shared : std::make_shared<Seeds>(none, none, true));
  }
};

struct ShuffleAndRepeatDataset : ShuffleOp {
  static constexpr auto signature =
      "ShuffleAndRepeatDataset(input_dataset: variant, buffer_size: int64, seed: int64, seed2: "
      "int64, count: int64) -> (handle: variant); output_types: list(type) >= 1; output_shapes: "
      "list(shape) >= 1; reshuffle_each_iteration: bool = true; metadata: string = ''";

  void run(Call& c, const Tensor& input, const Tensor& /*buffer_size*/, const Tensor& seed,
           const Tensor& seed2, const Tensor& times, const Tensor* generator) const {
    const int64_t count = count_in(times, "count");
    require(count > 0 || count == -1, "count must be greater than zero, or -1, but is {}", count);
    const auto once = std::make_shared<Dataset>();
    once->begin = shuffled(c, seeds(seed, seed2, generator));
    once->is_shuffle = true;
    give(c, repeated_cardinality(dataset_in(input)->cardinality, count),
         [=] { return repeated(once, count); });
  }
};

struct ShuffleAndRepeatDatasetV2 : ShuffleAndRepeatDataset {
  static constexpr auto signature =
      "stateful ShuffleAndRepeatDatasetV2(input_dataset: variant, buffer_size: int64, seed: int64, "
      "seed2: int64, count: int64, seed_generator: resource) -> (handle: variant); "
      "reshuffle_each_iteration: bool = true; output_types: list(type) >= 1; output_shapes: "
      "list(shape) >= 1; metadata: string = ''";
};

struct RandomDataset : DatasetOp {
  static constexpr auto signature =
      "stateful RandomDataset(seed: int64, seed2: int64) -> (handle: variant); output_types: "
      "list(type) >= 1; output_shapes: list(shape) >= 1; metadata: string = ''";

  void run(Call& c, const Tensor& seed, const Tensor& seed2, const Tensor* generator) const {
    std::shared_ptr<Seeds> seeds = seeds_in(generator);
    if (!seeds) {
      seeds = std::make_shared<Seeds>(seed, seed2, attr<bool>("rerandomize_each_iteration", false));
    }
    give(c, kEndless, [seeds] {
      return Cursor([random = seeds->for_next_pass()](const Pull&, Element& element) mutable {
        element = {Tensor::scalar(int64_t{random.next32()})};
        return true;
      });
    });
  }
};

struct RandomDatasetV2 : RandomDataset {
  static constexpr auto signature =
      "stateful RandomDatasetV2(seed: int64, seed2: int64, seed_generator: resource) -> (handle: "
      "variant); rerandomize_each_iteration: bool = false; output_types: list(type) >= 1; "
      "output_shapes: list(shape) >= 1; metadata: string = ''";
};

struct ExperimentalRandomDataset : RandomDataset {
  static constexpr auto signature =
      "stateful ExperimentalRandomDataset(seed: int64, seed2: int64) -> (handle: variant); "
      "output_types: list(type) >= 1; output_shapes: list(shape) >= 1";
};

struct AnonymousSeedGenerator : DatasetOp {
  static constexpr auto signature =
      "stateful AnonymousSeedGenerator(seed: int64, seed2: int64, reshuffle: bool) -> (handle: "
      "resource, deleter: variant)";

  static void run(Call& c, const Tensor& seed, const Tensor& seed2, const Tensor* reshuffle) {
    const bool varies = reshuffle == nullptr || reshuffle->item<bool>();
    c.set_output(0, handle_tensor(kResource, std::make_shared<Seeds>(seed, seed2, varies)));
    c.set_output(1, Tensor(kVariant, {}));
  }
};

struct AnonymousRandomSeedGenerator : AnonymousSeedGenerator {
  static constexpr auto signature =
      "stateful AnonymousRandomSeedGenerator(seed: int64, seed2: int64) -> (handle: resource, "
      "deleter: variant)";
};

// A handle to nothing, which tells a dataset to keep its own state.
struct DummySeedGenerator : DatasetOp {
  static constexpr auto signature = "stateful DummySeedGenerator() -> (handle: resource)";

  static void run(Call& c) { c.set_output(0, Tensor(kResource, {})); }
};

struct DummyMemoryCache : DummySeedGenerator {
  static constexpr auto signature = "stateful DummyMemoryCache() -> (handle: resource)";
};

}  // namespace

OpTable shuffle_ops() {
  return table<ShuffleDataset, ShuffleDatasetV3, ShuffleDatasetV2, ShuffleAndRepeatDataset,
               ShuffleAndRepeatDatasetV2, RandomDataset, RandomDatasetV2, ExperimentalRandomDataset,
               AnonymousSeedGenerator, AnonymousRandomSeedGenerator, DummySeedGenerator,
               DummyMemoryCache>;
}

}  // namespace tailrace::data
