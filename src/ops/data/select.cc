// Datasets that keep some of the elements of another, or all of them.

#include <unordered_set>

#include "ops/data/dataset.h"

namespace tailrace::data {
namespace {

struct TakeDataset : DatasetOp {
  static constexpr auto signature =
      "TakeDataset(input_dataset: variant, count: int64) -> (handle: variant); output_types: "
      "list(type) >= 1; output_shapes: list(shape) >= 1; metadata: string = ''";

  void run(Call& c, const Tensor& handle, const Tensor& limit) const {
    const DatasetRef input = dataset_in(handle);
    const int64_t count = count_in(limit, "count");
    int64_t size = input->cardinality;
    if (count >= 0 && size != kUncounted) size = size == kEndless ? count : std::min(size, count);
    give(c, size, [=] {
      return Cursor(
          [from = input->begin(), left = count](const Pull& pull, Element& element) mutable {
            if (left == 0 || !from.next(pull, element)) return false;
            if (left > 0) --left;
            return true;
          });
    });
  }
};

struct SkipDataset : DatasetOp {
  static constexpr auto signature =
      "SkipDataset(input_dataset: variant, count: int64) -> (handle: variant); output_types: "
      "list(type) >= 1; output_shapes: list(shape) >= 1; metadata: string = ''";

  void run(Call& c, const Tensor& handle, const Tensor& skipped) const {
    const DatasetRef input = dataset_in(handle);
    const int64_t count = count_in(skipped, "count");
    int64_t size = input->cardinality;
    if (size >= 0) size = count < 0 ? 0 : std::max<int64_t>(size - count, 0);
    give(c, size, [=] {
      if (count < 0) return Cursor();
      return Cursor(
          [from = input->begin(), left = count](const Pull& pull, Element& element) mutable {
            while (left > 0 && from.next(pull, element)) --left;
            return from.next(pull, element);
          });
    });
  }
};

struct ShardDataset : DatasetOp {
  static constexpr auto signature =
      "ShardDataset(input_dataset: variant, num_shards: int64, index: int64) -> (handle: variant); "
      "require_non_empty: bool = false; output_types: list(type) >= 1; output_shapes: list(shape) "
      ">= 1; metadata: string = ''";

  void run(Call& c, const Tensor& handle, const Tensor& num_shards, const Tensor& shard) const {
    const DatasetRef input = dataset_in(handle);
    const int64_t shards = positive_in(num_shards, "num_shards");
    const int64_t index = count_in(shard, "index");
    require(index >= 0 && index < shards, "index must be in [0, {}), but is {}", shards, index);
    const int64_t least = attr<bool>("require_non_empty") ? shards : 0;
    const int64_t size = input->cardinality;
    give(c, size < 0 ? size : (size / shards) + (index < size % shards ? 1 : 0), [=] {
      return Cursor([=, from = input->begin(), seen = int64_t{0}](const Pull& pull,
                                                                  Element& element) mutable {
        while (from.next(pull, element)) {
          if (seen++ % shards == index) return true;
        }
        require(seen >= least, "{} elements are too few for {} shards", seen, shards);
        return false;
      });
    });
  }
};

struct UniqueDataset : DatasetOp {
  static constexpr auto signature =
      "UniqueDataset(input_dataset: variant) -> (handle: variant); output_types: list(type) >= 1; "
      "output_shapes: list(shape) >= 1; metadata: string = ''";

  static std::string key_of(const Element& element) {
    require(element.size() == 1, "the elements must have one component, not {}", element.size());
    const Tensor& value = element[0];
    std::string key = to_string(value.shape());
    if (value.dtype() != kString) {
      return key.append(static_cast<const char*>(value.raw()), value.bytes().size());
    }
    for (const std::string_view text : value.values<String>())
      key += fmt::format("{}:{}", text.size(), text);
    return key;
  }
  void run(Call& c, const Tensor& handle) const {
    give(c, kUncounted, [input = dataset_in(handle)] {
      return Cursor([from = input->begin(), seen = std::unordered_set<std::string>()](
                        const Pull& pull, Element& element) mutable {
        while (from.next(pull, element)) {
          if (seen.insert(key_of(element)).second) return true;
        }
        return false;
      });
    });
  }
};

struct ExperimentalUniqueDataset : UniqueDataset {
  static constexpr auto signature =
      "ExperimentalUniqueDataset(input_dataset: variant) -> (handle: variant); output_types: "
      "list(type) >= 1; output_shapes: list(shape) >= 1";
};

struct IgnoreErrorsDataset : DatasetOp {
  static constexpr auto signature =
      "IgnoreErrorsDataset(input_dataset: variant) -> (handle: variant); output_types: list(type) "
      ">= 1; output_shapes: list(shape) >= 1; log_warning: bool = false";

  void run(Call& c, const Tensor& handle) const {
    give(c, kUncounted, [input = dataset_in(handle)] {
      return Cursor([from = input->begin()](const Pull& pull, Element& element) mutable {
        for (;;) {
          try {
            return from.next(pull, element);
          } catch (const Error& error) {
            if (error.code() == Code::kCancelled || error.code() == Code::kDeadlineExceeded) throw;
          }
        }
      });
    });
  }
};

struct ExperimentalIgnoreErrorsDataset : IgnoreErrorsDataset {
  static constexpr auto signature =
      "ExperimentalIgnoreErrorsDataset(input_dataset: variant) -> (handle: variant); output_types: "
      "list(type) >= 1; output_shapes: list(shape) >= 1; log_warning: bool = false";
};

struct AssertCardinalityDataset : DatasetOp {
  static constexpr auto signature =
      "AssertCardinalityDataset(input_dataset: variant, cardinality: int64) -> (handle: variant); "
      "output_types: list(type) >= 1; output_shapes: list(shape) >= 1";

  void run(Call& c, const Tensor& handle, const Tensor& cardinality) const {
    const int64_t size = count_in(cardinality, "cardinality");
    give(c, size, [input = dataset_in(handle), size] {
      return Cursor([from = input->begin(), size, seen = int64_t{0}](const Pull& pull,
                                                                     Element& element) mutable {
        const bool has_more = from.next(pull, element);
        if (has_more ? seen++ == size : seen != size) {
          fail(Code::kFailedPrecondition,
               "the dataset was said to have cardinality {}, but has {}{}", size,
               has_more ? "at least " : "", seen);
        }
        return has_more;
      });
    });
  }
};

// These say how elements are to be computed, and not which.
struct OptionsDataset : DatasetOp {
  static constexpr auto signature =
      "OptionsDataset(input_dataset: variant) -> (handle: variant); serialized_options: string; "
      "output_types: list(type) >= 1; output_shapes: list(shape) >= 1; metadata: string = ''";

  static void run(Call& c, const Tensor& input) {
    dataset_in(input);
    c.set_output(0, input);
  }
};

struct PrefetchDataset : OptionsDataset {
  static constexpr auto signature =
      "PrefetchDataset(input_dataset: variant, buffer_size: int64) -> (handle: variant); "
      "output_types: list(type) >= 1; output_shapes: list(shape) >= 1; slack_period: int = 0; "
      "legacy_autotune: bool = true; buffer_size_min: int = 0; metadata: string = ''";
  static constexpr auto limits = "Nothing is computed ahead.";
};

struct OptimizeDataset : OptionsDataset {
  static constexpr auto signature =
      "OptimizeDataset(input_dataset: variant, optimizations: string) -> (handle: variant); "
      "output_types: list(type) >= 1; output_shapes: list(shape) >= 1; optimization_configs: "
      "list(string) = []";
};

struct OptimizeDatasetV2 : OptionsDataset {
  static constexpr auto signature =
      "OptimizeDatasetV2(input_dataset: variant, optimizations_enabled: string, "
      "optimizations_disabled: string, optimizations_default: string) -> (handle: variant); "
      "output_types: list(type) >= 1; output_shapes: list(shape) >= 1; optimization_configs: "
      "list(string) = []";
};

struct ModelDataset : OptionsDataset {
  static constexpr auto signature =
      "ModelDataset(input_dataset: variant) -> (handle: variant); algorithm: int = 0; cpu_budget: "
      "int = 0; ram_budget: int = 0; output_types: list(type) >= 1; output_shapes: list(shape) >= "
      "1";
};

struct FinalizeDataset : OptionsDataset {
  static constexpr auto signature =
      "FinalizeDataset(input_dataset: variant) -> (handle: variant); has_captured_ref: bool = "
      "false; output_types: list(type) >= 1; output_shapes: list(shape) >= 1";
};

struct MaxIntraOpParallelismDataset : OptionsDataset {
  static constexpr auto signature =
      "MaxIntraOpParallelismDataset(input_dataset: variant, max_intra_op_parallelism: int64) -> "
      "(handle: variant); output_types: list(type) >= 1; output_shapes: list(shape) >= 1";
};

struct ExperimentalMaxIntraOpParallelismDataset : OptionsDataset {
  static constexpr auto signature =
      "ExperimentalMaxIntraOpParallelismDataset(input_dataset: variant, max_intra_op_parallelism: "
      "int64) -> (handle: variant); output_types: list(type) >= 1; output_shapes: list(shape) >= 1";
};

struct PrivateThreadPoolDataset : OptionsDataset {
  static constexpr auto signature =
      "PrivateThreadPoolDataset(input_dataset: variant, num_threads: int64) -> (handle: variant); "
      "output_types: list(type) >= 1; output_shapes: list(shape) >= 1";
};

struct ExperimentalPrivateThreadPoolDataset : OptionsDataset {
  static constexpr auto signature =
      "ExperimentalPrivateThreadPoolDataset(input_dataset: variant, num_threads: int64) -> "
      "(handle: variant); output_types: list(type) >= 1; output_shapes: list(shape) >= 1";
};

struct NonSerializableDataset : OptionsDataset {
  static constexpr auto signature =
      "NonSerializableDataset(input_dataset: variant) -> (handle: variant); output_types: "
      "list(type) >= 1; output_shapes: list(shape) >= 1";
};

struct WrapDatasetVariant : OptionsDataset {
  static constexpr auto signature =
      "WrapDatasetVariant(input_handle: variant) -> (output_handle: variant)";
};

struct UnwrapDatasetVariant : OptionsDataset {
  static constexpr auto signature =
      "UnwrapDatasetVariant(input_handle: variant) -> (output_handle: variant)";
};

}  // namespace

OpTable select_ops() {
  return table<TakeDataset, SkipDataset, ShardDataset, UniqueDataset, ExperimentalUniqueDataset,
               IgnoreErrorsDataset, ExperimentalIgnoreErrorsDataset, AssertCardinalityDataset,
               OptionsDataset, PrefetchDataset, OptimizeDataset, OptimizeDatasetV2, ModelDataset,
               FinalizeDataset, MaxIntraOpParallelismDataset,
               ExperimentalMaxIntraOpParallelismDataset, PrivateThreadPoolDataset,
               ExperimentalPrivateThreadPoolDataset, NonSerializableDataset, WrapDatasetVariant,
               UnwrapDatasetVariant>;
}

}  // namespace tailrace::data
