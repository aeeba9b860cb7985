#include <gtest/gtest.h>

#include <thread>

#include "graph/graph_state.h"
#include "support/errors.h"
#include "support/sketch.h"

namespace tailrace {
namespace {

using namespace std::chrono_literals;
using Outputs = std::vector<Output>;

// Builds a loop from the dataflow ops, in their Ref forms for a reference.
struct Loop {
  Output add(const std::string& op, const Output& x, std::vector<Argument> inputs,
             Attrs attrs = {}) const {
    return g((x.is_reference() ? "Ref" + op : op).c_str(), std::move(inputs), std::move(attrs));
  }
  Output constant(const Output& x) const {
    return add("Enter", x, {x}, {{"frame_name", name}, {"is_constant", true}});
  }
  Outputs run(const Outputs& initial, FunctionRef<Output(const Outputs&)> condition,
              FunctionRef<Outputs(const Outputs&)> body) const {
    Outputs heads;
    for (const Output& x : initial) {
      const Output entered = add("Enter", x, {x}, {{"frame_name", name}});
      heads.push_back(add("Merge", x, {Outputs{entered, entered}}));
    }
    const Output goes_on = g("LoopCond", {condition(heads)});
    Outputs state;
    Outputs results;
    for (const Output& head : heads) {
      const Operation ways = add("Switch", head, {head, goes_on}).operation;
      results.push_back(add("Exit", head, {ways.output(0)}));
      state.push_back(add("Identity", head, {ways.output(1)}));
    }
    const Outputs next = body(state);
    const GraphState& graph = GraphState::of(g.graph);
    for (size_t i = 0; i < next.size(); ++i) {
      GraphState::reconnect(graph.node_of(heads[i].operation), 1,
                            graph.value_of(add("NextIteration", next[i], {next[i]})));
    }
    return results;
  }

  Sketch& g;
  const char* name;
};

Output plus_one(Sketch& g, const Output& x) { return g("AddV2", {x, g.number(1, {x.operation})}); }

TEST(Branch, RunsOnlyTheWayThatIsTaken) {
  for (const bool optimize : {false, true}) {
    Sketch g;
    const Output flag =
        g("PlaceholderWithDefault", {g.graph.constant(Tensor::scalar(true))}, {{"shape", Shape()}});
    const Operation ways = g.node("Switch", {g.number(3), flag});
    const Output failing =
        g("CheckNumerics", {g("Log", {g("Neg", {ways.output(0)})})}, {{"message", "ran"}});
    const Operation merged = g.node("Merge", {Outputs{failing, g("Square", {ways.output(1)})}});
    const Operation trigger = g.node("ControlTrigger", {}, {}, {failing.operation});
    Session session(g.graph, {.optimize = optimize});
    for (const Feeds& feeds : {Feeds(), Feeds{{flag, Tensor::scalar(true)}}}) {
      const auto results =
          session.run(feeds, {merged.output(0), merged.output(1), g.number(5, {trigger})});
      EXPECT_EQ(results[0].item<float>(), 9);
      EXPECT_EQ(results[1].item<int32_t>(), 1);
      EXPECT_EQ(results[2].item<float>(), 5);
      EXPECT_TRUE(
          fails(Code::kInvalidArgument, "not taken", [&] { fetch(session, failing, feeds); }));
    }
    EXPECT_TRUE(fails(Code::kInvalidArgument, "ran",
                      [&] { fetch(session, merged.output(), {{flag, Tensor::scalar(false)}}); }));
  }
}

TEST(Loop, Nests) {
  Sketch g;
  const Output n = g.input();
  const Loop outer{g, "outer"};
  const Loop inner{g, "inner"};
  Output inside;
  // The sum over i < n and j < i of 2.
  const Output total = outer.run(
      {g.number(0), g.number(0)},
      [&](const Outputs& s) { return g("Less", {s[0], outer.constant(n)}); },
      [&](const Outputs& s) {
        const Output two =
            inner.constant(g("Identity", {outer.constant(g.number(2))}, {}, {s[0].operation}));
        const Outputs counted = inner.run(
            {g.number(0, {s[0].operation}), s[1]},
            [&](const Outputs& t) { return g("Less", {t[0], inner.constant(s[0])}); },
            [&](const Outputs& t) { return Outputs{plus_one(g, t[0]), g("AddV2", {t[1], two})}; });
        inside = plus_one(g, s[0]);
        return Outputs{inside, counted[1]};
      })[1];
  for (const bool optimize : {false, true}) {
    Session session(g.graph, {.optimize = optimize});
    for (const float count : {5.F, 0.F, 1.F, 30.F}) {
      EXPECT_EQ(fetch(session, total, {{n, Tensor::scalar(count)}}), count * (count - 1));
    }
    EXPECT_TRUE(fails(Code::kInvalidArgument, "inside a loop",
                      [&] { fetch(session, inside, {{n, Tensor::scalar(1.F)}}); }));
  }
}

TEST(Loop, CarriesAReference) {
  Sketch g;
  const Output v = g.variable("v");
  const Output chosen =
      g("RefSelect", {g.graph.constant(Tensor::scalar(1)), Outputs{g.variable("u"), v}});
  const Loop loop{g, "loop"};
  const Output after = loop.run(
      {chosen}, [&](const Outputs& s) { return g("Less", {s[0], loop.constant(g.number(4))}); },
      [&](const Outputs& s) { return Outputs{g("Assign", {s[0], plus_one(g, s[0])})}; })[0];
  for (const char* op :
       {"RefEnter", "RefMerge", "RefSwitch", "RefExit", "RefIdentity", "RefNextIteration"}) {
    EXPECT_TRUE(g.graph.find(op)) << op;
  }
  Session session(g.graph);
  session.run({}, {}, {g.node("Assign", {v, g.number(0)})});
  EXPECT_EQ(fetch(session, after), 4);
  EXPECT_EQ(fetch(session, v), 4);
}

TEST(Loop, ReadsAReferenceThatItsBodyReturns) {
  Sketch g;
  const Output v = g.variable("v");
  const Loop loop{g, "loop"};
  const Output last = loop.run(
      {g.number(0)},
      [&](const Outputs& s) { return g("Less", {s[0], loop.constant(g.number(3))}); },
      [&](const Outputs& s) {
        return Outputs{g("Assign", {loop.constant(v), plus_one(g, s[0])})};
      })[0];
  Session session(g.graph);
  EXPECT_EQ(fetch(session, last), 3);
}

TEST(Loop, InAFunctionRunsForEachCall) {
  Sketch g;
  g.graph.import_graph_def(R"(library { function {
      signature { name: "past_zero" input_arg { name: "x" type: DT_FLOAT } output_arg { name: "y" type: DT_FLOAT } }
      node_def { name: "enter" op: "Enter" input: "x" attr { key: "frame_name" value { s: "f" } } }
      node_def { name: "head" op: "Merge" input: "enter:output:0" input: "next:output:0" }
      node_def { name: "zero" op: "ZerosLike" input: "head:output:0" }
      node_def { name: "less" op: "Less" input: "head:output:0" input: "zero:y:0" }
      node_def { name: "fork" op: "Switch" input: "head:output:0" input: "less:z:0" }
      node_def { name: "square" op: "Square" input: "fork:output_true:0" }
      node_def { name: "next" op: "NextIteration" input: "square:y:0" }
      node_def { name: "exit" op: "Exit" input: "fork:output_false:0" }
      ret { key: "y" value: "exit:output:0" } } })");
  Session session(g.graph);
  EXPECT_EQ(fetch(session, g("past_zero", {g("Neg", {g("past_zero", {g.number(-2)})})})), 16);
}

// Runs until the variable "stop" is positive.
struct WaitingLoop : testing::Test {
  Sketch g;
  Output stop = g.resource("stop");
  Loop loop{g, "loop"};
  Output end = loop.run(
      {g.number(0)},
      [&](const Outputs& s) {
        return g("Less",
                 {g.read(loop.constant(stop), {s[0].operation}), g.number(1, {s[0].operation})});
      },
      [&](const Outputs& s) { return s; })[0];

  void set(Session& session, float value) {
    session.run({}, {}, {g.node("AssignVariableOp", {stop, g.number(value)})}, {.timeout = 1min});
  }
};

TEST_F(WaitingLoop, TimesOutAndLeavesTheSessionUsable) {
  Session session(g.graph, SessionOptions::from_config_proto("\x58\x14"));
  set(session, 0);
  EXPECT_TRUE(fails(Code::kDeadlineExceeded, "20 ms", [&] { fetch(session, end); }));
  EXPECT_TRUE(fails(Code::kDeadlineExceeded, "5 ms",
                    [&] { session.run({}, {end}, {}, RunOptions::from_proto("\x10\x05")); }));
  set(session, 1);
  EXPECT_EQ(session.run({}, {end}, {}, {.timeout = 1min})[0].item<float>(), 0);
}

TEST_F(WaitingLoop, IsCancelledByClose) {
  Session session(g.graph);
  set(session, 0);
  const std::jthread caller(
      [&] { EXPECT_TRUE(fails(Code::kCancelled, "closed", [&] { fetch(session, end); })); });
  std::this_thread::sleep_for(20ms);
  session.close();
}

TEST_F(WaitingLoop, SeesAnotherThreadsWrite) {
  Session session(g.graph, {.timeout = 1min});
  set(session, 0);
  const std::jthread caller([&] { EXPECT_EQ(fetch(session, end), 0); });
  std::this_thread::sleep_for(20ms);
  set(session, 1);
}

}  // namespace
}  // namespace tailrace
