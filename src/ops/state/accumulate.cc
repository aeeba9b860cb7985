// Adding to whole variables, and variables that serve as scratch space.

#include "ops/array/indexing.h"
#include "ops/state/update.h"
#include "simd/elementwise.h"

namespace tailrace {
namespace {

template <Combine kHow>
struct Accumulate : VariableUpdate {
  static Shape shape(const Fact& variable, const Fact& value) {
    return merge(variable_shape(variable), value.shape, "the variable's and the value's shapes");
  }
  static void run(Call& c, const Tensor& handle, const Tensor& value) {
    VariableState& variable = variable_of(handle, value.dtype());
    if (variable.read().shape() != value.shape()) {
      invalid("{} has shape {}, and cannot be updated with shape {}", variable.describe(),
              variable.read().shape(), value.shape());
    }
    Tensor& total = variable.update();
    if (total.dtype() == kFloat32) {
      simd::binary(kHow == Combine::kAdd ? simd::BinaryOp::kAdd : simd::BinaryOp::kSub,
                   simd::Operands::kVectorVector, total.data<float>(), value.data<float>(),
                   total.data<float>(), total.size());
    } else {
      scatter_rows(kHow, value, std::array<int64_t, 1>{}, total.size(), total);
    }
    pass_on_reference(c);
  }
};

struct AssignAdd : Accumulate<Combine::kAdd> {
  static constexpr auto signature =
      "AssignAdd(ref: Ref(T), value: T) -> (output_ref: Ref(T)); T: type in [numbers]; "
      "use_locking: bool = false";
};

struct AssignAddVariableOp : Accumulate<Combine::kAdd> {
  static constexpr auto signature =
      "stateful AssignAddVariableOp(resource: resource, value: dtype) -> (); dtype: type";
};

struct AssignSub : Accumulate<Combine::kSubtract> {
  static constexpr auto signature =
      "AssignSub(ref: Ref(T), value: T) -> (output_ref: Ref(T)); T: type in [numbers]; "
      "use_locking: bool = false";
};

struct AssignSubVariableOp : Accumulate<Combine::kSubtract> {
  static constexpr auto signature =
      "stateful AssignSubVariableOp(resource: resource, value: dtype) -> (); dtype: type";
};

struct CountUpTo : Op {
  static constexpr auto signature =
      "CountUpTo(ref: Ref(T)) -> (output: T); limit: int; T: type in [int32, int64]";
  static constexpr Traits traits = kWritesVariable;
  int64_t limit = attr<int64_t>("limit");

  static Shape shape(const Fact& counter) {
    return with_rank(variable_shape(counter), 0, "a counter");
  }
  void run(Call& c, const Tensor& handle) const {
    VariableState& counter = variable_of(handle, c.site().dtype());
    with_rank(counter.read().shape(), 0, "a counter");
    const int64_t count = to_int(counter.read());
    if (count >= limit) {
      fail(Code::kOutOfRange, "{} has reached its limit of {}", counter.describe(), limit);
    }
    copy_elements(counter.read(), 0, c.output(), 0, 1);
    counter.assign(Tensor::scalar(count + 1).cast(counter.dtype()));
  }
};

struct ResourceCountUpTo : CountUpTo {
  static constexpr auto signature =
      "stateful ResourceCountUpTo(resource: resource) -> (output: T); limit: int; "
      "T: type in [int32, int64]";
};

struct TemporaryVariable : Op {
  static constexpr auto signature =
      "stateful TemporaryVariable() -> (ref: Ref(dtype)); shape: shape; dtype: type; "
      "var_name: string = ''";

  Shape shape() const { return attr<Shape>("shape"); }
  static void run(Call& c) {
    const Site& site = c.site();
    require(site.shape().is_known(), "a temporary variable cannot have shape {}", site.shape());
    auto variable = std::make_shared<VariableState>(std::string(site.node_name()), site.dtype(),
                                                    Shape::unknown(), true);
    variable->assign(Tensor(site.dtype(), site.shape()));
    c.set_output(0, handle_tensor(kResource, std::move(variable)));
  }
};

// The variable goes when the run drops its last reference.
struct DestroyTemporaryVariable : Op {
  static constexpr auto signature =
      "DestroyTemporaryVariable(ref: Ref(T)) -> (value: T); T: type; var_name: string";
  static constexpr Traits traits = kWritesVariable;

  static Shape shape(const Fact& ref) { return ref.shape; }
  static void run(Call& c, const Tensor& ref) {
    c.set_output(0, snapshot(variable_of(ref, c.site().dtype()).read()));
  }
};

}  // namespace

OpTable accumulate_ops() {
  return table<AssignAdd, AssignAddVariableOp, AssignSub, AssignSubVariableOp, CountUpTo,
               ResourceCountUpTo, TemporaryVariable, DestroyTemporaryVariable>;
}

}  // namespace tailrace
