// Datasets that gather elements into windows, by position or by key.

#include <deque>
#include <map>

#include "ops/data/dataset.h"

namespace tailrace::data {
namespace {

using Window = std::vector<Element>;

struct Sliding {
  static Sliding of(const Tensor& size, const Tensor& shift, const Tensor& stride, bool drops) {
    const int64_t step = positive_in(stride, "stride");
    return {add_dims(mul_dims(positive_in(size, "size") - 1, step), 1), positive_in(shift, "shift"),
            step, drops};
  }
  int64_t cardinality(int64_t elements) const {
    if (elements < 0) return elements;
    const int64_t starts = drops_remainder ? elements - span + 1 : elements;
    return starts > 0 ? ((starts - 1) / shift) + 1 : 0;
  }

  int64_t span;  // From a window's first element to its last.
  int64_t shift;
  int64_t stride;
  bool drops_remainder;
};

struct Slider {
  bool operator()(const Pull& pull, Element& element) {
    while (to_skip > 0 && from.next(pull, element)) --to_skip;
    while (std::ssize(buffer) < sliding.span && from.next(pull, element))
      buffer.push_back(std::move(element));
    const int64_t held = std::ssize(buffer);
    if (held == 0 || (sliding.drops_remainder && held < sliding.span)) return false;
    Window window;
    for (int64_t i = 0; i <= (held - 1) / sliding.stride; ++i)
      window.push_back(buffer[i * sliding.stride]);
    const int64_t dropped = std::min(sliding.shift, held);
    buffer.erase(buffer.begin(), buffer.begin() + dropped);
    to_skip = sliding.shift - dropped;
    element = stacks ? stacked(window) : as_datasets(window);
    return true;
  }
  // One dataset for each component.
  Element as_datasets(const Window& window) const {
    const Spec& spec = input->spec;
    for (const Element& element : window) spec.check(element);
    Element datasets;
    for (size_t i = 0; i < spec.dtypes.size(); ++i) {
      Window column;
      for (const Element& element : window) column.push_back({element[i]});
      datasets.push_back(dataset_of({{spec.dtypes[i]}, {spec.shapes[i]}}, std::move(column)));
    }
    return datasets;
  }

  DatasetRef input;
  Sliding sliding;
  bool stacks;
  Cursor from = input->begin();
  std::deque<Element> buffer = {};
  int64_t to_skip = 0;
};

struct WindowDataset : DatasetOp {
  static constexpr auto signature =
      "WindowDataset(input_dataset: variant, size: int64, shift: int64, stride: int64, "
      "drop_remainder: bool) -> (handle: variant); output_types: list(type) >= 1; output_shapes: "
      "list(shape) >= 1; metadata: string = ''";

  // The versions without the last input give batches, and not datasets.
  void run(Call& c, const Tensor& handle, const Tensor& size, const Tensor& shift,
           const Tensor& stride, const Tensor* drop_remainder) const {
    const DatasetRef input = dataset_in(handle);
    const bool stacks = drop_remainder == nullptr;
    const Sliding sliding =
        Sliding::of(size, shift, stride,
                    stacks ? attr<bool>("drop_remainder", true) : drop_remainder->item<bool>());
    give(c, sliding.cardinality(input->cardinality),
         [=] { return Cursor(Slider{input, sliding, stacks}); });
  }
};

struct SlidingWindowDataset : WindowDataset {
  static constexpr auto signature =
      "SlidingWindowDataset(input_dataset: variant, window_size: int64, window_shift: int64, "
      "window_stride: int64) -> (handle: variant); drop_remainder: bool = true; output_types: "
      "list(type) >= 1; output_shapes: list(shape) >= 1";
};

struct ExperimentalSlidingWindowDataset : WindowDataset {
  static constexpr auto signature =
      "ExperimentalSlidingWindowDataset(input_dataset: variant, window_size: int64, window_shift: "
      "int64, window_stride: int64) -> (handle: variant); output_types: list(type) >= 1; "
      "output_shapes: list(shape) >= 1";
};

struct GroupByWindowDataset : DatasetOp {
  static constexpr auto signature =
      "GroupByWindowDataset(input_dataset: variant, key_func_other_arguments: "
      "Tkey_func_other_arguments, reduce_func_other_arguments: Treduce_func_other_arguments, "
      "window_size_func_other_arguments: Twindow_size_func_other_arguments) -> (handle: variant); "
      "key_func: func; reduce_func: func; window_size_func: func; Tkey_func_other_arguments: "
      "list(type) >= 0; Treduce_func_other_arguments: list(type) >= 0; "
      "Twindow_size_func_other_arguments: list(type) >= 0; output_types: list(type) >= 1; "
      "output_shapes: list(shape) >= 1; metadata: string = ''";

  struct Group {
    int64_t size;
    Window window;
  };

  struct Grouper {
    bool operator()(const Pull& pull, Element& element) {
      while (!reduced.next(pull, element)) {
        const auto group = next_full_group(pull);
        if (group == groups.end()) return false;
        const Element arguments = {Tensor::scalar(group->first),
                                   dataset_of(input->spec, std::move(group->second.window))};
        groups.erase(group);
        reduced = reduce.dataset(pull, arguments)->begin();
      }
      return true;
    }
    // Once the input has ended, the one with the least key counts as full.
    std::map<int64_t, Group>::iterator next_full_group(const Pull& pull) {
      for (Element element; from.next(pull, element);) {
        const int64_t key = key_of.number(pull, element);
        auto group = groups.find(key);
        if (group == groups.end()) {
          const int64_t size = size_of.number(pull, {Tensor::scalar(key)});
          require(size > 0, "the window size must be greater than zero, but is {}", size);
          group = groups.emplace(key, Group{size, {}}).first;
        }
        group->second.window.push_back(element);
        if (std::ssize(group->second.window) == group->second.size) return group;
      }
      return groups.begin();
    }

    DatasetRef input;
    Closure key_of;
    Closure reduce;
    Closure size_of;
    Cursor from = input->begin();
    Cursor reduced = {};
    std::map<int64_t, Group> groups = {};
  };

  void run(Call& c, const Tensor& handle, Tensors for_key, Tensors for_reduce,
           Tensors for_size) const {
    const DatasetRef input = dataset_in(handle);
    give(c, input->cardinality == kEndless ? kEndless : kUncounted,
         [input, key = closure("key_func", for_key), reduce = closure("reduce_func", for_reduce),
          size = closure("window_size_func", for_size)] {
           return Cursor(Grouper{input, key, reduce, size});
         });
  }
};

struct ExperimentalGroupByWindowDataset : GroupByWindowDataset {
  static constexpr auto signature =
      "ExperimentalGroupByWindowDataset(input_dataset: variant, key_func_other_arguments: "
      "Tkey_func_other_arguments, reduce_func_other_arguments: Treduce_func_other_arguments, "
      "window_size_func_other_arguments: Twindow_size_func_other_arguments) -> (handle: variant); "
      "key_func: func; reduce_func: func; window_size_func: func; Tkey_func_other_arguments: "
      "list(type) >= 0; Treduce_func_other_arguments: list(type) >= 0; "
      "Twindow_size_func_other_arguments: list(type) >= 0; output_types: list(type) >= 1; "
      "output_shapes: list(shape) >= 1";
};

}  // namespace

OpTable window_ops() {
  return table<WindowDataset, SlidingWindowDataset, ExperimentalSlidingWindowDataset,
               GroupByWindowDataset, ExperimentalGroupByWindowDataset>;
}

}  // namespace tailrace::data
