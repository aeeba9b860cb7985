#pragma once

#include <cstddef>
#include <span>

#include "base/error.h"

namespace tailrace {

/// A borrowed list of pointers that reads as a list of what they point to.
template <class T>
class Indirect {
 public:
  struct Iterator {
    const T& operator*() const { return **at; }
    Iterator& operator++() {
      ++at;
      return *this;
    }
    bool operator==(const Iterator&) const = default;

    const T* const* at;
  };

  Indirect() = default;
  Indirect(const T* const* items, int size) : items_(items), size_(size) {}

  int size() const { return size_; }
  bool empty() const { return size_ == 0; }
  const T& operator[](int64_t index) const {
    if (index < 0 || index >= size_) fail(Code::kInternal, "no item {} among {}", index, size_);
    return *items_[index];
  }
  /// The items [begin, end), which must exist.
  Indirect slice(int begin, int end) const { return {items_ + begin, end - begin}; }
  Iterator begin() const { return {items_}; }
  Iterator end() const { return {items_ + size_}; }

 private:
  const T* const* items_ = nullptr;
  int size_ = 0;
};

}  // namespace tailrace
