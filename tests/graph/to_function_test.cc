#include "graph/to_function.h"

#include <gtest/gtest.h>

#include "support/errors.h"
#include "tailrace/control_flow.h"
#include "tailrace/session.h"

namespace tailrace {
namespace {

LooseFunction function_of(const std::string& name, const Outputs& inputs, const Outputs& outputs,
                          const std::vector<Operation>& effects = {}) {
  const GraphState& graph = GraphState::of(inputs[0].operation);
  FunctionSpec spec{.name = name,
                    .append_hash = true,
                    .inputs = graph.values_of(inputs),
                    .outputs = graph.values_of(outputs)};
  for (const Operation& effect : effects) spec.control_outputs.push_back(&graph.node_of(effect));
  return to_function(graph, spec);
}

Operation call(Graph& graph, const LooseFunction& function, const Outputs& arguments) {
  function.add_to(GraphState::of(graph).library());
  return graph.add({.type = function.name(), .inputs = {arguments.begin(), arguments.end()}});
}

TEST(ToFunction, HoldsALoopAndCarriesNestedFunctions) {
  Graph inner;
  const Output limit = inner.placeholder(kInt32, {}, "Limit");
  const GraphScope scope(inner);
  const Output power = while_loop([&](const Outputs& v) { return v[0] < limit; },
                                  [](const Outputs& v) { return Outputs{v[0] + v[0]}; }, {1})[0];
  const LooseFunction next_power = function_of("next_power", {limit}, {power});

  Graph middle;
  const Output x = middle.placeholder(kInt32, {}, "x");
  const Output once = call(middle, next_power, {x}).output();
  const Output more = middle.add({"Add", "", {once, x}}).output();
  const LooseFunction twice =
      function_of("twice", {x}, {call(middle, next_power, {more}).output()});
  EXPECT_EQ(twice.nested.size(), 1U);

  Graph outer;
  const Output y = call(outer, twice, {outer.constant(Tensor::scalar(5))}).output();
  EXPECT_EQ(Session(outer).run({}, {y})[0].item<int32_t>(), 16);
}

TEST(ToFunction, RunsItsControlOutputs) {
  Graph body;
  const Output handle = body.placeholder(kResource, {});
  const Output value = body.placeholder(kFloat32, {});
  const Operation assign = body.add({"AssignVariableOp", "", {handle, value}});
  const LooseFunction store = function_of("store", {handle, value}, {value}, {assign});

  Graph graph;
  const Output variable =
      graph.add({"VarHandleOp", "v", {}, {{"dtype", kFloat32}, {"shape", Shape()}}}).output();
  const Output echo = call(graph, store, {variable, graph.constant(Tensor::scalar(3.F))}).output();
  const Output read = graph.add({"ReadVariableOp", "", {variable}, {{"dtype", kFloat32}}}).output();
  Session session(graph);
  EXPECT_EQ(session.run({}, {echo})[0].item<float>(), 3);
  EXPECT_EQ(session.run({}, {read})[0].item<float>(), 3);
}

TEST(ToFunction, NamesFollowTheDefinition) {
  Graph graph;
  const Output x = graph.placeholder(kFloat32);
  const Output negated = graph.add({"Neg", "", {x}}).output();
  EXPECT_EQ(function_of("f", {x}, {negated}).name(), function_of("f", {x}, {negated}).name());
  EXPECT_NE(function_of("f", {x}, {negated}).name(), function_of("f", {x}, {x}).name());
}

TEST(ToFunction, RefusesABodyThatReachesOutside) {
  Graph graph;
  const Output y = graph.add({"Neg", "y", {graph.placeholder(kFloat32, {}, "x")}}).output();
  const GraphState& state = GraphState::of(graph);
  const FunctionSpec spec{
      .name = "f", .nodes = std::vector{state.find("y")}, .outputs = {state.value_of(y)}};
  EXPECT_TRUE(
      fails(Code::kInvalidArgument, "node 'x' (Placeholder)", [&] { to_function(state, spec); }));
}

}  // namespace
}  // namespace tailrace
