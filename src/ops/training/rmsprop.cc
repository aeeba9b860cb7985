// Optimizers that divide by the root of a moving average of squared gradients.

#include "ops/training/optimizer.h"

namespace tailrace {
namespace {

struct RmsProp : Rule {
  template <class T>
  static void step(const Step<T>& s) {
    const auto [lr, rho, momentum, epsilon] = s.template first<4>();
    s.template each<3>([=](T g, T& var, T& ms, T& mom) {
      ms += ((g * g) - ms) * (T(1) - rho);
      mom = (mom * momentum) + (g * lr / std::sqrt(ms + epsilon));
      var -= mom;
    });
  }
};

struct ApplyRMSProp : Apply<RmsProp> {
  static constexpr auto signature =
      "ApplyRMSProp(var: Ref(T), ms: Ref(T), mom: Ref(T), lr: T, rho: T, momentum: T, "
      "epsilon: T, grad: T) -> (out: Ref(T)); T: type in [numbers]; use_locking: bool = false";
};

struct ResourceApplyRMSProp : Apply<RmsProp> {
  static constexpr auto signature =
      "stateful ResourceApplyRMSProp(var: resource, ms: resource, mom: resource, lr: T, rho: T, "
      "momentum: T, epsilon: T, grad: T) -> (); T: type in [numbers]; use_locking: bool = false";
};

struct SparseApplyRMSProp : Apply<RmsProp> {
  static constexpr auto signature =
      "SparseApplyRMSProp(var: Ref(T), ms: Ref(T), mom: Ref(T), lr: T, rho: T, momentum: T, "
      "epsilon: T, grad: T, indices: Tindices) -> (out: Ref(T)); T: type in [numbers]; "
      "Tindices: type in [int32, int64]; use_locking: bool = false";
};

struct ResourceSparseApplyRMSProp : Apply<RmsProp> {
  static constexpr auto signature =
      "stateful ResourceSparseApplyRMSProp(var: resource, ms: resource, mom: resource, lr: T, "
      "rho: T, momentum: T, epsilon: T, grad: T, indices: Tindices) -> (); T: type in [numbers]; "
      "Tindices: type in [int32, int64]; use_locking: bool = false";
};

struct CenteredRmsProp : Rule {
  template <class T>
  static void step(const Step<T>& s) {
    const auto [lr, rho, momentum, epsilon] = s.template first<4>();
    s.template each<4>([=](T g, T& var, T& mg, T& ms, T& mom) {
      ms += ((g * g) - ms) * (T(1) - rho);
      mg += (g - mg) * (T(1) - rho);
      mom = (mom * momentum) + (g * lr / std::sqrt(ms - (mg * mg) + epsilon));
      var -= mom;
    });
  }
};

struct ApplyCenteredRMSProp : Apply<CenteredRmsProp> {
  static constexpr auto signature =
      "ApplyCenteredRMSProp(var: Ref(T), mg: Ref(T), ms: Ref(T), mom: Ref(T), lr: T, rho: T, "
      "momentum: T, epsilon: T, grad: T) -> (out: Ref(T)); T: type in [numbers]; "
      "use_locking: bool = false";
};

struct ResourceApplyCenteredRMSProp : Apply<CenteredRmsProp> {
  static constexpr auto signature =
      "stateful ResourceApplyCenteredRMSProp(var: resource, mg: resource, ms: resource, "
      "mom: resource, lr: T, rho: T, momentum: T, epsilon: T, grad: T) -> (); "
      "T: type in [numbers]; use_locking: bool = false";
};

struct SparseApplyCenteredRMSProp : Apply<CenteredRmsProp> {
  static constexpr auto signature =
      "SparseApplyCenteredRMSProp(var: Ref(T), mg: Ref(T), ms: Ref(T), mom: Ref(T), lr: T, "
      "rho: T, momentum: T, epsilon: T, grad: T, indices: Tindices) -> (out: Ref(T)); "
      "T: type in [numbers]; Tindices: type in [int32, int64]; use_locking: bool = false";
};

struct ResourceSparseApplyCenteredRMSProp : Apply<CenteredRmsProp> {
  static constexpr auto signature =
      "stateful ResourceSparseApplyCenteredRMSProp(var: resource, mg: resource, ms: resource, "
      "mom: resource, lr: T, rho: T, momentum: T, epsilon: T, grad: T, indices: Tindices) -> (); "
      "T: type in [numbers]; Tindices: type in [int32, int64]; use_locking: bool = false";
};

struct Adadelta : Rule {
  template <class T>
  static void step(const Step<T>& s) {
    const auto [lr, rho, epsilon] = s.template first<3>();
    s.template each<3>([=](T g, T& var, T& accum, T& accum_update) {
      accum = (accum * rho) + (g * g * (T(1) - rho));
      const T update = std::sqrt(accum_update + epsilon) / std::sqrt(accum + epsilon) * g;
      var -= update * lr;
      accum_update = (accum_update * rho) + (update * update * (T(1) - rho));
    });
  }
};

struct ApplyAdadelta : Apply<Adadelta> {
  static constexpr auto signature =
      "ApplyAdadelta(var: Ref(T), accum: Ref(T), accum_update: Ref(T), lr: T, rho: T, "
      "epsilon: T, grad: T) -> (out: Ref(T)); T: type in [numbers]; use_locking: bool = false";
};

struct ResourceApplyAdadelta : Apply<Adadelta> {
  static constexpr auto signature =
      "stateful ResourceApplyAdadelta(var: resource, accum: resource, accum_update: resource, "
      "lr: T, rho: T, epsilon: T, grad: T) -> (); T: type in [numbers]; use_locking: bool = false";
};

struct SparseApplyAdadelta : Apply<Adadelta> {
  static constexpr auto signature =
      "SparseApplyAdadelta(var: Ref(T), accum: Ref(T), accum_update: Ref(T), lr: T, rho: T, "
      "epsilon: T, grad: T, indices: Tindices) -> (out: Ref(T)); T: type in [numbers]; "
      "Tindices: type in [int32, int64]; use_locking: bool = false";
};

struct ResourceSparseApplyAdadelta : Apply<Adadelta> {
  static constexpr auto signature =
      "stateful ResourceSparseApplyAdadelta(var: resource, accum: resource, "
      "accum_update: resource, lr: T, rho: T, epsilon: T, grad: T, indices: Tindices) -> (); "
      "T: type in [numbers]; Tindices: type in [int32, int64]; use_locking: bool = false";
};

}  // namespace

OpTable rmsprop_ops() {
  return table<ApplyRMSProp, ResourceApplyRMSProp, SparseApplyRMSProp, ResourceSparseApplyRMSProp,
               ApplyCenteredRMSProp, ResourceApplyCenteredRMSProp, SparseApplyCenteredRMSProp,
               ResourceSparseApplyCenteredRMSProp, ApplyAdadelta, ResourceApplyAdadelta,
               SparseApplyAdadelta, ResourceSparseApplyAdadelta>;
}

}  // namespace tailrace
