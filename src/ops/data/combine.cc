// Datasets that go through several others, or through one several times.

#include <algorithm>
#include <mutex>

#include "ops/data/dataset.h"

namespace tailrace::data {
namespace {

std::vector<DatasetRef> datasets_in(Tensors handles) {
  std::vector<DatasetRef> datasets;
  for (const Tensor& handle : handles) datasets.push_back(dataset_in(handle));
  return datasets;
}

std::vector<Cursor> begin_all(const std::vector<DatasetRef>& datasets) {
  std::vector<Cursor> cursors;
  for (const DatasetRef& dataset : datasets) cursors.push_back(dataset->begin());
  return cursors;
}

struct ZipDataset : DatasetOp {
  static constexpr auto signature =
      "ZipDataset(input_datasets: N * variant) -> (handle: variant); output_types: list(type) >= "
      "1; output_shapes: list(shape) >= 1; N: int >= 1; metadata: string = ''";

  void run(Call& c, Tensors handles) const {
    const std::vector<DatasetRef> inputs = datasets_in(handles);
    int64_t size = kEndless;
    for (const DatasetRef& input : inputs) {
      if (size == kEndless || (input->cardinality != kEndless && input->cardinality < size)) {
        size = input->cardinality;
      }
    }
    give(c, size, [inputs] {
      return Cursor([all = begin_all(inputs)](const Pull& pull, Element& element) mutable {
        // All move on even if one fails, so that they stay in step.
        std::exception_ptr failure;
        element.clear();
        for (Cursor& cursor : all) {
          Element part;
          try {
            if (!cursor.next(pull, part) && !failure) return false;
          } catch (const Error& error) {
            if (error.code() == Code::kCancelled || error.code() == Code::kDeadlineExceeded) throw;
            if (!failure) failure = std::current_exception();
          }
          element.insert(element.end(), part.begin(), part.end());
        }
        if (failure) std::rethrow_exception(failure);
        return true;
      });
    });
  }
};

struct ConcatenateDataset : DatasetOp {
  static constexpr auto signature =
      "ConcatenateDataset(input_dataset: variant, another_dataset: variant) -> (handle: variant); "
      "output_types: list(type) >= 1; output_shapes: list(shape) >= 1; metadata: string = ''";

  void run(Call& c, const Tensor& first_handle, const Tensor& second_handle) const {
    const DatasetRef first = dataset_in(first_handle);
    const DatasetRef second = dataset_in(second_handle);
    require(first->spec.dtypes == second->spec.dtypes,
            "cannot concatenate datasets of ({}) and ({})", joined(first->spec.dtypes),
            joined(second->spec.dtypes));
    const int64_t a = first->cardinality;
    const int64_t b = second->cardinality;
    int64_t size = kEndless;
    if (a != kEndless && b != kEndless && (a < 0 || b < 0 || __builtin_add_overflow(a, b, &size))) {
      size = kUncounted;
    }
    give(c, size, [=] {
      return Cursor(
          [from = first->begin(), rest = second](const Pull& pull, Element& element) mutable {
            if (from.next(pull, element)) return true;
            if (rest) from = std::exchange(rest, nullptr)->begin();
            return from.next(pull, element);
          });
    });
  }
};

struct DirectedInterleaveDataset : DatasetOp {
  static constexpr auto signature =
      "DirectedInterleaveDataset(selector_input_dataset: variant, data_input_datasets: N * "
      "variant) -> (handle: variant); output_types: list(type) >= 1; output_shapes: list(shape) >= "
      "1; N: int >= 1; stop_on_empty_dataset: bool = false";

  struct Chooser {
    bool operator()(const Pull& pull, Element& element) {
      while (std::ranges::any_of(all, &Cursor::is_open) && selector.next(pull, element)) {
        const auto choice = only_scalar(element, kInt64, "the selector").item<int64_t>();
        require(choice >= 0 && choice < std::ssize(all), "there is no dataset {} among {}", choice,
                all.size());
        if (all[choice].next(pull, element)) return true;
        if (stops_at_empty) break;
      }
      return false;
    }

    Cursor selector;
    std::vector<Cursor> all;
    bool stops_at_empty;
  };

  void run(Call& c, const Tensor& handle, Tensors handles) const {
    give(c, kUncounted,
         [selector = dataset_in(handle), inputs = datasets_in(handles),
          stops = attr<bool>("stop_on_empty_dataset", false)] {
           return Cursor(Chooser{selector->begin(), begin_all(inputs), stops});
         });
  }
};

struct ExperimentalDirectedInterleaveDataset : DirectedInterleaveDataset {
  static constexpr auto signature =
      "ExperimentalDirectedInterleaveDataset(selector_input_dataset: variant, data_input_datasets: "
      "N * variant) -> (handle: variant); output_types: list(type) >= 1; output_shapes: "
      "list(shape) >= 1; N: int >= 1";
};

struct RepeatDataset : DatasetOp {
  static constexpr auto signature =
      "RepeatDataset(input_dataset: variant, count: int64) -> (handle: variant); output_types: "
      "list(type) >= 1; output_shapes: list(shape) >= 1; metadata: string = ''";

  void run(Call& c, const Tensor& handle, const Tensor& times) const {
    const DatasetRef input = dataset_in(handle);
    const int64_t count = count_in(times, "count");
    give(c, repeated_cardinality(input->cardinality, count),
         [=] { return repeated(input, count); });
  }
};

struct Repeater {
  bool operator()(const Pull& pull, Element& element) {
    while (!from.next(pull, element)) {
      if (left < 0 && !has_given) return false;
      if (left > 0) --left;
      // TensorFlow begins one pass too many, unless it has fused the repeat with a shuffle. That
      // draws seeds, and so decides the orders of any shuffle further up.
      if (left != 0 || !input->is_shuffle) from = input->begin();
      if (left == 0) return false;
      has_given = false;
    }
    has_given = true;
    return true;
  }

  DatasetRef input;
  int64_t left;
  Cursor from = input->begin();
  bool has_given = false;
};

// Filled by the first pass that reaches the end.
struct Cache {
  using Elements = std::shared_ptr<const std::vector<Element>>;

  Elements get() {
    const std::lock_guard lock(mutex);
    return elements;
  }
  void offer(std::vector<Element> all) {
    const std::lock_guard lock(mutex);
    if (!elements) elements = std::make_shared<const std::vector<Element>>(std::move(all));
  }

  std::mutex mutex;
  Elements elements;
};

struct CacheDataset : DatasetOp {
  static constexpr auto signature =
      "CacheDataset(input_dataset: variant, filename: string) -> (handle: variant); output_types: "
      "list(type) >= 1; output_shapes: list(shape) >= 1; metadata: string = ''";
  static constexpr auto limits = "The elements are kept in memory even if a file is named.";

  void run(Call& c, const Tensor& handle) const {
    const DatasetRef input = dataset_in(handle);
    give(c, input->cardinality, [input, cache = std::make_shared<Cache>()] {
      if (Cache::Elements all = cache->get()) return cursor_over(std::move(all));
      return Cursor([from = input->begin(), seen = std::vector<Element>(), cache, failures = 0,
                     size = input->cardinality](const Pull& pull, Element& element) mutable {
        ++failures;  // Unless it returns. A pass with a gap must not stand for the others.
        const bool has_more = from.next(pull, element);
        if (--failures > 0) return has_more;
        if (has_more) seen.push_back(element);
        if (!has_more || std::ssize(seen) == size) cache->offer(std::exchange(seen, {}));
        return has_more;
      });
    });
  }
};

struct CacheDatasetV2 : CacheDataset {
  static constexpr auto signature =
      "stateful CacheDatasetV2(input_dataset: variant, filename: string, cache: resource) -> "
      "(handle: variant); output_types: list(type) >= 1; output_shapes: list(shape) >= 1; "
      "metadata: string = ''";
};

}  // namespace

Cursor repeated(DatasetRef input, int64_t count) {
  return count == 0 ? Cursor() : Cursor(Repeater{std::move(input), count});
}

int64_t repeated_cardinality(int64_t cardinality, int64_t count) {
  if (count == 0 || cardinality == 0) return 0;
  if (count < 0) return kEndless;
  if (cardinality < 0) return cardinality;
  int64_t size = 0;
  return __builtin_mul_overflow(cardinality, count, &size) ? kUncounted : size;
}

OpTable combine_ops() {
  return table<ZipDataset, ConcatenateDataset, DirectedInterleaveDataset,
               ExperimentalDirectedInterleaveDataset, RepeatDataset, CacheDataset, CacheDatasetV2>;
}

}  // namespace tailrace::data
