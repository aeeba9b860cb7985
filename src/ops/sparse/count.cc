// Counting how often each value occurs in each row, with a sparse result.

#include <algorithm>

#include "base/arithmetic.h"
#include "ops/sparse/ragged_tensor.h"
#include "ops/sparse/sparse_tensor.h"

namespace tailrace {
namespace {

struct Count : Op {
  int64_t least = attr<int64_t>("minlength");
  int64_t most = attr<int64_t>("maxlength");

  // `row_of` has the row of each value. Without `rows` there is one row, and the result a vector.
  void count(Call& c, const Tensor& values, const Tensor& weights, const Ints& row_of,
             std::optional<int64_t> rows) const {
    const bool is_weighted = weights.size() > 0;
    if (is_weighted) merge(values.shape(), weights.shape(), "the shapes of values and weights");
    Positions bins(rows ? 2 : 1);
    Ints counted;
    int64_t length = most >= 0 ? most : std::max<int64_t>(least, 1);
    const Ints numbers = to_ints(values);
    for (int64_t i = 0; i < values.size(); ++i) {
      require(numbers[i] >= 0, "a value to count cannot be {}", numbers[i]);
      if (most >= 0 && numbers[i] >= most) continue;
      const std::array bin{row_of[i], numbers[i]};
      bins.push_back(Position(bin).last(bins.rank));
      counted.push_back(i);
      length = std::max(length, checked_add(numbers[i], 1));
    }

    const Groups groups(bins);
    Tensor totals(weights.dtype(), {std::ssize(groups.firsts)});
    const Tensor one = from_double(1, weights.dtype());
    if (attr<bool>("binary_output")) {
      fill(totals, one);
    } else {
      scatter_rows(Combine::kAdd, is_weighted ? gathered(weights.reshaped({-1}), counted) : one,
                   groups.group_of, 1, totals);
    }
    const Ints dims = rows ? Ints{*rows, length} : Ints{length};
    SparseTensor{bins.picked(groups.firsts), totals, dims}.output_to(c);
  }
};

struct DenseCountSparseOutput : Count {
  static constexpr auto signature =
      "DenseCountSparseOutput(values: T, weights: output_type) -> (output_indices: int64, "
      "output_values: output_type, output_dense_shape: int64); T: type in [int32, int64]; "
      "minlength: int >= -1 = -1; maxlength: int >= -1 = -1; binary_output: bool; "
      "output_type: type in [int32, int64, float32, float64]";

  static Shapes shape(const Fact& values) {
    with_rank_at_least(values.shape, 1, "values");
    return sparse_shapes(with_rank_at_most(values.shape, 2, "values").rank());
  }
  void run(Call& c, const Tensor& values, const Tensor& weights) const {
    Ints row_of(values.size());
    for (int64_t i = 0; i < values.size(); ++i) row_of[i] = i / values.dim(-1);
    count(c, values, weights, row_of,
          values.rank() == 2 ? std::optional(values.dim(0)) : std::nullopt);
  }
};

struct SparseCountSparseOutput : Count {
  static constexpr auto signature =
      "SparseCountSparseOutput(indices: int64, values: T, dense_shape: int64, "
      "weights: output_type) -> (output_indices: int64, output_values: output_type, "
      "output_dense_shape: int64); T: type in [int32, int64]; minlength: int >= -1 = -1; "
      "maxlength: int >= -1 = -1; binary_output: bool; output_type: type in [int32, int64, "
      "float32, float64]";

  static Shapes shape(const Fact& indices, const Fact& values, const Fact& dims) {
    const int64_t rank = entries_shape(indices, values, dims)[1];
    require(rank != 0 && rank <= 2, "the rank must be 1 or 2, but is {}", rank);
    return sparse_shapes(rank);
  }
  void run(Call& c) const {
    const SparseTensor input = SparseTensor::from_inputs(c);
    input.positions.check_inside(input.dims);
    count(c, input.values, c.input(3), input.positions.projected({0}).flat,
          input.dims.size() == 2 ? std::optional(input.dims[0]) : std::nullopt);
  }
};

struct RaggedCountSparseOutput : Count {
  static constexpr auto signature =
      "RaggedCountSparseOutput(splits: int64, values: T, "
      "weights: output_type) -> (output_indices: int64, output_values: output_type, "
      "output_dense_shape: int64); T: type in [int32, int64]; minlength: int >= -1 = -1; "
      "maxlength: int >= -1 = -1; binary_output: bool; output_type: type in [int32, int64, "
      "float32, float64]";

  static Shapes shape() { return sparse_shapes(2); }
  void run(Call& c, const Tensor& splits, const Tensor& values, const Tensor& weights) const {
    const Ints ends = read_splits(splits, values.size());
    merge_dims(ends.back(), values.size(), "the last split and the number of values");
    Ints row_of;
    for (int64_t row = 0; row + 1 < splits.size(); ++row) row_of.resize(ends[row + 1], row);
    count(c, values, weights, row_of, splits.size() - 1);
  }
};

}  // namespace

OpTable count_ops() {
  return table<DenseCountSparseOutput, SparseCountSparseOutput, RaggedCountSparseOutput>;
}

}  // namespace tailrace
