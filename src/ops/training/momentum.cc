// Gradient descent, plain and with momentum.

#include "ops/training/optimizer.h"

namespace tailrace {
namespace {

struct GradientDescent : Rule {
  template <class T>
  static void step(const Step<T>& s) {
    const auto [lr] = s.template first<1>();
    s.template each<1>([=](T g, T& var) { var -= g * lr; });
  }
};

struct ApplyGradientDescent : Apply<GradientDescent> {
  static constexpr auto signature =
      "ApplyGradientDescent(var: Ref(T), alpha: T, delta: T) -> (out: Ref(T)); "
      "T: type in [numbers]; use_locking: bool = false";
};

struct ResourceApplyGradientDescent : Apply<GradientDescent> {
  static constexpr auto signature =
      "stateful ResourceApplyGradientDescent(var: resource, alpha: T, delta: T) -> (); "
      "T: type in [numbers]; use_locking: bool = false";
};

struct Momentum : Rule {
  static constexpr auto flag = "use_nesterov";

  template <class T>
  static void step(const Step<T>& s) {
    const auto [lr, momentum] = s.template first<2>();
    s.template each_by_flag<2>([=](bool nesterov, T g, T& var, T& accum) {
      accum = (accum * momentum) + g;
      var -= nesterov ? (g * lr) + (accum * momentum * lr) : accum * lr;
    });
  }
};

struct ApplyMomentum : Apply<Momentum> {
  static constexpr auto signature =
      "ApplyMomentum(var: Ref(T), accum: Ref(T), lr: T, grad: T, momentum: T) -> (out: Ref(T)); "
      "T: type in [numbers]; use_locking: bool = false; use_nesterov: bool = false";
};

struct ResourceApplyMomentum : Apply<Momentum> {
  static constexpr auto signature =
      "stateful ResourceApplyMomentum(var: resource, accum: resource, lr: T, grad: T, "
      "momentum: T) -> (); T: type in [numbers]; use_locking: bool = false; "
      "use_nesterov: bool = false";
};

struct SparseApplyMomentum : Apply<Momentum> {
  static constexpr auto signature =
      "SparseApplyMomentum(var: Ref(T), accum: Ref(T), lr: T, grad: T, indices: Tindices, "
      "momentum: T) -> (out: Ref(T)); T: type in [numbers]; Tindices: type in [int32, int64]; "
      "use_locking: bool = false; use_nesterov: bool = false";
};

struct ResourceSparseApplyMomentum : Apply<Momentum> {
  static constexpr auto signature =
      "stateful ResourceSparseApplyMomentum(var: resource, accum: resource, lr: T, grad: T, "
      "indices: Tindices, momentum: T) -> (); T: type in [numbers]; Tindices: type in [int32, "
      "int64]; use_locking: bool = false; use_nesterov: bool = false";
};

struct KerasMomentum : Rule {
  static constexpr auto flag = "use_nesterov";

  template <class T>
  static void step(const Step<T>& s) {
    const auto [lr, momentum] = s.template first<2>();
    s.template each_by_flag<2>([=](bool nesterov, T g, T& var, T& accum) {
      accum = (accum * momentum) - (g * lr);
      var += nesterov ? (accum * momentum) - (g * lr) : accum;
    });
  }
};

struct ResourceApplyKerasMomentum : Apply<KerasMomentum> {
  static constexpr auto signature =
      "stateful ResourceApplyKerasMomentum(var: resource, accum: resource, lr: T, grad: T, "
      "momentum: T) -> (); T: type in [numbers]; use_locking: bool = false; "
      "use_nesterov: bool = false";
};

struct ResourceSparseApplyKerasMomentum : Apply<KerasMomentum> {
  static constexpr auto signature =
      "stateful ResourceSparseApplyKerasMomentum(var: resource, accum: resource, lr: T, grad: T, "
      "indices: Tindices, momentum: T) -> (); T: type in [numbers]; Tindices: type in [int32, "
      "int64]; use_locking: bool = false; use_nesterov: bool = false";
};

struct AddSign : Rule {
  static constexpr bool compares = true;

  template <class T>
  static void step(const Step<T>& s) {
    const auto [lr, alpha, sign_decay, beta] = s.template first<4>();
    s.template each<2>([=](T g, T& var, T& m) {
      m = (m * beta) + (g * (1 - beta));
      var -= lr * (alpha + (sign_decay * sign(g) * sign(m))) * g;
    });
  }
};

struct ApplyAddSign : Apply<AddSign> {
  static constexpr auto signature =
      "ApplyAddSign(var: Ref(T), m: Ref(T), lr: T, alpha: T, sign_decay: T, beta: T, "
      "grad: T) -> (out: Ref(T)); T: type in [numbers]; use_locking: bool = false";
};

struct ResourceApplyAddSign : Apply<AddSign> {
  static constexpr auto signature =
      "stateful ResourceApplyAddSign(var: resource, m: resource, lr: T, alpha: T, sign_decay: T, "
      "beta: T, grad: T) -> (); T: type in [numbers]; use_locking: bool = false";
};

struct PowerSign : Rule {
  static constexpr bool compares = true;

  template <class T>
  static void step(const Step<T>& s) {
    const auto [lr, logbase, sign_decay, beta] = s.template first<4>();
    s.template each<2>([=](T g, T& var, T& m) {
      m = (m * beta) + (g * (1 - beta));
      var -= lr * std::exp(logbase * sign_decay * sign(g) * sign(m)) * g;
    });
  }
};

struct ApplyPowerSign : Apply<PowerSign> {
  static constexpr auto signature =
      "ApplyPowerSign(var: Ref(T), m: Ref(T), lr: T, logbase: T, sign_decay: T, beta: T, "
      "grad: T) -> (out: Ref(T)); T: type in [numbers]; use_locking: bool = false";
};

struct ResourceApplyPowerSign : Apply<PowerSign> {
  static constexpr auto signature =
      "stateful ResourceApplyPowerSign(var: resource, m: resource, lr: T, logbase: T, "
      "sign_decay: T, beta: T, grad: T) -> (); T: type in [numbers]; use_locking: bool = false";
};

}  // namespace

OpTable momentum_ops() {
  return table<ApplyGradientDescent, ResourceApplyGradientDescent, ApplyMomentum,
               ResourceApplyMomentum, SparseApplyMomentum, ResourceSparseApplyMomentum,
               ResourceApplyKerasMomentum, ResourceSparseApplyKerasMomentum, ApplyAddSign,
               ResourceApplyAddSign, ApplyPowerSign, ResourceApplyPowerSign>;
}

}  // namespace tailrace
