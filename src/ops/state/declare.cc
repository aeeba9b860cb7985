// Declaring, reading and replacing whole variables, of both kinds.

#include "graph/op.h"
#include "ops/state/variable.h"

namespace tailrace {
namespace {

Kernel variable_kernel(const Site& site, DType dtype, const Shape& shape, bool is_reference) {
  Tensor handle = handle_tensor(kResource, site.shared_object([&] {
    return std::make_shared<VariableState>(site.shared_name(), dtype, shape, is_reference);
  }));
  const VariableState& found = variable_in(handle);
  require(found.dtype() == dtype && found.is_reference() == is_reference,
          "{} already exists, as a {} variable of {}", found.describe(),
          found.is_reference() ? "reference" : "resource", found.dtype());
  return [handle](Call& c) { c.set_output(0, handle); };
}

struct VariableV2 : Op {
  static constexpr auto signature =
      "stateful VariableV2() -> (ref: Ref(dtype)); shape: shape; dtype: type; "
      "container: string = ''; shared_name: string = ''";
  static constexpr Role role = Role::kVariable;

  Shape shape() const { return attr<Shape>("shape"); }
  static Kernel kernel(const Site& site) {
    return variable_kernel(site, site.dtype(), site.shape(), true);
  }
};

struct Variable : VariableV2 {
  static constexpr auto signature =
      "stateful Variable() -> (ref: Ref(dtype)); shape: shape; dtype: type; "
      "container: string = ''; shared_name: string = ''";

  // This version writes an unknown shape as a scalar's.
  Shape shape() const {
    return VariableV2::shape().rank() == 0 ? Shape::unknown() : VariableV2::shape();
  }
};

struct VarHandleOp : Op {
  static constexpr auto signature =
      "stateful VarHandleOp() -> (resource: resource); container: string = ''; "
      "shared_name: string = ''; debug_name: string = ''; dtype: type; shape: shape; "
      "allowed_devices: list(string) = []";
  static constexpr Role role = Role::kVariable;

  Fact shape() const { return Fact::of_handle({Fact(attr<Shape>("shape"), attr<DType>("dtype"))}); }
  Kernel kernel(const Site& site) const {
    return variable_kernel(site, attr<DType>("dtype"), attr<Shape>("shape"), false);
  }
};

struct ReadVariableOp : Op {
  static constexpr auto signature =
      "stateful ReadVariableOp(resource: resource) -> (value: dtype); dtype: type";
  static constexpr Traits traits = kReadsVariable;

  static Shape shape(const Fact& resource) { return variable_shape(resource); }
  static void run(Call& c, const Tensor& resource) {
    const VariableState& variable = variable_in(resource);
    if (variable.dtype() != c.site().dtype()) {
      invalid("{} holds {}, not {}", variable.describe(), variable.dtype(), c.site().dtype());
    }
    c.set_output(0, variable.read());
  }
  static Grads gradient(Backprop& b) { return {b.incoming(0)}; }
};

// The planner puts this wherever a reference is taken as a tensor.
struct ReadReference : ReadVariableOp {
  static constexpr auto signature = "_ReadReference(ref: Ref(T)) -> (value: T); T: type";

  static void run(Call& c, const Tensor& ref) {
    // The older ops' objects are all Ref(string).
    const Object* object = c.site().dtype() == kString ? ref.item<Handle>().get() : nullptr;
    if (const auto* named = dynamic_cast<const NamedObject*>(object)) {
      c.set_output(0, Tensor::of<String>({2}, {"localhost", named->name()}));
    } else {
      ReadVariableOp::run(c, ref);
    }
  }
};

struct AssignVariableOp : Op {
  static constexpr auto signature =
      "stateful AssignVariableOp(resource: resource, value: dtype) -> (); dtype: type; "
      "validate_shape: bool = false";
  static constexpr Traits traits = kWritesVariable | kInitializes | kIgnoresElements;
  bool validates = attr<bool>("validate_shape");

  Shapes shape(const Fact& resource, const Fact& value) const {
    if (validates)
      merge(variable_shape(resource), value.shape, "the variable's and value's shapes");
    return {};
  }
  void run(Call& c, const Tensor& handle, const Tensor& value) const {
    VariableState& variable = variable_in(handle);
    if (validates && (variable.is_initialized() || variable.is_reference())) {
      const Shape held = variable.is_initialized() ? variable.shape() : variable.trusted_shape();
      if (!compatible(held, value.shape())) {
        invalid("{} has shape {}, and cannot be assigned shape {}", variable.describe(), held,
                value.shape());
      }
    }
    variable.assign(c.take_input(1));
    if (c.num_outputs() > 0) c.set_output(0, c.take_input(0));
  }
};

struct Assign : AssignVariableOp {
  static constexpr auto signature =
      "Assign(ref: Ref(T), value: T) -> (output_ref: Ref(T)); T: type; "
      "validate_shape: bool = true; use_locking: bool = true";

  Shape shape(const Fact& ref, const Fact& value) const {
    AssignVariableOp::shape(ref, value);
    return validates ? merge(ref.shape, value.shape) : value.shape;
  }
  static Grads gradient() { return {}; }
};

struct VarIsInitializedOp : Op {
  static constexpr auto signature =
      "stateful VarIsInitializedOp(resource: resource) -> (is_initialized: bool)";
  static constexpr Traits traits = kReadsVariable;

  static Shape shape() { return {}; }
  static void run(Call& c, const Tensor& handle) {
    *c.out<bool>() = variable_in(handle).is_initialized();
  }
};

struct IsVariableInitialized : VarIsInitializedOp {
  static constexpr auto signature =
      "IsVariableInitialized(ref: Ref(dtype)) -> (is_initialized: bool); dtype: type";
};

struct VariableShape : Op {
  static constexpr auto signature =
      "stateful VariableShape(input: resource) -> (output: out_type); "
      "out_type: type in [int32, int64] = int32";
  static constexpr Traits traits = kReadsVariable;

  static Fact shape(const Site& site, const Fact& input) {
    return Fact::of_dims(variable_shape(input), site.dtype());
  }
  static void run(Call& c, const Tensor& input) {
    c.set_output(0, from_ints(variable_in(input).shape().dims(), c.site().dtype()));
  }
};

struct DestroyResourceOp : Op {
  static constexpr auto signature =
      "stateful DestroyResourceOp(resource: resource) -> (); ignore_lookup_error: bool = true";
  static constexpr Traits traits = kWritesVariable;
  static constexpr auto limits =
      "Frees variables only; other resources last until the Session closes.";

  void run(Call& /*c*/, const Tensor& resource) const {
    auto* variable = dynamic_cast<VariableState*>(resource.item<Handle>().get());
    if (variable == nullptr) return;
    if (!variable->is_initialized() && !attr<bool>("ignore_lookup_error")) {
      fail(Code::kNotFound, "{} does not exist", variable->describe());
    }
    variable->reset();
  }
};

// A read here never copies, so there is nothing to turn off.
struct DisableCopyOnRead : Op {
  static constexpr auto signature = "stateful DisableCopyOnRead(resource: resource) -> ()";
  static constexpr Traits traits = kReadsVariable;

  static void run(Call& /*c*/, const Tensor& resource) { variable_in(resource).shape(); }
};

}  // namespace

OpTable declare_ops() {
  return table<Variable, VariableV2, VarHandleOp, ReadVariableOp, ReadReference, AssignVariableOp,
               Assign, VarIsInitializedOp, IsVariableInitialized, VariableShape, DestroyResourceOp,
               DisableCopyOnRead>;
}

}  // namespace tailrace
