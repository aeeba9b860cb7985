#pragma once

#include "simd/instruction_set.h"

// Comes before any Highway header in a file that is compiled once for each instruction set.
//
// Only Highway's headers are used. Its library calibrates a timer when it is loaded, which would
// add 5 ms to the start of every process.

// Every target lengthens the build, and the kernels take the vector length to be a constant.
#define HWY_DISABLED_TARGETS \
  (HWY_SSSE3 | HWY_AVX3_DL | HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128)

/// The address of the version of a function for the instruction set in use.
#define TAILRACE_DISPATCH(name)                                                 \
  choose_version<decltype(&HWY_STATIC_DISPATCH(name))>(                         \
      &HWY_STATIC_DISPATCH(name), HWY_CHOOSE_SSE4(name), HWY_CHOOSE_AVX2(name), \
      HWY_CHOOSE_AVX3(name))

namespace tailrace::simd {

/// A version is null if the build's own baseline is better.
template <class Function>
Function choose_version(Function baseline, Function sse4, Function avx2, Function avx512) {
  const InstructionSet set = instruction_set();
  if (set == InstructionSet::kAvx512 && avx512 != nullptr) return avx512;
  if (set == InstructionSet::kAvx2 && avx2 != nullptr) return avx2;
  if (set == InstructionSet::kSse4 && sse4 != nullptr) return sse4;
  return baseline;
}

}  // namespace tailrace::simd
