#pragma once

#include <algorithm>

#include "base/arithmetic.h"
#include "simd/window.h"

namespace tailrace::simd {

/// The taps of one output that fall inside the input.
struct InsideTaps {
  int64_t first = 0;
  int64_t count = 0;
  /// Where the first of them reads.
  int64_t position = 0;
};

inline InsideTaps inside_taps(const WindowAxis& axis, int64_t output) {
  const int64_t origin = (output * axis.stride) - axis.pad_before;
  const auto taps_before = [&](int64_t position) {
    const int64_t distance = std::max<int64_t>(position - origin, 0);
    return std::min(axis.taps, axis.dilation == 1 ? distance : ceil_div(distance, axis.dilation));
  };
  const int64_t first = taps_before(0);
  return {first, taps_before(axis.input) - first, origin + (first * axis.dilation)};
}

}  // namespace tailrace::simd
