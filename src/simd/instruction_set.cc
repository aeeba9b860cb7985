#include "simd/instruction_set.h"

#include <atomic>

#if defined(__x86_64__)
#include <cpuid.h>
#endif

namespace tailrace::simd {
namespace {

#if defined(__x86_64__)

constexpr InstructionSet kWorst = InstructionSet::kScalar;

/// The register files that the operating system saves, as bits of XCR0.
constexpr unsigned kYmmState = 0x06;
constexpr unsigned kZmmState = 0xE6;

bool has_all(unsigned bits, unsigned wanted) { return (bits & wanted) == wanted; }

/// Each level asks for every feature that Highway lets the compiler use there.
InstructionSet detect() {
  unsigned eax = 0;
  unsigned ebx = 0;
  unsigned ecx = 0;
  unsigned edx = 0;
  __get_cpuid(1, &eax, &ebx, &ecx, &edx);
  if (!has_all(ecx, bit_SSSE3 | bit_SSE4_1 | bit_SSE4_2 | bit_PCLMUL | bit_AES)) return kWorst;
  if (!has_all(ecx, bit_AVX | bit_FMA | bit_F16C | bit_OSXSAVE) ||
      __get_cpuid_count(7, 0, &eax, &ebx, &ecx, &edx) == 0) {
    return InstructionSet::kSse4;
  }
  unsigned saved = 0;
  asm volatile("xgetbv" : "=a"(saved), "=d"(edx) : "c"(0));
  if (!has_all(saved, kYmmState) || !has_all(ebx, bit_AVX2 | bit_BMI | bit_BMI2)) {
    return InstructionSet::kSse4;
  }
  const bool avx512 = has_all(saved, kZmmState) &&
                      has_all(ebx, bit_AVX512F | bit_AVX512VL | bit_AVX512DQ | bit_AVX512BW);
  return avx512 ? InstructionSet::kAvx512 : InstructionSet::kAvx2;
}

#else

constexpr InstructionSet kWorst = InstructionSet::kNeon;
InstructionSet detect() { return kWorst; }

#endif

constexpr int kUndetected = -1;
constinit std::atomic<int> chosen{kUndetected};

}  // namespace

std::string_view to_string(InstructionSet set) {
  switch (set) {
    case InstructionSet::kSse4:
      return "SSE4";
    case InstructionSet::kAvx2:
      return "AVX2";
    case InstructionSet::kAvx512:
      return "AVX-512";
    case InstructionSet::kNeon:
      return "NEON";
    case InstructionSet::kScalar:
      break;
  }
  return "scalar";
}

std::vector<InstructionSet> supported_instruction_sets() {
  std::vector<InstructionSet> sets;
  const int best = static_cast<int>(detect());
  for (int set = static_cast<int>(kWorst); set <= best; ++set) {
    sets.push_back(static_cast<InstructionSet>(set));
  }
  return sets;
}

InstructionSet instruction_set() noexcept {
  if (chosen.load(std::memory_order_relaxed) == kUndetected) [[unlikely]] {
    use_instruction_set(detect());
  }
  return static_cast<InstructionSet>(chosen.load(std::memory_order_relaxed));
}

void use_instruction_set(InstructionSet set) noexcept {
  chosen.store(static_cast<int>(set), std::memory_order_relaxed);
}

}  // namespace tailrace::simd
