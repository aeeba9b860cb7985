// Joining tensors along an axis.

#include "base/arithmetic.h"
#include "ops/array/movement.h"
#include "ops/formulas.h"

namespace tailrace {
namespace {

// The parts are the inputs from number `first` on. Each gives a run to every row of the output.
Kernel joining_kernel(const Site& site, Facts parts, int first, int axis) {
  std::vector<StridedCopy> copies;
  if (site.shape().elements() > 0) {
    const int64_t rows = product(site.shape(), 0, axis);
    Layout to{0, {product(site.shape(), axis), 1}};
    for (const Fact& part : parts) {
      const int64_t run = part.shape.elements() / rows;
      copies.emplace_back(site.dtype(), Ints{rows, run}, Layout{0, {run, 1}}, to);
      to.offset += run;
    }
  }
  return [copies = std::move(copies), first](Call& c) {
    Tensor& output = c.output();
    int input = first;
    for (const StridedCopy& copy : copies) copy(c.input(input++), output);
  };
}

struct Pack : Op {
  static constexpr auto signature =
      "Pack(values: N * T) -> (output: T); N: int >= 1; T: type; axis: int = 0";
  static constexpr Traits traits = kMovesElements;
  int64_t axis = attr<int64_t>("axis");

  Fact shape(Facts values) const {
    Shape each = Shape::unknown();
    for (const Fact& value : values) each = merge(each, value.shape, "the shapes to stack");
    if (!each.has_rank()) return {};
    Fact result(with_new_dim(each, normalize_axis(axis, each.rank() + 1), values.size()));
    if (values.size() == 1) result.contents = values[0].contents;
    return result;
  }
  Kernel kernel(const Site& site, Facts values) const {
    if (values.size() == 1) return [](Call& c) { c.forward(0); };
    return joining_kernel(site, values, 0, normalize_axis(axis, site.shape().rank()));
  }
  Grads gradient(Backprop& b) const {
    const Values parts = multi_op("Unpack", {b.dy()}, {{"num", b.num_inputs()}, {"axis", axis}});
    return {parts.begin(), parts.end()};
  }
};

Shape concatenated_shape(Facts values, const Fact& axis) {
  with_rank(axis.shape, 0, "the axis");
  int rank = -1;
  for (const Fact& value : values) rank = rank < 0 ? value.rank() : rank;
  require(rank != 0, "scalars cannot be concatenated; stack them instead");
  Shape common = Shape::unknown(rank);
  if (rank < 0 || !axis.value) return common;
  const int at = normalize_axis(to_int(axis.value), rank);
  int64_t length = 0;
  for (const Fact& value : values) {
    const Shape shape = with_rank(value.shape, rank, "each tensor to concatenate");
    common = merge(common, with_dim(shape, at, kUnknown), "the shapes, but for the axis,");
    length = add_dims(length, shape[at]);
  }
  return with_dim(common, at, length);
}

Grads concat_gradient(Value dy, const Values& parts, Value axis) {
  const Value at = op("Reshape", {cast(axis, kInt32), Ints{}});
  Values lengths;
  for (const Value& part : parts) {
    lengths.push_back(op("StridedSlice", {shape_of(part), pack({at}), pack({at + 1}), Ints{1}},
                         {{"shrink_axis_mask", 1}}));
  }
  const Values pieces =
      multi_op("SplitV", {dy, pack(lengths), at}, {{"num_split", std::ssize(parts)}});
  return {pieces.begin(), pieces.end()};
}

struct ConcatV2 : Op {
  static constexpr auto signature =
      "ConcatV2(values: N * T, const axis: Tidx) -> (output: T); N: int >= 2; T: type; "
      "Tidx: type in [int32, int64] = int32";
  static constexpr Traits traits = kMovesElements;

  static Shape shape(Facts values, const Fact& axis) { return concatenated_shape(values, axis); }
  static Kernel kernel(const Site& site, Facts values, const Fact& axis) {
    return joining_kernel(site, values, 0, normalize_axis(to_int(axis.value), site.shape().rank()));
  }
  static Grads gradient(Backprop& b) {
    const int count = b.num_inputs() - 1;
    return concat_gradient(b.dy(), b.xs(0, count), b.x(count));
  }
};

struct Concat : Op {
  static constexpr auto signature =
      "Concat(const concat_dim: int32, values: N * T) -> (output: T); N: int >= 2; T: type";

  static Shape shape(const Fact& axis, Facts values) { return concatenated_shape(values, axis); }
  static Kernel kernel(const Site& site, const Fact& axis, Facts values) {
    return joining_kernel(site, values, 1, normalize_axis(to_int(axis.value), site.shape().rank()));
  }
  static Grads gradient(Backprop& b) {
    Grads grads = concat_gradient(b.dy(), b.xs(1, b.num_inputs()), b.x(0));
    grads.insert(grads.begin(), Gradient());
    return grads;
  }
};

struct ParallelConcat : Op {
  static constexpr auto signature =
      "ParallelConcat(values: N * T) -> (output: T); N: int >= 1; T: type; shape: shape";

  Shape shape(Facts values) const {
    const auto& whole = attr<Shape>("shape");
    require(whole.is_known() && whole[0] == values.size(),
            "the shape must be known and have a row for each of the {} values, but is {}",
            values.size(), whole);
    for (const Fact& value : values) {
      merge(value.shape, with_dim(whole, 0, 1), "the shapes of a value and of one row");
    }
    return whole;
  }
  static Kernel kernel(const Site& site, Facts values) {
    return joining_kernel(site, values, 0, 0);
  }
};

struct ConcatOffset : Op {
  static constexpr auto signature =
      "ConcatOffset(concat_dim: int32, shape: N * shape_type) -> (offset: N * shape_type); "
      "N: int >= 2; shape_type: type in [int32, int64] = int32";

  static Shapes shape(const Fact& axis, Facts shapes) {
    with_rank(axis.shape, 0, "concat_dim");
    Shapes result;
    for (const Fact& shape : shapes) result.push_back(with_rank(shape.shape, 1, "each shape"));
    return result;
  }
  static void run(Call& c, const Tensor& axis, Tensors shapes) {
    const Shape first(to_ints(shapes[0]));
    const int at = normalize_axis(to_int(axis), first.rank());
    Ints offset(first.rank());
    for (int i = 0; i < shapes.size(); ++i) {
      const Shape shape(to_ints(shapes[i]));
      require(shape.rank() == first.rank() && with_dim(shape, at, first[at]) == first,
              "the shapes {} and {} differ outside axis {}", first, shape, at);
      c.set_output(i, from_ints(offset, c.site().dtype()));
      offset[at] = checked_add(offset[at], shape[at]);
    }
  }
  static Grads gradient() { return {}; }
};

}  // namespace

OpTable concat_ops() { return table<Pack, Concat, ConcatV2, ParallelConcat, ConcatOffset>; }

}  // namespace tailrace
