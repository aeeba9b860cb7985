#pragma once

#include <algorithm>
#include <vector>

#include "ops/container/elements.h"

namespace tailrace {

/// An array of default-valued T that stores only the stretch which has been touched. The gradient
/// of reading one element of a list is a list as long with one element set, and a loop makes one in
/// every step, so making it must not cost its length.
template <class T>
class Slots {
 public:
  int64_t size() const { return size_; }
  /// The stored stretch, which holds every element that is not default.
  int64_t first_stored() const { return first_; }
  const std::vector<T>& stored() const { return stored_; }

  void resize(int64_t size) {
    size_ = size;
    const int64_t kept = std::max<int64_t>(size - first_, 0);
    if (kept < std::ssize(stored_)) stored_.resize(kept);
  }

  /// Null where nothing is stored.
  const T* find(int64_t index) const {
    const int64_t at = index - first_;
    return at >= 0 && at < std::ssize(stored_) ? &stored_[at] : nullptr;
  }

  /// For an index in [0, size()). Takes constant time on average, in either direction.
  T& touch(int64_t index) {
    if (find(index) == nullptr) stretch_to(index);
    return stored_[index - first_];
  }

 private:
  void stretch_to(int64_t index) {
    if (stored_.empty()) first_ = index;
    const int64_t count = std::ssize(stored_);
    check_count(std::max(index + 1, first_ + count) - std::min(index, first_));
    if (index >= first_) {
      stored_.resize(index - first_ + 1);
      return;
    }
    const int64_t added = std::min(first_, std::max(first_ - index, count));
    stored_.resize(count + added);
    std::rotate(stored_.begin(), stored_.begin() + count, stored_.end());
    first_ -= added;
  }

  int64_t size_ = 0;
  int64_t first_ = 0;
  std::vector<T> stored_;
};

}  // namespace tailrace
