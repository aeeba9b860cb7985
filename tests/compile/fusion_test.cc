// Each fusion fires where it should, and not where it must not.

#include "compile/layers.h"
#include "support/errors.h"

namespace tailrace {
namespace {

TEST(Fusion, AResidualBlockIsOneStep) {
  Layers g;
  g.uses_variables = true;
  const Output x = g.input();
  const Output padded = g("Pad", {x, g.ints({4, 2}, {0, 0, 1, 1, 1, 1, 0, 0})});
  const Output biased =
      g("BiasAdd", {g.convolve(padded, g.weights({3, 3, 4, 4}), "VALID"), g.weights({4})});
  const Output y = g("Relu", {g.add(x, g.batch_norm(biased, 4).output())});
  EXPECT_EQ(g.steps({x}, {y}), "_FusedConvolution");
  EXPECT_EQ(g.steps({x}, {y, padded}), "Pad _FusedConvolution");
  EXPECT_EQ(g.steps({x}, {y, biased}), "_FusedConvolution _Elementwise");
}

TEST(Fusion, ADilatedConvolutionIsOneStep) {
  Layers g;
  const Output x = g.input();
  const Output y = g.hard_swish(g.dilated(x, g.weights({3, 3, 4, 2}), "DepthwiseConv2dNative"));
  EXPECT_EQ(g.steps({x}, {y}), "_FusedConvolution");
}

TEST(Fusion, ActivationsAndLayerNormBecomeSingleOps) {
  Layers g;
  const Output x = g.input();
  const Output y = g.layer_norm(g.hard_swish(g.swish(g.gelu_tanh(g.gelu(x)))), {4});
  EXPECT_EQ(g.steps({x}, {y}), "_Elementwise _LayerNorm");
  EXPECT_EQ(g.steps({x}, {g.gelu(x), g.gelu_tanh(x), g.swish(x), g.hard_swish(x)}),
            "_Gelu _GeluTanh _Swish _HardSwish");
  const Output near_miss = g.mul(x, g("Sigmoid", {g.mul(g.number(1.702F), x)}));
  EXPECT_EQ(g.steps({x}, {near_miss}), "_Elementwise");
}

TEST(Fusion, ADenseEinsumHasPackedWeights) {
  Layers g;
  const Output x = g.input();
  const auto dense = [&](const Output& input, const char* equation, const Shape& shape) {
    return g("Einsum", {std::vector{input, g.weights(shape)}}, {{"equation", equation}});
  };
  const Output heads = dense(x, "abc,cde->abde", {4, 2, 3});
  const Output joined = dense(heads, "abcd,cde->abe", {2, 3, 5});
  const Output y = g("Relu", {dense(joined, "...c,cd->...d", {5, 6})});
  const Output other = dense(x, "abc,cd->bad", {4, 4});
  EXPECT_EQ(g.steps({x}, {y}).find("Einsum"), std::string::npos);
  EXPECT_EQ(g.steps({x}, {other}), "Einsum");
  TwinSessions sessions(g.graph);
  for (const int64_t batch : {2, 0}) {
    EXPECT_TRUE(sessions.agree({{x, g.values({batch, 7, 4})}}, {y, heads, other}));
  }
  EXPECT_TRUE(fails(Code::kInvalidArgument, "Einsum",
                    [&] { sessions.fused.run({{x, g.values({7, 4})}}, {heads}); }));
}

TEST(Fusion, AProductThatIsOnlyWaitedForIsNotComputed) {
  Layers g;
  const Output x = g.input();
  const Output unused = g("MatMul", {g("Neg", {x}), x});
  const Output y = g("Abs", {x}, {}, {unused.operation});
  EXPECT_EQ(g.steps({x}, {y}), "Neg Abs");
  EXPECT_EQ(g.steps({x}, {y, unused}), "Neg MatMul Abs");
}

TEST(Fusion, ABatchNormStaysIfItsStatisticsAreUsed) {
  Layers g;
  const Output x = g.input();
  const Operation norm = g.batch_norm(g.convolve(x, g.weights({1, 1, 4, 4})), 4);
  EXPECT_EQ(g.steps({x}, {norm.output(0), norm.output(1)}), "Conv2D FusedBatchNormV3");
}

TEST(Fusion, AResidualMayBeLargerThanTheProduct) {
  Layers g;
  const Output x = g.input();
  const Output other = g.input();
  const Output y = g("Relu", {g.add(g("MatMul", {x, g.weights({3, 4})}), other)});
  EXPECT_EQ(g.steps({x, other}, {y}), "_FusedProduct");
  TwinSessions sessions(g.graph);
  for (const Shape& shape : Shapes{{2, 4}, {4}, {}, {2, 1}, {1, 2, 4}, {5, 2, 4}, {0, 1, 1}}) {
    EXPECT_TRUE(sessions.agree({{x, g.values({2, 3})}, {other, g.values(shape)}}, {y}));
  }
}

TEST(Fusion, AFusedNodeIsDeadOnABranchNotTaken) {
  Layers g;
  const Output x = g.input();
  const Output taken = g.graph.placeholder(kBool, {});
  const Operation fork = g.node("Switch", {x, taken});
  const Operation pivot = g.node("Identity", {fork.output(1)});
  const Output product = g("MatMul", {x, g.weights({4, 4})});
  const Output branch = g.add(product, g.number(1, {pivot}));
  const Output y = g("Merge", {std::vector{branch, fork.output(0)}});
  EXPECT_EQ(g.steps({x, taken}, {y}), "_FusedProduct");
  TwinSessions sessions(g.graph);
  for (const bool choice : {false, true}) {
    EXPECT_TRUE(sessions.agree({{x, g.values({2, 4})}, {taken, Tensor::scalar(choice)}}, {y}));
  }
}

TEST(Fusion, AReadDoesNotMovePastAWrite) {
  Layers g;
  const Output v = g.variable("v", {4, 4});
  const Operation start = g.node("Assign", {v, g.weights({4, 4})});
  const Output product = g("MatMul", {g("Identity", {v}), g.weights({4, 4})});
  const Output y = g.add(product, g("Assign", {v, g.weights({4, 4})}));
  TwinSessions sessions(g.graph);
  sessions.fused.run({}, {}, {start});
  sessions.plain.run({}, {}, {start});
  EXPECT_TRUE(sessions.agree({}, {y}));
}

TEST(Fusion, PackedWeightsFollowAVariableThatChangesShape) {
  Layers g;
  const Output x = g.input();
  const Output v = g.variable("v", {3, 4});
  const Output value = g.input();
  const Operation assign = g.node("Assign", {v, value}, {{"validate_shape", false}});
  const Output y = g("Relu", {g("MatMul", {x, v})});
  TwinSessions sessions(g.graph);
  for (const int64_t columns : {4, 9, 4}) {
    sessions.assign(g, {assign, value, {3, columns}, -1, 1});
    EXPECT_TRUE(sessions.agree({{x, g.values({2, 3})}}, {y}));
  }
}

TEST(Fusion, AnErrorNamesTheUsersNode) {
  Layers g;
  const Output x = g.input();
  const Output y = g("Relu", {g.graph.add({"MatMul", "dense", {x, g.weights({3, 4})}})});
  Session session(g.graph);
  EXPECT_TRUE(
      fails(Code::kInvalidArgument, "'dense'", [&] { session.run({{x, g.values({2, 5})}}, {y}); }));
}

}  // namespace
}  // namespace tailrace
