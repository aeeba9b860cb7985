// Reversing and rotating along axes.

#include "ops/array/indexing.h"
#include "ops/formulas.h"

namespace tailrace {
namespace {

// `flips` has a flag for each axis.
Kernel flipping_kernel(const Shape& shape, const Ints& flips) {
  Layout from = Layout::dense(shape);
  for (int i = 0; i < shape.rank(); ++i) {
    if (flips[i] == 0) continue;
    from.offset += (shape[i] - 1) * from.strides[i];
    from.strides[i] = -from.strides[i];
  }
  return region_kernel({shape, from});
}

struct Reverse : Op {
  static constexpr auto signature =
      "Reverse(tensor: T, const dims: bool) -> (output: T); T: type in [uint8, int8, uint16, "
      "int16, uint32, int32, uint64, int64, bool, bfloat16, float16, float32, float64, complex, "
      "string]";
  static constexpr Traits traits = kMovesElements;

  static Shape shape(const Fact& tensor, const Fact& dims) {
    const int64_t count = with_rank(dims.shape, 1, "dims")[0];
    if (tensor.rank() != 0) merge_dims(count, tensor.rank(), "the length of dims and the rank");
    return tensor.shape;
  }
  static Kernel kernel(const Fact& tensor, const Fact& dims) {
    return flipping_kernel(tensor.shape, to_ints(dims.value.cast(kInt32)));
  }
  static Grads gradient(Backprop& b) { return {op("Reverse", {b.dy(), b.x(1)})}; }
};

struct ReverseV2 : Op {
  static constexpr auto signature =
      "ReverseV2(tensor: T, const axis: Tidx) -> (output: T); Tidx: type in [int32, "
      "int64] = int32; T: type in [uint8, int8, uint16, int16, int32, uint32, int64, uint64, "
      "bool, bfloat16, float16, float32, float64, complex, string]";
  static constexpr Traits traits = kMovesElements;

  static Ints flips_of(const Tensor& axes, int rank) {
    Ints flips(rank);
    for (const int64_t axis : to_ints(axes)) {
      require(++flips[normalize_axis(axis, rank)] == 1, "axis {} is given twice", axis);
    }
    return flips;
  }
  static Shape shape(const Fact& tensor, const Fact& axis) {
    with_rank(axis.shape, 1, "axis");
    if (axis.value && tensor.rank() > 0) flips_of(axis.value, tensor.rank());
    return tensor.shape;
  }
  static Kernel kernel(const Fact& tensor, const Fact& axis) {
    return flipping_kernel(tensor.shape,
                           tensor.rank() == 0 ? Ints() : flips_of(axis.value, tensor.rank()));
  }
  static Grads gradient(Backprop& b) { return {op("ReverseV2", {b.dy(), b.x(1)})}; }
};

struct ReverseSequence : Op {
  static constexpr auto signature =
      "ReverseSequence(input: T, seq_lengths: Tlen) -> (output: T); seq_dim: int; "
      "batch_dim: int = 0; T: type; Tlen: type in [int32, int64] = int64";
  int64_t seq_dim = attr<int64_t>("seq_dim");
  int64_t batch_dim = attr<int64_t>("batch_dim");

  Shape shape(const Fact& input, const Fact& lengths) const {
    require(seq_dim >= 0 && batch_dim >= 0 && seq_dim != batch_dim,
            "seq_dim and batch_dim must be different axes from 0 up, but are {} and {}", seq_dim,
            batch_dim);
    const int64_t count = with_rank(lengths.shape, 1, "seq_lengths")[0];
    if (!input.shape.has_rank()) return input.shape;
    normalize_axis(seq_dim, input.rank());
    const int batch = normalize_axis(batch_dim, input.rank());
    return with_dim(input.shape, batch,
                    merge_dims(input.shape[batch], count, "the batch and the number of lengths"));
  }
  void run(Call& c, const Tensor& input, const Tensor& seq_lengths) const {
    const int64_t steps = input.dim(static_cast<int>(seq_dim));
    const Ints lengths = to_ints(seq_lengths);
    for (const int64_t length : lengths) {
      require(length >= 0 && length <= steps, "the length {} is not in [0, {}]", length, steps);
    }
    Tensor& output = c.output();
    if (output.size() == 0) return;
    const Ints strides = strides_of(input.shape());
    const int64_t width = strides[std::max(seq_dim, batch_dim)];
    const int64_t step_rows = strides[seq_dim] / width;
    const int64_t batch_rows = strides[batch_dim] / width;
    Ints rows(input.size() / width);
    for (int64_t i = 0; i < std::ssize(rows); ++i) {
      const int64_t step = i / step_rows % steps;
      const int64_t length = lengths[i / batch_rows % std::ssize(lengths)];
      rows[i] = step < length ? i + ((length - 1 - (2 * step)) * step_rows) : i;
    }
    gather_rows(input, rows, width, output);
  }
  Grads gradient(Backprop& b) const {
    return {op("ReverseSequence", {b.dy(), b.x(1)}, attrs_named({"seq_dim", "batch_dim"}))};
  }
};

struct Roll : Op {
  static constexpr auto signature =
      "Roll(input: T, shift: Tshift, axis: Taxis) -> (output: T); T: type; "
      "Tshift: type in [int32, int64]; Taxis: type in [int32, int64]";
  static constexpr Traits traits = kMovesElements;

  static Shape shape(const Fact& input, const Fact& shift, const Fact& axis) {
    with_rank_at_most(merge(shift.shape, axis.shape, "the shapes of shift and axis"), 1, "shift");
    return with_rank_at_least(input.shape, 1, "input");
  }
  static void run(Call& c, const Tensor& input, const Tensor& shift, const Tensor& axis) {
    Ints totals(input.rank());
    const Ints shifts = to_ints(shift);
    const Ints axes = to_ints(axis);
    for (size_t i = 0; i < axes.size(); ++i) {
      const int at = normalize_axis(axes[i], input.rank());
      const int64_t dim = input.size() == 0 ? 1 : input.dim(at);
      totals[at] = (totals[at] + (shifts[i] % dim) + dim) % dim;
    }
    Tensor rolled = input;
    for (int i = 0; i < input.rank(); ++i) {
      if (totals[i] == 0) continue;
      const int64_t run = product(input.shape(), i);
      const int64_t wrapped = run / input.dim(i) * totals[i];
      const int64_t count = input.size() / run;
      Tensor next = uninitialized(input.dtype(), input.shape());
      const Layout start{0, {run, 1}};
      StridedCopy(input.dtype(), Ints{count, run - wrapped}, start, start)(rolled, next, 0,
                                                                           wrapped);
      StridedCopy(input.dtype(), Ints{count, wrapped}, start, start)(rolled, next, run - wrapped);
      rolled = std::move(next);
    }
    c.set_output(0, std::move(rolled));
  }
  static Grads gradient(Backprop& b) { return {op("Roll", {b.dy(), -b.x(1), b.x(2)})}; }
};

}  // namespace

OpTable reverse_ops() { return table<Reverse, ReverseV2, ReverseSequence, Roll>; }

}  // namespace tailrace
