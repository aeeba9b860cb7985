// Moving the entries of sparse tensors.

#include <algorithm>

#include "base/arithmetic.h"
#include "ops/formulas.h"
#include "ops/sparse/sparse_tensor.h"

namespace tailrace {
namespace {

// The entries in a box, which is cut off at the tensor's edges.
SparseTensor box_of(const SparseTensor& whole, const Ints& start, const Ints& size) {
  SparseTensor part{Positions(whole.positions.rank), {}, size};
  for (size_t axis = 0; axis < size.size(); ++axis) {
    require(start[axis] >= 0 && size[axis] >= 0, "a slice cannot start at {} with the size {}",
            start[axis], size[axis]);
    part.dims[axis] = std::clamp<int64_t>(whole.dims[axis] - start[axis], 0, size[axis]);
  }
  Ints entries;
  Ints moved(size.size());
  for (int64_t i = 0; i < whole.positions.count; ++i) {
    bool is_inside = true;
    for (size_t axis = 0; axis < size.size(); ++axis) {
      moved[axis] = whole.positions[i][axis] - start[axis];
      is_inside &= moved[axis] >= 0 && moved[axis] < size[axis];
    }
    if (!is_inside) continue;
    entries.push_back(i);
    part.positions.push_back(moved);
  }
  part.values = gathered(whole.values, entries);
  return part;
}

struct SparseReshape : Op {
  static constexpr auto signature =
      "SparseReshape(input_indices: int64, input_shape: int64, "
      "new_shape: int64) -> (output_indices: int64, output_shape: int64)";

  static Shapes shape(const Fact& indices, const Fact& dims, const Fact& new_dims) {
    const int64_t rank = with_rank(new_dims.shape, 1, "new_shape")[0];
    return {{entries_shape(indices, Fact(), dims)[0], rank}, {rank}};
  }
  static void run(Call& c, const Tensor& indices, const Tensor& dims, const Tensor& new_dims) {
    const Shape from = Fact(dims).as_shape();
    Shape to(to_ints(new_dims));
    if (const auto* open = std::ranges::find(to, kUnknown); open != to.end()) {
      const int axis = static_cast<int>(open - to.begin());
      const int64_t rest = without_dim(to, axis).elements();
      require(rest > 0, "cannot infer a dimension of the shape {}", to);
      to.set(axis, from.elements() / rest);
    }
    require(to.elements() == from.elements(), "cannot reshape {} to {}", from, new_dims);
    c.set_output(1, from_ints(to.dims()));
    if (to == from) {
      c.forward(0);
      return;
    }
    require(indices.dim(0) == 0 || to.elements() > 0, "the shape {} can have no entries", from);
    const Ints old_strides = strides_of(from);
    const Ints new_strides = strides_of(to);
    const auto* in = indices.data<int64_t>();
    auto* out = c.out<int64_t>();
    for (int64_t i = 0; to.rank() > 0 && i < indices.dim(0); ++i) {
      int64_t flat = 0;
      for (const int64_t stride : old_strides) flat += *in++ * stride;
      for (const int64_t stride : new_strides) {
        *out++ = flat / stride;
        flat %= stride;
      }
    }
  }
  static Grads gradient() { return {}; }
};

struct SparseReorder : Op {
  static constexpr auto signature =
      "SparseReorder(input_indices: int64, input_values: T, "
      "input_shape: int64) -> (output_indices: int64, output_values: T); T: type";

  static Shapes shape(const Fact& indices, const Fact& values, const Fact& dims) {
    const Shape entries = entries_shape(indices, values, dims);
    return {entries, {entries[0]}};
  }
  static void run(Call& c) {
    const SparseTensor input = SparseTensor::from_inputs(c);
    input.picked(input.positions.order()).output_to(c);
  }
  static Grads gradient(Backprop& b) {
    const Value numbers = op("Range", {0, size_of(b.x(1)), 1});
    const Values moved = multi_op("SparseReorder", {b.x(0), numbers, b.x(2)});
    return {{}, op("GatherV2", {b.dy(1), op("InvertPermutation", {moved[1]}), 0})};
  }
};

struct SparseConcat : Op {
  static constexpr auto signature =
      "SparseConcat(indices: N * int64, values: N * T, "
      "shapes: N * int64) -> (output_indices: int64, output_values: T, output_shape: int64); "
      "concat_dim: int; N: int >= 2; T: type";

  static Shapes shape(Facts indices, Facts values, Facts dims) {
    int64_t count = 0;
    int64_t rank = kUnknown;
    for (int i = 0; i < indices.size(); ++i) {
      const Shape entries = entries_shape(indices[i], values[i], dims[i]);
      count = add_dims(count, entries[0]);
      rank = merge_dims(rank, entries[1], "the ranks");
    }
    return {{count, rank}, {count}, {rank}};
  }
  void run(Call& c, Tensors indices, Tensors values, Tensors dims) const {
    const Shape first = Fact(dims[0]).as_shape();
    const int axis = normalize_axis(attr<int64_t>("concat_dim"), first.rank());
    SparseTensor all{Positions(first.rank()), {}, to_ints(dims[0])};
    all.dims[axis] = 0;
    std::vector<Tensor> all_values;
    for (int i = 0; i < indices.size(); ++i) {
      const SparseTensor part = SparseTensor::of(indices[i], values[i], dims[i]);
      merge(with_dim(first, axis, kUnknown), Shape(part.dims), "the shapes, but for the axis,");
      for (int64_t j = 0; j < part.positions.count; ++j) {
        all.positions.push_back(part.positions[j])[axis] += all.dims[axis];
      }
      all.dims[axis] = checked_add(all.dims[axis], part.dims[axis]);
      all_values.push_back(part.values);
    }
    all.values = concatenated(all_values, 0);
    all.picked(all.positions.order()).output_to(c);
  }
  static Grads gradient() { return {}; }
};

struct SparseSplit : Op {
  static constexpr auto signature =
      "SparseSplit(split_dim: int64, indices: int64, values: T, "
      "shape: int64) -> (output_indices: num_split * int64, output_values: num_split * T, "
      "output_shape: num_split * int64); num_split: int >= 1; T: type";
  int count = static_cast<int>(attr<int64_t>("num_split"));

  Shapes shape(const Fact& axis, const Fact& indices, const Fact& values, const Fact& dims) const {
    with_rank(axis.shape, 0, "split_dim");
    Shapes shapes;
    for (const Shape& shape : sparse_shapes(entries_shape(indices, values, dims)[1])) {
      shapes.insert(shapes.end(), count, shape);
    }
    return shapes;
  }
  void run(Call& c, const Tensor& split_dim) const {
    const SparseTensor whole = SparseTensor::from_inputs(c, 1);
    const int axis = normalize_axis(to_int(split_dim), static_cast<int>(whole.dims.size()));
    const int64_t dim = whole.dims[axis];
    require(count <= dim, "cannot split a dimension of {} into {} parts", dim, count);
    whole.positions.check_inside(whole.dims);
    Ints start(whole.dims.size());
    Ints size = whole.dims;
    for (int i = 0; i < count; ++i) {
      c.check_interrupt();
      size[axis] = (dim / count) + (i < dim % count ? 1 : 0);
      box_of(whole, start, size).output_to(c, i, count);
      start[axis] += size[axis];
    }
  }
};

struct SparseSlice : Op {
  static constexpr auto signature =
      "SparseSlice(indices: int64, values: T, shape: int64, start: int64, "
      "size: int64) -> (output_indices: int64, output_values: T, output_shape: int64); T: type";

  static Shapes shape(const Fact& indices, const Fact& values, const Fact& dims, const Fact& start,
                      const Fact& size) {
    Shape rank{entries_shape(indices, values, dims)[1]};
    rank = merge(rank, start.shape, "the shapes of shape and start");
    return sparse_shapes(merge(rank, size.shape, "the shapes of shape and size")[0]);
  }
  static void run(Call& c) {
    box_of(SparseTensor::from_inputs(c), to_ints(c.input(3)), to_ints(c.input(4))).output_to(c);
  }
  static Grads gradient(Backprop& b) {
    return {{}, op("SparseSliceGrad", {b.dy(1), b.x(0), b.x(3), b.y(0)})};
  }
};

struct SparseSliceGrad : Op {
  static constexpr auto signature =
      "SparseSliceGrad(backprop_val_grad: T, input_indices: int64, input_start: int64, "
      "output_indices: int64) -> (val_grad: T); T: type in [numbers]";

  static Shape shape(const Fact& grad, const Fact& whole, const Fact& start, const Fact& part) {
    entries_shape(part, grad, start);
    return {entries_shape(whole, Fact(), start)[0]};
  }
  static void run(Call& c, const Tensor& grad, const Tensor& input_indices, const Tensor& start,
                  const Tensor& output_indices) {
    const Positions whole(input_indices);
    Positions part(output_indices);
    for (int64_t i = 0; i < std::ssize(part.flat); ++i) {
      part.flat[i] += start.data<int64_t>()[i % part.rank];
    }
    Ints sources(whole.count, -1);
    int64_t found = 0;
    for (int64_t i = 0; i < whole.count && found < part.count; ++i) {
      if (std::ranges::equal(whole[i], part[found])) sources[i] = found++;
    }
    require(found == part.count, "entry {} of the slice is not among the input's", found);
    gather_rows(grad, sources, 1, c.output());
  }
};

}  // namespace

OpTable sparse_rearrange_ops() {
  return table<SparseReshape, SparseReorder, SparseConcat, SparseSplit, SparseSlice,
               SparseSliceGrad>;
}

}  // namespace tailrace
