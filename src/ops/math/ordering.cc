// Ops that compare the elements along an axis: the best, the best few, and places in sorted rows.

#include <algorithm>

#include "base/parallel.h"
#include "ops/math/folds.h"
#include "tensor/convert.h"

namespace tailrace {
namespace {

// An integer that orders as the value does, with NaN above all, so that one sort serves all types.
template <class T>
uint64_t order_key(T value) {
  constexpr uint64_t kSign = uint64_t{1} << 63U;
  if constexpr (std::is_floating_point_v<T>) {
    const auto bits = std::bit_cast<uint64_t>(value + 0.0);
    if (std::isnan(value)) return ~uint64_t{0};
    return bits >= kSign ? ~bits : bits | kSign;
  } else {
    return std::is_signed_v<T> ? static_cast<uint64_t>(value) ^ kSign : value;
  }
}

// Of equal keys, the earlier is the better.
struct Ranked {
  bool operator<(const Ranked& other) const {
    return key != other.key ? key > other.key : index < other.index;
  }

  uint64_t key;
  int64_t index;
};

// The best k of a row, in order. Whenever the list has grown, it is cut back to k, and the worst of
// those is the bar for later elements.
void find_best(const Tensor& input, int64_t row, int64_t k, std::vector<Ranked>& best) {
  const int64_t width = input.dim(-1);
  const auto cut = [&] {
    std::nth_element(best.begin(), best.begin() + k - 1, best.end());
    best.resize(k);
    return best.back().key + (best.back().key == ~uint64_t{0} ? 0 : 1);
  };
  best.clear();
  dispatch<kWideReals>(input.dtype(), [&]<class T>() {
    const T* values = input.data<T>() + (row * width);
    uint64_t bar = 0;
    for (int64_t i = 0; i < width; ++i) {
      const uint64_t key = order_key(values[i]);
      if (key < bar) continue;
      best.push_back({key, i});
      if (std::ssize(best) > (2 * k) + 16) bar = cut();
    }
  });
  cut();
  std::sort(best.begin(), best.end());
}

// Calls give(row, its best k) for each row of the last axis. k is positive.
void for_best_of_rows(const Tensor& input, int64_t k,
                      FunctionRef<void(int64_t, const std::vector<Ranked>&)> give) {
  parallel_for(input.size() / input.dim(-1), (4 * input.dim(-1)) + (50 * k),
               [&](int64_t begin, int64_t end) {
                 std::vector<Ranked> best;
                 for (int64_t row = begin; row < end; ++row) {
                   find_best(input, row, k, best);
                   give(row, best);
                 }
               });
}

template <bool kSeeksMaximum>
struct ArgExtreme : Op {
  static constexpr DTypes computes_in = kWideReals | kBool;

  static Shape shape(const Fact& input, const Fact& dimension) {
    with_rank(dimension.shape, 0, "the axis");
    if (!input.shape.has_rank()) return Shape::unknown();
    if (input.rank() == 0) return {};  // As in TensorFlow, only running it fails.
    if (!dimension.value) return input.rank() == 1 ? Shape() : Shape::unknown(input.rank() - 1);
    return without_dim(input.shape, normalize_axis(to_int(dimension.value), input.rank()));
  }
  // NaN never wins.
  template <class T>
  static void run(Call& c, const Tensor& input, const Tensor& dimension) {
    const AroundAxis box =
        AroundAxis::of(input.shape(), normalize_axis(to_int(dimension), input.rank()));
    require(box.length > 0, "the axis {} of shape {} is empty", to_int(dimension), input.shape());
    Call::Scratch places = c.scratch(kInt64, box.outer * box.inner);
    auto* found = places.tensor.data<int64_t>();
    parallel_for(box.outer * box.inner, box.length, [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) {
        const T* x = input.data<T>() + (i / box.inner * box.length * box.inner) + (i % box.inner);
        T best = kSeeksMaximum ? std::numeric_limits<T>::lowest() : std::numeric_limits<T>::max();
        found[i] = 0;
        for (int64_t k = 0; k < box.length; ++k) {
          const T value = x[k * box.inner];
          if (kSeeksMaximum ? value > best : value < best) [[unlikely]] {
            best = value;
            found[i] = k;
          }
        }
      }
    });
    convert(places.tensor, c.output());
  }
};

struct ArgMax : ArgExtreme<true> {
  static constexpr auto signature =
      "ArgMax(input: T, const dimension: Tidx) -> (output: output_type); "
      "T: type in [reals, quantized, bool]; Tidx: type in [int16, int32, int64] = int32; "
      "output_type: type in [int16, uint16, int32, int64] = int64";
};

struct ArgMin : ArgExtreme<false> {
  static constexpr auto signature =
      "ArgMin(input: T, const dimension: Tidx) -> (output: output_type); "
      "T: type in [reals, quantized, bool]; Tidx: type in [int32, int64] = int32; "
      "output_type: type in [int32, int64] = int64";
};

struct TopKV2 : Op {
  static constexpr auto signature =
      "TopKV2(input: T, const k: Tk) -> (values: T, indices: index_type); sorted: bool = true; "
      "T: type in [reals]; Tk: type in [int16, int32, int64] = int32; "
      "index_type: type in [int16, int32, int64] = int32";
  static constexpr DTypes computes_in = kWideReals;

  Shape shape(const Fact& input, const Fact* k) const {
    if (k != nullptr) with_rank(k->shape, 0, "k");
    const std::optional<int64_t> count = k != nullptr ? k->as_int() : attr<int64_t>("k");
    const int64_t width = with_rank_at_least(input.shape, 1, "the input")[-1];
    require(!count || (*count >= 0 && (width == kUnknown || *count <= width)),
            "cannot take the top {} of shape {}", count.value_or(0), input.shape);
    return with_dim(input.shape, -1, count.value_or(kUnknown));
  }
  static void run(Call& c, const Tensor& input) {
    Tensor& values = c.output(0);
    Call::Scratch places = c.scratch(kInt64, values.size());
    const int64_t k = values.dim(-1);
    if (k > 0) {
      for_best_of_rows(input, k, [&](int64_t row, const std::vector<Ranked>& best) {
        for (int64_t i = 0; i < k; ++i) {
          places.tensor.data<int64_t>()[(row * k) + i] = best[i].index;
          copy_elements(input, (row * input.dim(-1)) + best[i].index, values, (row * k) + i, 1);
        }
      });
    }
    convert(places.tensor, c.output(1));
  }
  static Grads gradient(Backprop& b) {
    const Value size = size_of(b.x(), kInt64);
    const Value width = op("Maximum", {cast(dim_of(b.x(), -1), kInt64), 1});
    const Value starts = op("Range", {0, size, width});
    const Value per_row = concat({dims_of(b.x(), 0, -1), constant(from_ints(Ints{1}, kInt32))});
    const Value places = cast(b.y(1), kInt64) + op("Reshape", {starts, per_row});
    return {reshape_like(op("UnsortedSegmentSum", {b.dy(), places, size}), b.x())};
  }
};

struct TopK : TopKV2 {
  static constexpr auto signature =
      "TopK(input: T) -> (values: T, indices: int32); k: int >= 0; sorted: bool = true; "
      "T: type in [reals]";
};

struct NthElement : Op {
  static constexpr auto signature =
      "NthElement(input: T, n: int32) -> (values: T); reverse: bool = false; T: type in [reals]";
  static constexpr DTypes computes_in = kWideReals;

  static Shape shape(const Fact& input, const Fact& n) {
    with_rank(n.shape, 0, "n");
    return subshape(with_rank_at_least(input.shape, 1, "the input"), 0, -1);
  }
  void run(Call& c, const Tensor& input, const Tensor& n) const {
    const int64_t width = input.dim(-1);
    require(to_int(n) >= 0 && to_int(n) < width, "n is {}, which is not in [0, {})", to_int(n),
            width);
    Tensor& values = c.output();
    for_best_of_rows(input, attr<bool>("reverse") ? to_int(n) + 1 : width - to_int(n),
                     [&](int64_t row, const std::vector<Ranked>& best) {
                       copy_elements(input, (row * width) + best.back().index, values, row, 1);
                     });
  }
  static Grads gradient(Backprop& b) {
    const Value chosen = cast(op("Equal", {op("ExpandDims", {b.y(), -1}), b.x()}), b.x().dtype());
    return {chosen / sum(chosen, -1, true) * op("ExpandDims", {b.dy(), -1})};
  }
};

struct InTopKV2 : Op {
  static constexpr auto signature =
      "InTopKV2(predictions: float32, targets: T, k: T) -> (precision: bool); "
      "T: type in [int32, int64] = int32";

  static Shape shape(const Fact& predictions, const Fact& targets, const Fact* k) {
    if (k != nullptr) with_rank(k->shape, 0, "k");
    return {merge_dims(with_rank(predictions.shape, 2, "the predictions")[0],
                       with_rank(targets.shape, 1, "the targets")[0],
                       "the numbers of predictions and targets")};
  }
  // False also where it cannot be told: for a target out of range, or a score that is not finite.
  void run(Call& c, const Tensor& predictions, const Tensor& targets, const Tensor* k) const {
    const int64_t allowed = k != nullptr ? to_int(*k) : attr<int64_t>("k");
    const int64_t classes = predictions.dim(1);
    const float* scores = predictions.data<float>();
    bool* answer = c.out<bool>();
    for (const int64_t target : to_ints(targets)) {
      bool is_sound = target >= 0 && target < classes;
      int64_t better = 0;
      for (int64_t i = 0; i < classes && is_sound; ++i) {
        is_sound = std::isfinite(scores[i]);
        better += scores[i] > scores[target] ? 1 : 0;
      }
      *answer++ = is_sound && better < allowed;
      scores += classes;
    }
  }
  static Grads gradient() { return {}; }
};

struct InTopK : InTopKV2 {
  static constexpr auto signature =
      "InTopK(predictions: float32, targets: T) -> (precision: bool); k: int; "
      "T: type in [int32, int64] = int32";
};

template <bool kPassesEqual>
struct Bound : Op {
  static constexpr DTypes computes_in = kFloat64 | kInt64 | kUInt64;

  static Shape shape(const Fact& sorted, const Fact& values) {
    const Shape result = with_rank(values.shape, 2, "the values");
    return {merge_dims(with_rank(sorted.shape, 2, "sorted_inputs")[0], result[0],
                       "the numbers of rows"),
            result[1]};
  }
  template <class T>
  static void run(Call& c, const Tensor& sorted, const Tensor& values) {
    Tensor places = uninitialized(kInt64, values.shape());
    for (int64_t i = 0; i < values.size(); ++i) {
      const T* row = sorted.data<T>() + (i / values.dim(1) * sorted.dim(1));
      const T value = values.data<T>()[i];
      places.data<int64_t>()[i] =
          std::partition_point(row, row + sorted.dim(1),
                               [&](T x) { return kPassesEqual ? !(value < x) : x < value; }) -
          row;
    }
    c.set_output(0, places.cast(c.site().dtype()));
  }
  static Grads gradient() { return {}; }
};

struct LowerBound : Bound<false> {
  static constexpr auto signature =
      "LowerBound(sorted_inputs: T, values: T) -> (output: out_type); T: type; "
      "out_type: type in [int32, int64] = int32";
};

struct UpperBound : Bound<true> {
  static constexpr auto signature =
      "UpperBound(sorted_inputs: T, values: T) -> (output: out_type); T: type; "
      "out_type: type in [int32, int64] = int32";
};

}  // namespace

OpTable ordering_ops() {
  return table<ArgMax, ArgMin, TopKV2, TopK, NthElement, InTopKV2, InTopK, LowerBound, UpperBound>;
}

}  // namespace tailrace
