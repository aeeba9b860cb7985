#include <gtest/gtest.h>

#include <algorithm>
#include <thread>

#include "support/errors.h"
#include "support/sketch.h"

namespace tailrace {
namespace {

using enum DType;

// A variable of either kind that can be given a value of any shape.
struct Assignable {
  Sketch& g;
  bool is_resource;
  Shape shape;
  Output handle = is_resource ? g.resource("v", shape) : g.variable("v", shape);
  Output read = is_resource ? g.read(handle) : handle;
  Output value = g.input();
  Operation assign = g.node(is_resource ? "AssignVariableOp" : "Assign", {handle, value},
                            {{"validate_shape", false}});

  void set(Session& session, const Tensor& tensor) const {
    session.run({{value, tensor}}, {}, {assign});
  }
};

TEST(Variable, HasAStateForEachSession) {
  Sketch g;
  const Output v = g.variable("v1");
  const Operation init = g.node("Assign", {v, g.number(0)});
  const Output plus_one = g("AddV2", {v, g.number(1)});
  const Output increment = g("Assign", {v, plus_one});
  Session session(g.graph);
  Session other(g.graph);
  session.run({}, {}, {init});
  EXPECT_EQ(fetch(session, plus_one), 1);
  EXPECT_EQ(fetch(session, increment), 1);
  EXPECT_EQ(fetch(session, increment), 2);
  EXPECT_EQ(fetch(session, plus_one), 3);
  EXPECT_TRUE(
      fails(Code::kFailedPrecondition, "uninitialized value v1;", [&] { fetch(other, plus_one); }));
}

TEST(Variable, IsReadBeforeAWriteThatItDoesNotWaitFor) {
  Sketch g;
  const Output a = g.variable("a");
  const Output b = g.resource("b");
  const Operation set_a = g.node("Assign", {a, g.number(10)});
  const Operation set_b = g.node("AssignVariableOp", {b, g.number(20)});
  const std::vector<Output> before = {g("Neg", {a}), g.read(b)};
  const std::vector<Output> after = {g("Neg", {a}, {}, {set_a}), g.read(b, {set_b})};
  Session session(g.graph);
  session.run({}, {},
              {g.node("Assign", {a, g.number(1)}), g.node("AssignVariableOp", {b, g.number(2)})});
  const auto results = session.run({}, {after[0], after[1], before[0], before[1]});
  EXPECT_EQ(results[0].item<float>(), -10);
  EXPECT_EQ(results[1].item<float>(), 20);
  EXPECT_EQ(results[2].item<float>(), -1);
  EXPECT_EQ(results[3].item<float>(), 2);
}

TEST(Variable, ViewsOfAReferenceSeeLaterWritesUnlessTheyResizeIt) {
  Sketch g;
  const Output v = g.variable("v");
  const Output view = g("Identity", {v});
  const Output copy = g("Snapshot", {v});
  const Output value = g.input();
  const Output assign =
      g("Assign", {v, value}, {{"validate_shape", false}}, {view.operation, copy.operation});
  Session session(g.graph);
  session.run({}, {}, {g.node("Assign", {v, g.number(1)})});
  auto results = session.run({{value, Tensor::scalar(2.F)}}, {view, copy, assign});
  EXPECT_EQ(results[0].item<float>(), 2);
  EXPECT_EQ(results[1].item<float>(), 1);
  results = session.run({{value, Tensor::of<float>({2}, {3, 4})}}, {view, assign});
  EXPECT_EQ(results[0].item<float>(), 2);
  EXPECT_EQ(floats(results[1]), std::vector({3.F, 4.F}));
}

TEST(Variable, ValuesDerivedFromItFollowEveryAssignment) {
  for (const bool is_resource : {false, true}) {
    Sketch g;
    const Assignable v{g, is_resource, {1, 1}};
    const Output x = g.input();
    const Output y = g("MatMul", {x, g("Square", {v.read})});
    Session session(g.graph);
    const auto product_with = [&](const Tensor& weights) {
      v.set(session, weights);
      return floats(session.run({{x, Tensor::of<float>({1, 1}, {10})}}, {y})[0]);
    };
    EXPECT_EQ(product_with(Tensor::of<float>({1, 1}, {2})), std::vector({40.F}));
    EXPECT_EQ(product_with(Tensor::of<float>({1, 1}, {3})), std::vector({90.F}));
    EXPECT_EQ(product_with(Tensor::of<float>({1, 2}, {1, 2})), std::vector({10.F, 40.F}));
  }
}

TEST(Variable, RefusesAFirstValueOfAnotherShape) {
  Sketch g;
  const Output value = g.input();
  const Operation assign = g.node("Assign", {g.variable("v", {2}), value});
  Session session(g.graph);
  EXPECT_TRUE(fails(Code::kInvalidArgument, "has shape [2]",
                    [&] { session.run({{value, Tensor(kFloat32, {3})}}, {}, {assign}); }));
}

TEST(Variable, TakesAProductOfConstantsThatWaitsForAWrite) {
  Sketch g;
  const Output matrix = g.graph.constant(Tensor::of<float>({1, 1}, {3}));
  const Output product =
      g("MatMul", {matrix, matrix}, {}, {g.node("Assign", {g.variable("u"), g.number(1)})});
  Session session(g.graph);
  EXPECT_EQ(fetch(session, g("Assign", {g.variable("v", {1, 1}), product})), 9);
}

TEST(Variable, KeepsItsOwnCopyOfWhatWasFed) {
  Sketch g;
  const Assignable v{g, true, {}};
  Session session(g.graph);
  Tensor fed = Tensor::scalar(1.F);
  v.set(session, fed);
  *fed.data<float>() = 2;
  EXPECT_EQ(fetch(session, v.read), 1);
}

TEST(Variable, IsNeverSeenHalfWritten) {
  for (const bool is_resource : {false, true}) {
    Sketch g;
    const Assignable v{g, is_resource, {kUnknown}};
    const Output zero = g.input();
    const Output seen = g("AddV2", {v.read, zero});
    Session session(g.graph);
    const auto write = [&](int round) {
      v.set(session, Tensor::vector(std::vector(1000 + (round / 4), static_cast<float>(round))));
    };
    write(0);
    const std::jthread writer([&] {
      for (int round = 1; round < 300; ++round) write(round);
    });
    for (int i = 0; i < 300; ++i) {
      const auto values = floats(session.run({{zero, Tensor::scalar(0.F)}}, {seen})[0]);
      ASSERT_EQ(std::ranges::count(values, values[0]), 1000 + (static_cast<int>(values[0]) / 4));
    }
  }
}

}  // namespace
}  // namespace tailrace
