// Picking elements by index.

#include "ops/array/indexing.h"
#include "ops/formulas.h"

namespace tailrace {
namespace {

struct Gather : Op {
  static constexpr auto signature =
      "Gather(params: Tparams, indices: Tindices) -> (output: Tparams); "
      "validate_indices: bool = true; Tparams: type; Tindices: type in [int32, int64]";
  static constexpr Traits traits = kMovesElements;
  int64_t batch_dims = attr<int64_t>("batch_dims", 0);

  Shape shape(const Fact& params, const Fact& indices, const Fact* axis) const {
    if (axis == nullptr) return Gathering::shape(params.shape, indices.shape, 0, 0);
    with_rank(axis->shape, 0, "axis");
    if (axis->value) {
      return Gathering::shape(params.shape, indices.shape, to_int(axis->value), batch_dims);
    }
    return Shape::unknown(Gathering::shape(params.shape, indices.shape, -1, batch_dims).rank());
  }
  Kernel kernel(const Fact& params, const Fact& indices, const Fact* axis) const {
    Gathering gather(params.shape, indices.shape, axis != nullptr ? to_int(axis->value) : 0,
                     batch_dims);
    return [gather = std::move(gather)](Call& c) mutable {
      gather(c.input(0), c.input(1), c.output());
    };
  }
  Grads gradient(Backprop& b) const {
    const Value axis = b.num_inputs() > 2 ? cast(b.x(2), kInt32) : constant(0, kInt32);
    return {Gathering::gradient(b.dy(), shape_of(b.x()), b.x(1), axis, batch_dims)};
  }
};

struct GatherV2 : Gather {
  static constexpr auto signature =
      "GatherV2(params: Tparams, indices: Tindices, const axis: Taxis) -> (output: Tparams); "
      "batch_dims: int = 0; Tparams: type; Tindices: type in [int16, int32, int64]; "
      "Taxis: type in [int32, int64]";
};

struct GatherNd : Op {
  static constexpr auto signature =
      "GatherNd(params: Tparams, indices: Tindices) -> (output: Tparams); Tparams: type; "
      "Tindices: type in [int16, int32, int64]; bad_indices_policy: string = ''";
  static constexpr Traits traits = kMovesElements;
  bool tolerant = tolerates_bad_indices(attrs);

  static Shape shape(const Fact& params, const Fact& indices) {
    return gathered_nd_shape(with_rank_at_least(params.shape, 1, "params"), indices.shape);
  }
  Kernel kernel() const {
    return [this, rows = Ints()](Call& c) mutable {
      const int64_t width = read_coordinates(c.input(1), c.input(0).shape(), tolerant, rows);
      gather_rows(c.input(0), rows, width, c.output());
    };
  }
  Grads gradient(Backprop& b) const {
    return {
        gather_nd_gradient(b.dy(), shape_of(b.x()), b.x(1), attrs_named({"bad_indices_policy"}))};
  }
};

}  // namespace

OpTable gather_ops() { return table<Gather, GatherV2, GatherNd>; }

}  // namespace tailrace
