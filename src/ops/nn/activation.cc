// The activations that graphs write out as several ops, and that the planner makes into one.

#include "ops/nn/activation.h"

#include "graph/op.h"

namespace tailrace {

std::optional<simd::UnaryOp> activation_function(std::string_view type) {
  using enum simd::UnaryOp;
  static constexpr std::pair<std::string_view, simd::UnaryOp> kFunctions[] = {
      {"Relu", kRelu},          {"Relu6", kRelu6},       {"Elu", kElu},
      {"Selu", kSelu},          {"Tanh", kTanh},         {"Sigmoid", kSigmoid},
      {"Softplus", kSoftplus},  {"Softsign", kSoftsign}, {"_Gelu", kGelu},
      {"_GeluTanh", kGeluTanh}, {"_Swish", kSwish},      {"_HardSwish", kHardSwish}};
  for (const auto& [name, function] : kFunctions) {
    if (name == type) return function;
  }
  return {};
}

std::optional<simd::Activation> activation_of(std::string_view type, float alpha) {
  if (type == "LeakyRelu") return simd::Activation::leaky_relu(alpha);
  if (const auto function = activation_function(type)) return simd::Activation::of(*function);
  return {};
}

namespace {

template <simd::UnaryOp kFunction>
struct Activation : Op {
  static Shape shape(const Fact& x) { return x.shape; }
  static void run(Call& c, const Tensor& x) {
    simd::unary(kFunction, x.data<float>(), c.output_over({0}).data<float>(), x.size());
  }
};

struct Gelu : Activation<simd::UnaryOp::kGelu> {
  static constexpr auto signature = "_Gelu(x: float32) -> (y: float32)";
};
struct GeluTanh : Activation<simd::UnaryOp::kGeluTanh> {
  static constexpr auto signature = "_GeluTanh(x: float32) -> (y: float32)";
};
struct Swish : Activation<simd::UnaryOp::kSwish> {
  static constexpr auto signature = "_Swish(x: float32) -> (y: float32)";
};
struct HardSwish : Activation<simd::UnaryOp::kHardSwish> {
  static constexpr auto signature = "_HardSwish(x: float32) -> (y: float32)";
};

}  // namespace

OpTable fused_activation_ops() { return table<Gelu, GeluTanh, Swish, HardSwish>; }

}  // namespace tailrace
