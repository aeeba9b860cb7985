#include "tailrace/building.h"

#include <algorithm>

#include "model/build_context.h"

namespace tailrace {

/// Turns Inputs into a node. It is a class so that it can be Input's friend.
class OpBuilder {
 public:
  static Graph graph_of(std::span<const Input> inputs) {
    for (const Input& input : inputs) {
      if (!input.outputs_.empty()) return input.outputs_[0].operation.graph();
    }
    return current_graph();
  }

  static DType dtype_of(const Input& input) {
    if (!input.outputs_.empty()) return input.outputs_[0].dtype();
    if (!input.adapts_) return input.literal_.dtype();
    return input.literal_.dtype() == kInt64 ? kInt32 : kFloat32;
  }

  static Output to_output(const Input& input, DType dtype, std::string_view name) {
    require(!input.is_list_, "expected one tensor, but got a list of {}", input.outputs_.size());
    if (dtype == kInvalid) dtype = dtype_of(input);
    require(input.adapts_ || dtype_of(input) == dtype, "expected {}, but got {}", dtype,
            dtype_of(input));
    if (!input.literal_) return input.outputs_[0];
    const Tensor value = input.adapts_ ? adapted(input.literal_, dtype) : input.literal_.clone();
    return build("Const", {}, {{"value", value}, {"dtype", dtype}}, name).output();
  }

  static Output as_dtype(const Input& input, DType dtype) {
    if (input.adapts_ || dtype_of(input) == dtype) return to_output(input, dtype, {});
    return tailrace::build("Cast", {input}, {{"DstT", dtype}}).output();
  }

  static Operation build(std::string_view type_name, std::span<const Input> inputs, Attrs attrs,
                         std::string_view name) {
    Building building(graph_of(inputs));
    const size_t size_before = building.graph.nodes().size();
    // As in TensorFlow, the constants for literals are named under the operation.
    const std::string full_name = building.open_scope(name.empty() ? type_name : name);
    try {
      const OpType& type = building.graph.library().type_named(type_name);
      const std::vector<Parameter>& parameters = type.signature().inputs;
      require(inputs.size() == parameters.size(), "it takes {} inputs, but is given {}",
              parameters.size(), inputs.size());
      OperationSpec spec{.type = type.name(), .attrs = std::move(attrs)};
      for (size_t i = 0; i < inputs.size(); ++i) {
        spec.inputs.push_back(argument_for(inputs, parameters, i, spec.attrs));
      }
      seed_if_random(building.ledger, type.signature(), spec.attrs);
      auto node = make_node_in(building.graph, spec);
      node->name = full_name;
      return building.graph.handle(building.adopt(std::move(node)));
    } catch (const Error&) {
      building.undo_since(size_before);
      if (!name.ends_with('/')) building.ledger.release_name(full_name);
      rethrow_within(fmt::format("node '{}' ({})", full_name, type_name));
    }
  }

 private:
  // A number may be rounded to a float type, but nothing may be lost in making it an integer.
  static Tensor adapted(const Tensor& literal, DType dtype) {
    require(is_plain(dtype), "expected {}, but got a number", dtype);
    Tensor value = literal.cast(dtype);
    require((kHalves | kFloats | kComplex).has(dtype) ||
                identical(value.cast(literal.dtype()), literal),
            "{} does not fit in {}", literal, dtype);
    return value;
  }

  static Argument argument_for(std::span<const Input> inputs,
                               const std::vector<Parameter>& parameters, size_t index,
                               const Attrs& attrs) {
    const Input& input = inputs[index];
    const Parameter& parameter = parameters[index];
    if (input.is_list_) return input.outputs_;
    if (!input.literal_) return input.outputs_[0];
    DType dtype = input.adapts_ ? parameter.dtype : kInvalid;
    if (input.adapts_ && !parameter.type_attr.empty()) {
      // Another input decides, and among numbers a real one does.
      for (size_t i = 0; i < inputs.size(); ++i) {
        if (parameters[i].type_attr != parameter.type_attr) continue;
        const bool decides = !inputs[i].adapts_ && dtype_of(inputs[i]) != kInvalid;
        if (decides || dtype_of(inputs[i]) == kFloat32) dtype = dtype_of(inputs[i]);
        if (decides) break;
      }
      dtype = attrs.get_or<DType>(parameter.type_attr, dtype);
    }
    return to_output(input, dtype, parameter.name);
  }

  static void seed_if_random(Ledger& ledger, const OpSignature& signature, Attrs& attrs) {
    if (!signature.is_stateful || signature.find_attr("seed2") == nullptr) return;
    if (attrs.get_or<int64_t>("seed", 0) != 0 || attrs.get_or<int64_t>("seed2", 0) != 0) return;
    if (const auto seeds = ledger.next_seeds({})) {
      attrs.set("seed", seeds->first);
      attrs.set("seed2", seeds->second);
    }
  }
};

namespace {

Output binary(std::string_view type, const Input& a, const Input& b, std::string_view name) {
  return build(type, {a, b}, {}, name).output();
}

}  // namespace

Input::Input(const Variable& variable) : Input(variable.value()) {}

Operation build(std::string_view type, const std::vector<Input>& inputs, const Attrs& attrs,
                std::string_view name) {
  return OpBuilder::build(type, inputs, attrs, name);
}

Output to_output(const Input& input, DType dtype, std::string_view name) {
  return OpBuilder::to_output(input, dtype, name);
}

Operation ops::detail::call(std::string_view type, std::initializer_list<const Input*> inputs,
                            const Attrs& attrs, std::string_view name) {
  std::vector<Input> copies;
  for (const Input* input : inputs) copies.push_back(*input);
  return build(type, copies, attrs, name);
}

std::vector<Output> ops::detail::results(const Operation& operation, int index) {
  const auto [begin, end] = GraphState::of(operation).node_of(operation).op->output_range(index);
  const std::vector<Output> all = operation.outputs();
  return {all.begin() + begin, all.begin() + end};
}

Output as_dtype(const Input& input, DType dtype) { return OpBuilder::as_dtype(input, dtype); }

Graph graph_of(const std::vector<Input>& inputs) { return OpBuilder::graph_of(inputs); }

Operation group(const std::vector<Operation>& operations, std::string_view name) {
  const GraphScope scope(operations.empty() ? current_graph() : operations[0].graph());
  const ControlDependencies after(operations);
  return build("NoOp", {}, {}, name.empty() ? "group_deps" : name);
}

Output operator+(const Input& a, const Input& b) {
  return binary(OpBuilder::dtype_of(a) == kString ? "Add" : "AddV2", a, b, "add");
}
Output operator-(const Input& a, const Input& b) { return binary("Sub", a, b, "sub"); }
Output operator*(const Input& a, const Input& b) { return binary("Mul", a, b, "mul"); }
Output operator/(const Input& a, const Input& b) {
  const bool is_whole =
      kIntegers.has(OpBuilder::dtype_of(a)) && kIntegers.has(OpBuilder::dtype_of(b));
  return is_whole ? binary("FloorDiv", a, b, "floordiv") : binary("RealDiv", a, b, "truediv");
}
Output operator-(const Input& a) { return build("Neg", {a}).output(); }
Output operator<(const Input& a, const Input& b) { return binary("Less", a, b, {}); }
Output operator<=(const Input& a, const Input& b) { return binary("LessEqual", a, b, {}); }
Output operator>(const Input& a, const Input& b) { return binary("Greater", a, b, {}); }
Output operator>=(const Input& a, const Input& b) { return binary("GreaterEqual", a, b, {}); }

Graph current_graph() { return BuildContext::innermost().graph; }

NameScope::NameScope(std::string_view name) : BuildScope(current_graph()) {
  BuildContext& own = BuildContext::innermost();
  Building building(own.graph);
  building.open_scope(name);
  name_ = own.name_scope = building.context.name_scope;
}

ControlDependencies::ControlDependencies(const std::vector<Operation>& operations)
    : BuildScope(operations.empty() ? current_graph() : operations[0].graph()) {
  BuildContext& own = BuildContext::innermost();
  for (const Operation& operation : operations) {
    own.controls.push_back(&GraphState::of(own.graph).node_of(operation));
  }
}

ControlDependencies::ControlDependencies(std::nullopt_t /*none*/) : BuildScope(current_graph()) {
  BuildContext::innermost().controls.clear();
}

DeviceScope::DeviceScope(std::string device) : BuildScope(current_graph()) {
  BuildContext::innermost().device = std::move(device);
}

void set_random_seed(const Graph& graph, int64_t seed) { Building(graph).ledger.seed = seed; }

}  // namespace tailrace
