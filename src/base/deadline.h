#pragma once

#include <cstdint>

namespace tailrace {

/// A moment on the monotonic clock.
class Deadline {
 public:
  /// One that never comes.
  Deadline() = default;
  /// That long from now; never, if `milliseconds` is not positive.
  explicit Deadline(std::int64_t milliseconds);

  bool is_set() const { return milliseconds_ > 0; }
  bool has_passed() const { return is_set() && nanoseconds_left() <= 0; }
  std::int64_t nanoseconds_left() const;
  /// As given to the constructor.
  std::int64_t milliseconds() const { return milliseconds_; }

 private:
  std::int64_t milliseconds_ = 0;
  std::int64_t start_ = 0;
};

}  // namespace tailrace
