#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

// The simd layer: float32 kernels on raw pointers. What follows holds for all of its headers.
//
// - Sizes and strides count elements. They are not negative, may be zero, and are trusted: the
//   caller has checked them against its buffers.
// - No pointer needs alignment, and nothing is touched past the end of a buffer.
// - An output overlaps no input, except where the contract allows it to be the very same memory.
// - Big calls are split through base/parallel.h. The bits of a result do not depend on the number
//   of threads, but may on the instruction set.
// - Each thread keeps the scratch memory that it has needed, so a repeated call allocates nothing.
// - Denormals may count as zero, as they do inside a ThreadPool::Scope.

namespace tailrace::simd {

/// From worst to best within each architecture.
enum class InstructionSet : std::uint8_t { kScalar, kSse4, kAvx2, kAvx512, kNeon };

std::string_view to_string(InstructionSet set);

/// Those that both this build and this CPU have, the best last.
std::vector<InstructionSet> supported_instruction_sets();

/// The one in use: the best, unless a test has chosen another.
InstructionSet instruction_set() noexcept;

/// For tests. `set` must be supported and no kernel may be running. Packed weights and function
/// pointers obtained before the call must not be used after it.
void use_instruction_set(InstructionSet set) noexcept;

}  // namespace tailrace::simd
