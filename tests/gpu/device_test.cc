// Placement, variables, replay and memory.

#include <numeric>
#include <thread>

#include "base/file.h"
#include "gpu/on_gpu.h"
#include "graph/registry.h"
#include "support/errors.h"
#include "support/identical.h"
#include "tailrace/eager.h"

namespace tailrace {
namespace {

struct GpuDevice : OnGpu {
  Output on(const char* device, const char* type, std::vector<Argument> inputs, Attrs attrs = {}) {
    return g.graph.add({type, "", std::move(inputs), std::move(attrs), {}, device}).output();
  }
  static Tensor filled(const Shape& shape, float value) {
    Tensor tensor(kFloat32, shape);
    fill(tensor, Tensor::scalar(value));
    return tensor;
  }
};

TEST_F(GpuDevice, IsListedUnlessItIsHidden) {
  const Device gpu = Session(g.graph).devices().back();
  EXPECT_EQ(gpu.name, kFirstGpu);
  EXPECT_GT(gpu.memory_bytes, 0);
  EXPECT_EQ(Session(g.graph, {.allow_gpu = false}).devices().size(), 1);
  const std::string_view no_gpus("\n\x07\n\x03GPU\x10\0", 9);
  EXPECT_FALSE(SessionOptions::from_config_proto(no_gpus).allow_gpu);
}

TEST_F(GpuDevice, OpsRunWhereTheyAskWithCopiesBetween) {
  const Output x = fed(filled({100}, 3));
  const Output there = on("/gpu:0", "Square", {x});
  const Output here = on("/cpu:0", "Neg", {there});
  const Output unknown = on("/gpu:0", "Lgamma", {there});
  const Output absent = on("/gpu:7", "Neg", {x});
  const Output both = on("/device:GPU:0", "Sub", {there, here});
  Session session(g.graph, {.default_device = "CPU"});
  EXPECT_EQ(session.placement(there.operation).type, "GPU");
  for (const Output& output : {here, unknown, absent}) {
    EXPECT_EQ(session.placement(output.operation).type, "CPU");
  }
  const auto counts =
      counts_of([&] { EXPECT_TRUE(same(session.run(feeds, {both})[0], filled({100}, 18))); });
  EXPECT_EQ(counts.bytes_sent, 800);
  EXPECT_EQ(counts.bytes_brought_back, 800);
  EXPECT_NEAR(session.run(feeds, {unknown})[0].data<float>()[0], std::lgamma(9.0F), 1e-5);
  EXPECT_EQ(counts_of([&] { session.run(feeds, {absent}); }).launches, 0);
}

TEST_F(GpuDevice, AnOpThatAsksForNoneFollowsItsInput) {
  const Output y = g("Sum", {on("/gpu:0", "Square", {fed(filled({100}, 3))}), scalar(0)});
  Session session(g.graph);
  EXPECT_EQ(counts_of([&] { EXPECT_EQ(fetch(session, y, feeds), 900); }).bytes_brought_back, 4);
}

TEST_F(GpuDevice, AnImportHasADefaultDevice) {
  g.graph.add({"Square", "y", {g.input("x")}});
  Graph imported;
  imported.import_graph_def(g.graph.to_graph_def(), {.default_device = "/device:GPU:0"});
  Session session(imported, {.default_device = "CPU"});
  const auto counts = counts_of([&] {
    EXPECT_EQ(fetch(session, imported.output("y"), {{imported.output("x"), Tensor::scalar(3.0F)}}),
              9);
  });
  EXPECT_EQ(counts.bytes_brought_back, 4);
}

TEST_F(GpuDevice, ShapeArithmeticStaysOnTheHost) {
  const Output x = g.input();
  feeds.emplace_back(x, g.values({6, 4}));
  const Output y = g("Exp", {x});
  const Output halves = g.mul(g("FloorDiv", {g("Shape", {y}), vector({2, 1})}), vector({1, 2}));
  EXPECT_TRUE(agrees(g("Tanh", {g("Reshape", {y, halves})})));
}

TEST_F(GpuDevice, VariablesStayThereAndStepsAreReplayed) {
  constexpr int64_t kSize = 1000;
  for (const bool is_resource : {false, true}) {
    const Output v =
        is_resource ? g.resource("resource", {kSize}) : g.variable("reference", {kSize});
    const Output value = is_resource ? g.read(v) : g("Identity", {v});
    const Output start = g.input();
    const Operation assign = g.node(is_resource ? "AssignVariableOp" : "Assign", {v, start});
    const Output rate = g.input();
    const Operation step =
        g.node(is_resource ? "ResourceApplyGradientDescent" : "ApplyGradientDescent",
               {v, rate, g("OnesLike", {value})});
    const Output total = g("Sum", {value, scalar(0)});
    Session session(g.graph, {.default_device = "GPU"});
    session.run({{start, filled({kSize}, 100)}}, {}, {assign});
    for (int i = 1; i <= 6; ++i) {
      float sum = 0;
      const auto counts = counts_of([&] {
        session.run({{rate, Tensor::scalar(static_cast<float>(i))}}, {}, {step});
        sum = fetch(session, total);
      });
      EXPECT_EQ(sum, kSize * (100 - (i * (i + 1) / 2)));
      EXPECT_EQ(counts.bytes_sent + counts.bytes_brought_back, 8);
      if (i > 4) {
        EXPECT_GE(counts.replayed_launches, 3);
      }
    }
  }
}

TEST_F(GpuDevice, ASparseUpdateMovesOnlyItsRows) {
  const Shape shape{500, 6};
  const Output table = g.variable("table", shape);
  const Output slot = g.variable("slot", shape);
  const std::vector start{g.node("Assign", {table, g.weights(shape)}),
                          g.node("Assign", {slot, g.weights(shape, 1, 2)})};
  const Output rows = g.graph.placeholder(kInt32);
  const Output step =
      g("SparseApplyAdagrad", {table, slot, g.number(0.5F), g.weights({3, 6}), rows});
  Session gpu(g.graph, {.default_device = "GPU"});
  Session cpu(g.graph, {.default_device = "CPU"});
  for (Session* session : {&gpu, &cpu}) session->run({}, {}, start);
  for (const int32_t last : {0, 7, 499}) {
    const Feeds indices{{rows, Tensor::of<int32_t>({3}, {7, 2, last})}};
    const auto counts = counts_of([&] { gpu.run(indices, {}, {step.operation}); });
    EXPECT_EQ(counts.bytes_sent < 200, last != 7);  // The host takes a row that comes twice.
    cpu.run(indices, {}, {step.operation});
    for (const Output& variable : {table, slot}) {
      EXPECT_TRUE(is_close(gpu.run({}, {variable})[0], cpu.run({}, {variable})[0]));
    }
  }
}

TEST_F(GpuDevice, TheManualListsItsOps) {
  const std::string page = read_file("../docs/gpu.md");
  const std::string list = page.substr(page.find("## Ops"));
  for (const std::string& op : runnable_op_names()) {
    if (op.starts_with('_') || !Devices::accelerator_in_use()->runs(op)) continue;
    const auto names = [&](std::string_view name) {
      return list.find(fmt::format("`{}`", name)) != std::string::npos;
    };
    const size_t apply = op.find("Apply");
    EXPECT_TRUE(names(op) || (apply != std::string::npos && names(op.substr(apply + 5)))) << op;
  }
}

TEST_F(GpuDevice, AViewOfAReferenceSeesWhatTheHostWrote) {
  const Output v = g.variable("v", {3});
  const Operation assign = g.node("Assign", {v, fed(filled({3}, 2))});
  const Output view = g("Identity", {v});
  const Operation on_host = g.node("ScatterMul", {v, vector({1}), g.graph.constant(filled({1}, 5))},
                                   {}, {view.operation});
  const Output after = g("Neg", {view}, {}, {on_host});
  Session session(g.graph, {.default_device = "GPU"});
  session.run(feeds, {}, {assign});
  EXPECT_EQ(floats(session.run({}, {after})[0]), (std::vector<float>{-2, -10, -2}));
}

TEST_F(GpuDevice, FoldedWeightsFollowTheirVariables) {
  g.uses_variables = true;
  const Output image = g.convolve(fed({1, 5, 5, 4}), g.weights({3, 3, 4, 8}));
  const Output y = g("Relu", {g.batch_norm(image, 8).output()});
  Session gpu(g.graph, {.default_device = "GPU"});
  Session cpu(g.graph, {.default_device = "CPU"});
  for (int round = 0; round < 3; ++round) {
    for (const auto& [assign, value, shape, low, high] : g.variables) {
      const Feeds weights{{value, g.values(shape, low, high)}};
      for (Session* session : {&gpu, &cpu}) session->run(weights, {}, {assign});
    }
    for (int run = 0; run < 4; ++run)
      EXPECT_TRUE(is_close(gpu.run(feeds, {y})[0], cpu.run(feeds, {y})[0]));
  }
}

TEST_F(GpuDevice, AReplayTakesNewInputsAndStillChecksThem) {
  const Output rows = g.graph.placeholder(kInt32);
  const Output y =
      g("Square",
        {g("GatherV2", {g.graph.constant(Tensor::of<float>({3}, {1, 2, 3})), rows, scalar(0)})});
  Session session(g.graph, {.default_device = "GPU"});
  for (int i = 0; i < 9; ++i) {
    const auto counts = counts_of([&] {
      EXPECT_EQ(fetch(session, y, {{rows, Tensor::scalar(i % 3)}}), ((i % 3) + 1) * ((i % 3) + 1));
    });
    if (i > 3) {
      EXPECT_EQ(counts.replayed_launches, counts.launches);
    }
  }
  EXPECT_TRUE(
      fails(Code::kInvalidArgument, "3", [&] { fetch(session, y, {{rows, Tensor::scalar(3)}}); }));
  EXPECT_EQ(fetch(session, y, {{rows, Tensor::scalar(1)}}), 4);
}

TEST_F(GpuDevice, TensorsLargerThanTheStagingMemoryPass) {
  Tensor x(kInt64, {7'000'001});
  std::iota(x.data<int64_t>(), x.data<int64_t>() + x.size(), 0);
  Context context;
  EXPECT_TRUE(identical(context.copy_to_device(x, "GPU").resolve(), x));
}

TEST_F(GpuDevice, MemoryIsTakenAsNeededAndRunningOutIsSurvived) {
  const Output size = g.graph.placeholder(kInt64, {1});
  const Output ones = g("Fill", {size, g.number(1)});
  const Output first = g("Slice", {ones, vector({0}), vector({1})});
  const Output twice =
      g("Slice", {g("ConcatV2", {std::vector{ones, ones}, scalar(0)}), vector({0}), vector({1})});
  Session session(g.graph, {.default_device = "GPU"});
  const auto run = [&](const Output& y, int64_t count) {
    return fetch(session, y, {{size, from_ints(Ints{count})}});
  };
  EXPECT_LE(counts_of([&] { EXPECT_EQ(run(first, 1 << 16), 1); }).bytes_held, 1 << 19);
  const int64_t floats_in_all = session.devices().back().memory_bytes / 4;
  EXPECT_TRUE(fails(Code::kResourceExhausted, "no room", [&] { run(first, 2 * floats_in_all); }));
  EXPECT_TRUE(fails(Code::kResourceExhausted, "no room", [&] { run(first, floats_in_all - 1); }));
  EXPECT_EQ(run(twice, 1 << 16), 1);
  EXPECT_LE(counts_of([&] { session.close(); }).bytes_held, -(1 << 18));

  Session limited(g.graph, {.limits = {.memory_bytes = 1 << 20}, .default_device = "GPU"});
  EXPECT_TRUE(fails(Code::kResourceExhausted, "memory_bytes",
                    [&] { fetch(limited, first, {{size, from_ints(Ints{1 << 20})}}); }));
}

TEST_F(GpuDevice, ThreadsShareASession) {
  constexpr int kRuns = 50;
  const Output v = g.resource("v", {64});
  const Operation assign = g.node("AssignVariableOp", {v, g.graph.constant(filled({64}, 0))});
  const Output x = g.input();
  const Operation add = g.node("AssignAddVariableOp", {v, g("OnesLike", {x})});
  const Output y = g("Sum", {g("Square", {x}), scalar(0)});
  const Output total = g("Sum", {g.read(v), scalar(0)});
  Session session(g.graph, {.default_device = "GPU"});
  session.run({}, {}, {assign});
  std::vector<std::jthread> threads;
  for (const float own : {1, 2, 3, 4}) {
    threads.emplace_back([&, own] {
      for (int i = 0; i < kRuns; ++i) {
        EXPECT_EQ(session.run({{x, filled({64}, own)}}, {y}, {add})[0].item<float>(),
                  64 * own * own);
      }
    });
  }
  threads.clear();
  EXPECT_EQ(fetch(session, total), 64 * 4 * kRuns);
}

TEST_F(GpuDevice, HandlesSayWhereTheyAre) {
  for (const bool async : {false, true}) {
    Context context({.async = async, .session = {.default_device = "CPU"}});
    const TensorHandle x = context.copy_to_device(filled({3}, 2), "/gpu:0");
    EXPECT_EQ(x.device(), kFirstGpu);
    EXPECT_EQ(x.backing_device(), kFirstGpu);
    const TensorHandle y = context.execute("Square", {x}, {}, "GPU")[0];
    EXPECT_EQ(y.backing_device(), kFirstGpu);
    EXPECT_TRUE(same(y.resolve(), filled({3}, 4)));

    const TensorHandle shape = context.execute("Shape", {y}, {}, "GPU")[0];
    EXPECT_EQ(shape.device(), kFirstGpu);
    EXPECT_EQ(shape.backing_device(), kFirstCpu);
    for (const TensorHandle& back :
         {context.execute("Identity", {y}, {}, "CPU")[0], context.execute("Abs", {y}, {}, "CPU")[0],
          context.copy_to_device(y, "CPU")}) {
      EXPECT_EQ(back.device(), kFirstCpu);
      EXPECT_EQ(back.backing_device(), kFirstCpu);
      EXPECT_TRUE(same(back.resolve(), filled({3}, 4)));
    }
    EXPECT_EQ(context.execute("Lgamma", {y}, {}, "GPU")[0].device(), kFirstCpu);

    const TensorHandle v =
        context.execute("VarHandleOp", {}, {{"dtype", kFloat32}, {"shape", Shape{3}}}, "GPU")[0];
    context.execute("AssignVariableOp", {v, y});
    context.execute("AssignAddVariableOp", {v, filled({3}, 1)});
    const TensorHandle value = context.execute("ReadVariableOp", {v}, {{"dtype", kFloat32}})[0];
    EXPECT_EQ(value.backing_device(), kFirstGpu);
    EXPECT_TRUE(same(value.resolve(), filled({3}, 5)));
    EXPECT_TRUE(same(y.resolve(), filled({3}, 4)));
  }
}

}  // namespace
}  // namespace tailrace
