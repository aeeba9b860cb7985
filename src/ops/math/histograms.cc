// Counting values in bins.

#include <algorithm>

#include "ops/math/segment_rows.h"

namespace tailrace {
namespace {

// Adds each value's weight, or 1 if there are none, to its bin in the row that `row_of` gives.
void count_bins(Call& c, const Tensor& values, const Tensor& weights, bool is_binary,
                FunctionRef<int64_t(int64_t)> row_of) {
  require(weights.size() == 0 || weights.shape() == values.shape(),
          "the weights must be empty or have shape {}, but have {}", values.shape(),
          weights.shape());
  Tensor& bins = c.output();
  const int64_t size = bins.dim(-1);
  Ints targets = to_ints(values);
  for (int64_t i = 0; i < values.size(); ++i) {
    require(targets[i] >= 0, "the values must not be negative, but one is {}", targets[i]);
    targets[i] = targets[i] < size ? (row_of(i) * size) + targets[i] : -1;
  }
  Tensor addends = weights;
  if (is_binary || weights.size() == 0) {
    addends = uninitialized(weights.dtype(), values.shape());
    fill(addends, from_double(1, weights.dtype()));
  }
  fill_zeros(bins);
  Tensor flat = bins.reshaped({bins.size()});
  fold_rows(row_fold(is_binary ? simd::Reduction::kMax : simd::Reduction::kSum, bins.dtype()),
            addends, nullptr, targets, flat);
}

struct Bincount : Op {
  static constexpr auto signature =
      "Bincount(arr: int32, const size: int32, weights: T) -> (bins: T); "
      "T: type in [int32, int64, float32, float64]";
  bool is_binary = attr<bool>("binary_output", false);

  static Shape shape(const Fact& /*values*/, const Fact& size) {
    return {stated_count(size, "size")};
  }
  void run(Call& c, const Tensor& values, const Tensor& /*size*/, const Tensor& weights) const {
    const bool has_rows = c.site().shape().rank() == 2;
    count_bins(c, values, weights, is_binary,
               [&](int64_t i) { return has_rows ? i / values.dim(1) : 0; });
  }
  static Grads gradient() { return {}; }
};

struct DenseBincount : Bincount {
  static constexpr auto signature =
      "DenseBincount(input: Tidx, const size: Tidx, weights: T) -> (output: T); "
      "Tidx: type in [int32, int64]; T: type in [int32, int64, float32, float64]; "
      "binary_output: bool = false";

  static Shape shape(const Fact& input, const Fact& size) {
    const Shape bins = {stated_count(size, "size")};
    return with_rank_at_most(input.shape, 2, "the input").rank() == 0
               ? bins
               : subshape(input.shape, 0, -1) + bins;
  }
};

struct SparseBincount : Bincount {
  static constexpr auto signature =
      "SparseBincount(indices: int64, values: Tidx, const dense_shape: int64, const size: Tidx, "
      "weights: T) -> (output: T); Tidx: type in [int32, int64]; "
      "T: type in [int32, int64, float32, float64]; binary_output: bool = false";

  static Shape shape(const Fact& indices, const Fact& values, const Fact& dense_shape,
                     const Fact& size) {
    merge(indices.shape,
          with_rank(values.shape, 1, "the values") + with_rank(dense_shape.shape, 1, "dense_shape"),
          "the shapes of the indices and [values, rank]");
    const Shape dense = with_rank_at_least(dense_shape.as_shape(), 1, "the sparse tensor");
    const int64_t bins = stated_count(size, "size");
    if (!dense.has_rank()) return Shape::unknown();
    return dense.rank() == 1 ? Shape{bins} : Shape{dense[0], bins};
  }
  void run(Call& c, const Tensor& indices, const Tensor& values) const {
    const Shape& bins = c.site().shape();
    count_bins(c, values, c.input(4), is_binary, [&](int64_t i) {
      const int64_t row = bins.rank() == 1 ? 0 : indices.data<int64_t>()[i * indices.dim(1)];
      require(row >= 0 && row < bins[0], "the row {} is not in [0, {})", row, bins[0]);
      return row;
    });
  }
};

struct RaggedBincount : Bincount {
  static constexpr auto signature =
      "RaggedBincount(splits: int64, values: Tidx, const size: Tidx, weights: T) -> (output: T); "
      "Tidx: type in [int32, int64]; T: type in [int32, int64, float32, float64]; "
      "binary_output: bool = false";

  static Shape shape(const Fact& splits, const Fact& /*values*/, const Fact& size) {
    const int64_t bounds = with_rank(splits.shape, 1, "the splits")[0];
    require(bounds != 0, "the splits must not be empty");
    return {bounds == kUnknown ? kUnknown : bounds - 1, stated_count(size, "size")};
  }
  void run(Call& c, const Tensor& splits, const Tensor& values) const {
    const auto bounds = splits.values<int64_t>();
    require(bounds.front() == 0 && bounds.back() == values.size() && std::ranges::is_sorted(bounds),
            "the splits must rise from 0 to {}, but are {}", values.size(), splits);
    count_bins(c, values, c.input(3), is_binary,
               [&](int64_t i) { return std::ranges::upper_bound(bounds, i) - bounds.begin() - 1; });
  }
};

struct HistogramFixedWidth : Op {
  static constexpr auto signature =
      "HistogramFixedWidth(values: T, value_range: T, const nbins: int32) -> (out: dtype); "
      "T: type in [int32, int64, float32, float64]; dtype: type in [int32, int64] = int32";
  static constexpr DTypes computes_in = kFloat64;

  static Shape shape(const Fact& /*values*/, const Fact& range, const Fact& nbins) {
    merge(range.shape, {2}, "the shapes of value_range and a pair");
    require(stated_count(nbins, "nbins") != 0, "nbins must be positive");
    return {stated_count(nbins, "nbins")};
  }
  static void run(Call& c, const Tensor& values, const Tensor& range) {
    const double low = range.data<double>()[0];
    const double high = range.data<double>()[1];
    require(low < high, "value_range must rise, but is {}", range);
    Ints counts(c.site().shape()[0]);
    const auto bins = static_cast<double>(counts.size());
    for (const double value : values.values<double>()) {
      require(!std::isnan(value), "the values must not hold NaN");
      const double place = (value - low) / ((high - low) / bins);
      ++counts[place > 0 ? static_cast<size_t>(std::min(place, bins - 1)) : 0];
    }
    c.set_output(0, from_ints(counts, c.site().dtype()));
  }
  static Grads gradient() { return {}; }
};

struct Bucketize : Op {
  static constexpr auto signature =
      "Bucketize(input: T) -> (output: int32); T: type in [int32, int64, float32, float64]; "
      "boundaries: list(float)";
  static constexpr DTypes computes_in = kFloats;
  std::vector<float> boundaries = attr<std::vector<float>>("boundaries");

  void check() const {
    require(std::ranges::is_sorted(boundaries), "the boundaries must be sorted");
  }
  static Shape shape(const Fact& input) { return input.shape; }
  template <class T>
  void run(Call& c, const Tensor& input) const {
    auto* bucket = c.out<int32_t>();
    for (const T value : input.values<T>()) {
      *bucket++ = static_cast<int32_t>(
          std::upper_bound(boundaries.begin(), boundaries.end(), value) - boundaries.begin());
    }
  }
  static Grads gradient() { return {}; }
};

}  // namespace

OpTable histograms_ops() {
  return table<Bincount, DenseBincount, SparseBincount, RaggedBincount, HistogramFixedWidth,
               Bucketize>;
}

}  // namespace tailrace
