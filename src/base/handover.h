#pragma once

#include <cstdint>

namespace tailrace {

/// The nanoseconds that the calling thread's pool has lately taken to hand a cache line to its
/// workers: about 30 where they share a cache, and up to ten times that where they do not. The
/// system may move threads at any time, so now and then it answers 0, to have it measured again.
std::int64_t handover_nanoseconds() noexcept;

}  // namespace tailrace
