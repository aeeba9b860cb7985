#include "tailrace/eager.h"

#include <gtest/gtest.h>

#include "support/errors.h"
#include "support/sketch.h"

namespace tailrace {
namespace {

using enum DType;

struct Eager : testing::TestWithParam<bool> {
  Context context{{.async = GetParam(), .session = {.cpu_devices = 2}}};
  TensorHandle x = Tensor::of<float>({2}, {3, 4});
};

TEST_P(Eager, RunsOpsWithListsAndState) {
  const TensorHandle joined = context.execute("ConcatV2", {x, x, Tensor::scalar(0)})[0];
  EXPECT_EQ(joined.dtype(), kFloat32);
  EXPECT_EQ(joined.shape(), Shape({4}));

  const Attrs declaration = {{"dtype", kFloat32}, {"shape", Shape{2}}};
  const TensorHandle v = context.execute("VarHandleOp", {}, declaration)[0];
  const TensorHandle other = context.execute("VarHandleOp", {}, declaration)[0];
  context.execute("AssignVariableOp", {v, x});
  const TensorHandle before = context.execute("ReadVariableOp", {v}, {{"dtype", kFloat32}})[0];
  context.execute("AssignAddVariableOp", {v, x});
  const TensorHandle after = context.execute("ReadVariableOp", {v}, {{"dtype", kFloat32}})[0];
  EXPECT_FALSE(context.execute("VarIsInitializedOp", {other})[0].resolve().item<bool>());
  context = Context();
  EXPECT_EQ(floats(before.resolve()), std::vector({3.F, 4.F}));
  EXPECT_EQ(floats(after.resolve()), std::vector({6.F, 8.F}));
}

TEST_P(Eager, RunsFunctions) {
  Graph graph;
  graph.import_graph_def(R"(library { function {
      signature { name: "square" input_arg { name: "x" type_attr: "T" }
                  output_arg { name: "y" type_attr: "T" } attr { name: "T" type: "type" } }
      node_def { name: "n" op: "Mul" input: "x" input: "x" attr { key: "T" value { placeholder: "T" } } }
      ret { key: "y" value: "n:z:0" } } })");
  context.add_functions(graph);
  EXPECT_EQ(floats(context.execute("square", {x})[0].resolve()), std::vector({9.F, 16.F}));
  EXPECT_EQ(context.execute("square", {Tensor::scalar(5)})[0].resolve().item<int32_t>(), 25);
}

TEST_P(Eager, PassesAnErrorOnAndRecovers) {
  EXPECT_TRUE(fails(Code::kInvalidArgument, "must be float32",
                    [&] { context.execute("Mul", {x, Tensor::scalar(1)}); }));
  EXPECT_TRUE(fails(Code::kInvalidArgument, "Reshape", [&] {
    context.execute("Neg", context.execute("Reshape", {x, Tensor::of<int32_t>({1}, {3})}))[0]
        .resolve();
  }));
  if (GetParam()) {
    EXPECT_TRUE(fails(Code::kInvalidArgument, "Reshape", [&] { context.sync(); }));
  }
  EXPECT_EQ(context.execute("Neg", {x})[0].shape(), Shape({2}));
  context.sync();
}

TEST_P(Eager, KnowsItsDevices) {
  const std::string second = context.devices().at(1).name;
  EXPECT_EQ(second, "/job:localhost/replica:0/task:0/device:CPU:1");
  EXPECT_EQ(context.execute("Neg", {x}, {}, "/cpu:1")[0].device(), second);
  EXPECT_EQ(context.copy_to_device(x, "CPU:1").backing_device(), second);
  EXPECT_EQ(x.device(), context.devices()[0].name);
  EXPECT_TRUE(fails(Code::kNotFound, "GPU", [&] { context.copy_to_device(x, "/device:GPU:1"); }));
}

INSTANTIATE_TEST_SUITE_P(Async, Eager, testing::Bool());

TEST(Devices, ComeFromAConfigProtoAndTakeWhatAsksForAnAbsentOne) {
  Graph graph;
  const Session session(graph, SessionOptions::from_config_proto("\x0A\x07\x0A\x03"
                                                                 "CPU\x10\x03\x0A\x05\x0A\x03GPU"));
  ASSERT_EQ(session.devices().size(), 3);
  const auto placed = [&](const char* device) {
    return session.placement(graph.add({.type = "NoOp", .device = device})).name;
  };
  EXPECT_EQ(placed("/job:localhost/device:CPU:2"), session.devices()[2].name);
  for (const char* device : {"", "/device:CPU:*", "/gpu:1", "/job:ps/cpu:1", "foo"}) {
    EXPECT_EQ(placed(device), session.devices()[0].name) << device;
  }
}

TEST(Devices, ADefaultOneMustBePresent) {
  const Graph graph;
  EXPECT_TRUE(fails(Code::kNotFound, "'GPU'",
                    [&] { Session(graph, {.allow_gpu = false, .default_device = "GPU"}); }));
  Graph other;
  const Session session(other, {.cpu_devices = 2, .default_device = "/cpu:1"});
  EXPECT_EQ(session.placement(other.add({"NoOp"})).name, session.devices()[1].name);
}

TEST(PartialRun, FeedsAndFetchesInStages) {
  Sketch g;
  const Output a = g.input("a");
  const Output b = g.input("b");
  const Output plus_two = g("AddV2", {a, g.number(2)});
  const Output sum = g("AddV2", {g("AddV2", {plus_two, g.number(3)}), b});
  const Session session(g.graph);
  PartialRun run(session, {a, b}, {plus_two, sum});
  const Feeds one = {{a, Tensor::scalar(1.F)}};
  EXPECT_TRUE(fails(Code::kInvalidArgument, "before 'b:0' is fed", [&] { run.run(one, {sum}); }));
  EXPECT_TRUE(fails(Code::kInvalidArgument, "did not declare", [&] { run.run(one, {a}); }));
  EXPECT_EQ(run.run(one, {plus_two})[0].item<float>(), 3);
  EXPECT_TRUE(fails(Code::kInvalidArgument, "already been fed", [&] { run.run(one, {}); }));
  EXPECT_EQ(run.run({{b, Tensor::scalar(4.F)}}, {sum})[0].item<float>(), 10);
  EXPECT_TRUE(fails(Code::kInvalidArgument, "has ended", [&] { run.run({}, {}); }));
}

TEST(PartialRun, RunsEachNodeOnceAndATargetAsSoonAsItCan) {
  Sketch g;
  const Output a = g.input();
  const Output b = g.input();
  const Output count = g.resource("count");
  const Operation increment = g.node("AssignAddVariableOp", {count, a});
  const Output first = g("Neg", {g.read(count, {increment})});
  const Output second = g("Mul", {first, b});
  Session session(g.graph);
  session.run({}, {}, {g.node("AssignVariableOp", {count, g.number(0)})});
  PartialRun run(session, {a, b}, {first, second}, {increment});
  Tensor two = Tensor::scalar(2.F);
  run.run({{a, two}}, {});
  EXPECT_EQ(fetch(session, g.read(count)), 2);
  EXPECT_EQ(run.run({{b, two}}, {second})[0].item<float>(), -4);
  EXPECT_EQ(run.run({}, {first})[0].item<float>(), -2);
  EXPECT_EQ(fetch(session, g.read(count)), 2);

  PartialRun abandoned(session, {a, b}, {second});
  session.close();
  EXPECT_TRUE(fails(Code::kCancelled, "closed", [&] { abandoned.run({{a, two}}, {}); }));
}

}  // namespace
}  // namespace tailrace
