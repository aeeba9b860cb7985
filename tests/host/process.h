#pragma once

// Looks at the test's own process, as a host would.

#include <cstdint>
#include <string>
#include <vector>

#include "base/function_ref.h"

namespace tailrace {

#ifdef TAILRACE_SANITIZED
inline constexpr bool kIsSanitized = true;
#else
inline constexpr bool kIsSanitized = false;
#endif

/// `full` if the environment sets TAILRACE_FULL_SIZE, which takes minutes and 12 GB.
std::int64_t sized(std::int64_t quick, std::int64_t full);

struct Ending {
  bool succeeded = false;  ///< It threw nothing and failed no expectation.
  bool was_killed = false;
  std::string output;  ///< Both stdout and stderr.
};
Ending in_child(FunctionRef<void()> work);

/// The /proc folders of all threads but the caller.
std::vector<std::string> other_threads();

/// What malloc has given out and not got back. Zero under a sanitizer.
std::int64_t heap_bytes();
std::int64_t resident_bytes();
/// All that the calling thread has asked of operator new. Zero under a sanitizer.
std::int64_t bytes_ever_allocated();

}  // namespace tailrace
