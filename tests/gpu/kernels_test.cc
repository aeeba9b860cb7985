// Our own kernels, beside the CPU's.

#include "gpu/on_gpu.h"

namespace tailrace {
namespace {

using Kernels = OnGpu;

TEST_F(Kernels, ElementwiseOpsBroadcastInEveryRealType) {
  const std::pair<Shape, Shape> pairs[] = {{{1028}, {1028}},          {{7, 3}, {}},
                                           {{5, 1, 8}, {3, 8}},       {{2, 3, 4}, {2, 3, 1}},
                                           {{3, 1, 5, 1}, {4, 1, 7}}, {{}, {}}};
  for (const DType dtype : {kFloat32, kFloat64, kFloat16, kBFloat16}) {
    for (const auto& [a, b] : pairs) EXPECT_TRUE(agrees(g("Sub", {fed(a, dtype), fed(b, dtype)})));
  }
  EXPECT_TRUE(agrees(g("Mul", {fed({2000}, kInt64, -99, 99), fed({}, kInt64, 2, 9)})));
  EXPECT_TRUE(agrees(g("Select", {g("Less", {fed({6}), g.number(0)}), fed({6, 5}), fed({6, 5})})));
}

TEST_F(Kernels, FunctionsAgreeAtTheEndsOfTheirRanges) {
  const float infinity = std::numeric_limits<float>::infinity();
  for (const char* type :
       {"Abs",   "Ceil",  "Elu",  "Erf",     "Exp",  "Expm1",      "Floor", "IsFinite",
        "IsInf", "IsNan", "Log",  "Log1p",   "Neg",  "Reciprocal", "Relu",  "Relu6",
        "Round", "Rsqrt", "Selu", "Sigmoid", "Sign", "Softplus",   "Sqrt",  "Tanh"}) {
    const Output x = fed(Tensor::of<float>(
        {11}, {-infinity, -200, -2.5F, -1, -0.3F, 0, 0.5F, 1.5F, 7, infinity, std::nanf("")}));
    EXPECT_TRUE(agrees(g(type, {x})));
  }
}

TEST_F(Kernels, ChainsReadPartsOfASplit) {
  for (const int64_t width : {1, 6, 8}) {
    const Operation parts = g.node("Split", {scalar(1), fed({5, 3 * width})}, {{"num_split", 3}});
    const Output gate = g("Sigmoid", {g.add(parts.output(0), fed({width}))});
    EXPECT_TRUE(agrees(g.add(g.mul(gate, g("Tanh", {parts.output(2)})), g.gelu(parts.output(1)))));
  }
}

TEST_F(Kernels, CastsAndLongSums) {
  for (const DType to : {kFloat64, kFloat16, kBFloat16, kInt32, kInt64, kUInt8, kBool}) {
    EXPECT_TRUE(agrees(g("Cast", {fed({37}, kFloat32, -300, 300)}, {{"DstT", to}})));
  }
  std::vector<Output> terms;
  while (terms.size() < 19) terms.push_back(fed({3, 4}));
  EXPECT_TRUE(agrees(g("AddN", {terms})));
}

TEST_F(Kernels, ReductionsOverAnyAxes) {
  const std::pair<Shape, Ints> cases[] = {
      {{40000}, {0}},         {{3000, 5}, {0}},     {{70, 300}, {1}},       {{5, 49, 70}, {1}},
      {{4, 3, 5, 2}, {0, 2}}, {{3, 1, 7}, {-1, 0}}, {{2, 3, 4, 5}, {1, 3}}, {{700, 3}, {1}}};
  for (const auto& [shape, axes] : cases) {
    for (const char* type : {"Mean", "Max"}) {
      EXPECT_TRUE(agrees(g(type, {fed(shape, kFloat32, 0, 1), vector(axes)})));
    }
  }
  EXPECT_TRUE(agrees(g("Sum", {fed({600, 9}, kFloat16), vector({0})})));
  EXPECT_TRUE(agrees(g("Sum", {fed({600, 9}, kInt32, -50, 50), vector({1})})));
  EXPECT_TRUE(agrees(g("Prod", {fed({6, 9}, kFloat64), vector({1})})));
  EXPECT_TRUE(agrees(g("Min", {fed({6, 90}), vector({1})})));
  EXPECT_TRUE(agrees(g("Any", {g("Greater", {fed({40, 3}), g.number(0.5F)}), vector({1})})));
  EXPECT_TRUE(agrees(g("L2Loss", {fed({33, 7})})));
  EXPECT_TRUE(agrees(g("BiasAddGrad", {fed({3, 5, 4, 2})}, {{"data_format", "NCHW"}})));
  for (const int axis : {0, 1}) {
    EXPECT_TRUE(agrees(g("ArgMax", {g("Floor", {fed({9, 70}, kFloat32, 0, 5)}), scalar(axis)})));
    EXPECT_TRUE(agrees(g("ArgMin", {fed({9, 70}), scalar(axis)})));
  }
}

TEST_F(Kernels, RowsOfAnyLength) {
  for (const int64_t columns : {1, 10, 130, 3001}) {
    const Shape shape{3, columns};
    EXPECT_TRUE(agrees(g("Softmax", {fed(shape, kFloat32, -90, 90)})));
    EXPECT_TRUE(agrees(g("LogSoftmax", {fed(shape, kFloat64)})));
    EXPECT_TRUE(agrees(g.layer_norm(fed(shape), {columns})));
    EXPECT_TRUE(
        agrees(g.node("SoftmaxCrossEntropyWithLogits", {fed(shape), fed(shape, kFloat32, 0, 1)})
                   .outputs()));
    const Output labels = fed({3}, kInt64, 0, static_cast<float>(columns));
    EXPECT_TRUE(
        agrees(g.node("SparseSoftmaxCrossEntropyWithLogits", {fed(shape), labels}).outputs()));
  }
  EXPECT_TRUE(agrees(g("LRN", {fed({2, 3, 3, 9})}, {{"depth_radius", 2}, {"beta", 0.75F}})));
}

TEST_F(Kernels, AttentionWithAnyLengthsAndMasks) {
  for (const auto [queries, keys, depth] :
       {std::array<int64_t, 3>{5, 3, 7}, {40, 70, 32}, {33, 32, 64}}) {
    for (const Shape& mask : {Shape{2, 1, 1, keys}, Shape{queries, keys}}) {
      const auto heads = [&, depth = depth](int64_t length) {
        return g("Transpose", {fed({2, length, 3, depth}), vector({0, 2, 1, 3})});
      };
      const Output scores = g("BatchMatMulV2", {heads(queries), heads(keys)}, {{"adj_y", true}});
      const Output masked = g.add(g.mul(scores, g.number(0.3F)), fed(mask, kFloat32, -9, 0));
      const Output mixed = g("BatchMatMulV2", {g("Softmax", {masked}), heads(keys)});
      EXPECT_TRUE(agrees(g("Transpose", {mixed, vector({0, 2, 1, 3})})));
    }
  }
}

TEST_F(Kernels, StridedCopies) {
  for (const DType dtype : {kFloat32, kFloat16, kFloat64}) {
    const auto x = [&] { return fed({4, 6, 8}, dtype); };
    EXPECT_TRUE(agrees(g("Transpose", {x(), vector({2, 0, 1})})));
    EXPECT_TRUE(agrees(g("ReverseV2", {x(), vector({0, -1})})));
    EXPECT_TRUE(agrees(g("Tile", {x(), vector({2, 1, 3})})));
    EXPECT_TRUE(agrees(g("Slice", {x(), vector({1, 0, 4}), vector({2, -1, 4})})));
    EXPECT_TRUE(agrees(g("Pad", {x(), g.ints({3, 2}, {0, 1, 2, 0, 1, 3})})));
    EXPECT_TRUE(agrees(g("ConcatV2", {std::vector{x(), fed({4, 1, 8}, dtype), x()}, scalar(1)})));
    EXPECT_TRUE(agrees(g("Pack", {std::vector{x(), x()}}, {{"axis", -1}})));
    EXPECT_TRUE(agrees(g.node("Unpack", {x()}, {{"num", 4}}).outputs()));
    const std::vector<Argument> bounds{vector({3, 1}), vector({0, 6}), vector({-2, 2})};
    EXPECT_TRUE(agrees(g("StridedSlice", {x(), bounds[0], bounds[1], bounds[2]})));
    EXPECT_TRUE(agrees(g("StridedSliceGrad", {vector({4, 6, 8}), bounds[0], bounds[1], bounds[2],
                                              fed({2, 3, 8}, dtype)})));
  }
}

TEST_F(Kernels, GathersAndSegmentSums) {
  for (const int64_t width : {1, 6, 8}) {
    const auto indices = [&](const Shape& shape) { return fed(shape, kInt32, 0, 5); };
    EXPECT_TRUE(agrees(g("GatherV2", {fed({5, width}), indices({3, 4}), scalar(0)})));
    EXPECT_TRUE(agrees(
        g("GatherV2", {fed({2, 3, 5, width}), indices({2, 4}), scalar(2)}, {{"batch_dims", 1}})));
    EXPECT_TRUE(
        agrees(g("UnsortedSegmentSum", {fed({30, width}), fed({30}, kInt64, -2, 5), scalar(7)})));
  }
}

TEST_F(Kernels, UniformNumbersAreTheHosts) {
  const Output y = g("StatelessRandomUniform", {vector({1001}), fed({2}, kInt64, 0, 999)});
  const Tensor got = Session(g.graph, {.default_device = "GPU"}).run(feeds, {y})[0];
  EXPECT_TRUE(identical(got, Session(g.graph, {.default_device = "CPU"}).run(feeds, {y})[0]));
  EXPECT_TRUE(agrees(y));
}

}  // namespace
}  // namespace tailrace
