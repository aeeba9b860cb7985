// Updating slices of a variable, given by coordinates or by ranges.

#include "ops/array/indexing.h"
#include "ops/array/slicing.h"
#include "ops/state/update.h"

namespace tailrace {
namespace {

struct NdUpdate : VariableUpdate {
  bool tolerant = tolerates_bad_indices(attrs);

  static Shape shape(const Fact& variable, const Fact& indices, const Fact& updates) {
    check_scatter_nd(variable_shape(variable), indices.shape, updates.shape);
    return variable_shape(variable);
  }
  void apply(Combine how, Call& c) const {
    VariableState& variable = variable_of(c.input(0), c.input(2).dtype());
    scatter_nd(how, variable.read().shape(), c.input(1), c.input(2), tolerant,
               [&]() -> Tensor& { return variable.update(); });
    pass_on_reference(c);
  }
};

template <Combine kHow>
struct NdScatter : NdUpdate {
  void run(Call& c) const { apply(kHow, c); }
};

struct ScatterNdUpdate : NdScatter<Combine::kAssign> {
  static constexpr auto signature =
      "ScatterNdUpdate(ref: Ref(T), indices: Tindices, updates: T) -> (output_ref: Ref(T)); "
      "T: type; Tindices: type in [int32, int64]; use_locking: bool = true; "
      "bad_indices_policy: string = ''";
};

struct ResourceScatterNdUpdate : NdScatter<Combine::kAssign> {
  static constexpr auto signature =
      "stateful ResourceScatterNdUpdate(ref: resource, indices: Tindices, updates: T) -> (); "
      "T: type; Tindices: type in [int32, int64]; use_locking: bool = true; "
      "bad_indices_policy: string = ''";
};

struct ScatterNdAdd : NdScatter<Combine::kAdd> {
  static constexpr auto signature =
      "ScatterNdAdd(ref: Ref(T), indices: Tindices, updates: T) -> (output_ref: Ref(T)); "
      "T: type in [numbers]; Tindices: type in [int32, int64]; use_locking: bool = false; "
      "bad_indices_policy: string = ''";
};

struct ResourceScatterNdAdd : NdScatter<Combine::kAdd> {
  static constexpr auto signature =
      "stateful ResourceScatterNdAdd(ref: resource, indices: Tindices, updates: T) -> (); "
      "T: type; Tindices: type in [int32, int64]; use_locking: bool = true; "
      "bad_indices_policy: string = ''";
};

struct ScatterNdSub : NdScatter<Combine::kSubtract> {
  static constexpr auto signature =
      "ScatterNdSub(ref: Ref(T), indices: Tindices, updates: T) -> (output_ref: Ref(T)); "
      "T: type in [numbers]; Tindices: type in [int32, int64]; use_locking: bool = false; "
      "bad_indices_policy: string = ''";
};

struct ResourceScatterNdSub : NdScatter<Combine::kSubtract> {
  static constexpr auto signature =
      "stateful ResourceScatterNdSub(ref: resource, indices: Tindices, updates: T) -> (); "
      "T: type; Tindices: type in [int32, int64]; use_locking: bool = true; "
      "bad_indices_policy: string = ''";
};

struct ScatterNdMin : NdScatter<Combine::kMin> {
  static constexpr auto signature =
      "ScatterNdMin(ref: Ref(T), indices: Tindices, updates: T) -> (output_ref: Ref(T)); "
      "T: type in [numbers]; Tindices: type in [int32, int64]; use_locking: bool = false; "
      "bad_indices_policy: string = ''";
};

struct ResourceScatterNdMin : NdScatter<Combine::kMin> {
  static constexpr auto signature =
      "stateful ResourceScatterNdMin(ref: resource, indices: Tindices, updates: T) -> (); "
      "T: type; Tindices: type in [int32, int64]; use_locking: bool = true; "
      "bad_indices_policy: string = ''";
};

struct ScatterNdMax : NdScatter<Combine::kMax> {
  static constexpr auto signature =
      "ScatterNdMax(ref: Ref(T), indices: Tindices, updates: T) -> (output_ref: Ref(T)); "
      "T: type in [numbers]; Tindices: type in [int32, int64]; use_locking: bool = false; "
      "bad_indices_policy: string = ''";
};

struct ResourceScatterNdMax : NdScatter<Combine::kMax> {
  static constexpr auto signature =
      "stateful ResourceScatterNdMax(ref: resource, indices: Tindices, updates: T) -> (); "
      "T: type; Tindices: type in [int32, int64]; use_locking: bool = true; "
      "bad_indices_policy: string = ''";
};

struct SliceAssign : VariableUpdate {
  Slicing slicing = Slicing(attrs);

  Shape shape(const Fact& variable, const Fact& begin, const Fact& end, const Fact& strides) const {
    Slicing(slicing).infer(variable_shape(variable), begin, end, strides);
    return variable_shape(variable);
  }
  Kernel kernel() const {
    return [slice = slicing](Call& c) mutable {
      const Tensor value = snapshot(c.input(4));
      VariableState& variable = variable_of(c.input(0), value.dtype());
      slice.locate(variable.read().shape(), c);
      slice.write(value, variable.update());
      pass_on_reference(c);
    };
  }
};

struct StridedSliceAssign : SliceAssign {
  static constexpr auto signature =
      "StridedSliceAssign(ref: Ref(T), begin: Index, end: Index, strides: Index, "
      "value: T) -> (output_ref: Ref(T)); T: type; Index: type in [int32, int64]; "
      "begin_mask: int = 0; end_mask: int = 0; ellipsis_mask: int = 0; new_axis_mask: int = 0; "
      "shrink_axis_mask: int = 0";
};

struct ResourceStridedSliceAssign : SliceAssign {
  static constexpr auto signature =
      "stateful ResourceStridedSliceAssign(ref: resource, begin: Index, end: Index, "
      "strides: Index, value: T) -> (); T: type; Index: type in [int32, int64]; "
      "begin_mask: int = 0; end_mask: int = 0; ellipsis_mask: int = 0; new_axis_mask: int = 0; "
      "shrink_axis_mask: int = 0";
};

}  // namespace

OpTable scatter_slice_ops() {
  return table<ScatterNdUpdate, ResourceScatterNdUpdate, ScatterNdAdd, ResourceScatterNdAdd,
               ScatterNdSub, ResourceScatterNdSub, ScatterNdMin, ResourceScatterNdMin, ScatterNdMax,
               ResourceScatterNdMax, StridedSliceAssign, ResourceStridedSliceAssign>;
}

}  // namespace tailrace
