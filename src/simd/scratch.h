#pragma once

#include <cstdint>

namespace tailrace::simd {

inline constexpr std::int64_t kFloatsPerCacheLine = 16;

/// At least `floats` uninitialised floats on a cache line's boundary. They belong to the calling
/// thread until it asks again, so a kernel that holds them calls no other kernel that wants some.
float* thread_scratch(std::int64_t floats);
/// Others, for a kernel that calls those which want the first.
float* outer_thread_scratch(std::int64_t floats);

}  // namespace tailrace::simd
