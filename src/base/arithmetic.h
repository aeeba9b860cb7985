#pragma once

#include "base/error.h"

namespace tailrace {

/// For a >= 0 and b > 0.
constexpr int64_t ceil_div(int64_t a, int64_t b) { return a == 0 ? 0 : ((a - 1) / b) + 1; }
constexpr int64_t round_up(int64_t a, int64_t multiple) { return ceil_div(a, multiple) * multiple; }

/// Arithmetic on sizes that come from a model. Overflow throws INVALID_ARGUMENT.
inline int64_t checked_add(int64_t a, int64_t b) {
  int64_t sum = 0;
  require(!__builtin_add_overflow(a, b, &sum), "the size {} + {} overflows", a, b);
  return sum;
}
inline int64_t checked_mul(int64_t a, int64_t b) {
  int64_t product = 0;
  require(!__builtin_mul_overflow(a, b, &product), "the size {} * {} overflows", a, b);
  return product;
}

}  // namespace tailrace
