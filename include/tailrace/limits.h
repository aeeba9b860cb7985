#pragma once

#include <cstdint>

namespace tailrace {

/// What one Session may use. A run that would pass a limit fails at once, with a message that names
/// the limit, and the Session stays usable.
struct Limits {
  /// The memory of all the tensors that it has made and that still live: variables, buffers, and
  /// results that the caller holds. Zero refuses only a tensor larger than the machine's memory.
  std::int64_t memory_bytes = 0;
  /// A decoded image must have fewer values than this, over all its frames and channels.
  std::int64_t image_values = std::int64_t{1} << 29U;
  /// How deep functions may call one another. At most 1000.
  int call_depth = 100;
  /// The dimensions of a tensor that an op takes. At most 254.
  int rank = 254;
};

}  // namespace tailrace
