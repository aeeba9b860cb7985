// Optimizers that divide by the root of the sum of squared gradients.

#include "ops/training/optimizer.h"

namespace tailrace {
namespace {

struct Adagrad : Rule {
  static constexpr auto flag = "update_slots";

  template <class T>
  static void step(const Step<T>& s) {
    // The first version has no epsilon, which leaves it zero.
    const auto [lr, epsilon] = s.template first<2>();
    s.template each_by_flag<2>([=](bool accumulates, T g, T& var, T& accum) {
      if (accumulates) accum += g * g;
      var -= g * lr / (std::sqrt(accum) + epsilon);
    });
  }
};

struct ApplyAdagrad : Apply<Adagrad> {
  static constexpr auto signature =
      "ApplyAdagrad(var: Ref(T), accum: Ref(T), lr: T, grad: T) -> (out: Ref(T)); "
      "T: type in [numbers]; use_locking: bool = false; update_slots: bool = true";
};

struct ResourceApplyAdagrad : Apply<Adagrad> {
  static constexpr auto signature =
      "stateful ResourceApplyAdagrad(var: resource, accum: resource, lr: T, grad: T) -> (); "
      "T: type in [numbers]; use_locking: bool = false; update_slots: bool = true";
};

struct SparseApplyAdagrad : Apply<Adagrad> {
  static constexpr auto signature =
      "SparseApplyAdagrad(var: Ref(T), accum: Ref(T), lr: T, grad: T, "
      "indices: Tindices) -> (out: Ref(T)); T: type in [numbers]; Tindices: type in [int32, "
      "int64]; use_locking: bool = false; update_slots: bool = true";
};

struct ResourceSparseApplyAdagrad : Apply<Adagrad> {
  static constexpr auto signature =
      "stateful ResourceSparseApplyAdagrad(var: resource, accum: resource, lr: T, grad: T, "
      "indices: Tindices) -> (); T: type in [numbers]; Tindices: type in [int32, int64]; "
      "use_locking: bool = false; update_slots: bool = true";
};

struct ApplyAdagradV2 : Apply<Adagrad> {
  static constexpr auto signature =
      "ApplyAdagradV2(var: Ref(T), accum: Ref(T), lr: T, epsilon: T, grad: T) -> (out: Ref(T)); "
      "T: type in [numbers]; use_locking: bool = false; update_slots: bool = true";
};

struct ResourceApplyAdagradV2 : Apply<Adagrad> {
  static constexpr auto signature =
      "stateful ResourceApplyAdagradV2(var: resource, accum: resource, lr: T, epsilon: T, "
      "grad: T) -> (); T: type in [numbers]; use_locking: bool = false; update_slots: bool = true";
};

struct SparseApplyAdagradV2 : Apply<Adagrad> {
  static constexpr auto signature =
      "SparseApplyAdagradV2(var: Ref(T), accum: Ref(T), lr: T, epsilon: T, grad: T, "
      "indices: Tindices) -> (out: Ref(T)); T: type in [numbers]; Tindices: type in [int32, "
      "int64]; use_locking: bool = false; update_slots: bool = true";
};

struct ResourceSparseApplyAdagradV2 : Apply<Adagrad> {
  static constexpr auto signature =
      "stateful ResourceSparseApplyAdagradV2(var: resource, accum: resource, lr: T, epsilon: T, "
      "grad: T, indices: Tindices) -> (); T: type in [numbers]; Tindices: type in [int32, "
      "int64]; use_locking: bool = false; update_slots: bool = true";
};

struct DualAveraging : Rule {
  static constexpr bool compares = true;

  template <class T>
  static void step(const Step<T>& s) {
    const auto [lr, l1, l2, steps] = s.template first<4>();
    s.template each<3>([=](T g, T& var, T& sum, T& squares) {
      sum += g;
      squares += g * g;
      var =
          -lr * (l1 > 0 ? shrunk(sum, steps * l1) : sum) / ((l2 * steps * lr) + std::sqrt(squares));
    });
  }
};

struct ApplyAdagradDA : Apply<DualAveraging> {
  static constexpr auto signature =
      "ApplyAdagradDA(var: Ref(T), gradient_accumulator: Ref(T), "
      "gradient_squared_accumulator: Ref(T), grad: T, lr: T, l1: T, l2: T, "
      "global_step: int64) -> (out: Ref(T)); T: type in [numbers]; use_locking: bool = false";
};

struct ResourceApplyAdagradDA : Apply<DualAveraging> {
  static constexpr auto signature =
      "stateful ResourceApplyAdagradDA(var: resource, gradient_accumulator: resource, "
      "gradient_squared_accumulator: resource, grad: T, lr: T, l1: T, l2: T, "
      "global_step: int64) -> (); T: type in [numbers]; use_locking: bool = false";
};

struct SparseApplyAdagradDA : Apply<DualAveraging> {
  static constexpr auto signature =
      "SparseApplyAdagradDA(var: Ref(T), gradient_accumulator: Ref(T), "
      "gradient_squared_accumulator: Ref(T), grad: T, indices: Tindices, lr: T, l1: T, l2: T, "
      "global_step: int64) -> (out: Ref(T)); T: type in [numbers]; Tindices: type in [int32, "
      "int64]; use_locking: bool = false";
};

struct ResourceSparseApplyAdagradDA : Apply<DualAveraging> {
  static constexpr auto signature =
      "stateful ResourceSparseApplyAdagradDA(var: resource, gradient_accumulator: resource, "
      "gradient_squared_accumulator: resource, grad: T, indices: Tindices, lr: T, l1: T, l2: T, "
      "global_step: int64) -> (); T: type in [numbers]; Tindices: type in [int32, int64]; "
      "use_locking: bool = false";
};

}  // namespace

OpTable adagrad_ops() {
  return table<ApplyAdagrad, ResourceApplyAdagrad, SparseApplyAdagrad, ResourceSparseApplyAdagrad,
               ApplyAdagradV2, ResourceApplyAdagradV2, SparseApplyAdagradV2,
               ResourceSparseApplyAdagradV2, ApplyAdagradDA, ResourceApplyAdagradDA,
               SparseApplyAdagradDA, ResourceSparseApplyAdagradDA>;
}

}  // namespace tailrace
