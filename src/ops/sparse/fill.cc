// Filling in what a sparse or ragged tensor leaves out.

#include <algorithm>

#include "ops/formulas.h"
#include "ops/sparse/sparse_tensor.h"

namespace tailrace {
namespace {

struct SparseToDense : Op {
  static constexpr auto signature =
      "SparseToDense(sparse_indices: Tindices, const output_shape: Tindices, sparse_values: T, "
      "default_value: T) -> (dense: T); validate_indices: bool = true; T: type; "
      "Tindices: type in [int32, int64]";
  bool validates = attr<bool>("validate_indices");

  // Indices of a lower rank are those of a vector.
  static Shape as_matrix(const Shape& indices) {
    return {indices.rank() == 0 ? 1 : indices[0], indices.rank() == 2 ? indices[1] : 1};
  }
  static Shape shape(const Fact& indices, const Fact& dims, const Fact& values,
                     const Fact& default_value) {
    with_rank(default_value.shape, 0, "default_value");
    Shape dense = dims.as_shape();
    if (with_rank_at_most(indices.shape, 2, "sparse_indices").has_rank()) {
      const Shape entries = as_matrix(indices.shape);
      merge_dims(entries[1], dense.rank(), "the numbers of coordinates and of dimensions");
      if (values.rank() > 0) merge(values.shape, {entries[0]}, "the values' shape and [entries]");
    }
    return dense;
  }
  void run(Call& c, const Tensor& indices, const Tensor& dims, const Tensor& values,
           const Tensor& default_value) const {
    const Tensor matrix = indices.reshaped(as_matrix(indices.shape()));
    if (validates) Positions(matrix).check_ordered();
    Ints rows;
    read_coordinates(matrix, Shape(to_ints(dims)), false, rows);
    fill(c.output(), default_value);
    scatter_rows(Combine::kAssign, values, rows, 1, c.output());
  }
  static Grads gradient(Backprop& b) {
    const Value matrix = op("Reshape", {b.x(0), pack({constant(-1, kInt32), size_of(b.x(1))})});
    const Value picked = op("GatherNd", {b.dy(), matrix});
    const Value total = sum(op("Reshape", {b.dy(), Ints{-1}}), 0);
    return {{}, {}, unbroadcast(picked, b.x(2)), total - sum(picked, 0)};
  }
};

struct SparseFillEmptyRows : Op {
  static constexpr auto signature =
      "SparseFillEmptyRows(indices: int64, values: T, dense_shape: int64, "
      "default_value: T) -> (output_indices: int64, output_values: T, empty_row_indicator: bool, "
      "reverse_index_map: int64); T: type";

  static Shapes shape(const Fact& indices, const Fact& values, const Fact& dense_shape,
                      const Fact& default_value) {
    const Shape entries = entries_shape(indices, values, dense_shape);
    require(entries[1] != 0, "a sparse scalar has no rows");
    with_rank(default_value.shape, 0, "default_value");
    return {{kUnknown, entries[1]}, {kUnknown}, {dense_shape.as_shape()[0]}, {entries[0]}};
  }
  static void run(Call& c, const Tensor& indices, const Tensor& values, const Tensor& dims,
                  const Tensor& default_value) {
    const int64_t rank = indices.rank() == 2 ? indices.dim(1) : 1;
    const int64_t rows = *dims.data<int64_t>();
    require(rows >= 0, "there cannot be {} rows", rows);
    const auto* given = indices.data<int64_t>();
    bool* is_empty = c.allocate(2, {rows}).data<bool>();

    // The entries of each row, and then the place for its next one.
    Ints next(rows);
    for (int64_t i = 0; i < values.size(); ++i) {
      const int64_t row = given[i * rank];
      require(row >= 0 && row < rows, "entry {} is in row {}, but there are {} rows", i, row, rows);
      ++next[row];
    }
    int64_t total = 0;
    for (int64_t row = 0; row < rows; ++row) {
      is_empty[row] = next[row] == 0;
      total += std::max<int64_t>(std::exchange(next[row], total), 1);
    }

    Tensor& positions = c.allocate(0, with_dim(indices.shape(), 0, total));
    fill_zeros(positions);
    for (int64_t row = 0; row < rows; ++row) positions.data<int64_t>()[next[row] * rank] = row;
    const std::span<int64_t> places = c.output(3).values<int64_t>();
    for (int64_t i = 0; i < values.size(); ++i) places[i] = next[given[i * rank]]++;
    scatter_rows(Combine::kAssign, indices, places, rank, positions);
    Tensor& filled = c.allocate(1, {total});
    fill(filled, default_value);
    scatter_rows(Combine::kAssign, values, places, 1, filled);
  }
  static Grads gradient(Backprop& b) {
    const Values grads = multi_op("SparseFillEmptyRowsGrad", {b.y(3), b.dy(1)});
    return {{}, grads[0], {}, grads[1]};
  }
};

struct RaggedFillEmptyRows : SparseFillEmptyRows {
  static constexpr auto signature =
      "RaggedFillEmptyRows(value_rowids: int64, values: T, nrows: int64, "
      "default_value: T) -> (output_value_rowids: int64, output_values: T, "
      "empty_row_indicator: bool, reverse_index_map: int64); T: type";

  static Shapes shape(const Fact& rows, const Fact& values, const Fact& count,
                      const Fact& default_value) {
    const Shape entries = merge(with_rank(rows.shape, 1, "value_rowids"), values.shape,
                                "the shapes of value_rowids and values");
    with_rank(count.shape, 0, "nrows");
    with_rank(default_value.shape, 0, "default_value");
    return {{kUnknown}, {kUnknown}, {count.as_int().value_or(kUnknown)}, entries};
  }
};

struct SparseFillEmptyRowsGrad : Op {
  static constexpr auto signature =
      "SparseFillEmptyRowsGrad(reverse_index_map: int64, grad_values: T) -> (d_values: T, "
      "d_default_value: T); T: type";

  static Shapes shape(const Fact& places, const Fact& grad) {
    with_rank(grad.shape, 1, "grad_values");
    return {with_rank(places.shape, 1, "reverse_index_map"), {}};
  }
  static void run(Call& c, const Tensor& reverse_index_map, const Tensor& grad) {
    Ints places;
    read_rows(reverse_index_map, grad.size(), places);
    gather_rows(grad, places, 1, c.output(0));
    Ints into_default(grad.size(), 0);
    for (const int64_t place : places) into_default[place] = -1;
    fill_zeros(c.output(1));
    scatter_rows(Combine::kAdd, grad, into_default, 1, c.output(1));
  }
};

struct RaggedFillEmptyRowsGrad : SparseFillEmptyRowsGrad {
  static constexpr auto signature =
      "RaggedFillEmptyRowsGrad(reverse_index_map: int64, grad_values: T) -> (d_values: T, "
      "d_default_value: T); T: type";
};

}  // namespace

OpTable sparse_fill_ops() {
  return table<SparseToDense, SparseFillEmptyRows, SparseFillEmptyRowsGrad, RaggedFillEmptyRows,
               RaggedFillEmptyRowsGrad>;
}

}  // namespace tailrace
