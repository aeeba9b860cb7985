// Datasets that put each element of another through a function.

#include "ops/data/dataset.h"

namespace tailrace::data {
namespace {

// False if the function ends the sequence.
bool apply(const Pull& pull, const Closure& function, bool keeps_count, Element& element) {
  try {
    element = function(pull, element);
    return true;
  } catch (const Error& error) {
    if (error.code() != Code::kOutOfRange) throw;
    require(!keeps_count, "the function raised OUT_OF_RANGE: {}", error.what());
    return false;
  }
}

struct MapDataset : DatasetOp {
  static constexpr auto signature =
      "MapDataset(input_dataset: variant, other_arguments: Targuments) -> (handle: variant); f: "
      "func; Targuments: list(type) >= 0; output_types: list(type) >= 1; output_shapes: "
      "list(shape) >= 1; use_inter_op_parallelism: bool = true; preserve_cardinality: bool = "
      "false; force_synchronous: bool = false; metadata: string = ''";

  void run(Call& c, const Tensor& handle, Tensors captured) const {
    const DatasetRef input = dataset_in(handle);
    const bool keeps_count = attr<bool>("preserve_cardinality");
    give(c, keeps_count ? input->cardinality : kUncounted,
         [=, f = closure("f", captured)] { return mapped(input->begin(), f, keeps_count); });
  }
};

struct ExperimentalMapDataset : MapDataset {
  static constexpr auto signature =
      "ExperimentalMapDataset(input_dataset: variant, other_arguments: Targuments) -> (handle: "
      "variant); f: func; Targuments: list(type) >= 0; output_types: list(type) >= 1; "
      "output_shapes: list(shape) >= 1; use_inter_op_parallelism: bool = true; "
      "preserve_cardinality: bool = false; force_synchronous: bool = false";
};

struct ParallelMapDataset : MapDataset {
  static constexpr auto signature =
      "ParallelMapDataset(input_dataset: variant, other_arguments: Targuments, num_parallel_calls: "
      "int32) -> (handle: variant); f: func; Targuments: list(type) >= 0; output_types: list(type) "
      ">= 1; output_shapes: list(shape) >= 1; use_inter_op_parallelism: bool = true; sloppy: bool "
      "= false; preserve_cardinality: bool = false; metadata: string = ''";
};

struct ParallelMapDatasetV2 : MapDataset {
  static constexpr auto signature =
      "ParallelMapDatasetV2(input_dataset: variant, other_arguments: Targuments, "
      "num_parallel_calls: int64) -> (handle: variant); f: func; Targuments: list(type) >= 0; "
      "output_types: list(type) >= 1; output_shapes: list(shape) >= 1; use_inter_op_parallelism: "
      "bool = true; deterministic: string = 'default'; preserve_cardinality: bool = false; "
      "use_unbounded_threadpool: bool = false; metadata: string = ''";
};

struct FilterDataset : DatasetOp {
  static constexpr auto signature =
      "FilterDataset(input_dataset: variant, other_arguments: Targuments) -> (handle: variant); "
      "predicate: func; Targuments: list(type) >= 0; output_types: list(type) >= 1; output_shapes: "
      "list(shape) >= 1; metadata: string = ''";

  void run(Call& c, const Tensor& handle, Tensors captured) const {
    give(c, kUncounted, [input = dataset_in(handle), predicate = closure("predicate", captured)] {
      return Cursor([from = input->begin(), predicate](const Pull& pull, Element& element) mutable {
        while (from.next(pull, element)) {
          if (predicate.test(pull, element)) return true;
        }
        return false;
      });
    });
  }
};

struct ParallelFilterDataset : FilterDataset {
  static constexpr auto signature =
      "ParallelFilterDataset(input_dataset: variant, other_arguments: Targuments, "
      "num_parallel_calls: int64) -> (handle: variant); predicate: func; deterministic: string = "
      "'default'; Targuments: list(type) >= 0; output_types: list(type) >= 1; output_shapes: "
      "list(shape) >= 1; metadata: string = ''";
};

struct TakeWhileDataset : DatasetOp {
  static constexpr auto signature =
      "TakeWhileDataset(input_dataset: variant, other_arguments: Targuments) -> (handle: variant); "
      "predicate: func; Targuments: list(type) >= 0; output_types: list(type) >= 1; output_shapes: "
      "list(shape) >= 1; metadata: string = ''";

  void run(Call& c, const Tensor& handle, Tensors captured) const {
    give(c, kUncounted, [input = dataset_in(handle), predicate = closure("predicate", captured)] {
      return Cursor([from = input->begin(), predicate](const Pull& pull, Element& element) mutable {
        return from.next(pull, element) && predicate.test(pull, element);
      });
    });
  }
};

struct ExperimentalTakeWhileDataset : TakeWhileDataset {
  static constexpr auto signature =
      "ExperimentalTakeWhileDataset(input_dataset: variant, other_arguments: Targuments) -> "
      "(handle: variant); predicate: func; Targuments: list(type) >= 0; output_types: list(type) "
      ">= 1; output_shapes: list(shape) >= 1";
};

struct ScanDataset : DatasetOp {
  static constexpr auto signature =
      "ScanDataset(input_dataset: variant, initial_state: Tstate, other_arguments: Targuments) -> "
      "(handle: variant); f: func; Tstate: list(type) >= 1; Targuments: list(type) >= 0; "
      "output_types: list(type) >= 1; output_shapes: list(shape) >= 1; preserve_cardinality: bool "
      "= false; use_default_device: bool = true; metadata: string = ''";

  struct Scanner {
    // The function takes the state and an element, and gives the next state and a result.
    bool operator()(const Pull& pull, Element& element) {
      if (!from.next(pull, element)) return false;
      element.insert(element.begin(), state.begin(), state.end());
      if (!apply(pull, function, keeps_count, element)) return false;
      require(element.size() > state.size(), "the function gives {} tensors for a state of {}",
              element.size(), state.size());
      const auto result = element.begin() + std::ssize(state);
      state.assign(element.begin(), result);
      element.erase(element.begin(), result);
      return true;
    }

    Cursor from;
    Closure function;
    Element state;
    bool keeps_count;
  };

  void run(Call& c, const Tensor& handle, Tensors initial, Tensors captured) const {
    const DatasetRef input = dataset_in(handle);
    const bool keeps_count = attr<bool>("preserve_cardinality");
    give(c, keeps_count ? input->cardinality : kUncounted,
         [=, f = closure("f", captured), state = kept(initial)] {
           return Cursor(Scanner{input->begin(), f, state, keeps_count});
         });
  }
};

struct ExperimentalScanDataset : ScanDataset {
  static constexpr auto signature =
      "ExperimentalScanDataset(input_dataset: variant, initial_state: Tstate, other_arguments: "
      "Targuments) -> (handle: variant); f: func; Tstate: list(type) >= 1; Targuments: list(type) "
      ">= 0; output_types: list(type) >= 1; output_shapes: list(shape) >= 1; preserve_cardinality: "
      "bool = false";
};

// Takes a block of elements from each of the open datasets in turn.
struct Interleaver {
  bool operator()(const Pull& pull, Element& element) {
    while (from.is_open() || open > 0) {
      if (place == cycle.size()) cycle.emplace_back();
      Cursor& inner = cycle[place];
      if (inner.is_open()) {
        if (inner.next(pull, element)) {
          if (++taken == block_length) move_on();
          return true;
        }
        --open;
        move_on();
      } else if (from.next(pull, element)) {
        inner = function.dataset(pull, element)->begin();
        open += inner.is_open() ? 1 : 0;
      } else {
        move_on();
      }
    }
    return false;
  }
  void move_on() {
    taken = 0;
    place = (place + 1) % (from.is_open() ? cycle_length : cycle.size());
  }

  Cursor from;
  Closure function;
  int64_t cycle_length = 1;
  int64_t block_length = 1;
  std::vector<Cursor> cycle = {};
  size_t place = 0;
  int64_t taken = 0;
  int64_t open = 0;
};

struct FlatMapDataset : DatasetOp {
  static constexpr auto signature =
      "FlatMapDataset(input_dataset: variant, other_arguments: Targuments) -> (handle: variant); "
      "f: func; Targuments: list(type) >= 0; output_types: list(type) >= 1; output_shapes: "
      "list(shape) >= 1; metadata: string = ''";

  void run(Call& c, const Tensor& handle, Tensors captured) const {
    give(c, kUncounted, [input = dataset_in(handle), f = closure("f", captured)] {
      return Cursor(Interleaver{input->begin(), f});
    });
  }
};

struct InterleaveDataset : DatasetOp {
  static constexpr auto signature =
      "InterleaveDataset(input_dataset: variant, other_arguments: Targuments, cycle_length: int64, "
      "block_length: int64) -> (handle: variant); f: func; Targuments: list(type) >= 0; "
      "output_types: list(type) >= 1; output_shapes: list(shape) >= 1; metadata: string = ''";
  static constexpr int64_t kAutotune = -1;
  // TensorFlow takes the number of cores, and so has another order on each machine.
  static constexpr int64_t kTunedCycle = 8;

  void run(Call& c, const Tensor& handle, Tensors captured, const Tensor& cycle,
           const Tensor& block) const {
    const int64_t cycle_length = count_in(cycle, "cycle_length") == kAutotune
                                     ? kTunedCycle
                                     : positive_in(cycle, "cycle_length");
    const int64_t block_length = positive_in(block, "block_length");
    give(c, kUncounted, [=, input = dataset_in(handle), f = closure("f", captured)] {
      return Cursor(Interleaver{input->begin(), f, cycle_length, block_length});
    });
  }
};

struct ParallelInterleaveDataset : InterleaveDataset {
  static constexpr auto signature =
      "ParallelInterleaveDataset(input_dataset: variant, other_arguments: Targuments, "
      "cycle_length: int64, block_length: int64, sloppy: bool, buffer_output_elements: int64, "
      "prefetch_input_elements: int64) -> (handle: variant); f: func; Targuments: list(type) >= 0; "
      "output_types: list(type) >= 1; output_shapes: list(shape) >= 1; metadata: string = ''";
};

struct ParallelInterleaveDatasetV2 : InterleaveDataset {
  static constexpr auto signature =
      "ParallelInterleaveDatasetV2(input_dataset: variant, other_arguments: Targuments, "
      "cycle_length: int64, block_length: int64, num_parallel_calls: int64) -> (handle: variant); "
      "f: func; Targuments: list(type) >= 0; output_types: list(type) >= 1; output_shapes: "
      "list(shape) >= 1; sloppy: bool = false; metadata: string = ''";
};

struct ParallelInterleaveDatasetV3 : InterleaveDataset {
  static constexpr auto signature =
      "ParallelInterleaveDatasetV3(input_dataset: variant, other_arguments: Targuments, "
      "cycle_length: int64, block_length: int64, num_parallel_calls: int64) -> (handle: variant); "
      "f: func; deterministic: string = 'default'; Targuments: list(type) >= 0; output_types: "
      "list(type) >= 1; output_shapes: list(shape) >= 1; metadata: string = ''";
};

struct ParallelInterleaveDatasetV4 : InterleaveDataset {
  static constexpr auto signature =
      "ParallelInterleaveDatasetV4(input_dataset: variant, other_arguments: Targuments, "
      "cycle_length: int64, block_length: int64, buffer_output_elements: int64, "
      "prefetch_input_elements: int64, num_parallel_calls: int64) -> (handle: variant); f: func; "
      "deterministic: string = 'default'; Targuments: list(type) >= 0; output_types: list(type) >= "
      "1; output_shapes: list(shape) >= 1; metadata: string = ''";
};

struct LegacyParallelInterleaveDatasetV2 : InterleaveDataset {
  static constexpr auto signature =
      "LegacyParallelInterleaveDatasetV2(input_dataset: variant, other_arguments: Targuments, "
      "cycle_length: int64, block_length: int64, buffer_output_elements: int64, "
      "prefetch_input_elements: int64) -> (handle: variant); f: func; deterministic: string = "
      "'default'; Targuments: list(type) >= 0; output_types: list(type) >= 1; output_shapes: "
      "list(shape) >= 1; metadata: string = ''";
};

struct ExperimentalParallelInterleaveDataset : InterleaveDataset {
  static constexpr auto signature =
      "ExperimentalParallelInterleaveDataset(input_dataset: variant, other_arguments: Targuments, "
      "cycle_length: int64, block_length: int64, sloppy: bool, buffer_output_elements: int64, "
      "prefetch_input_elements: int64) -> (handle: variant); f: func; Targuments: list(type) >= 0; "
      "output_types: list(type) >= 1; output_shapes: list(shape) >= 1";
};

}  // namespace

Cursor mapped(Cursor input, Closure function, bool keeps_count) {
  return [from = std::move(input), f = std::move(function), keeps_count](const Pull& pull,
                                                                         Element& element) mutable {
    return from.next(pull, element) && apply(pull, f, keeps_count, element);
  };
}

OpTable map_ops() {
  return table<MapDataset, ExperimentalMapDataset, ParallelMapDataset, ParallelMapDatasetV2,
               FilterDataset, ParallelFilterDataset, TakeWhileDataset, ExperimentalTakeWhileDataset,
               ScanDataset, ExperimentalScanDataset, FlatMapDataset, InterleaveDataset,
               ParallelInterleaveDataset, ParallelInterleaveDatasetV2, ParallelInterleaveDatasetV3,
               ParallelInterleaveDatasetV4, LegacyParallelInterleaveDatasetV2,
               ExperimentalParallelInterleaveDataset>;
}

}  // namespace tailrace::data
