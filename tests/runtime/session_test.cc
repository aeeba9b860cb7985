#include "tailrace/session.h"

#include <gtest/gtest.h>

#include <filesystem>
#include <thread>

#include "support/errors.h"
#include "support/sketch.h"

namespace tailrace {
namespace {

using enum DType;

TEST(Session, RunsOnlyWhatIsNeededAndTakesFeedsAnywhere) {
  Sketch g;
  const Output x = g.input("x");
  const Output two = g.number(2);
  const Output doubled = g("Mul", {x, two});
  const Output y = g("Neg", {doubled});
  Session session(g.graph);
  const Tensor three = Tensor::scalar(3.F);
  EXPECT_EQ(fetch(session, y, {{x, three}}), -6);
  EXPECT_EQ(fetch(session, y, {{doubled, three}}), -3);
  EXPECT_EQ(fetch(session, y, {{x, three}, {two, three}}), -9);
  EXPECT_EQ(fetch(session, x, {{x, three}}), 3);
  EXPECT_EQ(fetch(session, two), 2);
  EXPECT_EQ(fetch(session, g("Square", {y}), {{x, three}}), 36) << "the graph grew";

  EXPECT_TRUE(fails(Code::kInvalidArgument, "node 'x' (Placeholder): you must feed a value",
                    [&] { fetch(session, y); }));
  EXPECT_TRUE(fails(Code::kInvalidArgument, "'x:0' is float32, but is fed int32",
                    [&] { fetch(session, y, {{x, Tensor::scalar(1)}}); }));
  EXPECT_TRUE(fails(Code::kInvalidArgument, "fed twice",
                    [&] { fetch(session, y, {{x, three}, {x, three}}); }));
}

TEST(Session, FollowsChangingShapesAndSurvivesABadOne) {
  Sketch g;
  const Output a = g.graph.placeholder(kFloat32, {});
  const Output b = g.input();
  const Output sum = g("Neg", {g("AddV2", {a, b})});
  Session session(g.graph);
  const auto run = [&](const Shape& first, const Shape& second) {
    return session.run({{a, Tensor(kFloat32, first)}, {b, Tensor(kFloat32, second)}}, {sum})[0];
  };
  EXPECT_EQ(run({2}, {}).shape(), Shape({2}));
  EXPECT_TRUE(fails(Code::kInvalidArgument, "node 'AddV2' (AddV2)", [&] { run({2}, {3}); }));
  EXPECT_EQ(run({2, 1}, {3}).shape(), Shape({2, 3}));
  EXPECT_EQ(run({2}, {}).shape(), Shape({2}));
}

TEST(Session, SharesNoMemoryWithItsCaller) {
  Sketch g;
  const Output x = g.input();
  const Output one = g.number(1);
  const Output y = g("Neg", {x});
  Session session(g.graph);
  const Tensor fed = Tensor::scalar(5.F);
  for (int run = 0; run < 2; ++run) {
    std::vector<Tensor> results = session.run({{x, fed}}, {x, one, y, y});
    const std::vector<float> wanted = {5, 1, -5, -5};
    for (size_t i = 0; i < results.size(); ++i) {
      EXPECT_EQ(std::exchange(*results[i].data<float>(), 0.F), wanted[i]);
    }
  }
}

TEST(Session, CarriesOutTheOpsThatOnlyPassValuesOn) {
  Sketch g;
  const Output fallback = g("PlaceholderWithDefault", {g.number(4)}, {{"shape", Shape()}});
  Output y = fallback;
  for (const char* op :
       {"StopGradient", "PreventGradient", "GuaranteeConst", "Snapshot", "DeepCopy"}) {
    y = g(op, {y});
  }
  const Attrs scalar = {{"dtype", kFloat32}, {"shape", Shape()}};
  const Output other = g("PlaceholderV2", {}, scalar);
  const Output zero = g("FakeParam", {}, scalar);
  const Output cpu =
      g("DeviceIndex", {}, {{"device_names", std::vector<std::string>{"GPU", "CPU"}}});
  Session session(g.graph);
  EXPECT_EQ(fetch(session, y), 4);
  EXPECT_EQ(fetch(session, y, {{fallback, Tensor::scalar(7.F)}}), 7);
  EXPECT_EQ(fetch(session, g("AddV2", {other, zero}), {{other, Tensor::scalar(2.F)}}), 2);
  EXPECT_EQ(session.run({}, {cpu})[0].item<int32_t>(), 1);
}

TEST(Session, PlansALongChainWithoutRecursion) {
  Sketch g;
  const Output x = g.input();
  const Output one = g.number(1);
  Output fed = x;
  Output constant = one;
  for (int i = 0; i < 10'000; ++i) {
    fed = g("AddV2", {fed, one});
    constant = g("AddV2", {constant, one});
  }
  Session session(g.graph);
  EXPECT_EQ(fetch(session, g("Sub", {fed, constant}), {{x, Tensor::scalar(4.F)}}), 3);
}

TEST(Session, ServesManyThreadsWhileTheGraphGrows) {
  Sketch g;
  const Output x = g.input();
  const Output y = g("Square", {x});
  Session session(g.graph);
  std::vector<std::jthread> callers;
  for (int caller = 1; caller <= 4; ++caller) {
    callers.emplace_back([&, value = static_cast<float>(caller)] {
      for (int i = 0; i < 40; ++i) {
        EXPECT_EQ(fetch(session, y, {{x, Tensor::scalar(value)}}), value * value);
        EXPECT_EQ(fetch(session, g("Neg", {y}), {{x, Tensor::scalar(value)}}), -value * value);
      }
    });
  }
}

TEST(Session, HonoursTheThreadCountOfAConfigProto) {
  const auto threads_started = [](const char* config) {
    const auto count = [] {
      return std::distance(std::filesystem::directory_iterator("/proc/self/task"), {});
    };
    Sketch g;
    const Output x = g.input();
    const auto before = count();
    Session session(g.graph, SessionOptions::from_config_proto(config));
    session.run({{x, Tensor(kFloat32, {256, 256})}}, {g("MatMul", {x, x})});
    return count() - before;
  };
  // Threads of earlier tests may still be leaving the list.
  EXPECT_LE(threads_started("\x10\x01\x28\x01"), 0);
  EXPECT_GT(threads_started("\x10\x09\x28\x01"), 0);
}

TEST(Session, IsCancelledOnceClosed) {
  Sketch g;
  const Output one = g.number(1);
  Session session(g.graph);
  session.close();
  session.close();
  EXPECT_TRUE(fails(Code::kCancelled, "closed", [&] { fetch(session, one); }));
}

}  // namespace
}  // namespace tailrace
