#include <cmath>
#include <numbers>

#include "compile/fusion/pattern.h"

namespace tailrace {
namespace {

using std::numbers::sqrt2;

Pattern gelu(const Pattern& x) {
  const Pattern negated = over(is("Neg", {x}), sqrt2) | over(x, -sqrt2);
  return product_of(0.5, x, (1.0 + is("Erf", {over(x, sqrt2)})) | is("Erfc", {negated}));
}

Pattern gelu_tanh(const Pattern& x) {
  const Pattern cube = is("Pow", {x, 3.0}) | (x * x * x);
  const Pattern inner = std::sqrt(2 / std::numbers::pi) * (x + (0.044715 * cube));
  return product_of(0.5, x, 1.0 + is("Tanh", {inner}));
}

Pattern swish(const Pattern& x) { return x * is("Sigmoid", {x | (1.0 * x)}); }

Pattern hard_swish(const Pattern& x) {
  const Pattern gate = is("Relu6", {x + 3.0});
  return over(x * gate, 6) | (x * over(gate, 6)) | (over(x, 6) * gate);
}

}  // namespace

void fuse_activation(const Fusion& fusion, Node& node) {
  if ((node.type() != "Mul" && node.type() != "RealDiv") || node.output().dtype() != kFloat32)
    return;
  Capture x;
  const std::pair<const char*, Pattern> activations[] = {{"_Gelu", gelu(x)},
                                                         {"_GeluTanh", gelu_tanh(x)},
                                                         {"_Swish", swish(x)},
                                                         {"_HardSwish", hard_swish(x)}};
  for (const auto& [type, pattern] : activations) {
    if (const auto group = pattern.match(fusion, node)) {
      fusion.merge(*group, op(type, {x.value}));
      return;
    }
  }
}

}  // namespace tailrace
