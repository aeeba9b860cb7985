// Arithmetic between the entries of two sparse tensors, or of a sparse and a dense one.

#include "ops/formulas.h"
#include "ops/sparse/sparse_tensor.h"

namespace tailrace {
namespace {

// Two ordered lists of positions, merged.
struct Merged {
  Merged(const Positions& a, const Positions& b) : positions(a.rank) {
    for (int64_t i = 0, j = 0; i < a.count || j < b.count;) {
      const bool has_a = j == b.count || (i < a.count && !precedes(b[j], a[i]));
      const bool has_b = i == a.count || (j < b.count && !precedes(a[i], b[j]));
      positions.push_back(has_a ? a[i] : b[j]);
      in_a.push_back(has_a ? i++ : -1);
      in_b.push_back(has_b ? j++ : -1);
    }
  }

  Positions positions;
  Ints in_a;  // For each position, the entry of that list, or -1.
  Ints in_b;
};

struct SparseBinary : Op {
  static Shapes shape(const Site& site) {
    const Facts in = site.inputs();
    if (in.size() > 6) with_rank(in[6].shape, 0, "thresh");
    return sparse_shapes(merge_dims(entries_shape(in[0], in[1], in[2])[1],
                                    entries_shape(in[3], in[4], in[5])[1], "the ranks"));
  }
  // Applies a binary op wherever either operand has an entry.
  static std::pair<SparseTensor, Merged> combined(const Call& c, std::string_view type) {
    const SparseTensor a = SparseTensor::from_inputs(c, 0);
    const SparseTensor b = SparseTensor::from_inputs(c, 3);
    merge(Shape(a.dims), Shape(b.dims), "the operands' shapes");
    a.positions.check_inside(a.dims);
    b.positions.check_inside(b.dims);
    Merged both(a.positions, b.positions);
    SparseTensor result{
        both.positions,
        evaluate(type, {gathered(a.values, both.in_a), gathered(b.values, both.in_b)}), a.dims};
    return {std::move(result), std::move(both)};
  }
};

struct SparseAdd : SparseBinary {
  static constexpr auto signature =
      "SparseAdd(a_indices: int64, a_values: T, a_shape: int64, b_indices: int64, b_values: T, "
      "b_shape: int64, thresh: Treal) -> (sum_indices: int64, sum_values: T, sum_shape: int64); "
      "T: type in [numbers]; Treal: type in [reals]";

  static void run(Call& c) {
    const auto [total, both] = combined(c, "AddV2");
    const double threshold = to_double(c.input(6));
    const Tensor sums = total.values.cast(kComplex128);
    Ints kept;
    for (int64_t i = 0; i < sums.size(); ++i) {
      const bool is_sum = both.in_a[i] >= 0 && both.in_b[i] >= 0;
      if (!is_sum || std::abs(sums.data<Complex128>()[i]) >= threshold) kept.push_back(i);
    }
    total.picked(kept).output_to(c);
  }
  static Grads gradient(Backprop& b) {
    const Values grads = multi_op("SparseAddGrad", {b.dy(1), b.x(0), b.x(3), b.y(0)});
    return {{}, grads[0], {}, {}, grads[1]};
  }
};

struct SparseAddGrad : Op {
  static constexpr auto signature =
      "SparseAddGrad(backprop_val_grad: T, a_indices: int64, b_indices: int64, "
      "sum_indices: int64) -> (a_val_grad: T, b_val_grad: T); T: type in [numbers]";

  static Shapes shape(const Fact& grad, const Fact& a, const Fact& b, const Fact& total) {
    const Fact dims(Shape{entries_shape(total, grad, Fact())[1]});
    return {{entries_shape(a, Fact(), dims)[0]}, {entries_shape(b, Fact(), dims)[0]}};
  }
  static void run(Call& c, const Tensor& grad) {
    for (const int operand : {0, 1}) {
      const Merged both(Positions(c.input(1 + operand)), Positions(c.input(3)));
      Ints sources;
      for (int64_t i = 0; i < both.positions.count; ++i) {
        if (both.in_a[i] >= 0) sources.push_back(both.in_b[i]);
      }
      gather_rows(grad, sources, 1, c.output(operand));
    }
  }
  static Grads gradient() { return {}; }
};

struct SparseSparseMaximum : SparseBinary {
  static constexpr auto signature =
      "SparseSparseMaximum(a_indices: int64, a_values: T, a_shape: int64, b_indices: int64, "
      "b_values: T, b_shape: int64) -> (output_indices: int64, output_values: T); "
      "T: type in [reals]";

  static void run(Call& c) { combined(c, "Maximum").first.output_to(c); }
  static Grads gradient() { return {}; }
};

struct SparseSparseMinimum : SparseBinary {
  static constexpr auto signature =
      "SparseSparseMinimum(a_indices: int64, a_values: T, a_shape: int64, b_indices: int64, "
      "b_values: T, b_shape: int64) -> (output_indices: int64, output_values: T); "
      "T: type in [numbers]";

  static void run(Call& c) { combined(c, "Minimum").first.output_to(c); }
  static Grads gradient() { return {}; }
};

// The dense operand is broadcast, and only the sparse one's entries are computed.
struct SparseDense : Op {
  static Shape shape(const Fact& indices, const Fact& values, const Fact& dims) {
    return {entries_shape(indices, values, dims)[0]};
  }
  static void apply(Call& c, std::string_view type) {
    const SparseTensor sparse = SparseTensor::from_inputs(c);
    const Tensor& dense = c.input(3);
    const Shape whole(sparse.dims);
    require(broadcast(whole, dense.shape()) == whole, "cannot broadcast {} to the sparse shape {}",
            dense.shape(), whole);
    sparse.positions.check_inside(sparse.dims);
    const Ints strides = Layout::broadcast(dense.shape(), whole.rank()).strides;
    Ints sources(sparse.positions.count);
    for (int64_t i = 0; i < sparse.positions.count; ++i) {
      for (int axis = 0; axis < whole.rank(); ++axis) {
        sources[i] += sparse.positions[i][axis] * strides[axis];
      }
    }
    c.set_output(0, evaluate(type, {sparse.values, gathered(dense.reshaped({-1}), sources)}));
  }

  // `partials` gives the gradients of the sparse values and of the dense elements that they meet.
  static Grads gradient_from(Backprop& b, FunctionRef<Values(Value)> partials) {
    const Value ones = op("Fill", {pack({size_of(b.x(2)) - rank_of(b.x(3))}), constant(1, kInt64)});
    const Value dims = concat({ones, shape_of(b.x(3), kInt64)});
    const Value met = op("Minimum", {b.x(0), dims - 1});
    const Values grads = partials(op("GatherNd", {op("Reshape", {b.x(3), dims}), met}));
    return {{}, grads[0], {}, reshape_like(op("ScatterNd", {met, grads[1], dims}), b.x(3))};
  }
};

struct SparseDenseCwiseAdd : SparseDense {
  static constexpr auto signature =
      "SparseDenseCwiseAdd(sp_indices: int64, sp_values: T, sp_shape: int64, "
      "dense: T) -> (output: T); T: type in [numbers]";

  static void run(Call& c) { apply(c, "AddV2"); }
  static Grads gradient(Backprop& b) {
    return gradient_from(b, [&](Value /*dense*/) { return Values{b.dy(), b.dy()}; });
  }
};

struct SparseDenseCwiseMul : SparseDense {
  static constexpr auto signature =
      "SparseDenseCwiseMul(sp_indices: int64, sp_values: T, sp_shape: int64, "
      "dense: T) -> (output: T); T: type in [numbers]";

  static void run(Call& c) { apply(c, "Mul"); }
  static Grads gradient(Backprop& b) {
    return gradient_from(b, [&](Value dense) { return Values{b.dy() * dense, b.dy() * b.x(1)}; });
  }
};

struct SparseDenseCwiseDiv : SparseDense {
  static constexpr auto signature =
      "SparseDenseCwiseDiv(sp_indices: int64, sp_values: T, sp_shape: int64, "
      "dense: T) -> (output: T); T: type in [numbers]";

  static void run(Call& c) { apply(c, "Div"); }
  static Grads gradient(Backprop& b) {
    return gradient_from(b, [&](Value dense) {
      return Values{b.dy() / dense, b.dy() * (-b.x(1) / (dense * dense))};
    });
  }
};

struct SparseTensorDenseAdd : Op {
  static constexpr auto signature =
      "SparseTensorDenseAdd(a_indices: Tindices, a_values: T, const a_shape: Tindices, "
      "b: T) -> (output: T); T: type in [numbers]; Tindices: type in [int32, int64]";

  static Shape shape(const Fact& indices, const Fact& values, const Fact& dims, const Fact& b) {
    entries_shape(indices, values, dims);
    return merge(dims.as_shape(), b.shape, "the operands' shapes");
  }
  static void run(Call& c, const Tensor& indices, const Tensor& values, const Tensor& /*dims*/,
                  const Tensor& b) {
    Ints rows;
    read_coordinates(indices, b.shape(), false, rows);
    copy_elements(b, 0, c.output(), 0, b.size());
    scatter_rows(Combine::kAdd, values, rows, 1, c.output());
  }
  static Grads gradient(Backprop& b) { return {{}, op("GatherNd", {b.dy(), b.x(0)}), {}, b.dy()}; }
};

}  // namespace

OpTable sparse_elementwise_ops() {
  return table<SparseAdd, SparseAddGrad, SparseSparseMaximum, SparseSparseMinimum,
               SparseDenseCwiseAdd, SparseDenseCwiseMul, SparseDenseCwiseDiv, SparseTensorDenseAdd>;
}

}  // namespace tailrace
