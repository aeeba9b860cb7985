// Making a tensor with updates at given indices.

#include "ops/array/indexing.h"
#include "ops/formulas.h"

namespace tailrace {
namespace {

struct Scatter : Op {
  bool tolerant = tolerates_bad_indices(attrs);

  Attrs policy() const { return attrs_named({"bad_indices_policy"}); }
  Value picked(Value tensor, Value indices) const {
    return op("GatherNd", {tensor, indices.dtype() == kUInt16 ? cast(indices, kInt32) : indices},
              policy());
  }
};

struct ScatterNd : Scatter {
  static constexpr auto signature =
      "ScatterNd(indices: Tindices, updates: T, const shape: Tindices) -> (output: T); T: type; "
      "Tindices: type in [int16, int32, int64]; bad_indices_policy: string = ''";

  static Shape shape(const Fact& indices, const Fact& updates, const Fact& dims) {
    check_scatter_nd(dims.as_shape(), indices.shape, updates.shape);
    return dims.as_shape();
  }
  void run(Call& c, const Tensor& indices, const Tensor& updates) const {
    Tensor& output = c.output();
    fill_zeros(output);
    scatter_nd(Combine::kAdd, output.shape(), indices, updates, tolerant,
               [&]() -> Tensor& { return output; });
  }
  Grads gradient(Backprop& b) const { return {{}, picked(b.dy(), b.x(0))}; }
};

struct TensorScatter : Scatter {
  static Shape shape(const Fact& tensor, const Fact& indices, const Fact& updates) {
    check_scatter_nd(tensor.shape, indices.shape, updates.shape);
    return tensor.shape;
  }
  void apply(Combine how, Call& c) const {
    scatter_nd(how, c.site().shape(), c.input(1), c.input(2), tolerant,
               [&]() -> Tensor& { return output_from_first_input(c); });
  }
};

struct TensorScatterUpdate : TensorScatter {
  static constexpr auto signature =
      "TensorScatterUpdate(tensor: T, indices: Tindices, updates: T) -> (output: T); T: type; "
      "Tindices: type in [int16, int32, int64, uint16]; bad_indices_policy: string = ''";

  void run(Call& c) const { apply(Combine::kAssign, c); }
  Grads gradient(Backprop& b) const {
    return {op("TensorScatterUpdate", {b.dy(), b.x(1), zeros_like(b.x(2))}, policy()),
            {},
            picked(b.dy(), b.x(1))};
  }
};

struct TensorScatterAdd : TensorScatter {
  static constexpr auto signature =
      "TensorScatterAdd(tensor: T, indices: Tindices, updates: T) -> (output: T); T: type; "
      "Tindices: type in [int32, int64]; bad_indices_policy: string = ''";

  void run(Call& c) const { apply(Combine::kAdd, c); }
  Grads gradient(Backprop& b) const { return {b.dy(), {}, picked(b.dy(), b.x(1))}; }
};

struct ScatterNdNonAliasingAdd : TensorScatterAdd {
  static constexpr auto signature =
      "ScatterNdNonAliasingAdd(input: T, indices: Tindices, updates: T) -> (output: T); "
      "T: type in [numbers, bool]; Tindices: type in [int32, int64]; "
      "bad_indices_policy: string = ''";
};

struct TensorScatterSub : TensorScatter {
  static constexpr auto signature =
      "TensorScatterSub(tensor: T, indices: Tindices, updates: T) -> (output: T); T: type; "
      "Tindices: type in [int32, int64]; bad_indices_policy: string = ''";

  void run(Call& c) const { apply(Combine::kSubtract, c); }
  Grads gradient(Backprop& b) const { return {b.dy(), {}, -picked(b.dy(), b.x(1))}; }
};

struct TensorScatterMin : TensorScatter {
  static constexpr auto signature =
      "TensorScatterMin(tensor: T, indices: Tindices, updates: T) -> (output: T); T: type; "
      "Tindices: type in [int32, int64]; bad_indices_policy: string = ''";

  void run(Call& c) const { apply(Combine::kMin, c); }
  // Equal extremes share the gradient.
  Grads gradient(Backprop& b) const {
    const Value indices = b.x(1);
    const Value kept = cast(op("Equal", {b.x(), b.y()}), b.y().dtype());
    const Value taken = cast(op("Equal", {b.x(2), picked(b.y(), indices)}), b.y().dtype());
    const Value share = b.dy() / op("TensorScatterAdd", {kept, indices, taken}, policy());
    return {share * kept, {}, picked(share, indices) * taken};
  }
};

struct TensorScatterMax : TensorScatterMin {
  static constexpr auto signature =
      "TensorScatterMax(tensor: T, indices: Tindices, updates: T) -> (output: T); T: type; "
      "Tindices: type in [int32, int64]; bad_indices_policy: string = ''";

  void run(Call& c) const { apply(Combine::kMax, c); }
};

struct InplaceUpdate : Op {
  static constexpr auto signature = "InplaceUpdate(x: T, i: int32, v: T) -> (y: T); T: type";

  static Shape shape(const Fact& x, const Fact& i, const Fact& v) {
    with_rank_at_least(x.shape, 1, "x");
    merge(v.shape, with_dim(x.shape, 0, with_rank(i.shape, 1, "i")[0]),
          "the shapes of v and of the rows that i selects");
    return x.shape;
  }
  // Row numbers wrap around.
  static void apply(Combine how, Call& c) {
    Tensor& y = output_from_first_input(c);
    if (y.size() == 0) return;
    Ints rows = to_ints(c.input(1));
    for (int64_t& row : rows) row = ((row % y.dim(0)) + y.dim(0)) % y.dim(0);
    scatter_rows(how, c.input(2), rows, y.size() / y.dim(0), y);
  }
  static void run(Call& c) { apply(Combine::kAssign, c); }
};

struct InplaceAdd : InplaceUpdate {
  static constexpr auto signature = "InplaceAdd(x: T, i: int32, v: T) -> (y: T); T: type";

  static void run(Call& c) { apply(Combine::kAdd, c); }
};

struct InplaceSub : InplaceUpdate {
  static constexpr auto signature = "InplaceSub(x: T, i: int32, v: T) -> (y: T); T: type";

  static void run(Call& c) { apply(Combine::kSubtract, c); }
};

}  // namespace

OpTable scatter_ops() {
  return table<ScatterNd, ScatterNdNonAliasingAdd, TensorScatterUpdate, TensorScatterAdd,
               TensorScatterSub, TensorScatterMin, TensorScatterMax, InplaceUpdate, InplaceAdd,
               InplaceSub>;
}

}  // namespace tailrace
