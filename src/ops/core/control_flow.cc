// The dataflow form of branches and loops. The executor carries these out itself, and the gradient
// of a whole branch or loop is built by src/model.

#include "graph/op.h"

namespace tailrace {
namespace {

struct Switch : Op {
  static constexpr auto signature =
      "Switch(data: T, pred: bool) -> (output_false: T, output_true: T); T: type";
  static constexpr Role role = Role::kSwitch;

  static Fact shape(const Fact& data, const Fact& pred) {
    with_rank(pred.shape, 0, "the predicate");
    return data;
  }
};

struct RefSwitch : Switch {
  static constexpr auto signature =
      "RefSwitch(data: Ref(T), pred: bool) -> (output_false: Ref(T), output_true: Ref(T)); T: type";
};

// An index that is out of range picks the last output.
struct SwitchN : Switch {
  static constexpr auto signature =
      "_SwitchN(data: T, output_index: int32) -> (outputs: num_outs * T); num_outs: int >= 1; "
      "T: type";
};

struct Merge : Op {
  static constexpr auto signature =
      "Merge(inputs: N * T) -> (output: T, value_index: int32); T: type; N: int >= 1";
  static constexpr Role role = Role::kMerge;

  static Shapes shape(Facts inputs) {
    Shape either = inputs[0].shape;
    for (const Fact& input : inputs) either = relax(either, input.shape);
    return {either, {}};
  }
};

struct RefMerge : Merge {
  static constexpr auto signature =
      "RefMerge(inputs: Ref(N * T)) -> (output: Ref(T), value_index: int32); T: type; N: int >= 1";
};

struct Passing : Op {
  static Fact shape(const Fact& data) { return data; }
};

struct Enter : Passing {
  static constexpr auto signature =
      "Enter(data: T) -> (output: T); T: type; frame_name: string; is_constant: bool = false; "
      "parallel_iterations: int = 10";
  static constexpr Role role = Role::kEnter;
};

struct RefEnter : Enter {
  static constexpr auto signature =
      "RefEnter(data: Ref(T)) -> (output: Ref(T)); T: type; frame_name: string; "
      "is_constant: bool = false; parallel_iterations: int = 10";
};

struct Exit : Passing {
  static constexpr auto signature = "Exit(data: T) -> (output: T); T: type";
  static constexpr Role role = Role::kExit;
};

struct RefExit : Exit {
  static constexpr auto signature = "RefExit(data: Ref(T)) -> (output: Ref(T)); T: type";
};

struct NextIteration : Passing {
  static constexpr auto signature = "NextIteration(data: T) -> (output: T); T: type";
  static constexpr Role role = Role::kNextIteration;
};

struct RefNextIteration : NextIteration {
  static constexpr auto signature = "RefNextIteration(data: Ref(T)) -> (output: Ref(T)); T: type";
};

struct LoopCond : Op {
  static constexpr auto signature = "LoopCond(input: bool) -> (output: bool)";
  static constexpr Role role = Role::kIdentity;

  static Shape shape(const Fact& input) {
    return with_rank(input.shape, 0, "the loop's condition");
  }
  static Grads gradient() { return {}; }
};

struct ControlTrigger : Op {
  static constexpr auto signature = "ControlTrigger() -> ()";
  static constexpr Role role = Role::kControlTrigger;
};

struct RefSelect : Op {
  static constexpr auto signature =
      "RefSelect(index: int32, inputs: Ref(N * T)) -> (output: Ref(T)); T: type; N: int >= 1";

  static Shape shape(const Fact& index, Facts inputs) {
    with_rank(index.shape, 0, "the index");
    return Merge::shape(inputs)[0];
  }
  static void run(Call& c, const Tensor& index, Tensors inputs) {
    const int32_t chosen = index.item<int32_t>();
    require(chosen >= 0 && chosen < inputs.size(), "the index {} is not in [0, {})", chosen,
            inputs.size());
    c.set_output(0, inputs[chosen]);
  }
};

}  // namespace

OpTable control_flow_ops() {
  return table<Switch, RefSwitch, SwitchN, Merge, RefMerge, Enter, RefEnter, Exit, RefExit,
               NextIteration, RefNextIteration, LoopCond, ControlTrigger, RefSelect>;
}

}  // namespace tailrace
