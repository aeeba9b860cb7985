#pragma once

#include <cstdint>

// simd/instruction_set.h has the rules that all kernels share.

namespace tailrace::simd {

/// Of no elements: 0, NaN, 1, -inf and +inf. kMax and kMin give NaN if any element is NaN.
enum class Reduction : std::uint8_t { kSum, kMean, kProduct, kMax, kMin };

/// Reduces x[outer, n, inner] to y[outer, inner]. Long sums are taken pairwise, so that their error
/// grows with log(n).
void reduce(Reduction reduction, const float* x, float* y, std::int64_t outer, std::int64_t n,
            std::int64_t inner);

}  // namespace tailrace::simd
