// Optimizers with L1 and L2 regularisation.

#include "ops/training/optimizer.h"

namespace tailrace {
namespace {

template <class T>
T proximal_step(T var, T g, T lr, T l1, T l2) {
  const T moved = var - (g * lr);
  return (l1 > 0 ? shrunk(moved, lr * l1) : moved) / (1 + (l2 * lr));
}

struct ProximalDescent : Rule {
  static constexpr bool compares = true;

  template <class T>
  static void step(const Step<T>& s) {
    const auto [lr, l1, l2] = s.template first<3>();
    s.template each<1>([=](T g, T& var) { var = proximal_step(var, g, lr, l1, l2); });
  }
};

struct ApplyProximalGradientDescent : Apply<ProximalDescent> {
  static constexpr auto signature =
      "ApplyProximalGradientDescent(var: Ref(T), alpha: T, l1: T, l2: T, "
      "delta: T) -> (out: Ref(T)); T: type in [numbers]; use_locking: bool = false";
};

struct ResourceApplyProximalGradientDescent : Apply<ProximalDescent> {
  static constexpr auto signature =
      "stateful ResourceApplyProximalGradientDescent(var: resource, alpha: T, l1: T, l2: T, "
      "delta: T) -> (); T: type in [numbers]; use_locking: bool = false";
};

struct SparseApplyProximalGradientDescent : Apply<ProximalDescent> {
  static constexpr auto signature =
      "SparseApplyProximalGradientDescent(var: Ref(T), alpha: T, l1: T, l2: T, grad: T, "
      "indices: Tindices) -> (out: Ref(T)); T: type in [numbers]; Tindices: type in [int32, "
      "int64]; use_locking: bool = false";
};

struct ResourceSparseApplyProximalGradientDescent : Apply<ProximalDescent> {
  static constexpr auto signature =
      "stateful ResourceSparseApplyProximalGradientDescent(var: resource, alpha: T, l1: T, "
      "l2: T, grad: T, indices: Tindices) -> (); T: type in [numbers]; Tindices: type in [int32, "
      "int64]; use_locking: bool = false";
};

struct ProximalAdagrad : Rule {
  static constexpr bool compares = true;

  static void check(const Settings<double>& s) {
    const auto [lr, l1, l2] = s.first<3>();
    require(lr > 0, "lr must be positive, but is {}", lr);
    require(l1 >= 0 && l2 >= 0, "l1 and l2 cannot be negative, but are {} and {}", l1, l2);
  }
  template <class T>
  static void step(const Step<T>& s) {
    const auto [lr, l1, l2] = s.template first<3>();
    s.template each<2>([=](T g, T& var, T& accum) {
      accum += g * g;
      var = proximal_step(var, g, lr / std::sqrt(accum), l1, l2);
    });
  }
};

struct ApplyProximalAdagrad : Apply<ProximalAdagrad> {
  static constexpr auto signature =
      "ApplyProximalAdagrad(var: Ref(T), accum: Ref(T), lr: T, l1: T, l2: T, "
      "grad: T) -> (out: Ref(T)); T: type in [numbers]; use_locking: bool = false";
};

struct ResourceApplyProximalAdagrad : Apply<ProximalAdagrad> {
  static constexpr auto signature =
      "stateful ResourceApplyProximalAdagrad(var: resource, accum: resource, lr: T, l1: T, "
      "l2: T, grad: T) -> (); T: type in [numbers]; use_locking: bool = false";
};

struct SparseApplyProximalAdagrad : Apply<ProximalAdagrad> {
  static constexpr auto signature =
      "SparseApplyProximalAdagrad(var: Ref(T), accum: Ref(T), lr: T, l1: T, l2: T, grad: T, "
      "indices: Tindices) -> (out: Ref(T)); T: type in [numbers]; Tindices: type in [int32, "
      "int64]; use_locking: bool = false";
};

struct ResourceSparseApplyProximalAdagrad : Apply<ProximalAdagrad> {
  static constexpr auto signature =
      "stateful ResourceSparseApplyProximalAdagrad(var: resource, accum: resource, lr: T, l1: T, "
      "l2: T, grad: T, indices: Tindices) -> (); T: type in [numbers]; Tindices: type in [int32, "
      "int64]; use_locking: bool = false";
};

struct Ftrl : Rule {
  static constexpr bool compares = true;
  static constexpr auto flag = "multiply_linear_by_lr";

  // Only the second version has l2_shrinkage, which stands before lr_power.
  template <class T>
  static std::array<T, 5> settings_of(const Settings<T>& s) {
    return {s.values[0], s.values[1], s.values[2], s.count == 5 ? s.values[3] : 0,
            s.values[s.count - 1]};
  }
  static void check(const Settings<double>& s) {
    const auto [lr, l1, l2, shrinkage, lr_power] = settings_of(s);
    require(lr > 0 || (s.flag && lr == 0), "lr must be positive, but is {}", lr);
    require(l1 >= 0 && l2 >= 0 && shrinkage >= 0,
            "l1, l2 and l2_shrinkage cannot be negative, but are {}, {} and {}", l1, l2, shrinkage);
    require(lr_power <= 0, "lr_power cannot be positive, but is {}", lr_power);
  }
  template <class T>
  static void step(const Step<T>& s) {
    const auto [lr, l1, l2, shrinkage, lr_power] = settings_of(s);
    const T scale = s.flag ? lr : 1;
    const T divisor = s.flag ? 1 : lr;
    const auto update_with = [&](auto power) {
      s.template each<3>([=](T g, T& var, T& accum, T& linear) {
        const T before = power(accum);
        accum += g * g;
        const T after = power(accum);
        linear += ((g + (2 * shrinkage * var)) * scale) - ((after - before) / divisor * var);
        const T solution =
            ((l1 * scale * sign(linear)) - linear) / ((after / divisor) + (2 * l2 * scale));
        var = std::abs(linear) > l1 * scale ? solution : 0;
      });
    };
    if (lr_power == T(-0.5)) {
      update_with([](T x) { return std::sqrt(x); });
    } else {
      update_with([exponent = -lr_power](T x) { return std::pow(x, exponent); });
    }
  }
};

struct ApplyFtrl : Apply<Ftrl> {
  static constexpr auto signature =
      "ApplyFtrl(var: Ref(T), accum: Ref(T), linear: Ref(T), grad: T, lr: T, l1: T, l2: T, "
      "lr_power: T) -> (out: Ref(T)); T: type in [numbers]; use_locking: bool = false; "
      "multiply_linear_by_lr: bool = false";
};

struct ResourceApplyFtrl : Apply<Ftrl> {
  static constexpr auto signature =
      "stateful ResourceApplyFtrl(var: resource, accum: resource, linear: resource, grad: T, "
      "lr: T, l1: T, l2: T, lr_power: T) -> (); T: type in [numbers]; use_locking: bool = false; "
      "multiply_linear_by_lr: bool = false";
};

struct SparseApplyFtrl : Apply<Ftrl> {
  static constexpr auto signature =
      "SparseApplyFtrl(var: Ref(T), accum: Ref(T), linear: Ref(T), grad: T, indices: Tindices, "
      "lr: T, l1: T, l2: T, lr_power: T) -> (out: Ref(T)); T: type in [numbers]; "
      "Tindices: type in [int32, int64]; use_locking: bool = false; "
      "multiply_linear_by_lr: bool = false";
};

struct ResourceSparseApplyFtrl : Apply<Ftrl> {
  static constexpr auto signature =
      "stateful ResourceSparseApplyFtrl(var: resource, accum: resource, linear: resource, "
      "grad: T, indices: Tindices, lr: T, l1: T, l2: T, lr_power: T) -> (); "
      "T: type in [numbers]; Tindices: type in [int32, int64]; use_locking: bool = false; "
      "multiply_linear_by_lr: bool = false";
};

struct ApplyFtrlV2 : Apply<Ftrl> {
  static constexpr auto signature =
      "ApplyFtrlV2(var: Ref(T), accum: Ref(T), linear: Ref(T), grad: T, lr: T, l1: T, l2: T, "
      "l2_shrinkage: T, lr_power: T) -> (out: Ref(T)); T: type in [numbers]; "
      "use_locking: bool = false; multiply_linear_by_lr: bool = false";
};

struct ResourceApplyFtrlV2 : Apply<Ftrl> {
  static constexpr auto signature =
      "stateful ResourceApplyFtrlV2(var: resource, accum: resource, linear: resource, grad: T, "
      "lr: T, l1: T, l2: T, l2_shrinkage: T, lr_power: T) -> (); T: type in [numbers]; "
      "use_locking: bool = false; multiply_linear_by_lr: bool = false";
};

struct SparseApplyFtrlV2 : Apply<Ftrl> {
  static constexpr auto signature =
      "SparseApplyFtrlV2(var: Ref(T), accum: Ref(T), linear: Ref(T), grad: T, indices: Tindices, "
      "lr: T, l1: T, l2: T, l2_shrinkage: T, lr_power: T) -> (out: Ref(T)); "
      "T: type in [numbers]; Tindices: type in [int32, int64]; use_locking: bool = false; "
      "multiply_linear_by_lr: bool = false";
};

struct ResourceSparseApplyFtrlV2 : Apply<Ftrl> {
  static constexpr auto signature =
      "stateful ResourceSparseApplyFtrlV2(var: resource, accum: resource, linear: resource, "
      "grad: T, indices: Tindices, lr: T, l1: T, l2: T, l2_shrinkage: T, lr_power: T) -> (); "
      "T: type in [numbers]; Tindices: type in [int32, int64]; use_locking: bool = false; "
      "multiply_linear_by_lr: bool = false";
};

}  // namespace

OpTable proximal_ops() {
  return table<ApplyProximalGradientDescent, ResourceApplyProximalGradientDescent,
               SparseApplyProximalGradientDescent, ResourceSparseApplyProximalGradientDescent,
               ApplyProximalAdagrad, ResourceApplyProximalAdagrad, SparseApplyProximalAdagrad,
               ResourceSparseApplyProximalAdagrad, ApplyFtrl, ResourceApplyFtrl, SparseApplyFtrl,
               ResourceSparseApplyFtrl, ApplyFtrlV2, ResourceApplyFtrlV2, SparseApplyFtrlV2,
               ResourceSparseApplyFtrlV2>;
}

}  // namespace tailrace
