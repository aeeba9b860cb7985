// Activation functions and their backward ops.

#include "base/parallel.h"
#include "ops/math/elementwise.h"

namespace tailrace {
namespace {

constexpr double kSeluScale = 1.0507009873554804934193349852946;
constexpr double kSeluScaledAlpha = 1.7580993408473768599402175208123;

struct Tanh : Unary<Tanh, kInexact, kLibraryCycles> {
  static constexpr auto signature = "Tanh(x: T) -> (y: T); T: type in [floats, complex]";
  static constexpr auto vectorized = simd::UnaryOp::kTanh;

  static auto apply(auto x) { return std::tanh(x); }
  static Grads gradient(Backprop& b) { return {op("TanhGrad", {conj(b.y()), b.dy()})}; }
};

struct TanhGrad : Backward<TanhGrad, kInexact> {
  static constexpr auto signature = "TanhGrad(y: T, dy: T) -> (z: T); T: type in [floats, complex]";
  static constexpr auto vectorized = simd::BinaryOp::kTanhGrad;

  static auto apply(auto y, auto dy) { return dy * (1.0 - (y * y)); }
  static Value by_x(Backprop& b) { return b.dy() * -2 * conj(b.x(1) * b.x(0)); }
  static Value by_y(Backprop& b) { return op("TanhGrad", {conj(b.x()), b.dy()}); }
};

struct Sigmoid : Unary<Sigmoid, kInexact, kLibraryCycles> {
  static constexpr auto signature = "Sigmoid(x: T) -> (y: T); T: type in [floats, complex]";
  static constexpr auto vectorized = simd::UnaryOp::kSigmoid;

  static auto apply(auto x) { return 1.0 / (1.0 + std::exp(-x)); }
  static Grads gradient(Backprop& b) { return {op("SigmoidGrad", {conj(b.y()), b.dy()})}; }
};

struct SigmoidGrad : Backward<SigmoidGrad, kInexact> {
  static constexpr auto signature =
      "SigmoidGrad(y: T, dy: T) -> (z: T); T: type in [floats, complex]";
  static constexpr auto vectorized = simd::BinaryOp::kSigmoidGrad;

  static auto apply(auto y, auto dy) { return dy * y * (1.0 - y); }
  static Value by_x(Backprop& b) { return b.dy() * conj(b.x(1) * (1 - 2 * b.x())); }
  static Value by_y(Backprop& b) { return op("SigmoidGrad", {conj(b.x()), b.dy()}); }
};

struct Relu : Unary<Relu, kFloats | kInt64 | kUInt64> {
  static constexpr auto signature =
      "Relu(features: T) -> (activations: T); T: type in [reals, qint8]";
  static constexpr auto vectorized = simd::UnaryOp::kRelu;

  template <class T>
  static T apply(T x) {
    return greater_of(x, T());
  }
  static Grads gradient(Backprop& b) { return {op("ReluGrad", {b.dy(), b.y()})}; }
};

struct ReluGrad : Backward<ReluGrad, kFloats | kInt64 | kUInt64> {
  static constexpr auto signature =
      "ReluGrad(gradients: T, features: T) -> (backprops: T); T: type in [reals]";
  static constexpr auto vectorized = simd::BinaryOp::kReluGrad;

  static auto apply(auto dy, auto x) { return x > 0 ? dy : 0; }
  static Value by_x(Backprop& b) { return op("ReluGrad", {b.dy(), b.x(1)}); }
  static Value by_y(Backprop& b) { return zeros_like(b.x(1)); }
};

struct Relu6 : Unary<Relu6, kFloats> {
  static constexpr auto signature = "Relu6(features: T) -> (activations: T); T: type in [reals]";
  static constexpr auto vectorized = simd::UnaryOp::kRelu6;

  static double apply(double x) { return lesser_of(greater_of(x, 0.0), 6.0); }
  static Grads gradient(Backprop& b) { return {op("Relu6Grad", {b.dy(), b.y()})}; }
};

struct Relu6Grad : Backward<Relu6Grad, kFloats | kInt64 | kUInt64> {
  static constexpr auto signature =
      "Relu6Grad(gradients: T, features: T) -> (backprops: T); T: type in [reals]";
  static constexpr auto vectorized = simd::BinaryOp::kRelu6Grad;

  static auto apply(auto dy, auto x) { return x > 0 && x < 6 ? dy : 0; }
  static Value by_x(Backprop& b) { return op("Relu6Grad", {b.dy(), b.x(1)}); }
  static Value by_y(Backprop& b) { return zeros_like(b.x(1)); }
};

struct LeakyReluGrad : Op {
  static constexpr auto signature =
      "LeakyReluGrad(gradients: T, features: T) -> (backprops: T); alpha: float = 0.2; "
      "T: type in [floats] = float32";
  static constexpr DTypes computes_in = kFloats;
  float alpha = attr<float>("alpha");

  static Shape shape(const Fact& dy, const Fact& x) {
    return merge(dy.shape, x.shape, "the shapes of the two inputs");
  }
  template <class T>
  void run(Call& c) const {
    const T* dy = c.in<T>(0);
    const T* x = c.inputs().size() > 1 ? c.in<T>(1) : dy;
    Tensor& result = c.output_over({0});
    T* dx = result.data<T>();
    parallel_for(result.size(), kArithmeticCycles, [&](int64_t begin, int64_t end) {
      const std::array<T, 2> slopes = {alpha, 1};
      for (int64_t i = begin; i < end; ++i) dx[i] = dy[i] * slopes[x[i] > 0];
    });
  }
  Grads gradient(Backprop& b) const {
    return {op("LeakyReluGrad", {b.dy(), b.x(1)}, attrs_named({"alpha"})), zeros_like(b.x(1))};
  }
};

// LeakyRelu(x) is LeakyReluGrad(x, x).
struct LeakyRelu : LeakyReluGrad {
  static constexpr auto signature =
      "LeakyRelu(features: T) -> (activations: T); alpha: float = 0.2; "
      "T: type in [floats] = float32";

  static Shape shape(const Fact& x) { return x.shape; }
  Kernel kernel(const Site& site) const {
    if (site.dtype() == kFloat64) return [this](Call& c) { run<double>(c); };
    return [this](Call& c) {
      simd::binary(simd::BinaryOp::kPrelu, simd::Operands::kVectorScalar, c.in<float>(0), &alpha,
                   c.output_over({0}).data<float>(), c.input(0).size());
    };
  }
  Grads gradient(Backprop& b) const {
    return {op("LeakyReluGrad", {b.dy(), b.x()}, attrs_named({"alpha"}))};
  }
};

struct Elu : Unary<Elu, kFloats, kLibraryCycles> {
  static constexpr auto signature = "Elu(features: T) -> (activations: T); T: type in [floats]";
  static constexpr auto vectorized = simd::UnaryOp::kElu;

  static double apply(double x) { return x < 0 ? std::expm1(x) : x; }
  static Grads gradient(Backprop& b) { return {op("EluGrad", {b.dy(), b.y()})}; }
};

struct EluGrad : Backward<EluGrad, kFloats> {
  static constexpr auto signature =
      "EluGrad(gradients: T, outputs: T) -> (backprops: T); T: type in [floats]";

  static auto apply(auto dy, auto y) { return y < 0 ? (y + 1) * dy : dy; }
  static Value by_x(Backprop& b) { return op("EluGrad", {b.dy(), b.x(1)}); }
  static Value by_y(Backprop& b) { return where(op("Less", {b.x(1), 0}), b.dy() * b.x(), 0); }
};

struct Selu : Unary<Selu, kFloats, kLibraryCycles> {
  static constexpr auto signature = "Selu(features: T) -> (activations: T); T: type in [floats]";
  static constexpr auto vectorized = simd::UnaryOp::kSelu;

  static double apply(double x) {
    return x < 0 ? kSeluScaledAlpha * std::expm1(x) : kSeluScale * x;
  }
  static Grads gradient(Backprop& b) { return {op("SeluGrad", {b.dy(), b.y()})}; }
};

struct SeluGrad : Backward<SeluGrad, kFloats> {
  static constexpr auto signature =
      "SeluGrad(gradients: T, outputs: T) -> (backprops: T); T: type in [floats]";

  template <class T>
  static T apply(T dy, T y) {
    return dy * (y < 0 ? y + T(kSeluScaledAlpha) : T(kSeluScale));
  }
  static Value by_x(Backprop& b) { return op("SeluGrad", {b.dy(), b.x(1)}); }
  static Value by_y(Backprop& b) { return EluGrad::by_y(b); }
};

struct Softplus : Unary<Softplus, kFloats, kLibraryCycles> {
  static constexpr auto signature =
      "Softplus(features: T) -> (activations: T); T: type in [floats]";
  static constexpr auto vectorized = simd::UnaryOp::kSoftplus;

  static double apply(double x) { return greater_of(x, 0.0) + std::log1p(std::exp(-std::abs(x))); }
  static Value slope(Backprop& b) { return op("Sigmoid", {b.x()}); }
};

struct SoftplusGrad : Backward<SoftplusGrad, kFloats, kLibraryCycles> {
  static constexpr auto signature =
      "SoftplusGrad(gradients: T, features: T) -> (backprops: T); T: type in [floats]";

  static auto apply(auto dy, auto x) { return dy / (1 + std::exp(-x)); }
  static Value by_x(Backprop& b) { return op("SoftplusGrad", {b.dy(), b.x(1)}); }
  static Value by_y(Backprop& b) { return b.dy() * b.y() * op("Sigmoid", {-b.x(1)}); }
};

struct Softsign : Unary<Softsign, kFloats> {
  static constexpr auto signature =
      "Softsign(features: T) -> (activations: T); T: type in [floats]";
  static constexpr auto vectorized = simd::UnaryOp::kSoftsign;

  static double apply(double x) { return x / (1 + std::abs(x)); }
  static Grads gradient(Backprop& b) { return {op("SoftsignGrad", {b.dy(), b.x()})}; }
};

struct SoftsignGrad : Backward<SoftsignGrad, kFloats> {
  static constexpr auto signature =
      "SoftsignGrad(gradients: T, features: T) -> (backprops: T); T: type in [floats]";

  static auto apply(auto dy, auto x) { return dy / ((1 + std::abs(x)) * (1 + std::abs(x))); }
  static Value by_x(Backprop& b) { return op("SoftsignGrad", {b.dy(), b.x(1)}); }
  static Value by_y(Backprop& b) {
    return -2 * b.dy() * b.y() * op("Sign", {b.x(1)}) / (1 + op("Abs", {b.x(1)}));
  }
};

}  // namespace

OpTable activations_ops() {
  return table<Tanh, TanhGrad, Sigmoid, SigmoidGrad, Relu, ReluGrad, Relu6, Relu6Grad,
               LeakyReluGrad, LeakyRelu, Elu, EluGrad, Selu, SeluGrad, Softplus, SoftplusGrad,
               Softsign, SoftsignGrad>;
}

}  // namespace tailrace
