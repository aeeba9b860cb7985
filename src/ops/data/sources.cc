// Datasets of tensors, of numbers and of what a function returns.

#include "ops/data/dataset.h"

namespace tailrace::data {
namespace {

struct TensorDataset : DatasetOp {
  static constexpr auto signature =
      "stateful TensorDataset(components: Toutput_types) -> (handle: variant); Toutput_types: "
      "list(type) >= 1; output_shapes: list(shape) >= 1; metadata: string = ''";

  // The components are those of one element after another.
  void run(Call& c, Tensors components) const {
    Spec spec = Spec::of(attrs);
    const auto width = static_cast<int>(spec.dtypes.size());
    auto elements = std::make_shared<std::vector<Element>>();
    for (int i = 0; i < components.size(); i += width) {
      const int end = std::min(i + width, components.size());
      spec.check(elements->emplace_back(kept(components.slice(i, end))));
    }
    give(c, std::move(spec), std::ssize(*elements), [elements] { return cursor_over(elements); });
  }
};

struct ListDataset : TensorDataset {
  static constexpr auto signature =
      "stateful ListDataset(tensors: Tinput_types) -> (handle: variant); Tinput_types: list(type) "
      ">= 1; output_types: list(type) >= 1; output_shapes: list(shape) >= 1; metadata: string = ''";
};

struct TensorSliceDataset : DatasetOp {
  static constexpr auto signature =
      "stateful TensorSliceDataset(components: Toutput_types) -> (handle: variant); Toutput_types: "
      "list(type) >= 1; output_shapes: list(shape) >= 1; is_files: bool = false; metadata: string "
      "= ''; replicate_on_split: bool = false";

  void run(Call& c, Tensors components) const {
    int64_t count = kUnknown;
    for (const Tensor& component : components) {
      with_rank_at_least(component.shape(), 1, "a component to be sliced");
      count = merge_dims(count, component.dim(0), "the components' first dimensions");
    }
    give(c, count, [whole = kept(components), count] {
      return Cursor([whole, count, index = int64_t{0}](const Pull&, Element& element) mutable {
        if (index == count) return false;
        element.clear();
        for (const Tensor& component : whole) element.push_back(row(component, index));
        ++index;
        return true;
      });
    });
  }
};

struct SparseTensorSliceDataset : DatasetOp {
  static constexpr auto signature =
      "stateful SparseTensorSliceDataset(indices: int64, values: Tvalues, dense_shape: int64) -> "
      "(handle: variant); Tvalues: type";

  struct Slicer {
    bool operator()(const Pull& /*pull*/, Element& element) {
      if (index == *dims.data<int64_t>()) return false;
      const int64_t rank = dims.size();
      const int64_t* all = indices.data<int64_t>();
      const int64_t begin = end;
      while (end < values.size() && all[end * rank] == index) ++end;
      Tensor inner(kInt64, {end - begin, rank - 1});
      for (int64_t i = begin; i < end; ++i)
        copy_elements(indices, (i * rank) + 1, inner, (i - begin) * (rank - 1), rank - 1);
      element = {inner, rows(values, begin, end), rows(dims, 1, rank)};
      ++index;
      return true;
    }

    Tensor indices;
    Tensor values;
    Tensor dims;
    int64_t index = 0;
    int64_t end = 0;
  };

  static void run(Call& c, const Tensor& indices, const Tensor& values, const Tensor& dims) {
    const int64_t rank = with_rank(dims.shape(), 1, "dense_shape")[0];
    const int64_t count = with_rank(values.shape(), 1, "values")[0];
    merge(indices.shape(), {count, rank}, "the shape of indices and the one that values call for");
    require(rank > 0 && *dims.data<int64_t>() >= 0, "dense_shape has no first dimension to slice");
    for (int64_t i = 1; i < count; ++i) {
      if (indices.data<int64_t>()[i * rank] < indices.data<int64_t>()[(i - 1) * rank]) {
        fail(Code::kUnimplemented, "the sparse tensor must be ordered by its first dimension");
      }
    }
    Spec spec{{kInt64, values.dtype(), kInt64}, {{kUnknown, rank - 1}, {kUnknown}, {rank - 1}}};
    give(c, std::move(spec), *dims.data<int64_t>(),
         [start = Slicer{snapshot(indices), snapshot(values), snapshot(dims)}] {
           return Cursor(start);
         });
  }
};

struct RangeDataset : DatasetOp {
  static constexpr auto signature =
      "stateful RangeDataset(start: int64, stop: int64, step: int64) -> (handle: variant); "
      "output_types: list(type) >= 1; output_shapes: list(shape) >= 1; metadata: string = ''; "
      "replicate_on_split: bool = false";

  void run(Call& c, const Tensor& first, const Tensor& limit, const Tensor& stride) const {
    const int64_t start = count_in(first, "start");
    const int64_t stop = count_in(limit, "stop");
    const int64_t step = count_in(stride, "step");
    require(step != 0, "step must not be zero");
    // Unsigned, since the distance between two int64 values may not be one.
    const auto gap = [](int64_t low, int64_t high) {
      return low < high ? static_cast<uint64_t>(high) - static_cast<uint64_t>(low) : 0;
    };
    const uint64_t span = step > 0 ? gap(start, stop) : gap(stop, start);
    const uint64_t count = span == 0 ? 0 : ((span - 1) / (gap(0, step) + gap(step, 0))) + 1;
    constexpr int64_t kLargest = std::numeric_limits<int64_t>::max();
    const bool is_counter = stop == kLargest || std::cmp_greater(count, kLargest);
    const DType dtype = attr<std::vector<DType>>("output_types")[0];
    give(c, is_counter ? kEndless : static_cast<int64_t>(count), [=] {
      return Cursor([=, index = uint64_t{0}](const Pull&, Element& element) mutable {
        if (index == count) return false;
        const auto value = static_cast<int64_t>(start + (index++ * step));
        element = {Tensor::scalar(value).cast(dtype)};
        return true;
      });
    });
  }
};

struct GeneratorDataset : DatasetOp {
  static constexpr auto signature =
      "stateful GeneratorDataset(init_func_other_args: Tinit_func_args, next_func_other_args: "
      "Tnext_func_args, finalize_func_other_args: Tfinalize_func_args) -> (handle: variant); "
      "init_func: func; next_func: func; finalize_func: func; Tinit_func_args: list(type) >= 0; "
      "Tnext_func_args: list(type) >= 0; Tfinalize_func_args: list(type) >= 0; output_types: "
      "list(type) >= 1; output_shapes: list(shape) >= 1; metadata: string = ''";
  static constexpr auto limits =
      "finalize_func is not called for a generator that is unfinished when its iterator is freed.";

  struct Functions {
    Closure init;
    Closure next;
    Closure finalize;
  };

  class Generator {
   public:
    explicit Generator(Functions functions) : functions_(std::move(functions)) {}
    Generator(const Generator&) = delete;
    Generator& operator=(const Generator&) = delete;
    ~Generator() {
      if (!is_started_ || Pull::current() == nullptr) return;
      try {
        functions_.finalize(*Pull::current(), state_);
      } catch (...) {  // NOLINT(bugprone-empty-catch): nobody wants this generator any longer.
      }
    }

    bool next(const Pull& pull, Element& element) {
      if (!is_started_) state_ = functions_.init(pull, {});
      is_started_ = true;
      try {
        element = functions_.next(pull, state_);
        return true;
      } catch (const Error& error) {
        if (error.code() != Code::kOutOfRange) throw;
      }
      is_started_ = false;
      functions_.finalize(pull, state_);
      return false;
    }

   private:
    Functions functions_;
    Element state_;
    bool is_started_ = false;
  };

  void run(Call& c, Tensors init, Tensors next, Tensors finalize) const {
    const Functions functions{closure("init_func", init), closure("next_func", next),
                              closure("finalize_func", finalize)};
    give(c, kUncounted, [functions] {
      return Cursor(
          [generator = std::make_unique<Generator>(functions)](const Pull& pull, Element& element) {
            return generator->next(pull, element);
          });
    });
  }
};

}  // namespace

OpTable source_ops() {
  return table<TensorDataset, ListDataset, TensorSliceDataset, SparseTensorSliceDataset,
               RangeDataset, GeneratorDataset>;
}

}  // namespace tailrace::data
