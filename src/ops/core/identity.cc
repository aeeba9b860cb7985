// Ops that pass their inputs on. The planner removes most of them.

#include "graph/op.h"

namespace tailrace {
namespace {

struct NoOp : Op {
  static constexpr auto signature = "NoOp() -> ()";
  static constexpr Role role = Role::kNoOp;

  static void run(Call& /*c*/) {}
};

struct Identity : Op {
  static constexpr auto signature = "Identity(input: T) -> (output: T); T: type";
  static constexpr Role role = Role::kIdentity;

  static std::vector<Fact> shape(Facts input) {
    std::vector<Fact> same;
    for (const Fact& fact : input) same.push_back(fact);
    return same;
  }
  static void run(Call& c) {
    for (int i = 0; i < c.num_outputs(); ++i) c.set_output(i, c.take_input(i));
  }
  static Grads gradient(Backprop& b) {
    Grads same;
    for (int i = 0; i < b.num_outputs(); ++i) same.push_back(b.incoming(i));
    return same;
  }
};

struct IdentityN : Identity {
  static constexpr auto signature = "IdentityN(input: T) -> (output: T); T: list(type) >= 1";
};

struct RefIdentity : Identity {
  static constexpr auto signature = "RefIdentity(input: Ref(T)) -> (output: Ref(T)); T: type";
};

struct GuaranteeConst : Identity {
  static constexpr auto signature = "stateful GuaranteeConst(input: T) -> (output: T); T: type";
};

struct StopGradient : Identity {
  static constexpr auto signature = "StopGradient(input: T) -> (output: T); T: type";

  static Grads gradient() { return {}; }
};

struct PreventGradient : Identity {
  static constexpr auto signature =
      "PreventGradient(input: T) -> (output: T); T: type; message: string = ''";

  Grads gradient() const {
    fail(Code::kNotFound, "its gradient is turned off: {}", attr<std::string>("message"));
  }
};

struct PlaceholderWithDefault : Identity {
  static constexpr auto signature =
      "PlaceholderWithDefault(input: dtype) -> (output: dtype); dtype: type; shape: shape";
  static constexpr Traits traits = kNeverFolded;

  Shape shape(const Fact& input) const {
    merge(input.shape, attr<Shape>("shape"), "the default's shape and the declared one");
    return attr<Shape>("shape");
  }
};

// Unlike Identity, these do not see later writes to a reference variable.
struct Snapshot : Identity {
  static constexpr auto signature = "Snapshot(input: T) -> (output: T); T: type";
  static constexpr Role role = Role::kOrdinary;

  static void run(Call& c) { c.set_output(0, snapshot(c.take_input(0))); }
};

struct DeepCopy : Snapshot {
  static constexpr auto signature = "stateful DeepCopy(x: T) -> (y: T); T: type";
};

}  // namespace

OpTable identity_ops() {
  return table<NoOp, Identity, IdentityN, RefIdentity, GuaranteeConst, StopGradient,
               PreventGradient, PlaceholderWithDefault, Snapshot, DeepCopy>;
}

}  // namespace tailrace
