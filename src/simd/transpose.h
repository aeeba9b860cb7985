#pragma once

#include <cstdint>

namespace tailrace::simd {

/// to[c * to_stride + r] = from[r * from_stride + c], for elements of any 32-bit type, whose bits
/// are kept. simd/instruction_set.h has the rules that all kernels share.
void transpose32(const void* from, std::int64_t from_stride, void* to, std::int64_t to_stride,
                 std::int64_t rows, std::int64_t columns);

}  // namespace tailrace::simd
