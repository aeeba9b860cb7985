#pragma once

#include "ops/math/elementwise.h"
#include "simd/reduce.h"

// The ways of combining many numbers into one, which reductions, scans and segment ops share.

namespace tailrace {

/// The lowest or highest value of a real dtype, as a scalar. For floats it is finite.
Tensor extreme_of(DType dtype, bool highest);

/// The same, but an infinity where the dtype has one.
Tensor bound_of(DType dtype, bool highest);

/// A tensor seen as [outer, length, inner] around one axis.
struct AroundAxis {
  static AroundAxis of(const Shape& shape, int axis) {
    return {product(shape, 0, axis), shape[axis], product(shape, axis + 1)};
  }

  int64_t outer = 1;
  int64_t length = 1;
  int64_t inner = 1;
};

struct Adding {
  static constexpr auto vectorized = simd::Reduction::kSum;
  static auto apply(auto a, auto b) { return a + b; }
  static Tensor identity(DType dtype) { return from_double(0, dtype); }
};

struct Multiplying {
  static constexpr auto vectorized = simd::Reduction::kProduct;
  static auto apply(auto a, auto b) { return a * b; }
  static Tensor identity(DType dtype) { return from_double(1, dtype); }
};

struct Maximizing {
  static constexpr auto vectorized = simd::Reduction::kMax;
  static auto apply(auto a, auto b) { return greater_of(a, b); }
  static Tensor identity(DType dtype) { return bound_of(dtype, false); }
};

struct Minimizing {
  static constexpr auto vectorized = simd::Reduction::kMin;
  static auto apply(auto a, auto b) { return lesser_of(a, b); }
  static Tensor identity(DType dtype) { return bound_of(dtype, true); }
};

/// x / count, where an integer over nothing is 0.
template <class T>
T mean_of(T total, int64_t count) {
  if constexpr (is_complex<T>) {
    return total / static_cast<double>(count);
  } else {
    return std::is_integral_v<T> && count == 0 ? T() : total / static_cast<T>(count);
  }
}

}  // namespace tailrace
