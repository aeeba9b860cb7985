#include "tailrace/custom_op.h"

#include <gtest/gtest.h>

#include "support/errors.h"
#include "tailrace/eager.h"
#include "tensor/dtypes.h"

namespace tailrace {
namespace {

// Gives its first input, whatever its signature and shape rule promise.
std::vector<Tensor> first(const std::vector<Tensor>& inputs, const Attrs& /*attrs*/) {
  return {inputs[0]};
}

TEST(CustomOp, RunsInAnImportedGraphWithItsAttributesAndShapes) {
  register_op({.signature = "Repeated(x: float32) -> (y: float32); times: int >= 1 = 2",
               .run =
                   [](const std::vector<Tensor>& inputs, const Attrs& attrs) {
                     return std::vector{Tensor::vector(
                         std::vector(attrs.get<int64_t>("times"), inputs[0].item<float>()))};
                   },
               .shapes =
                   [](const std::vector<Shape>& /*inputs*/, const Attrs& attrs) {
                     return std::vector{Shape{attrs.get<int64_t>("times")}};
                   }});
  Graph built;
  built.add({"Repeated", "y", {built.constant(Tensor::scalar(7.F))}, {{"times", 3}}});
  Graph graph;
  graph.import_graph_def(built.to_graph_def());
  EXPECT_EQ(graph.output("y").shape(), Shape{3});
  EXPECT_EQ(to_string(Session(graph).run({}, {graph.output("y")})[0]), "float32[3] {7, 7, 7}");
}

TEST(CustomOp, MustKeepItsPromises) {
  register_op({"Miscast(x: float32) -> (y: int32)", first});
  EXPECT_TRUE(fails(Code::kInternal, "gave float32[] as output 0, which must be int32",
                    [] { Context().execute("Miscast", {Tensor::scalar(1.F)}); }));
  for (const char* taken : {"Miscast(x: int32) -> (y: int32)", "Neg(x: int32) -> (y: int32)"}) {
    EXPECT_TRUE(fails(Code::kAlreadyExists, "already an op", [&] { register_op({taken, first}); }));
  }
}

}  // namespace
}  // namespace tailrace
