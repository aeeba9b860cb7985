#pragma once

#include <algorithm>
#include <cmath>

#include "ops/state/update.h"

// An optimizer is a formula, which serves up to four ops: dense and sparse, for reference and for
// resource variables. Their inputs are variables, a gradient, perhaps its indices, and scalars.

namespace tailrace {

/// The scalar inputs, in the signature's order.
template <class T>
struct Settings {
  static constexpr size_t kMost = 6;

  template <size_t kCount>
  std::array<T, kCount> first() const {
    std::array<T, kCount> some;
    std::copy_n(values.begin(), kCount, some.begin());
    return some;
  }

  std::array<T, kMost> values{};
  size_t count = 0;
  bool flag = false;  ///< The op's one switch, such as use_nesterov.
};

/// A run of elements of the variable, of its slots and of the gradient.
template <class T>
struct Step : Settings<T> {
  static constexpr size_t kMostVariables = 4;

  /// Calls update(gradient, variable, slots...) on each element, in a loop that vectorises.
  template <size_t kVariables, class Update>
  void each(const Update update) const {
    [&]<size_t... kIndex>(std::index_sequence<kIndex...>) {
      loop(update, size, gradient, variables[kIndex]...);
    }(std::make_index_sequence<kVariables>());
  }

  /// As each, with the flag as a first argument that is constant within the loop.
  template <size_t kVariables, class Update>
  void each_by_flag(const Update update) const {
    if (this->flag) {
      each<kVariables>([=](T g, auto&... state) { update(true, g, state...); });
    } else {
      each<kVariables>([=](T g, auto&... state) { update(false, g, state...); });
    }
  }

  std::array<T*, kMostVariables> variables{};
  const T* gradient = nullptr;
  int64_t size = 0;

 private:
  template <class Update, class... Pointers>
  static void loop(const Update update, int64_t size, const T* gradient, Pointers... variables) {
#pragma omp simd
    for (int64_t i = 0; i < size; ++i) update(gradient[i], variables[i]...);
  }
};

/// A formula with its types erased.
struct Formula {
  template <class T>
  using Function = void (*)(const Step<T>&);

  const char* flag;
  void (*check)(const Settings<double>&);
  Function<float> floats;
  Function<double> doubles;
  Function<Complex128> complexes;  ///< Null for a formula that compares numbers.
};

/// The base of a formula, which adds `template <class T> static void step(const Step<T>&)`.
struct Rule {
  static constexpr const char* flag = "";
  static constexpr bool compares = false;
  static void check(const Settings<double>& /*settings*/) {}
};

struct Optimizer : VariableUpdate {
  static Shape shape(const Site& site);
  Kernel kernel_for(const Site& site, const Formula& formula) const;
};

/// The base of the ops that apply the formula R.
template <class R>
struct Apply : Optimizer {
  Kernel kernel(const Site& site) const {
    Formula formula{R::flag, R::check, R::template step<float>, R::template step<double>};
    if constexpr (!R::compares) formula.complexes = R::template step<Complex128>;
    return kernel_for(site, formula);
  }
};

template <class T>
T sign(T x) {
  return x > 0 ? 1 : (x < 0 ? -1 : x);
}

/// `x` moved toward zero by `amount`, and no further.
template <class T>
T shrunk(T x, T amount) {
  return sign(x) * std::max(std::abs(x) - amount, T(0));
}

}  // namespace tailrace
