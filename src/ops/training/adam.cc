// Adam and its relatives.

#include "simd/adam.h"
#include "ops/training/optimizer.h"

namespace tailrace {
namespace {

struct Adam : Rule {
  static constexpr auto flag = "use_nesterov";

  template <class T>
  static void step(const Step<T>& s) {
    const auto [beta1_power, beta2_power, lr, beta1, beta2, epsilon] = s.template first<6>();
    const T alpha = lr * std::sqrt(T(1) - beta2_power) / (T(1) - beta1_power);
    if constexpr (std::is_same_v<T, float>) {
      if (!s.flag) {
        simd::adam({alpha, beta1, beta2, epsilon}, s.gradient, s.variables[0], s.variables[1],
                   s.variables[2], s.size);
        return;
      }
    }
    s.template each<3>([=, nesterov = s.flag](T g, T& var, T& m, T& v) {
      m += (g - m) * (T(1) - beta1);
      v += ((g * g) - v) * (T(1) - beta2);
      const T direction = nesterov ? (g * (T(1) - beta1)) + (beta1 * m) : m;
      var -= direction * alpha / (std::sqrt(v) + epsilon);
    });
  }
};

struct ApplyAdam : Apply<Adam> {
  static constexpr auto signature =
      "ApplyAdam(var: Ref(T), m: Ref(T), v: Ref(T), beta1_power: T, beta2_power: T, lr: T, "
      "beta1: T, beta2: T, epsilon: T, grad: T) -> (out: Ref(T)); T: type in [numbers]; "
      "use_locking: bool = false; use_nesterov: bool = false";
};

struct ResourceApplyAdam : Apply<Adam> {
  static constexpr auto signature =
      "stateful ResourceApplyAdam(var: resource, m: resource, v: resource, beta1_power: T, "
      "beta2_power: T, lr: T, beta1: T, beta2: T, epsilon: T, grad: T) -> (); "
      "T: type in [numbers]; use_locking: bool = false; use_nesterov: bool = false";
};

struct Amsgrad : Rule {
  static constexpr bool compares = true;

  template <class T>
  static void step(const Step<T>& s) {
    const auto [beta1_power, beta2_power, lr, beta1, beta2, epsilon] = s.template first<6>();
    const T alpha = lr * std::sqrt(T(1) - beta2_power) / (T(1) - beta1_power);
    s.template each<4>([=](T g, T& var, T& m, T& v, T& vhat) {
      m += (g - m) * (T(1) - beta1);
      v += ((g * g) - v) * (T(1) - beta2);
      vhat = std::max(vhat, v);
      var -= m * alpha / (std::sqrt(vhat) + epsilon);
    });
  }
};

struct ResourceApplyAdamWithAmsgrad : Apply<Amsgrad> {
  static constexpr auto signature =
      "stateful ResourceApplyAdamWithAmsgrad(var: resource, m: resource, v: resource, "
      "vhat: resource, beta1_power: T, beta2_power: T, lr: T, beta1: T, beta2: T, epsilon: T, "
      "grad: T) -> (); T: type in [numbers]; use_locking: bool = false";
};

struct AdaMax : Rule {
  static constexpr bool compares = true;

  template <class T>
  static void step(const Step<T>& s) {
    const auto [beta1_power, lr, beta1, beta2, epsilon] = s.template first<5>();
    s.template each<3>([=](T g, T& var, T& m, T& v) {
      m += (g - m) * (1 - beta1);
      v = std::max(beta2 * v, std::abs(g));
      var -= lr / (1 - beta1_power) * (m / (v + epsilon));
    });
  }
};

struct ApplyAdaMax : Apply<AdaMax> {
  static constexpr auto signature =
      "ApplyAdaMax(var: Ref(T), m: Ref(T), v: Ref(T), beta1_power: T, lr: T, beta1: T, beta2: T, "
      "epsilon: T, grad: T) -> (out: Ref(T)); T: type in [numbers]; use_locking: bool = false";
};

struct ResourceApplyAdaMax : Apply<AdaMax> {
  static constexpr auto signature =
      "stateful ResourceApplyAdaMax(var: resource, m: resource, v: resource, beta1_power: T, "
      "lr: T, beta1: T, beta2: T, epsilon: T, grad: T) -> (); T: type in [numbers]; "
      "use_locking: bool = false";
};

}  // namespace

OpTable adam_ops() {
  return table<ApplyAdam, ResourceApplyAdam, ResourceApplyAdamWithAmsgrad, ApplyAdaMax,
               ResourceApplyAdaMax>;
}

}  // namespace tailrace
