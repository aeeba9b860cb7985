// Making ragged tensors, and converting them to dense and sparse ones.

#include <algorithm>
#include <cmath>

#include "base/arithmetic.h"
#include "ops/formulas.h"
#include "ops/sparse/ragged_tensor.h"
#include "ops/sparse/sparse_tensor.h"

namespace tailrace {
namespace {

Value row_numbers(Value values) { return op("Range", {0, dim_of(values, 0), 1}); }

struct RaggedGather : Op {
  static constexpr auto signature =
      "RaggedGather(params_nested_splits: PARAMS_RAGGED_RANK * Tsplits, "
      "params_dense_values: Tvalues, "
      "indices: Tindices) -> (output_nested_splits: OUTPUT_RAGGED_RANK * Tsplits, "
      "output_dense_values: Tvalues); Tvalues: type; Tindices: type in [int32, int64]; "
      "Tsplits: type in [int32, int64] = int64; PARAMS_RAGGED_RANK: int >= 1; "
      "OUTPUT_RAGGED_RANK: int >= 0";

  static Shapes shape(const Site& site, Facts splits, const Fact& values) {
    for (const Fact& level : splits) with_rank(level.shape, 1, "row splits");
    Shapes shapes(site.num_outputs(), Shape{kUnknown});
    shapes.back() = with_dim(with_rank_at_least(values.shape, 1, "the values"), 0, kUnknown);
    return shapes;
  }
  static void run(Call& c, Tensors splits, const Tensor& values, const Tensor& indices) {
    const RaggedTensor params = RaggedTensor::of(splits, values);
    Ints rows;
    read_rows(indices, params.rows(), rows);
    RaggedTensor result = params.picked(std::move(rows));
    if (indices.rank() == 0) result = std::move(result).unwrapped();
    const std::vector<Ints> outer = RaggedTensor::uniform_splits(indices.shape());
    result.splits.insert(result.splits.begin(), outer.begin(), outer.end());
    result.output_to(c);
  }
  Grads gradient(Backprop& b) const {
    const int levels = b.num_inputs() - 2;
    const Value values = b.x(levels);
    const Values sources =
        multi_op("RaggedGather", {b.xs(0, levels), row_numbers(values), b.x(levels + 1)},
                 attrs_named({"OUTPUT_RAGGED_RANK"}));
    Grads grads(levels);
    grads.emplace_back(b.dy(b.num_outputs() - 1), sources.back(), shape_of(values));
    return grads;
  }
};

struct RaggedRange : Op {
  static constexpr auto signature =
      "RaggedRange(starts: T, limits: T, deltas: T) -> (rt_nested_splits: Tsplits, "
      "rt_dense_values: T); T: type in [bfloat16, float32, float64, int32, int64] = int32; "
      "Tsplits: type in [int32, int64] = int64";
  static constexpr DTypes computes_in = kFloats | kInt64;

  static Shapes shape(const Site& site) {
    int64_t rows = kUnknown;
    bool all_scalars = true;
    for (const Fact& bound : site.inputs()) {
      all_scalars &= with_rank_at_most(bound.shape, 1, "starts, limits and deltas").rank() == 0;
      if (bound.rank() == 1) rows = merge_dims(rows, bound.shape[0], "the numbers of rows");
    }
    return {{add_dims(all_scalars ? 1 : rows, 1)}, {kUnknown}};
  }
  template <class T>
  static int64_t length(T start, T limit, T delta) {
    require(delta != 0, "a delta cannot be 0");
    if (delta > 0 ? limit <= start : limit >= start) return 0;
    double count = 0;
    if constexpr (std::is_integral_v<T>) {
      const uint64_t distance = delta > 0 ? limit - start : start - limit;
      const uint64_t steps =
          ((distance - 1) / static_cast<uint64_t>(delta > 0 ? delta : -delta)) + 1;
      count = static_cast<double>(steps);
    } else {
      count = std::ceil(std::abs((limit - start) / delta));
    }
    constexpr double kLongest = 0x1p53;
    require(count <= kLongest, "the range from {} to {} by {} is too long", start, limit, delta);
    return static_cast<int64_t>(count);
  }
  template <class T>
  static void run(Call& c) {
    const auto bound = [&](int input, int64_t row) {
      return c.in<T>(input)[c.input(input).rank() == 0 ? 0 : row];
    };
    Ints ends{0};
    const int64_t rows = c.site().shape()[0] - 1;
    for (int64_t i = 0; i < rows; ++i) {
      ends.push_back(checked_add(ends.back(), length(bound(0, i), bound(1, i), bound(2, i))));
    }
    require(c.site().dtype() == kInt64 || ends.back() <= std::numeric_limits<int32_t>::max(),
            "{} values are too many for int32 splits", ends.back());
    T* out = c.allocate(1, {ends.back()}).template data<T>();
    for (int64_t i = 0; i < rows; ++i) {
      T value = bound(0, i);
      for (int64_t j = ends[i]; j < ends[i + 1]; ++j, value += bound(2, i)) out[j] = value;
    }
    c.set_output(0, from_ints(ends, c.site().dtype()));
  }
  static Grads gradient() { return {}; }
};

struct RaggedTensorToSparse : Op {
  static constexpr auto signature =
      "RaggedTensorToSparse(rt_nested_splits: RAGGED_RANK * Tsplits, "
      "rt_dense_values: T) -> (sparse_indices: int64, sparse_values: T, "
      "sparse_dense_shape: int64); RAGGED_RANK: int >= 1; T: type; Tsplits: type in [int32, "
      "int64] = int64";

  static Shapes shape(Facts splits, const Fact& values) {
    for (const Fact& level : splits) with_rank(level.shape, 1, "row splits");
    const int64_t rank =
        add_dims(with_rank_at_least(values.shape, 1, "the values").rank(), splits.size());
    const int64_t count = values.shape.elements();
    return {{count, rank}, {count}, {rank}};
  }
  static void run(Call& c, Tensors splits, const Tensor& values) {
    RaggedTensor ragged = RaggedTensor::of(splits, values);
    for (const Ints& level : RaggedTensor::uniform_splits(values.shape()))
      ragged.splits.push_back(level);
    Ints dims{ragged.rows()};
    Positions positions(1);
    for (int64_t row = 0; row < dims[0]; ++row) positions.push_back(std::span(&row, 1));
    for (const Ints& level : ragged.splits) {
      merge_dims(positions.count, std::ssize(level) - 1, "the last split and the number of items");
      Positions deeper(positions.rank + 1);
      int64_t& longest = dims.emplace_back(0);
      for (int64_t row = 0; row < positions.count; ++row) {
        Ints position(positions[row].begin(), positions[row].end());
        position.push_back(0);
        for (; position.back() < level[row + 1] - level[row]; ++position.back())
          deeper.push_back(position);
        longest = std::max(longest, position.back());
      }
      positions = std::move(deeper);
    }
    merge_dims(positions.count, values.size(), "the last split and the number of values");
    std::ranges::copy(values.shape().dims().subspan(1), dims.begin() + splits.size() + 1);
    SparseTensor{positions, values.reshaped({values.size()}), dims}.output_to(c);
  }
  static Grads gradient(Backprop& b) {
    const int levels = b.num_inputs() - 1;
    Grads grads(levels);
    grads.emplace_back(reshape_like(b.dy(1), b.x(levels)));
    return grads;
  }
};

struct RaggedTensorToTensor : Op {
  static constexpr auto signature =
      "RaggedTensorToTensor(shape: Tshape, values: T, default_value: T, "
      "row_partition_tensors: num_row_partition_tensors * Tindex) -> (result: T); T: type; "
      "Tindex: type in [int64, int32]; Tshape: type in [int64, int32]; "
      "num_row_partition_tensors: int >= 1; row_partition_types: list(string)";
  std::vector<std::string> kinds = attr<std::vector<std::string>>("row_partition_types");
  // 1 if the first partition tensor only counts the rows.
  int first_level = !kinds.empty() && kinds[0] == "FIRST_DIM_SIZE" ? 1 : 0;
  int levels = static_cast<int>(kinds.size()) - first_level;

  void check() const {
    merge_dims(std::ssize(kinds), attr<int64_t>("num_row_partition_tensors"),
               "the numbers of partition types and tensors");
    require(levels > 0 && levels < Shape::kMaxRank && kinds[0] != "VALUE_ROWIDS",
            "the partitions cannot be [{}]", joined(kinds));
    for (const std::string& kind : std::span(kinds).subspan(first_level)) {
      require(kind == "ROW_SPLITS" || kind == "VALUE_ROWIDS",
              "a partition must be ROW_SPLITS or VALUE_ROWIDS, but is '{}'", kind);
    }
  }
  Shape dense_shape(const Fact& wanted, const Shape& values) const {
    const Shape items = subshape(with_rank_at_least(values, 1, "the values"), 1);
    return merge(wanted.as_partial_shape(), Shape::unknown(levels + 1) + items,
                 "the shape asked for and the ragged tensor's");
  }
  Shape shape(const Fact& wanted, const Fact& values, const Fact& default_value,
              Facts partitions) const {
    for (int i = 0; i < partitions.size(); ++i) {
      with_rank(partitions[i].shape, i < first_level ? 0 : 1, "a row partition");
    }
    const Shape dense = dense_shape(wanted, values.shape);
    const Shape items = subshape(values.shape, 1);
    require(compatible(broadcast(items, default_value.shape), items),
            "cannot broadcast the default of shape {} to {}", default_value.shape, items);
    return dense;
  }

  // The row that each item of a level is in.
  static Ints owners_of(const std::string& kind, const Tensor& partition, int64_t rows) {
    Ints owners;
    if (kind == "VALUE_ROWIDS") {
      read_rows(partition, rows, owners);
      require(std::ranges::is_sorted(owners), "row ids must be sorted, but are {}", partition);
    } else if (partition.size() > 0) {
      const Ints ends = read_splits(partition, std::numeric_limits<int64_t>::max());
      require(partition.size() - 1 <= rows, "there are splits for {} rows, but {} rows",
              partition.size() - 1, rows);
      for (int64_t row = 0; row + 1 < partition.size(); ++row) owners.resize(ends[row + 1], row);
    }
    return owners;
  }
  void run(Call& c, const Tensor& wanted, const Tensor& values, const Tensor& default_value,
           Tensors partitions) const {
    Shape dense = dense_shape(Fact(wanted), values.shape());
    int64_t rows = first_level == 1 ? to_int(partitions[0]) : partitions[0].size() - 1;
    require(rows >= 0, "there cannot be {} rows", rows);
    if (dense[0] == kUnknown) dense.set(0, rows);

    // Where each row of the level before goes in the result, or -1 if it is cut off.
    Ints places;
    for (int level = 0; level < levels; ++level) {
      const Ints owners =
          owners_of(kinds[first_level + level], partitions[first_level + level], rows);
      Ints columns(owners.size());
      int64_t longest = owners.empty() ? 0 : 1;
      for (size_t i = 1; i < owners.size(); ++i) {
        columns[i] = owners[i] == owners[i - 1] ? columns[i - 1] + 1 : 0;
        longest = std::max(longest, columns[i] + 1);
      }
      if (dense[level + 1] == kUnknown) dense.set(level + 1, longest);
      const int64_t width = dense[level + 1];
      for (size_t i = 0; i < owners.size(); ++i) {
        const int64_t outermost = owners[i] < dense[0] ? owners[i] : -1;
        const int64_t place = level == 0 ? outermost : places[owners[i]];
        columns[i] = place >= 0 && columns[i] < width ? (place * width) + columns[i] : -1;
      }
      places = std::move(columns);
      rows = std::ssize(places);
    }
    require(rows <= values.dim(0), "the rows hold {} values, but there are {}", rows,
            values.dim(0));

    Tensor& result = c.allocate(0, dense);
    if (result.size() == 0) return;
    StridedCopy(result.dtype(), dense.dims(),
                Layout::broadcast(default_value.shape(), dense.rank()),
                Layout::dense(dense))(default_value, result);
    scatter_rows(Combine::kAssign, values, places, product(values.shape(), 1), result);
  }
  Grads gradient(Backprop& b) const {
    const Value sources =
        op("RaggedTensorToTensor",
           {dims_of(b.y(), 0, levels + 1), row_numbers(b.x(1)), -1, b.xs(3, b.num_inputs())},
           attrs_named({"row_partition_types"}));
    const Value gaps = cast(op("Less", {sources, 0}), kInt32) - 1;
    return {{},
            op("UnsortedSegmentSum", {b.dy(), sources, dim_of(b.x(1), 0)}),
            unbroadcast(op("UnsortedSegmentSum", {b.dy(), gaps, 1}), b.x(2))};
  }
};

}  // namespace

OpTable ragged_ops() {
  return table<RaggedGather, RaggedRange, RaggedTensorToSparse, RaggedTensorToTensor>;
}

}  // namespace tailrace
