// Calls, branches and loops over functions. The planner inlines them all.

#include <algorithm>

#include "graph/op.h"

namespace tailrace {
namespace {

struct PartitionedCall : Op {
  static constexpr auto signature =
      "PartitionedCall(args: Tin) -> (output: Tout); Tin: list(type) >= 0; Tout: list(type) >= 0; "
      "f: func; config: string = ''; config_proto: string = ''; executor_type: string = ''";
  static constexpr Role role = Role::kCall;
};

struct StatefulPartitionedCall : PartitionedCall {
  static constexpr auto signature =
      "stateful StatefulPartitionedCall(args: Tin) -> (output: Tout); Tin: list(type) >= 0; "
      "Tout: list(type) >= 0; f: func; config: string = ''; config_proto: string = ''; "
      "executor_type: string = ''";
};

struct WithStatedShapes : Op {
  Shapes shape(const Site& site) const {
    const auto& stated = attr<Shapes>("output_shapes");
    return stated.empty() ? Shapes(site.num_outputs(), Shape::unknown()) : stated;
  }
};

struct StatelessIf : WithStatedShapes {
  static constexpr auto signature =
      "StatelessIf(cond: Tcond, input: Tin) -> (output: Tout); Tcond: type; Tin: list(type) >= 0; "
      "Tout: list(type) >= 0; then_branch: func; else_branch: func; "
      "output_shapes: list(shape) = []";
  static constexpr Role role = Role::kIf;
};

struct If : StatelessIf {
  static constexpr auto signature =
      "stateful If(cond: Tcond, input: Tin) -> (output: Tout); Tcond: type; Tin: list(type) >= 0; "
      "Tout: list(type) >= 0; then_branch: func; else_branch: func; "
      "output_shapes: list(shape) = []";
};

struct StatelessCase : WithStatedShapes {
  static constexpr auto signature =
      "StatelessCase(branch_index: int32, input: Tin) -> (output: Tout); Tin: list(type) >= 0; "
      "Tout: list(type) >= 0; branches: list(func) >= 1; output_shapes: list(shape) = []";
  static constexpr Role role = Role::kCase;
};

struct Case : StatelessCase {
  static constexpr auto signature =
      "stateful Case(branch_index: int32, input: Tin) -> (output: Tout); Tin: list(type) >= 0; "
      "Tout: list(type) >= 0; branches: list(func) >= 1; output_shapes: list(shape) = []";
};

struct StatelessWhile : WithStatedShapes {
  static constexpr auto signature =
      "StatelessWhile(input: T) -> (output: T); T: list(type) >= 0; cond: func; body: func; "
      "output_shapes: list(shape) = []; parallel_iterations: int = 10";
  static constexpr Role role = Role::kWhile;
};

struct While : StatelessWhile {
  static constexpr auto signature =
      "stateful While(input: T) -> (output: T); T: list(type) >= 0; cond: func; body: func; "
      "output_shapes: list(shape) = []; parallel_iterations: int = 10";
};

// The truth of a condition: a scalar is true unless zero or empty, any other tensor unless it has
// no elements.
struct ToBool : Op {
  static constexpr auto signature = "ToBool(input: T) -> (output: bool); T: type";

  static Shape shape() { return {}; }
  static void run(Call& c, const Tensor& input) {
    if (input.rank() > 0) {
      *c.out<bool>() = input.size() > 0;
    } else if (input.dtype() == kString) {
      *c.out<bool>() = !input.item<String>().empty();
    } else {
      *c.out<bool>() = input.cast(kBool).item<bool>();
    }
  }
};

// Picks the branch of a Case that was written for this kind of device.
struct DeviceIndex : Op {
  static constexpr auto signature =
      "stateful DeviceIndex() -> (index: int32); device_names: list(string)";

  Fact shape() const { return Fact(index()); }
  void run(Call& c) const { c.set_output(0, index()); }
  Tensor index() const {
    const auto& names = attr<std::vector<std::string>>("device_names");
    return Tensor::scalar(static_cast<int32_t>(std::ranges::find(names, "CPU") - names.begin()));
  }
};

}  // namespace

OpTable function_ops() {
  return table<PartitionedCall, StatefulPartitionedCall, StatelessIf, If, StatelessCase, Case,
               StatelessWhile, While, ToBool, DeviceIndex>;
}

}  // namespace tailrace
