// Long use leaves nothing behind, and what is large still works.

#include <gtest/gtest.h>

#include "host/process.h"
#include "support/errors.h"
#include "support/sketch.h"
#include "support/temporary_folder.h"
#include "tailrace/saving.h"
#include "tensor/tensors.h"

namespace tailrace {
namespace {

constexpr int64_t kMegabyte = 1 << 20;

struct Memory : testing::Test {
  void SetUp() override {
    if (kIsSanitized) GTEST_SKIP() << "a sanitizer has a heap of its own";
  }

  // The first third fills whatever is cached.
  static void expect_flat(int64_t count, FunctionRef<void(int64_t)> step) {
    int64_t settled = 0;
    for (int64_t i = 0; i < count; ++i) {
      if (i == count / 3) settled = heap_bytes();
      step(i);
    }
    RecordProperty("growth", std::to_string(heap_bytes() - settled));
    EXPECT_LT(heap_bytes() - settled, 32 << 10);
  }

  Graph graph;
  GraphScope scope{graph};
  Output x = graph.placeholder(kFloat32, Shape::unknown(), "x");
  Session session{graph, {.threads = 1}};
};

TEST_F(Memory, IsGivenBackWhenAModelIsClosed) {
  const TemporaryFolder folder;
  Output y = x;
  for (int layer = 0; layer < sized(30, 100); ++layer) {
    y = build("MatMul", {y, get_variable(fmt::format("w{}", layer), Shape{512, 512})}).output();
  }
  session.run({}, {}, {global_variables_initializer(graph)});
  export_saved_model(session, folder / "model", {{"serving_default", {{{"x", x}}, {{"y", y}}}}});
  session.close();

  const int64_t before = resident_bytes();
  expect_flat(sized(9, 200), [&](int64_t) {
    const Model model = Model::load(folder / "model", {.session = {.threads = 1}});
    model.run({{"x", Tensor(kFloat32, {8, 512})}});
    model.session().close();
  });
  RecordProperty("resident", std::to_string(resident_bytes() - before));
  EXPECT_LT(resident_bytes() - before, 20 * kMegabyte);
}

TEST_F(Memory, IsFlatOverManyRuns) {
  const Output y = build("AsString", {x * 2.0}, {{"width", 40}}).output();
  expect_flat(sized(30'000, 1'000'000),
              [&](int64_t) { session.run({{x, Tensor::scalar(1.F)}}, {y}); });
}

TEST_F(Memory, IsFlatOverAbandonedPartialRuns) {
  const Output later = graph.placeholder(kFloat32);
  const Output first = x * 2.0;
  const Output second = first + later;
  expect_flat(sized(3000, 100'000), [&](int64_t) {
    PartialRun(session, {x, later}, {first, second}).run({{x, Tensor(kFloat32, {100})}}, {first});
  });
}

TEST_F(Memory, IsFlatOverChangingShapes) {
  const Output y = build("Sum", {build("Tanh", {x + 1.0}).output(), 0}).output();
  expect_flat(sized(3000, 100'000), [&](int64_t i) {
    session.run({{x, Tensor(kFloat32, {1 + (i % 61), 1 + (i * 7 % 67), 1 + (i % 2)})}}, {y});
  });
}

TEST_F(Memory, IsFlatOverChangingFetches) {
  // No fetch is there twice, so every cached plan takes the same room.
  std::vector<Output> all(80);
  for (Output& each : all) each = x + to_output(1.0) * 2.0;
  expect_flat(sized(3000, 100'000), [&](int64_t i) {
    session.run({{x, Tensor::scalar(1.F)}}, {all[i % 20], all[20 + (i / 20 % 20)],
                                             all[40 + (i / 400 % 20)], all[60 + (i / 8000 % 20)]});
  });
}

// Bytes allocated stand in for time, which depends on what else the machine does.
TEST_F(Memory, AGrowingGraphCostsTheSameForEachNewRun) {
  const int64_t batch = sized(300, 1000);
  const Variable v(0);
  int64_t next = 0;
  const auto cost_of_batch = [&] {
    const int64_t before = bytes_ever_allocated();
    const auto start = std::chrono::steady_clock::now();
    for (const int64_t end = next + batch; next < end; ++next) {
      EXPECT_EQ(session.run({}, {v.assign(next)})[0].item<int32_t>(), next);
    }
    RecordProperty(fmt::format("nanoseconds_to_{}", next),
                   std::to_string((std::chrono::steady_clock::now() - start).count()));
    return bytes_ever_allocated() - before;
  };
  const int64_t first = cost_of_batch();
  for (int i = 0; i < 8; ++i) cost_of_batch();
  EXPECT_LE(cost_of_batch(), first * 3 / 2);
}

Tensor counting_bytes(int64_t size) {
  Tensor tensor(kUInt8, {size});
  for (int64_t i = 0; i < size; i += 4093)
    tensor.data<uint8_t>()[i] = static_cast<uint8_t>(i % 251);
  tensor.data<uint8_t>()[size - 1] = 7;
  return tensor;
}

TEST_F(Memory, ALargeVariableIsSavedAndRestored) {
  const TemporaryFolder folder;
  const Tensor value = counting_bytes(sized(5, 4200) * kMegabyte);
  const Variable v(graph.placeholder(kUInt8, value.shape()), "v", {.use_resource = true});
  v.load(session, value);
  Saver().save(session, folder / "large");
  session.close();
  const Session restored(graph);
  Saver().restore(restored, folder / "large");
  EXPECT_TRUE(identical(v.eval(restored), value));
}

// But for the full size, the constants share their elements, so the graph is past 2 GB in 32 MB.
TEST_F(Memory, AGraphPastTwoGigabytesRunsButIsNotExported) {
  const TemporaryFolder folder;
  const Tensor part = counting_bytes(32 * kMegabyte);
  Output sum = to_output(0);
  for (int i = 0; i < 65; ++i) {
    const Output constant = graph.constant(sized(0, 1) == 1 ? part.clone() : part);
    const Output last = build("GatherV2", {constant, part.size() - 1, 0}).output();
    sum = sum + build("Cast", {last}, {{"DstT", kInt32}}).output();
  }
  EXPECT_EQ(session.run({}, {sum})[0].item<int32_t>(), 65 * 7);
  EXPECT_TRUE(fails(Code::kResourceExhausted, "variables", [&] { graph.to_graph_def(); }));
  EXPECT_TRUE(
      fails(Code::kResourceExhausted, "2 GB", [&] { export_meta_graph(graph, folder / "m"); }));
  EXPECT_TRUE(fails(Code::kResourceExhausted, "2 GB", [&] {
    export_saved_model(session, folder / "model", {{"sum", {{}, {{"sum", sum}}}}});
  }));
  EXPECT_TRUE(folder.names().empty());
}

}  // namespace
}  // namespace tailrace
