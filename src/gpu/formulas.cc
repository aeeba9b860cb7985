#include "gpu/formulas.h"

#include <algorithm>

namespace tailrace::gpu {
namespace {

constexpr DTypes kReal = kFloats | kHalves;
constexpr DTypes kNumber = kReal | kIntegers;
constexpr DTypes kAny = kNumber | kBool;

constexpr Formula kFormulas[] = {
    {"Abs", kReal | kSigned, "x <= 0 ? 0 - x : x"},
    {"Add", kNumber, "x + y"},
    {"AddV2", kNumber, "x + y"},
    {"BiasAdd", kNumber, "x + y"},
    {"BiasAddV1", kNumber, "x + y"},
    {"ClipByValue", kNumber, "greater_of(lesser_of(x, z), y)"},
    {"Div", kReal, "x / y"},
    {"DivNoNan", kReal, "y == 0 ? 0 : x / y"},
    {"FloorDiv", kFloats, "floor(x / y)"},
    {"FloorMod", kReal, "floored_remainder(x, y)"},
    {"Inv", kReal, "1 / x"},
    {"Maximum", kNumber, "greater_of(x, y)"},
    {"Minimum", kNumber, "lesser_of(x, y)"},
    {"Mul", kNumber, "x * y"},
    {"MulNoNan", kReal, "y == 0 ? 0 : x * y"},
    {"Neg", kReal | kSigned, "-x"},
    {"RealDiv", kReal, "x / y"},
    {"Reciprocal", kReal, "1 / x"},
    {"ReciprocalGrad", kReal, "-y * (x * x)"},
    {"Sign", kReal | kSigned, "x != x ? x : W(int{x > 0} - int{x < 0})"},
    {"Square", kNumber, "x * x"},
    {"SquaredDifference", kNumber, "(x - y) * (x - y)"},
    {"Sub", kNumber, "x - y"},

    {"Ceil", kReal, "ceil(x)"},
    {"Floor", kReal, "floor(x)"},
    {"Rint", kReal, "rint(x)"},
    {"Round", kReal, "rint(x)"},

    {"Acos", kReal, "acos(x)"},
    {"Asin", kReal, "asin(x)"},
    {"Atan", kReal, "atan(x)"},
    {"Atan2", kReal, "atan2(x, y)"},
    {"Cos", kReal, "cos(x)"},
    {"Cosh", kReal, "cosh(x)"},
    {"Erf", kReal, "erf(x)"},
    {"Erfc", kReal, "erfc(x)"},
    {"Exp", kReal, "exp(x)"},
    {"Expm1", kReal, "expm1(x)"},
    {"Log", kReal, "log(x)"},
    {"Log1p", kReal, "log1p(x)"},
    {"Pow", kReal, "y == 2 ? x * x : pow(x, y)"},
    {"Rsqrt", kReal, "1 / sqrt(x)"},
    {"RsqrtGrad", kReal, "W(-0.5) * (y * x) * (x * x)"},
    {"Sin", kReal, "sin(x)"},
    {"Sinh", kReal, "sinh(x)"},
    {"Sqrt", kReal, "sqrt(x)"},
    {"SqrtGrad", kReal, "W(0.5) * y / x"},
    {"Tan", kReal, "tan(x)"},

    {"Elu", kReal, "x < 0 ? expm1(x) : x"},
    {"EluGrad", kReal, "y < 0 ? (y + 1) * x : x"},
    {"LeakyRelu", kReal, "x > 0 ? x : x * y"},
    {"LeakyReluGrad", kReal, "y > 0 ? x : x * z"},
    {"Relu", kNumber, "greater_of(x, W(0))"},
    {"Relu6", kReal, "lesser_of(greater_of(x, W(0)), W(6))"},
    {"Relu6Grad", kReal, "y > 0 && y < 6 ? x : 0"},
    {"ReluGrad", kReal, "y > 0 ? x : 0"},
    {"Selu", kReal, "x < 0 ? W(1.7580993408473769) * expm1(x) : W(1.0507009873554805) * x"},
    {"SeluGrad", kReal, "x * (y < 0 ? y + W(1.7580993408473769) : W(1.0507009873554805))"},
    {"Sigmoid", kReal, "sigmoid(x)"},
    {"SigmoidGrad", kReal, "y * x * (1 - x)"},
    {"Softplus", kReal, "greater_of(x, W(0)) + log1p(exp(-fabs(x)))"},
    {"SoftplusGrad", kReal, "x / (1 + exp(-y))"},
    {"Softsign", kReal, "x / (1 + fabs(x))"},
    {"SoftsignGrad", kReal, "x / ((1 + fabs(y)) * (1 + fabs(y)))"},
    {"Tanh", kReal, "tanh(x)"},
    {"TanhGrad", kReal, "y * (1 - x * x)"},
    {"_Gelu", kReal, "W(0.5) * x * (1 + erf(x * W(0.7071067811865476)))"},
    {"_GeluTanh", kReal, "x * sigmoid(W(1.5957691216057308) * (x + W(0.044715) * x * x * x))"},
    {"_HardSwish", kReal, "x * lesser_of(greater_of(x + 3, W(0)), W(6)) / 6"},
    {"_Swish", kReal, "x * sigmoid(x)"},

    {"Equal", kAny, "x == y"},
    {"Greater", kNumber, "x > y"},
    {"GreaterEqual", kNumber, "x >= y"},
    {"IsFinite", kReal, "fabs(x) < infinity()"},
    {"IsInf", kReal, "fabs(x) == infinity()"},
    {"IsNan", kReal, "x != x"},
    {"Less", kNumber, "x < y"},
    {"LessEqual", kNumber, "x <= y"},
    {"LogicalAnd", kBool, "x && y"},
    {"LogicalNot", kBool, "!x"},
    {"LogicalOr", kBool, "x || y"},
    {"NotEqual", kAny, "x != y"},
    {"Select", kAny, "x ? y : z"},
    {"SelectV2", kAny, "x ? y : z"},
};

}  // namespace

std::span<const Formula> formulas() { return kFormulas; }

const Formula* find_formula(std::string_view type) {
  const auto* found = std::ranges::find(kFormulas, type, &Formula::type);
  return found != std::end(kFormulas) ? found : nullptr;
}

}  // namespace tailrace::gpu
