#include "base/deadline.h"

#include <algorithm>
#include <chrono>

namespace tailrace {
namespace {

// About thirty years, and far from overflowing as nanoseconds.
constexpr std::int64_t kLongestMilliseconds = 1'000'000'000'000;

std::int64_t now() {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

}  // namespace

Deadline::Deadline(std::int64_t milliseconds)
    : milliseconds_(std::min(milliseconds, kLongestMilliseconds)), start_(is_set() ? now() : 0) {}

std::int64_t Deadline::nanoseconds_left() const {
  return start_ + (milliseconds_ * 1'000'000) - now();
}

}  // namespace tailrace
