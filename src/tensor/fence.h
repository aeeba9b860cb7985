#pragma once

#include <cstddef>

#ifdef TAILRACE_ADDRESS_SANITIZER
#include <sanitizer/asan_interface.h>
#endif

namespace tailrace {

/// Tells AddressSanitizer that of all the room in a buffer, only these elements may be touched.
inline void fence([[maybe_unused]] void* room, [[maybe_unused]] std::size_t room_bytes,
                  [[maybe_unused]] void* elements, [[maybe_unused]] std::size_t bytes) {
#ifdef TAILRACE_ADDRESS_SANITIZER
  __asan_poison_memory_region(room, room_bytes);
  __asan_unpoison_memory_region(elements, bytes);
#endif
}

}  // namespace tailrace
