// Whatever the planner fuses, a graph computes the same as without it.

#include "compile/layers.h"

namespace tailrace {
namespace {

constexpr int64_t kHeight = 5;
constexpr int64_t kWidth = 4;

// A chain of layers over images or matrices, each of which keeps the shape.
class RandomNetwork : public Layers {
 public:
  explicit RandomNetwork(unsigned seed)
      : Layers(seed), is_image_(pick(3) > 0), channels_(pick(2) == 0 ? 6 : 18) {
    uses_variables = true;
    outputs.push_back(x);
    for (int blocks = 1 + pick(3); blocks > 0; --blocks) {
      outputs.push_back(is_image_ ? convolution(outputs.back()) : product(outputs.back()));
      for (int count = pick(4); count > 0; --count) outputs.push_back(affine(outputs.back()));
      if (pick(2) == 0) outputs.push_back(add(residual(), outputs.back()));
      if (pick(4) > 0) outputs.push_back(activation(outputs.back()));
    }
  }

  Tensor batch(int64_t size) {
    return values(is_image_ ? Shape{size, kHeight, kWidth, channels_} : Shape{size, channels_});
  }

  Output x = input("x");
  std::vector<Output> outputs;

 private:
  Output convolution(const Output& y) {
    const bool is_depthwise = pick(3) == 0;
    const char* type = is_depthwise ? "DepthwiseConv2dNative" : "Conv2D";
    const int64_t inputs = pick(4) == 0 ? channels_ / 3 : channels_;
    const Output filter = weights(
        is_depthwise ? Shape{3, 3, channels_, 1} : Shape{3, 3, inputs, channels_}, -0.2F, 0.2F);
    const int form = pick(3);
    if (form == 0) return convolve(y, filter, "SAME", type);
    if (form == 1) return dilated(y, filter, type);
    return convolve((*this)("Pad", {y, ints({4, 2}, {0, 0, 0, 2, 1, 1, 0, 0})}), filter, "VALID",
                    type);
  }

  Output product(const Output& y) {
    const bool is_batch = pick(3) == 0;
    return (*this)(is_batch ? "BatchMatMulV2" : "MatMul", {y, weights({channels_, channels_})},
                   {{is_batch ? "adj_y" : "transpose_b", pick(2) == 0}});
  }

  Output affine(const Output& y) {
    const Shape shapes[] = {{channels_}, {1, channels_}, {}};
    const Shape& shape = shapes[pick(3)];
    switch (pick(is_image_ ? 8 : 6)) {
      case 0:
        return (*this)("BiasAdd", {y, weights({channels_})});
      case 1:
        return add(weights(shape), y);
      case 2:
        return mul(y, weights(shape));
      case 3:
        return (*this)("Sub", {y, weights(shape)});
      case 4:
        return (*this)("Sub", {weights(shape), y});
      case 5:
        return (*this)("RealDiv", {y, weights(shape, 1, 2)});
      case 6:
        return batch_norm(y, channels_, pick(4) == 0).output();
      default:
        return (*this)("BatchNormWithGlobalNormalization",
                       {y, weights({channels_}), weights({channels_}, 1, 2), weights({channels_}),
                        weights({channels_})},
                       {{"variance_epsilon", 0.25F}, {"scale_after_normalization", pick(2) == 0}});
    }
  }

  // Of the same shape, or broadcast along one axis.
  Output residual() {
    Output earlier = outputs[pick(static_cast<int>(outputs.size()))];
    if (pick(3) > 0) return earlier;
    return (*this)("Mean", {earlier, ints({}, {-pick(2)})}, {{"keep_dims", true}});
  }

  Output activation(const Output& y) {
    const char* plain[] = {"Relu", "Relu6", "LeakyRelu", "Elu", "Tanh", "Sigmoid"};
    switch (pick(8)) {
      case 0:
        return gelu(y);
      case 1:
        return gelu_tanh(y);
      case 2:
        return swish(y);
      case 3:
        return hard_swish(y);
      case 4:
        return layer_norm(y, {channels_}, pick(3) == 0 ? 0 : -1);
      default:
        return (*this)(plain[pick(6)], {y});
    }
  }

  bool is_image_;
  int64_t channels_;
};

TEST(Fusion, RandomNetworksComputeTheSame) {
  std::string all_steps;
  for (unsigned seed = 0; seed < 150; ++seed) {
    SCOPED_TRACE(seed);
    RandomNetwork net(seed);
    std::vector<Output> fetches{net.outputs.back()};
    all_steps += net.steps({net.x}, fetches);
    TwinSessions sessions(net.graph);
    for (const auto& variable : net.variables) sessions.assign(net, variable);
    for (int round = 0; round < 4; ++round) {
      ASSERT_TRUE(sessions.agree({{net.x, net.batch(1 + net.pick(3))}}, fetches));
      for (const auto& variable : net.variables) {
        if (net.pick(3) == 0) sessions.assign(net, variable);
      }
      if (round > 0) fetches.push_back(net.outputs[net.pick(static_cast<int>(net.outputs.size()))]);
    }
  }
  for (const char* type : {"_FusedProduct", "_FusedConvolution", "_LayerNorm", "_Elementwise"}) {
    EXPECT_NE(all_steps.find(type), std::string::npos) << type;
  }
}

}  // namespace
}  // namespace tailrace
