#pragma once

#include <cstdint>

#include "base/function_ref.h"

// How kernels use threads. The work goes to the pool of the ThreadPool::Scope that the calling
// thread is in; outside one, or inside another parallel call, it all runs on the caller.
//
// A result must not depend on the number of threads, so the way that a sum is cut up has to follow
// from shapes alone. The first exception that a task throws is rethrown when all have ended.

namespace tailrace {

/// The threads that a parallel call made here could use, the caller among them.
int available_threads() noexcept;

/// Calls task(0) ... task(count - 1), each once, in any order, and waits for them. Each thread
/// starts on a contiguous share, the same one in every call, and then helps the others.
void parallel_tasks(std::int64_t count, FunctionRef<void(std::int64_t)> task);

/// Below about this many cycles of work, waking another thread costs more than it saves.
inline constexpr std::int64_t kCyclesWorthSplitting = 20'000;

/// Calls body(begin, end) on non-empty ranges that cover [0, count). `cycles_each` is a rough cost
/// of one item. Where the ranges are cut depends on the number of threads.
void parallel_for(std::int64_t count, std::int64_t cycles_each,
                  FunctionRef<void(std::int64_t, std::int64_t)> body);

}  // namespace tailrace
