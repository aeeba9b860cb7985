#pragma once

#include "graph/op.h"
#include "ops/formulas.h"
#include "simd/elementwise.h"

// The bases of elementwise ops. An op O gives `apply`, its formula for one element, and may name
// the `vectorized` kernel that stands in for it on float32. Only the inner loop is a template.

namespace tailrace {

inline constexpr DTypes kInexact = kFloats | kComplex128;
inline constexpr DTypes kSignedReals = kFloats | kIndices;
inline constexpr DTypes kNumbers = kWideReals | kComplex128;

/// Rough costs of one element: an instruction or two, and a call into the math library.
inline constexpr int64_t kArithmeticCycles = 1;
inline constexpr int64_t kLibraryCycles = 30;
/// And of a special function.
inline constexpr int64_t kSeriesCycles = 300;

template <class Function>
struct Loop {
  Function* function;
  DType result;
};
using UnaryLoop = Loop<void(const void* x, void* y, int64_t n)>;
/// The steps are 0 or 1.
using BinaryLoop =
    Loop<void(const void* a, int64_t a_step, const void* b, int64_t b_step, void* y, int64_t n)>;

/// Kernels that share the work among threads, and work in place where they can.
Kernel unary_kernel(const Site& site, UnaryLoop loop, int64_t cycles_each);
Kernel unary_kernel(const Site& site, simd::UnaryOp op);
Kernel binary_kernel(const Site& site, BinaryLoop loop, int64_t cycles_each);
Kernel binary_kernel(const Site& site, simd::BinaryOp op);

/// The gradient with respect to one input, before broadcasting is undone. Null or empty for none.
using Partial = Value (*)(Backprop& b);
Grads broadcast_gradient(Backprop& b, Partial by_x, Partial by_y);
/// dy times the conjugate of the derivative.
Grads chain_rule(Backprop& b, Partial slope);

inline Value square(Value x) { return op("Square", {x}); }

/// O may have `Value slope(Backprop&)`, its derivative. Without it no gradient flows.
template <class O, DTypes kTypes, int64_t kCycles = kArithmeticCycles>
struct Unary : Op {
  static constexpr DTypes computes_in = kTypes;
  static constexpr std::nullptr_t vectorized = nullptr;
  static constexpr Partial slope = nullptr;

  template <class T>
  static void loop(const void* x, void* y, int64_t n) {
    using Result = decltype(O::apply(T()));
    for (int64_t i = 0; i < n; ++i)
      static_cast<Result*>(y)[i] = O::apply(static_cast<const T*>(x)[i]);
  }
  static Shape shape(const Fact& x) { return x.shape; }
  static Kernel kernel(const Site& site) {
    constexpr bool kIsVectorized = std::is_enum_v<decltype(O::vectorized)>;
    constexpr auto kLooped =
        DTypes::from_bits(kTypes.bits & ~(kIsVectorized ? DTypes(kFloat32).bits : 0));
    const DType dtype = site.input(0).dtype;
    if constexpr (kIsVectorized) {
      if (dtype == kFloat32) return unary_kernel(site, O::vectorized);
    }
    const UnaryLoop chosen = dispatch<kLooped>(
        dtype, []<class T>() { return UnaryLoop{loop<T>, dtype_of<decltype(O::apply(T()))>}; });
    return unary_kernel(site, chosen, kCycles);
  }
  static Grads gradient(Backprop& b) { return chain_rule(b, O::slope); }
};

/// O may have the Partials `by_x` and `by_y`.
template <class O, DTypes kTypes, int64_t kCycles = kArithmeticCycles>
struct Binary : Op {
  static constexpr DTypes computes_in = kTypes;
  static constexpr std::nullptr_t vectorized = nullptr;
  static constexpr Partial by_x = nullptr;
  static constexpr Partial by_y = nullptr;

  template <class T>
  static void loop(const void* a, int64_t a_step, const void* b, int64_t b_step, void* y,
                   int64_t n) {
    using Result = decltype(O::apply(T(), T()));
    for (int64_t i = 0; i < n; ++i) {
      static_cast<Result*>(y)[i] =
          O::apply(static_cast<const T*>(a)[i * a_step], static_cast<const T*>(b)[i * b_step]);
    }
  }
  static Shape shape(const Fact& x, const Fact& y) { return broadcast(x.shape, y.shape); }
  static Kernel kernel(const Site& site) {
    constexpr bool kIsVectorized = std::is_enum_v<decltype(O::vectorized)>;
    constexpr auto kLooped =
        DTypes::from_bits(kTypes.bits & ~(kIsVectorized ? DTypes(kFloat32).bits : 0));
    const DType dtype = site.input(0).dtype;
    if constexpr (kIsVectorized) {
      if (dtype == kFloat32) return binary_kernel(site, O::vectorized);
    }
    const BinaryLoop chosen = dispatch<kLooped>(dtype, []<class T>() {
      return BinaryLoop{loop<T>, dtype_of<decltype(O::apply(T(), T()))>};
    });
    return binary_kernel(site, chosen, kCycles);
  }
  static Grads gradient(Backprop& b) { return broadcast_gradient(b, O::by_x, O::by_y); }
};

/// The backward op of a unary one: its two inputs have one shape.
template <class O, DTypes kTypes, int64_t kCycles = kArithmeticCycles>
struct Backward : Binary<O, kTypes, kCycles> {
  static Shape shape(const Fact& x, const Fact& y) {
    return merge(x.shape, y.shape, "the shapes of the two inputs");
  }
  static Grads gradient(Backprop& b) { return {O::by_x(b), O::by_y(b)}; }
};

template <class T>
T conjugate(T x) {
  if constexpr (is_complex<T>) return std::conj(x);
  return x;
}

template <class T>
bool is_nan(T x) {
  if constexpr (std::is_floating_point_v<T>) return std::isnan(x);
  return false;
}

/// These give NaN if either is.
template <class T>
T greater_of(T a, T b) {
  return a < b || is_nan(b) ? b : a;
}
template <class T>
T lesser_of(T a, T b) {
  return b < a || is_nan(b) ? b : a;
}

}  // namespace tailrace
