#pragma once

#include <cstddef>

// glibc keeps freed memory that lies below a block in use, which can be all of a closed model's.

namespace tailrace {

/// Counts a block that the calling thread has just freed.
void note_freed(std::size_t bytes) noexcept;

/// Returns the heap's free pages to the system, if this thread has freed much since it last did.
/// That walks the whole of the host's heap, so it is for rare events.
void trim_heap() noexcept;

}  // namespace tailrace
