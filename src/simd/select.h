#pragma once

#include <cstdint>

// Between floats and bools, on the calling thread. An operand's step is 1, or 0 for a scalar.
// simd/instruction_set.h has the rules that all kernels share.

namespace tailrace::simd {

/// y[i] = a[i] < b[i], or a[i] <= b[i].
void compare(bool or_equal, const float* a, std::int64_t a_step, const float* b,
             std::int64_t b_step, bool* y, std::int64_t n);

/// y[i] = condition[i] ? a[i] : b[i]. `y` may be an operand.
void select(const bool* condition, const float* a, std::int64_t a_step, const float* b,
            std::int64_t b_step, float* y, std::int64_t n);

}  // namespace tailrace::simd
