// Sums, maxima, softmax and matrix products over the entries of a sparse tensor.

#include <algorithm>

#include "ops/formulas.h"
#include "ops/sparse/sparse_tensor.h"

namespace tailrace {
namespace {

// The sum or the maximum of each group's values.
Tensor reduced(Combine how, const Tensor& values, const Groups& groups) {
  Tensor result = gathered(values, groups.firsts);
  if (how == Combine::kAdd) fill_zeros(result);
  scatter_rows(how, values, groups.group_of, 1, result);
  return result;
}

struct SparseReduce : Op {
  bool keeps = attr<bool>("keep_dims");

  static std::vector<bool> flags_of(const Tensor& axes, int rank) {
    std::vector<bool> is_reduced(rank);
    for (const int64_t axis : to_ints(axes)) is_reduced[normalize_axis(axis, rank)] = true;
    return is_reduced;
  }
  Shape reduced_shape(const Shape& whole, const Tensor& axes) const {
    Shape result;
    int axis = 0;
    for (const bool is_reduced : flags_of(axes, whole.rank())) {
      if (keeps || !is_reduced) result.push_back(is_reduced ? 1 : whole[axis]);
      ++axis;
    }
    return result;
  }
  Shape shape(const Fact& indices, const Fact& values, const Fact& dims, const Fact& axes) const {
    entries_shape(indices, values, dims);
    with_rank_at_most(axes.shape, 1, "reduction_axes");
    const Shape whole = dims.as_shape();
    return whole.has_rank() && axes.value ? reduced_shape(whole, axes.value) : Shape::unknown();
  }

  SparseTensor reduce(Combine how, const Call& c) const {
    SparseTensor input = SparseTensor::from_inputs(c);
    input.positions.check_inside(input.dims);
    const Shape whole(input.dims);
    const std::vector<bool> is_reduced = flags_of(c.input(3), whole.rank());
    Ints kept_axes;
    for (int axis = 0; axis < whole.rank(); ++axis) {
      if (keeps || !is_reduced[axis]) kept_axes.push_back(axis);
      for (int64_t i = 0; is_reduced[axis] && i < input.positions.count; ++i) {
        input.positions.flat[(i * whole.rank()) + axis] = 0;
      }
    }
    const Positions rest = input.positions.projected(kept_axes);
    const Groups groups(rest);
    const Shape result = reduced_shape(whole, c.input(3));
    return {rest.picked(groups.firsts), reduced(how, input.values, groups),
            Ints(result.begin(), result.end())};
  }
  void reduce_to_dense(Combine how, Call& c) const {
    const SparseTensor result = reduce(how, c);
    Tensor& dense = c.allocate(0, Shape(result.dims));
    fill_zeros(dense);
    Ints rows;
    read_coordinates(result.positions.tensor(), dense.shape(), false, rows);
    scatter_rows(Combine::kAssign, result.values, rows, 1, dense);
  }
};

struct SparseReduceSum : SparseReduce {
  static constexpr auto signature =
      "SparseReduceSum(input_indices: int64, input_values: T, input_shape: int64, "
      "reduction_axes: int32) -> (output: T); keep_dims: bool = false; T: type in [numbers]";

  void run(Call& c) const { reduce_to_dense(Combine::kAdd, c); }
  static Grads gradient(Backprop& b) {
    const Value axes = op("FloorMod", {op("Reshape", {b.x(3), Ints{-1}}), size_of(b.x(2))});
    const Value kept = op("TensorScatterUpdate",
                          {b.x(2), op("ExpandDims", {axes, 1}), ones_like(cast(axes, kInt64))});
    return {{}, op("GatherNd", {op("Reshape", {b.dy(), kept}), op("Minimum", {b.x(0), kept - 1})})};
  }
};

struct SparseReduceMax : SparseReduce {
  static constexpr auto signature =
      "SparseReduceMax(input_indices: int64, input_values: T, input_shape: int64, "
      "reduction_axes: int32) -> (output: T); keep_dims: bool = false; T: type in [reals]";

  void run(Call& c) const { reduce_to_dense(Combine::kMax, c); }
};

struct SparseReduceSumSparse : SparseReduce {
  static constexpr auto signature =
      "SparseReduceSumSparse(input_indices: int64, input_values: T, input_shape: int64, "
      "reduction_axes: int32) -> (output_indices: int64, output_values: T, output_shape: int64); "
      "keep_dims: bool = false; T: type in [numbers]";

  Shapes shape(const Fact& indices, const Fact& values, const Fact& dims, const Fact& axes) const {
    return sparse_shapes(SparseReduce::shape(indices, values, dims, axes).rank());
  }
  void run(Call& c) const { reduce(Combine::kAdd, c).output_to(c); }
};

struct SparseReduceMaxSparse : SparseReduceSumSparse {
  static constexpr auto signature =
      "SparseReduceMaxSparse(input_indices: int64, input_values: T, input_shape: int64, "
      "reduction_axes: int32) -> (output_indices: int64, output_values: T, output_shape: int64); "
      "keep_dims: bool = false; T: type in [reals]";

  void run(Call& c) const { reduce(Combine::kMax, c).output_to(c); }
};

struct SparseSoftmax : Op {
  static constexpr auto signature =
      "SparseSoftmax(sp_indices: int64, sp_values: T, sp_shape: int64) -> (output: T); "
      "T: type in [float16, float32, float64]";
  static constexpr DTypes computes_in = kFloat64;

  static Shape shape(const Fact& indices, const Fact& values, const Fact& dims) {
    const Shape entries = entries_shape(indices, values, dims);
    require(entries[1] == kUnknown || entries[1] >= 2, "the rank must be 2 or more, but is {}",
            entries[1]);
    return {entries[0]};
  }
  // The results are in row-major order.
  static void run(Call& c) {
    const SparseTensor given = SparseTensor::from_inputs(c);
    SparseTensor sorted = given.picked(given.positions.order());
    const Groups rows(sorted.positions.without_last_axis());
    const std::span<double> x = sorted.values.values<double>();
    const Tensor highest = reduced(Combine::kMax, sorted.values, rows);
    for (size_t i = 0; i < x.size(); ++i)
      x[i] = std::exp(x[i] - highest.data<double>()[rows.group_of[i]]);
    const Tensor totals = reduced(Combine::kAdd, sorted.values, rows);
    for (size_t i = 0; i < x.size(); ++i) x[i] /= totals.data<double>()[rows.group_of[i]];
    c.set_output(0, sorted.values);
  }
  static Grads gradient(Backprop& b) {
    const Value totals =
        op("SparseReduceSum", {b.x(0), b.dy() * b.y(), b.x(2), Ints{-1}}, {{"keep_dims", true}});
    return {{}, op("SparseDenseCwiseAdd", {b.x(0), b.dy(), b.x(2), -totals}) * b.y()};
  }
};

struct SparseTensorDenseMatMul : Op {
  static constexpr auto signature =
      "SparseTensorDenseMatMul(a_indices: Tindices, a_values: T, const a_shape: int64, "
      "b: T) -> (product: T); T: type; Tindices: type in [int32, int64] = int64; "
      "adjoint_a: bool = false; adjoint_b: bool = false";
  static constexpr DTypes computes_in = kFloats | kComplex128 | kInt64;
  bool adjoint_a = attr<bool>("adjoint_a");
  bool adjoint_b = attr<bool>("adjoint_b");

  Shape shape(const Fact& indices, const Fact& values, const Fact& dims, const Fact& dense) const {
    entries_shape(indices, values, dims);
    const Shape a = with_rank(dims.as_shape(), 2, "the sparse operand");
    const Shape b = with_rank(dense.shape, 2, "the dense operand");
    merge_dims(a[adjoint_a ? 0 : 1], b[adjoint_b ? 1 : 0], "the inner dimensions");
    return {a[adjoint_a ? 1 : 0], b[adjoint_b ? 0 : 1]};
  }
  template <class T>
  void run(Call& c) const {
    const SparseTensor a = SparseTensor::from_inputs(c);
    Tensor& product = c.output();
    if (product.size() == 0) return;
    a.positions.check_inside(a.dims);
    const Tensor b = adjoint_b ? evaluate("ConjugateTranspose", {c.input(3), from_ints(Ints{1, 0})})
                               : c.input(3);
    fill_zeros(product);
    const int64_t width = product.dim(1);
    for (int64_t i = 0; i < a.positions.count; ++i) {
      T value = a.values.data<T>()[i];
      if constexpr (is_complex<T>) value = adjoint_a ? std::conj(value) : value;
      T* out = product.data<T>() + (a.positions[i][adjoint_a ? 1 : 0] * width);
      const T* in = b.data<T>() + (a.positions[i][adjoint_a ? 0 : 1] * width);
      for (int64_t j = 0; j < width; ++j) out[j] += value * in[j];
    }
  }
  Grads gradient(Backprop& b) const {
    const auto as_used = [&](Value x) {
      return adjoint_b ? op("ConjugateTranspose", {x, Ints{1, 0}}) : x;
    };
    const Value dy_rows = op("GatherV2", {b.dy(), column_of(b.x(0), adjoint_a ? 1 : 0), 0});
    const Value b_rows = op("GatherV2", {as_used(b.x(3)), column_of(b.x(0), adjoint_a ? 0 : 1), 0});
    const Value d_values = sum(dy_rows * conj(b_rows), 1);
    const Value d_dense = op("SparseTensorDenseMatMul", {b.x(0), b.x(1), b.x(2), b.dy()},
                             {{"adjoint_a", !adjoint_a}});
    return {{}, adjoint_a ? conj(d_values) : d_values, {}, as_used(d_dense)};
  }
};

}  // namespace

OpTable sparse_reduce_ops() {
  return table<SparseReduceSum, SparseReduceMax, SparseReduceSumSparse, SparseReduceMaxSparse,
               SparseSoftmax, SparseTensorDenseMatMul>;
}

}  // namespace tailrace
