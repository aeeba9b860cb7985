#include <gtest/gtest.h>

#include "support/errors.h"
#include "support/sketch.h"
#include "tailrace/ops.h"
#include "tailrace/tailrace.h"

namespace tailrace {
namespace {

using enum DType;
using Names = std::vector<std::string>;

struct Building : testing::Test {
  Graph graph;
  GraphScope as_current{graph};
  Session session{graph};

  void initialize() { session.run({}, {}, {global_variables_initializer(graph)}); }
};

Names names_of(const std::vector<Variable>& variables) {
  Names names;
  for (const Variable& variable : variables) names.push_back(variable.name());
  return names;
}

TEST_F(Building, GivesTensorFlowsNames) {
  const Output x = ops::Placeholder(kFloat32, {.name = "x"});
  EXPECT_EQ((x + 1).operation.inputs()[1].name(), "add/y:0");
  EXPECT_EQ((x + 1).name(), "add_1:0");
  EXPECT_EQ(ops::Relu(x, {.name = "X"}).name(), "X_1:0");
  const NameScope outer("layer");
  EXPECT_EQ(NameScope("inner").name(), "layer/inner/");
  const NameScope again("inner");
  EXPECT_EQ((2 * x).name(), "layer/inner_1/mul:0");
  const NameScope reentered(outer.name());
  const DeviceScope device("/cpu:0");
  const ControlDependencies after({group({})});
  const Operation last = (-x).operation;
  EXPECT_EQ(last.name(), "layer/Neg");
  EXPECT_EQ(last.device(), "/cpu:0");
  EXPECT_EQ(last.control_inputs().at(0).name(), "layer/group_deps");
}

TEST_F(Building, TypesLiteralsByTheirPlaceAndReportsMistakes) {
  const auto [values, indices] = ops::TopKV2(ops::Reshape({1., 5., 3., 4.}, {2, 2}), 1);
  const Output halves = ops::Cast(indices, kInt64) * 7 / 2;
  const auto results = session.run({}, {ops::Sum(values, {0, 1}, {.keep_dims = true}), halves});
  EXPECT_EQ(to_string(results[0]), "float32[1,1] {9}");
  EXPECT_EQ(to_string(results[1]), "int64[2,1] {3, 3}");

  const size_t count = graph.operations().size();
  EXPECT_TRUE(fails(Code::kInvalidArgument, "does not fit in int64", [&] { halves + 0.5; }));
  EXPECT_TRUE(
      fails(Code::kInvalidArgument, "node 'Reshape_1'", [&] { ops::Reshape(values, {3}); }));
  EXPECT_EQ(graph.operations().size(), count);
  EXPECT_EQ((halves + 1).name(), "add:0");
}

TEST_F(Building, AssignChangesAVariableAndAddDoesNot) {
  for (const bool use_resource : {false, true}) {
    const Variable v(0., "v", {.use_resource = use_resource});
    const Output sum = v + 1;
    const Output step = v.assign(v + 1);
    session.run({}, {}, {v.initializer()});
    EXPECT_EQ(fetch(session, sum), 1);
    EXPECT_EQ(fetch(session, step), 1);
    EXPECT_EQ(fetch(session, step), 2);
    EXPECT_EQ(fetch(session, v.assign_sub(5)), -3);

    const size_t count = graph.operations().size();
    v.load(session, Tensor::scalar(7.F));
    EXPECT_EQ(v.eval(session).item<float>(), 7);
    EXPECT_EQ(fetch(session, sum), 8);
    EXPECT_EQ(graph.operations().size(), count);
    session.run({}, {}, {v.initializer()});
    EXPECT_EQ(fetch(session, v.read_value()), 0);
  }
}

TEST_F(Building, AnInitialValueMayDependOnAnotherVariable) {
  const Variable a(3.);
  const Variable b(a * 2, {}, {.use_resource = true});
  const Variable c(b + a);
  initialize();
  EXPECT_EQ(c.eval(session).item<float>(), 9);
  EXPECT_EQ(names_of(global_variables(graph)), Names({"Variable", "Variable_1", "Variable_2"}));
}

TEST_F(Building, GetVariableSharesByScope) {
  const auto make = [](Reuse reuse) {
    const NameScope ignored("ops");
    const VariableScope scope("layer", {.reuse = reuse});
    return get_variable("w", Shape{2});
  };
  EXPECT_TRUE(fails(Code::kNotFound, "does not exist", [&] { make(Reuse::kYes); }));
  const Variable w = make(Reuse::kAuto);
  EXPECT_EQ(w.name(), "layer/w");
  EXPECT_EQ(make(Reuse::kYes), w);
  EXPECT_TRUE(fails(Code::kAlreadyExists, "reuse", [&] { make(Reuse::kNo); }));

  const Variable plain(1., "plain");
  const VariableScope elsewhere("elsewhere");
  const VariableScope root("/", {.reuse = Reuse::kYes});
  EXPECT_EQ(get_variable("layer/w"), w);
  EXPECT_TRUE(
      fails(Code::kInvalidArgument, "[2], not [3]", [] { get_variable("layer/w", Shape{3}); }));
  EXPECT_TRUE(fails(Code::kNotFound, "use find_variable", [] { get_variable("plain"); }));
  EXPECT_EQ(find_variable(graph, "plain:0"), plain);
  EXPECT_EQ(names_of(trainable_variables(graph, "lay")), Names{"layer/w"});
}

TEST_F(Building, ScopesHandDownDefaultsAndGetters) {
  Names calls;
  const auto logging = [&](const char* tag) -> CustomGetter {
    return [&, tag](const Getter& next, const std::string& name, const auto& shape,
                    VariableOptions options) {
      calls.push_back(tag + name);
      options.trainable = false;
      return next(name, shape, options);
    };
  };
  const VariableScope outer("a", {.initializer = initializers::constant(3),
                                  .regularizer = [](const Output& v) { return ops::L2Loss(v); },
                                  .custom_getter = logging("outer ")});
  const VariableScope inner("b", {.custom_getter = logging("inner ")});
  get_variable("v", Shape{2});
  initialize();
  EXPECT_EQ(calls, Names({"inner a/b/v", "outer a/b/v"}));
  EXPECT_TRUE(trainable_variables(graph).empty());
  EXPECT_EQ(fetch(session, std::get<Output>(
                               get_collection(graph, collections::kRegularizationLosses).at(0))),
            9);
}

TEST_F(Building, RemovingAVariableFreesItsNameAndItsState) {
  const size_t count = graph.operations().size();
  const Variable big = get_variable("big", Shape{4});
  const Operation init = global_variables_initializer(graph);
  const Output doubled = big * 2;
  session.run({}, {}, {init});
  session.run({}, {doubled});

  EXPECT_TRUE(fails(Code::kFailedPrecondition, "'big/read' (by 'mul')", [&] { remove(big); }));
  remove(big, Users::kRemove);
  EXPECT_EQ(graph.operations().size(), count + 1) << "only the group is left";
  EXPECT_TRUE(global_variables(graph).empty());
  EXPECT_TRUE(fails(Code::kFailedPrecondition, "removed", [&] { big.shape(); }));
  EXPECT_TRUE(fails(Code::kFailedPrecondition, "removed", [&] { session.run({}, {doubled}); }));

  const Variable other = get_variable("big", Shape{2, 2}, {.dtype = kInt32});
  EXPECT_EQ(other.initializer().name(), "big/Assign");
  session.run({}, {}, {init});
  EXPECT_TRUE(fails(Code::kFailedPrecondition, "uninitialized", [&] { other.eval(session); }));
}

TEST_F(Building, RemovalIsRefusedForAReaderOfFilesAndInsideALoop) {
  const Output path = graph.placeholder(kString);
  const Output contents = ops::ReadFile(path);
  EXPECT_TRUE(fails(Code::kFailedPrecondition, "ReadFile", [&] { remove(path.operation); }));
  const auto body = [&](const Outputs& state) {
    EXPECT_TRUE(fails(Code::kFailedPrecondition, "loop", [&] { remove(contents.operation); }));
    return state;
  };
  while_loop([](const Outputs& state) { return state[0] < 0; }, body, {0});
}

TEST_F(Building, AnImportedSaverIsNoUser) {
  const Graph imported = Model::load("data/models/linear.meta").graph();
  remove(imported.operation("y"));
  remove(find_variable(imported, "w").value());
  EXPECT_EQ(names_of(all_variables(imported)), Names{"b"});
  EXPECT_TRUE(imported.find("x"));
}

}  // namespace
}  // namespace tailrace
