#pragma once

#include <cstdint>

#if defined(__x86_64__)
#include <xmmintrin.h>
#endif

// The calling thread's floating-point control register.

namespace tailrace {

#if defined(__x86_64__)

/// Exceptions masked, round to nearest, and denormal inputs and results flushed to zero.
inline constexpr std::uint64_t kKernelFloatMode = 0x9FC0;
inline std::uint64_t float_mode() noexcept { return _mm_getcsr(); }
inline void set_float_mode(std::uint64_t mode) noexcept { _mm_setcsr(static_cast<unsigned>(mode)); }

#elif defined(__aarch64__)

inline constexpr std::uint64_t kKernelFloatMode = 1U << 24U;
inline std::uint64_t float_mode() noexcept {
  std::uint64_t mode = 0;
  asm volatile("mrs %0, fpcr" : "=r"(mode));
  return mode;
}
inline void set_float_mode(std::uint64_t mode) noexcept {
  asm volatile("msr fpcr, %0" ::"r"(mode));
}

#else
#error "Tailrace supports x86-64 and AArch64"
#endif

}  // namespace tailrace
