// Datasets that stack runs of elements, and one that takes them apart.

#include "ops/data/dataset.h"
#include "tensor/strided_copy.h"

namespace tailrace::data {
namespace {

using Batch = std::vector<Element>;

// How one component is padded. An unknown dimension is that of the batch's largest.
struct Padding {
  Shape shape;
  Tensor value;
};
using Paddings = std::vector<Padding>;

Tensor padded(const Batch& batch, size_t index, const Padding& padding) {
  Shape widest = padding.shape;
  for (const Element& element : batch) {
    const Tensor& part = element[index];
    require(part.dtype() == padding.value.dtype() && part.rank() == widest.rank(),
            "component {} is {}{}, so it cannot be padded to {}{}", index, part.dtype(),
            part.shape(), padding.value.dtype(), padding.shape);
    for (int axis = 0; axis < part.rank(); ++axis) {
      if (padding.shape[axis] != kUnknown && part.dim(axis) > padding.shape[axis]) {
        fail(Code::kDataLoss, "component {} has shape {}, which is larger than its padded shape {}",
             index, part.shape(), padding.shape);
      }
      widest.set(axis, std::max(widest[axis], part.dim(axis)));
    }
  }
  Tensor whole = uninitialized(padding.value.dtype(), Shape{std::ssize(batch)} + widest);
  fill(whole, padding.value);
  int64_t offset = 0;
  for (const Element& element : batch) {
    const Tensor& part = element[index];
    StridedCopy(part.dtype(), part.shape().dims(), Layout::dense(part.shape()),
                Layout::dense(widest))(part, whole, 0, offset);
    offset += widest.elements();
  }
  return whole;
}

struct Batching {
  Batching(const Tensor& batch_size, const Tensor* drop_remainder)
      : size(positive_in(batch_size, "batch_size")),
        drops_remainder(drop_remainder != nullptr && drop_remainder->item<bool>()) {}

  int64_t cardinality(int64_t elements) const {
    if (elements < 0) return elements;
    return (elements / size) + (elements % size != 0 && !drops_remainder ? 1 : 0);
  }
  Cursor over(Cursor input) const {
    return [from = std::move(input), *this](const Pull& pull, Element& element) mutable {
      Batch batch;
      while (std::ssize(batch) < size && from.next(pull, element))
        batch.push_back(std::move(element));
      if (batch.empty() || (drops_remainder && std::ssize(batch) < size)) return false;
      element = paddings.empty() ? stacked(batch) : padded_batch(batch);
      return true;
    };
  }
  Element padded_batch(const Batch& batch) const {
    for (const Element& element : batch) {
      require(element.size() == paddings.size(), "{} padded shapes are given for {} components",
              paddings.size(), element.size());
    }
    Element whole;
    for (size_t i = 0; i < paddings.size(); ++i) whole.push_back(padded(batch, i, paddings[i]));
    return whole;
  }

  int64_t size;
  bool drops_remainder;
  Paddings paddings;
};

struct BatchOp : DatasetOp {
  void give_batches(Call& c, const Batching& batching) const {
    const DatasetRef input = dataset_in(c.input(0));
    give(c, batching.cardinality(input->cardinality),
         [=] { return batching.over(input->begin()); });
  }
};

struct BatchDataset : BatchOp {
  static constexpr auto signature =
      "BatchDataset(input_dataset: variant, batch_size: int64) -> (handle: variant); output_types: "
      "list(type) >= 1; output_shapes: list(shape) >= 1; metadata: string = ''";

  void run(Call& c, const Tensor& /*input*/, const Tensor& size, const Tensor* drops) const {
    give_batches(c, {size, drops});
  }
};

struct BatchDatasetV2 : BatchDataset {
  static constexpr auto signature =
      "BatchDatasetV2(input_dataset: variant, batch_size: int64, drop_remainder: bool) -> (handle: "
      "variant); parallel_copy: bool = false; output_types: list(type) >= 1; output_shapes: "
      "list(shape) >= 1; metadata: string = ''";
};

struct ParallelBatchDataset : BatchOp {
  static constexpr auto signature =
      "ParallelBatchDataset(input_dataset: variant, batch_size: int64, num_parallel_calls: int64, "
      "drop_remainder: bool) -> (handle: variant); parallel_copy: bool = false; output_types: "
      "list(type) >= 1; output_shapes: list(shape) >= 1; deterministic: string = 'default'; "
      "metadata: string = ''";

  void run(Call& c) const { give_batches(c, {c.input(1), &c.input(3)}); }
};

struct PaddedBatchDataset : BatchOp {
  static constexpr auto signature =
      "PaddedBatchDataset(input_dataset: variant, batch_size: int64, padded_shapes: N * int64, "
      "padding_values: Toutput_types) -> (handle: variant); Toutput_types: list(type) >= 1; "
      "output_shapes: list(shape) >= 1; N: int >= 1; metadata: string = ''";

  void run(Call& c, const Tensor& /*input*/, const Tensor& size, Tensors shapes, Tensors values,
           const Tensor* drops) const {
    require(shapes.size() == values.size(), "{} padded shapes are given for {} padding values",
            shapes.size(), values.size());
    Batching batching(size, drops);
    for (int i = 0; i < shapes.size(); ++i) {
      with_rank(shapes[i].shape(), 1, "a padded shape");
      with_rank(values[i].shape(), 0, "a padding value");
      batching.paddings.push_back({Shape(to_ints(shapes[i])), snapshot(values[i])});
    }
    give_batches(c, batching);
  }
};

struct PaddedBatchDatasetV2 : PaddedBatchDataset {
  static constexpr auto signature =
      "PaddedBatchDatasetV2(input_dataset: variant, batch_size: int64, padded_shapes: N * int64, "
      "padding_values: Toutput_types, drop_remainder: bool) -> (handle: variant); parallel_copy: "
      "bool = false; Toutput_types: list(type) >= 1; output_shapes: list(shape) >= 1; N: int >= 1; "
      "metadata: string = ''";
};

struct MapAndBatchDataset : DatasetOp {
  static constexpr auto signature =
      "MapAndBatchDataset(input_dataset: variant, other_arguments: Targuments, batch_size: int64, "
      "num_parallel_calls: int64, drop_remainder: bool) -> (handle: variant); f: func; Targuments: "
      "list(type) >= 0; output_types: list(type) >= 1; output_shapes: list(shape) >= 1; "
      "preserve_cardinality: bool = false; metadata: string = ''";

  void run(Call& c, const Tensor& handle, Tensors captured, const Tensor& size,
           const Tensor& /*num_parallel_calls*/, const Tensor& drops) const {
    const DatasetRef input = dataset_in(handle);
    const Batching batching(size, &drops);
    const bool keeps_count = attr<bool>("preserve_cardinality");
    give(c, keeps_count ? batching.cardinality(input->cardinality) : kUncounted,
         [=, f = closure("f", captured)] {
           return batching.over(mapped(input->begin(), f, keeps_count));
         });
  }
};

struct ExperimentalMapAndBatchDataset : MapAndBatchDataset {
  static constexpr auto signature =
      "ExperimentalMapAndBatchDataset(input_dataset: variant, other_arguments: Targuments, "
      "batch_size: int64, num_parallel_calls: int64, drop_remainder: bool) -> (handle: variant); "
      "f: func; Targuments: list(type) >= 0; output_types: list(type) >= 1; output_shapes: "
      "list(shape) >= 1; preserve_cardinality: bool = false";
};

struct UnbatchDataset : DatasetOp {
  static constexpr auto signature =
      "UnbatchDataset(input_dataset: variant) -> (handle: variant); output_types: list(type) >= 1; "
      "output_shapes: list(shape) >= 1; metadata: string = ''";

  struct Unbatcher {
    bool operator()(const Pull& pull, Element& element) {
      while (index == count) {
        if (!from.next(pull, batch)) return false;
        int64_t rows = kUnknown;
        for (const Tensor& part : batch) {
          with_rank_at_least(part.shape(), 1, "a component to be unbatched");
          rows = merge_dims(rows, part.dim(0), "the components' first dimensions");
        }
        index = 0;
        count = std::max<int64_t>(rows, 0);
      }
      element.clear();
      for (const Tensor& part : batch) element.push_back(row(part, index));
      ++index;
      return true;
    }

    Cursor from;
    Element batch = {};
    int64_t index = 0;
    int64_t count = 0;
  };

  void run(Call& c, const Tensor& handle) const {
    const DatasetRef input = dataset_in(handle);
    int64_t rows = kUnknown;
    for (const Shape& shape : input->spec.shapes) {
      if (shape.rank() > 0) rows = std::max(rows, shape[0]);
    }
    const bool is_known = rows > 0 || input->cardinality == kEndless;
    give(c, is_known ? repeated_cardinality(input->cardinality, rows) : kUncounted,
         [input] { return Cursor(Unbatcher{input->begin()}); });
  }
};

struct ExperimentalUnbatchDataset : UnbatchDataset {
  static constexpr auto signature =
      "ExperimentalUnbatchDataset(input_dataset: variant) -> (handle: variant); output_types: "
      "list(type) >= 1; output_shapes: list(shape) >= 1";
};

}  // namespace

Element stacked(const std::vector<Element>& elements) {
  const Element& first = elements[0];
  Element whole;
  for (const Tensor& part : first)
    whole.push_back(uninitialized(part.dtype(), Shape{std::ssize(elements)} + part.shape()));
  for (int64_t k = 0; k < std::ssize(elements); ++k) {
    require(elements[k].size() == first.size(), "cannot batch elements of {} and {} components",
            first.size(), elements[k].size());
    for (size_t i = 0; i < first.size(); ++i) {
      const Tensor& part = elements[k][i];
      require(part.dtype() == first[i].dtype() && part.shape() == first[i].shape(),
              "cannot batch component {}: it is {}{} in the first element and {}{} in element {}; "
              "a padded batch takes shapes that differ",
              i, first[i].dtype(), first[i].shape(), part.dtype(), part.shape(), k);
      copy_elements(part, 0, whole[i], k * part.size(), part.size());
    }
  }
  return whole;
}

OpTable batch_ops() {
  return table<BatchDataset, BatchDatasetV2, ParallelBatchDataset, PaddedBatchDataset,
               PaddedBatchDatasetV2, MapAndBatchDataset, ExperimentalMapAndBatchDataset,
               UnbatchDataset, ExperimentalUnbatchDataset>;
}

}  // namespace tailrace::data
