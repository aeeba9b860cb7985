#include <gtest/gtest.h>

#include <cmath>

#include "support/errors.h"
#include "support/sketch.h"
#include "tailrace/ops.h"
#include "tailrace/tailrace.h"

namespace tailrace {
namespace {

using enum DType;

struct Gradients : testing::Test {
  Graph graph;
  GraphScope as_current{graph};
  Output x = ops::Placeholder(kFloat64, {.shape = Shape(), .name = "x"});

  static double at(Session session, const Output& y, double value) {
    return session.run({{session.graph().output("x"), Tensor::scalar(value)}}, {y})[0]
        .item<double>();
  }

  // Checks the derivative against finite differences, also in a copy that has only the graph's
  // nodes to go by, and then returns it.
  Output checked_slope(const Output& y, std::initializer_list<double> points) const {
    Graph copy;
    copy.import_graph_def(graph.to_graph_def());
    const Output slope = gradients({y}, {x})[0];
    const Output imported = gradients({copy.output(y.name())}, {copy.output("x")})[0];
    const Session session(graph);
    for (const double point : points) {
      constexpr double kStep = 1e-6;
      const double wanted =
          (at(session, y, point + kStep) - at(session, y, point - kStep)) / (2 * kStep);
      const double tolerance = 1e-6 * (1 + std::abs(wanted));
      EXPECT_NEAR(at(session, slope, point), wanted, tolerance) << point;
      EXPECT_NEAR(at(Session(copy, {.optimize = false}), imported, point), wanted, tolerance)
          << point;
    }
    return slope;
  }

  static Output repeat(const Input& times, const Output& start,
                       const std::function<Output(Output i, Output v)>& step) {
    return while_loop([&](const Outputs& s) { return s[0] < times; },
                      [&](const Outputs& s) { return Outputs{s[0] + 1, step(s[0], s[1])}; },
                      {0, start})[1];
  }
};

TEST_F(Gradients, SumSeveralYsWithWeightsAndStops) {
  const Output square = x * x;
  const Output unrelated = ops::Placeholder(kFloat64);
  const Outputs all =
      gradients({square * x, ops::StopGradient(x) * x}, {x, square, unrelated},
                {.initial = {to_output(10, kFloat64), {}}, .prefix = "mine", .stop = {square}});
  EXPECT_EQ(at(Session(graph), all[0], 3), (10 * 9) + 3);
  EXPECT_EQ(at(Session(graph), all[1], 3), 30);
  EXPECT_FALSE(all[2]);
  EXPECT_TRUE(all[0].name().starts_with("mine/"));
  EXPECT_TRUE(
      fails(Code::kInvalidArgument, "'mine'", [&] { gradients({x}, {x}, {.prefix = "mine"}); }));
  EXPECT_TRUE(gradients({square}, {x})[0].name().starts_with("gradients/"));
  EXPECT_TRUE(gradients({square}, {x})[0].name().starts_with("gradients_1/"));
}

TEST_F(Gradients, ReachAnXThatIsHeldConstant) {
  const Output twice = 2 * x;
  const Outputs partial = gradients({x + twice}, {x, twice}, {.stop = {x, twice}});
  EXPECT_EQ(at(Session(graph), partial[0], 3), 1);
  EXPECT_EQ(at(Session(graph), partial[1], 3), 1);
}

TEST_F(Gradients, NameAnOpWithoutARuleAndAddNothing) {
  const Output y = ops::Sin(build("NcclBroadcast", {x}, {{"shape", Shape()}}));
  const size_t count = graph.operations().size();
  EXPECT_TRUE(
      fails(Code::kNotFound, "NcclBroadcast has no gradient", [&] { gradients({y}, {x}); }));
  EXPECT_EQ(graph.operations().size(), count);
}

TEST_F(Gradients, OfAGatherStaySparse) {
  for (const bool use_resource : {false, true}) {
    const Variable table(Tensor(kFloat32, {100, 2}), "table", {.use_resource = use_resource});
    const auto look_up = [&](const Input& rows) {
      return use_resource ? ops::ResourceGather(table.handle(), rows, kFloat32)
                          : ops::GatherV2(table, rows, 0);
    };
    const SparseGradient gradient =
        sparse_gradients({look_up({7, 9}), look_up({7}) * 2}, {table.handle()})[0];
    Session session(graph);
    session.run({}, {}, {table.initializer()});
    const auto results = session.run({}, {gradient.values, gradient.dense()});
    EXPECT_EQ(results[0].shape(), Shape({3, 2}));
    EXPECT_EQ(results[1].data<float>()[14], 3);
  }
}

TEST_F(Gradients, FollowACustomRuleEvenInALoop) {
  const auto rule = [](const Outputs& xs, const Outputs&, const Outputs& dys) {
    return Outputs{dys[0] * xs[0]};
  };
  const Output y =
      repeat(2, x, [&](Output, Output v) { return custom_gradient({v}, {v + 1}, rule)[0]; });
  EXPECT_EQ(at(Session(graph), gradients({y}, {x})[0], 3), 3 * 4);
}

TEST_F(Gradients, GoThroughNestedBranches) {
  const auto inner = [&] {
    return cond(
        x > 2, [&] { return Outputs{ops::Sin(x) * x}; },
        [&] { return Outputs{to_output(1, kFloat64)}; });
  };
  const Output y = cond(x > 0, inner, [&] { return Outputs{x}; })[0] * x;
  checked_slope(checked_slope(y, {-1, 1, 3}), {-1, 1, 3});
}

TEST_F(Gradients, GoThroughALoopTwice) {
  const Output y =
      repeat(ops::Cast(x, kInt32), x * x, [&](Output, Output v) { return ops::Sin(v) * x; });
  checked_slope(checked_slope(y, {0.5, 1.5, 3.25}), {0.5, 1.5, 3.25});
}

TEST_F(Gradients, GoThroughNestedLoopsWithABranchInside) {
  const Output y = repeat(4, x, [&](Output i, Output outer) {
    return repeat(i, ops::Cos(outer), [&](Output j, Output inner) {
      return cond(
          j < 1, [&] { return Outputs{ops::Tanh(inner * x)}; },
          [&] {
            return Outputs{repeat(2, inner, [&](Output, Output v) { return v * outer + x; })};
          })[0];
    });
  });
  checked_slope(checked_slope(y, {0.3, -0.8}), {0.3});
}

TEST_F(Gradients, GoThroughATensorArray) {
  const TensorArray inputs = TensorArray::unstack(x * Input({1., 2., 3.}));
  const TensorArray outputs(kFloat64, inputs.size());
  const Output flow = repeat(inputs.size(), outputs.flow(), [&](Output i, Output written) {
    return outputs.with_flow(written).write(i, ops::Square(inputs.read(i))).flow();
  });
  const Output y = ops::Sum(outputs.with_flow(flow).stack(), 0);
  EXPECT_EQ(at(Session(graph), y, 2), 4 + 16 + 36);
  checked_slope(y, {2});
}

TEST_F(Gradients, ReachVariablesFromALoopAndInsideOne) {
  for (const bool use_resource : {false, true}) {
    const Variable w(2., "w", {.dtype = kFloat64, .use_resource = use_resource});
    const Output cube = repeat(3, x, [&](Output, Output v) { return v * w; });
    const Output slopes =
        repeat(3, x, [&](Output, Output v) { return gradients({v * w * w}, {w.handle()})[0]; });
    Session session(graph);
    session.run({}, {}, {w.initializer()});
    EXPECT_EQ(at(session, gradients({cube}, {w.handle()})[0], 5), 5 * 3 * 4);
    EXPECT_EQ(at(session, slopes, 1), 4 * 4 * 4);
  }
}

TEST_F(Gradients, GoThroughTheFunctionsOfASavedModel) {
  const Model model = Model::load("data/models/programs");
  const auto slope = [&](const char* name, const Output& wrt, float value) {
    const Signature& signature = model.signature(name);
    Session session = model.session();
    const Output dx =
        gradients({signature.outputs.at("output_0")}, {wrt ? wrt : signature.inputs.at("x")})[0];
    return fetch(session, dx, {{signature.inputs.at("x"), Tensor::scalar(value)}});
  };
  EXPECT_EQ(slope("choose", {}, 1), 10);
  EXPECT_EQ(slope("choose", {}, 2), -1);
  EXPECT_EQ(slope("choose", trainable_variables(model.graph()).at(0).handle(), 0), 0);
  EXPECT_EQ(slope("choose", trainable_variables(model.graph()).at(0).handle(), 1), 1);
  EXPECT_EQ(model.run({{"x", Tensor::scalar(1.F)}}, {}, {.signature = "choose"})
                .at("output_0")
                .item<float>(),
            20);
}

}  // namespace
}  // namespace tailrace
