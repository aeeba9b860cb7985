#include "base/heap.h"

#include <malloc.h>

namespace tailrace {
namespace {

// Smaller blocks seldom free a whole page.
constexpr std::size_t kLargeBlock = std::size_t{16} << 10U;
constexpr std::size_t kWorthTrimming = std::size_t{8} << 20U;

thread_local std::size_t freed_bytes = 0;

}  // namespace

void note_freed(std::size_t bytes) noexcept {
  if (bytes >= kLargeBlock) freed_bytes += bytes;
}

void trim_heap() noexcept {
  if (freed_bytes < kWorthTrimming) return;
  freed_bytes = 0;
#ifdef __GLIBC__
  malloc_trim(0);
#endif
}

}  // namespace tailrace
