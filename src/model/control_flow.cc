#include "tailrace/control_flow.h"

#include "model/build_context.h"

namespace tailrace {
namespace {

Tensor shape_as_tensor(const Shape& shape) {
  return shape.has_rank() ? from_ints(shape.dims(), kInt32) : Tensor::scalar(int32_t{-1});
}

// What is unknown of `next` may still fit.
void check_invariant(const Value& initial, const Shape& invariant, const Shape& next) {
  require(compatible(invariant, next),
          "the loop variable '{}' has shape {}, but after an iteration {}; give shape_invariants",
          name_of(initial), invariant, next);
}

}  // namespace

Outputs cond(const Output& predicate, const std::function<Outputs()>& if_true,
             const std::function<Outputs()>& if_false, std::string_view name) {
  Building building(predicate.operation.graph());
  require(predicate.dtype() == kBool && compatible(predicate.shape(), {}),
          "the predicate '{}' must be a scalar bool, but is {}{}", predicate.name(),
          predicate.dtype(), predicate.shape());
  building.open_scope(name.empty() ? "cond" : name);
  const Value choice = op("Identity", {building.graph.value_of(predicate)});

  std::array<Values, 2> results;
  for (const int way : {1, 0}) {
    Building branch(building.context.graph,
                    building.ledger.flows.branch(building.context.flow, choice, way));
    for (const Output& result : (way == 1 ? if_true : if_false)()) {
      // The Identity reads a reference, and ties a value from outside to this way.
      results.at(way).push_back(op("Identity", {building.graph.value_of(result)}));
    }
  }
  require(results[0].size() == results[1].size(), "the branches give {} and {} tensors",
          results[1].size(), results[0].size());
  Outputs merged;
  for (size_t i = 0; i < results[0].size(); ++i) {
    require(results[0][i].dtype() == results[1][i].dtype(),
            "the branches give {} and {} as result {}", results[1][i].dtype(),
            results[0][i].dtype(), i);
    merged.push_back(building.graph.handle(
        building.add_plain("Merge", {results[0][i], results[1][i]}).output()));
  }
  return merged;
}

Outputs while_loop(const std::function<Output(const Outputs&)>& condition,
                   const std::function<Outputs(const Outputs&)>& body,
                   const std::vector<Input>& initial, const LoopOptions& options) {
  const std::vector<Shape>& stated = options.shape_invariants;
  require(!initial.empty(), "a loop needs at least one variable");
  require(stated.empty() || stated.size() == initial.size(),
          "{} shape invariants are given for {} loop variables", stated.size(), initial.size());
  Building building(graph_of(initial));
  GraphState& graph = building.graph;
  building.open_scope(options.name.empty() ? "while" : options.name);

  Flow& loop = building.open_loop();
  std::vector<LoopVariable> variables;
  Outputs state;
  for (size_t i = 0; i < initial.size(); ++i) {
    const Value start = graph.value_of(to_output(initial[i]));
    if (!stated.empty()) merge(stated[i], start.shape(), "a loop variable's invariant and shape");
    variables.push_back(
        building.begin_variable(loop, start, stated.empty() ? start.shape() : stated[i]));
    state.push_back(graph.handle(variables.back().tested()));
  }
  building.context.controls.clear();  // The variables' initial values have waited for them.

  building.context.flow = &loop;
  building.set_condition(loop, graph.value_of(condition(state)));
  building.context.flow = loop.body;
  for (size_t i = 0; i < variables.size(); ++i) {
    building.fork_variable(loop, variables[i]);
    state[i] = graph.handle(op("Identity", {variables[i].inside()}));
  }
  const Outputs next = body(state);
  require(next.size() == variables.size(), "the loop's body gives {} tensors for {} variables",
          next.size(), variables.size());
  for (size_t i = 0; i < variables.size(); ++i) {
    check_invariant(variables[i].enter->inputs[0], state[i].shape(), next[i].shape());
    state[i] = graph.handle(building.end_variable(loop, variables[i], graph.value_of(next[i])));
  }
  return state;
}

TensorArray::TensorArray(DType dtype, const Input& size, const Shape& element_shape)
    : dtype_(dtype),
      element_shape_(element_shape),
      flow_(build("TensorListReserve", {shape_as_tensor(element_shape), size},
                  {{"element_dtype", dtype}}, "TensorArray")
                .output()) {}

TensorArray TensorArray::unstack(const Output& tensor) {
  TensorArray array;
  array.dtype_ = tensor.dtype();
  array.element_shape_ = subshape(tensor.shape(), 1);
  array.flow_ =
      build("TensorListFromTensor", {tensor, shape_as_tensor(array.element_shape_)}).output();
  return array;
}

Output TensorArray::read(const Input& index) const {
  return build("TensorListGetItem", {flow_, index, shape_as_tensor(element_shape_)},
               {{"element_dtype", dtype_}})
      .output();
}

TensorArray TensorArray::write(const Input& index, const Input& value) const {
  return with_flow(
      build("TensorListSetItem", {flow_, index, value}, {{"element_dtype", dtype_}}).output());
}

Output TensorArray::stack() const {
  return build("TensorListStack", {flow_, shape_as_tensor(element_shape_)},
               {{"element_dtype", dtype_}})
      .output();
}

Output TensorArray::size() const { return build("TensorListLength", {flow_}).output(); }

TensorArray TensorArray::with_flow(Output flow) const {
  TensorArray same = *this;
  same.flow_ = std::move(flow);
  return same;
}

}  // namespace tailrace
