// What cuBLASLt and cuDNN are asked to do, beside the CPU's kernels.

#include "gpu/on_gpu.h"

namespace tailrace {
namespace {

using Libraries = OnGpu;

TEST_F(Libraries, ProductsWithEveryTransposition) {
  for (const DType dtype : {kFloat32, kFloat64, kFloat16, kBFloat16}) {
    for (const bool flips_a : {false, true}) {
      for (const bool flips_b : {false, true}) {
        const Output a = fed(flips_a ? Shape{9, 5} : Shape{5, 9}, dtype);
        const Output b = fed(flips_b ? Shape{7, 9} : Shape{9, 7}, dtype);
        EXPECT_TRUE(
            agrees(g("MatMul", {a, b}, {{"transpose_a", flips_a}, {"transpose_b", flips_b}})));
      }
    }
  }
}

TEST_F(Libraries, BatchesOfProductsBroadcast) {
  const std::pair<Shape, Shape> batches[] = {{{3}, {3}}, {{2, 3}, {}}, {{}, {4}}, {{2, 1}, {1, 3}}};
  for (const auto& [a, b] : batches) {
    EXPECT_TRUE(agrees(g("BatchMatMulV2", {fed(a + Shape{5, 3}), fed(b + Shape{3, 7})})));
    EXPECT_TRUE(agrees(
        g("BatchMatMulV2", {fed(a + Shape{3, 5}), fed(b + Shape{3, 7})}, {{"adj_x", true}})));
  }
  const std::tuple<const char*, Shape, Shape> sums[] = {
      {"aecd,abcd->acbe", {2, 5, 3, 4}, {2, 6, 3, 4}},
      {"...ij,...kj->...ik", {2, 1, 3, 4}, {5, 6, 4}},
      {"ji,jk->ki", {3, 4}, {3, 5}},
      {"iij,j->i", {3, 3, 4}, {4}},
      {"i,j->ij", {3}, {4}}};
  for (const auto& [equation, a, b] : sums) {
    EXPECT_TRUE(agrees(g("Einsum", {std::vector{fed(a), fed(b)}}, {{"equation", equation}})));
  }
}

TEST_F(Libraries, LayersWithEveryEpilogue) {
  for (const char* activation : {"Identity", "Relu", "LeakyRelu"}) {
    for (const Shape& residual : {Shape{96, 128}, Shape{96, 1}}) {
      const Output product = g("MatMul", {fed({96, 100}), g.weights({100, 128})});
      const Output scaled = g.mul(g("BiasAdd", {product, g.weights({128})}), g.weights({128}));
      EXPECT_TRUE(agrees(g(activation, {g.add(scaled, fed(residual))})));
    }
    for (const int64_t size : {1, 3}) {
      const Output image = g.convolve(fed({2, 9, 9, 24}), g.weights({size, size, 24, 32}));
      EXPECT_TRUE(
          agrees(g(activation, {g.add(g.batch_norm(image, 32).output(), fed({2, 9, 9, 32}))})));
    }
  }
}

TEST_F(Libraries, TensorFloatIsOnlyUsedOnRequest) {
  const Output y = g.convolve(fed({4, 16, 16, 32}), g.weights({3, 3, 32, 32}));
  const Tensor exact = Session(g.graph, {.default_device = "CPU"}).run(feeds, {y})[0];
  const Tensor rounded =
      Session(g.graph, {.default_device = "GPU", .allow_tf32 = true}).run(feeds, {y})[0];
  EXPECT_TRUE(is_close(rounded.cast(kFloat16), exact.cast(kFloat16)));
  EXPECT_TRUE(agrees(y));
}

TEST_F(Libraries, RandomConvolutionsAndTheirGradients) {
  for (int trial = 0; trial < 24; ++trial) {
    const bool is_first = trial % 4 == 3;
    const bool is_depthwise = trial % 3 == 2;
    const DType dtype = trial % 8 == 0 ? kFloat64 : trial % 8 == 5 ? kFloat16 : kFloat32;
    const auto in_format = [&](int64_t n, int64_t h, int64_t w, int64_t c) {
      return is_first ? Ints{n, c, h, w} : Ints{n, h, w, c};
    };
    const int64_t stride = 1 + g.pick(3);
    const int64_t rate = stride == 1 ? 1 + g.pick(2) : 1;
    const int64_t channels = trial % 2 == 0 ? 16 : 1 + g.pick(5);
    const Ints image = in_format(1 + g.pick(3), 7 + g.pick(9), 7 + g.pick(9), channels);
    const Ints filter{1 + g.pick(4), 1 + g.pick(4), channels, 1 + g.pick(is_depthwise ? 2 : 24)};
    const Attrs attrs{{"strides", in_format(1, stride, stride, 1)},
                      {"dilations", in_format(1, rate, rate, 1)},
                      {"padding", g.pick(3) == 0 ? "VALID" : "SAME"},
                      {"data_format", is_first ? "NCHW" : "NHWC"}};
    const std::string type = is_depthwise ? "DepthwiseConv2dNative" : "Conv2D";
    const Output x = fed(Shape(image), dtype);
    const Output w = fed(Shape(filter), dtype);
    const Output y = g(type.c_str(), {x, w}, attrs);
    const Output dy = fed(y.shape(), dtype);
    EXPECT_TRUE(agrees({y, g((type + "BackpropInput").c_str(), {vector(image), w, dy}, attrs),
                        g((type + "BackpropFilter").c_str(), {x, vector(filter), dy}, attrs)}))
        << "trial " << trial;
  }
}

TEST_F(Libraries, GroupsAndVolumes) {
  EXPECT_TRUE(agrees(g.convolve(fed({2, 6, 6, 8}), fed({3, 3, 4, 6}))));
  const Attrs attrs{{"strides", Ints{1, 2, 1, 2, 1}}, {"padding", "SAME"}};
  const Ints image{2, 6, 5, 4, 3};
  const Ints filter{3, 2, 3, 3, 4};
  const Output x = fed(Shape(image));
  const Output w = fed(Shape(filter));
  const Output y = g("Conv3D", {x, w}, attrs);
  const Output dy = fed(y.shape());
  EXPECT_TRUE(agrees({y, g("Conv3DBackpropInputV2", {vector(image), w, dy}, attrs),
                      g("Conv3DBackpropFilterV2", {x, vector(filter), dy}, attrs)}));
}

TEST_F(Libraries, RandomPoolsAndTheirGradients) {
  for (int trial = 0; trial < 24; ++trial) {
    const bool is_first = trial % 3 == 2;
    const auto window = [&](int most) {
      const int64_t h = 1 + g.pick(most);
      const int64_t w = 1 + g.pick(most);
      return is_first ? Ints{1, 1, h, w} : Ints{1, h, w, 1};
    };
    const Attrs attrs{{"ksize", window(4)},
                      {"strides", window(3)},
                      {"padding", g.pick(3) == 0 ? "VALID" : "SAME"},
                      {"data_format", is_first ? "NCHW" : "NHWC"}};
    const Ints image{2, 4 + g.pick(6), 4 + g.pick(6), 4 + g.pick(6)};
    const Output x = g("Floor", {fed(Shape(image), kFloat32, -4, 4)});  // With ties.
    const Output most = g("MaxPool", {x}, attrs);
    const Output dy = fed(most.shape());
    EXPECT_TRUE(agrees({most, g("AvgPool", {x}, attrs), g("MaxPoolGrad", {x, most, dy}, attrs),
                        g("AvgPoolGrad", {vector(image), dy}, attrs)}))
        << "trial " << trial;
  }
}

TEST_F(Libraries, BatchNormInBothDirections) {
  for (const char* format : {"NHWC", "NCHW"}) {
    for (const bool is_training : {true, false}) {
      const Attrs attrs{{"data_format", format}, {"is_training", is_training}};
      Attrs forward = attrs;
      forward.set("exponential_avg_factor", 0.25F);
      const Output x = fed({3, 5, 4, 5});
      const Output scale = fed({5});
      const Operation norm = g.node(
          "FusedBatchNormV3", {x, scale, fed({5}), fed({5}), fed({5}, kFloat32, 1, 2)}, forward);
      const Operation back =
          g.node("FusedBatchNormGradV3",
                 {fed(x.shape()), x, scale, norm.output(3), norm.output(4), norm.output(5)}, attrs);
      EXPECT_TRUE(agrees({norm.output(0), norm.output(1), norm.output(2), norm.output(4),
                          back.output(0), back.output(1), back.output(2)}));
    }
  }
}

}  // namespace
}  // namespace tailrace
