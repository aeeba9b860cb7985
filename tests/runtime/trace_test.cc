#include "runtime/trace.h"

#include <gtest/gtest.h>

#include "support/sketch.h"

namespace tailrace {
namespace {

TEST(Trace, RecordsEachKernelWithItsArithmetic) {
  Sketch g;
  const Output x = g.input();
  const Output y = g("Softmax", {g.graph.add({"MatMul", "square", {x, x}})});
  Session session(g.graph);
  const Feeds feeds{{x, Tensor(kFloat32, {3, 3})}};
  session.run(feeds, {y});

  Trace trace;  // NOLINT(misc-const-correctness): the run writes to it.
  session.run(feeds, {y});
  ASSERT_EQ(trace.events().size(), 2);
  EXPECT_EQ(trace.events()[0].flops, 54);
  EXPECT_EQ(trace.events()[1].op, "Softmax");
  EXPECT_GE(trace.events()[1].start, trace.events()[0].start + trace.events()[0].duration);
  EXPECT_NE(trace.run_metadata("cpu").find("square = MatMul()"), std::string::npos);
}

}  // namespace
}  // namespace tailrace
