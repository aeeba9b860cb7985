#pragma once

#include <algorithm>
#include <cstdint>

#include "base/parallel.h"
#include "simd/scratch.h"

namespace tailrace::simd {

/// The cycles that a simple pass over `floats` takes when they are in the cache.
constexpr std::int64_t streaming_cycles(std::int64_t floats) { return 1 + (floats / 4); }

/// An exponential costs about as much as this many simple passes.
inline constexpr std::int64_t kTranscendentalPasses = 6;

/// parallel_for over the n floats of an array, cut only between cache lines. `passes` is the cost
/// of an element, in simple passes.
template <class Body>
void for_ranges(std::int64_t n, std::int64_t passes, const Body& body) {
  if (streaming_cycles(n) * passes < kCyclesWorthSplitting) {
    body(0, n);
    return;
  }
  parallel_for((n + kFloatsPerCacheLine - 1) / kFloatsPerCacheLine,
               streaming_cycles(kFloatsPerCacheLine) * passes,
               [&](std::int64_t begin, std::int64_t end) {
                 body(begin * kFloatsPerCacheLine, std::min(n, end * kFloatsPerCacheLine));
               });
}

}  // namespace tailrace::simd
