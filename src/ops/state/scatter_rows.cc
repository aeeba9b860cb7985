// Updating rows of a variable.

#include "ops/array/indexing.h"
#include "ops/state/update.h"

namespace tailrace {
namespace {

struct RowUpdate : VariableUpdate {
  static void check_shapes(const Shape& variable, const Shape& indices, const Shape& updates) {
    with_rank_at_least(variable, 1, "the variable");
    if (updates.rank() == 0) return;
    merge(updates, indices + subshape(variable, 1),
          "the shapes of the updates and of what the indices select");
  }
  static Shape shape(const Fact& variable, const Fact& indices, const Fact& updates) {
    check_shapes(variable_shape(variable), indices.shape, updates.shape);
    return variable_shape(variable);
  }
  static Kernel scattering_kernel(Combine how) {
    return [how, rows = Ints()](Call& c) mutable {
      const Tensor updates = snapshot(c.input(2));
      VariableState& variable = variable_of(c.input(0), updates.dtype());
      const Shape shape = variable.read().shape();
      check_shapes(shape, c.input(1).shape(), updates.shape());
      read_rows(c.input(1), shape[0], rows);
      scatter_rows(how, updates, rows, product(shape, 1), variable.update());
      pass_on_reference(c);
    };
  }
};

template <Combine kHow>
struct RowScatter : RowUpdate {
  static Kernel kernel() { return scattering_kernel(kHow); }
};

struct ScatterUpdate : RowScatter<Combine::kAssign> {
  static constexpr auto signature =
      "ScatterUpdate(ref: Ref(T), indices: Tindices, updates: T) -> (output_ref: Ref(T)); "
      "T: type; Tindices: type in [int32, int64]; use_locking: bool = true";
};

struct ResourceScatterUpdate : RowScatter<Combine::kAssign> {
  static constexpr auto signature =
      "stateful ResourceScatterUpdate(resource: resource, indices: Tindices, "
      "updates: dtype) -> (); dtype: type; Tindices: type in [int32, int64]";
};

struct ScatterAdd : RowScatter<Combine::kAdd> {
  static constexpr auto signature =
      "ScatterAdd(ref: Ref(T), indices: Tindices, updates: T) -> (output_ref: Ref(T)); "
      "T: type in [numbers]; Tindices: type in [int32, int64]; use_locking: bool = false";
};

struct ResourceScatterAdd : RowScatter<Combine::kAdd> {
  static constexpr auto signature =
      "stateful ResourceScatterAdd(resource: resource, indices: Tindices, updates: dtype) -> (); "
      "dtype: type in [numbers]; Tindices: type in [int32, int64]";
};

struct ScatterSub : RowScatter<Combine::kSubtract> {
  static constexpr auto signature =
      "ScatterSub(ref: Ref(T), indices: Tindices, updates: T) -> (output_ref: Ref(T)); "
      "T: type in [numbers]; Tindices: type in [int32, int64]; use_locking: bool = false";
};

struct ResourceScatterSub : RowScatter<Combine::kSubtract> {
  static constexpr auto signature =
      "stateful ResourceScatterSub(resource: resource, indices: Tindices, updates: dtype) -> (); "
      "dtype: type in [numbers]; Tindices: type in [int32, int64]";
};

struct ScatterMul : RowScatter<Combine::kMultiply> {
  static constexpr auto signature =
      "ScatterMul(ref: Ref(T), indices: Tindices, updates: T) -> (output_ref: Ref(T)); "
      "T: type in [numbers]; Tindices: type in [int32, int64]; use_locking: bool = false";
};

struct ResourceScatterMul : RowScatter<Combine::kMultiply> {
  static constexpr auto signature =
      "stateful ResourceScatterMul(resource: resource, indices: Tindices, updates: dtype) -> (); "
      "dtype: type in [numbers]; Tindices: type in [int32, int64]";
};

struct ScatterDiv : RowScatter<Combine::kDivide> {
  static constexpr auto signature =
      "ScatterDiv(ref: Ref(T), indices: Tindices, updates: T) -> (output_ref: Ref(T)); "
      "T: type in [numbers]; Tindices: type in [int32, int64]; use_locking: bool = false";
};

struct ResourceScatterDiv : RowScatter<Combine::kDivide> {
  static constexpr auto signature =
      "stateful ResourceScatterDiv(resource: resource, indices: Tindices, updates: dtype) -> (); "
      "dtype: type in [numbers]; Tindices: type in [int32, int64]";
};

struct ScatterMin : RowScatter<Combine::kMin> {
  static constexpr auto signature =
      "ScatterMin(ref: Ref(T), indices: Tindices, updates: T) -> (output_ref: Ref(T)); "
      "T: type in [floats, int32, int64]; Tindices: type in [int32, int64]; "
      "use_locking: bool = false";
};

struct ResourceScatterMin : RowScatter<Combine::kMin> {
  static constexpr auto signature =
      "stateful ResourceScatterMin(resource: resource, indices: Tindices, updates: dtype) -> (); "
      "dtype: type in [numbers]; Tindices: type in [int32, int64]";
};

struct ScatterMax : RowScatter<Combine::kMax> {
  static constexpr auto signature =
      "ScatterMax(ref: Ref(T), indices: Tindices, updates: T) -> (output_ref: Ref(T)); "
      "T: type in [floats, int32, int64]; Tindices: type in [int32, int64]; "
      "use_locking: bool = false";
};

struct ResourceScatterMax : RowScatter<Combine::kMax> {
  static constexpr auto signature =
      "stateful ResourceScatterMax(resource: resource, indices: Tindices, updates: dtype) -> (); "
      "dtype: type in [numbers]; Tindices: type in [int32, int64]";
};

}  // namespace

OpTable scatter_row_ops() {
  return table<ScatterUpdate, ResourceScatterUpdate, ScatterAdd, ResourceScatterAdd, ScatterSub,
               ResourceScatterSub, ScatterMul, ResourceScatterMul, ScatterDiv, ResourceScatterDiv,
               ScatterMin, ResourceScatterMin, ScatterMax, ResourceScatterMax>;
}

}  // namespace tailrace
