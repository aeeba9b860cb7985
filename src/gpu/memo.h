#pragma once

#include <map>
#include <mutex>

#include "base/function_ref.h"

namespace tailrace::gpu {

/// Keeps what is slow to make, such as compiled kernels and tuned plans. Thread-safe.
template <class Key, class Value>
class Memo {
 public:
  /// `make` runs under no lock. Threads that race for a key all get the first value.
  Value find_or_make(const Key& key, FunctionRef<Value()> make) {
    if (const std::lock_guard lock(mutex_); true) {
      if (const auto found = values_.find(key); found != values_.end()) return found->second;
    }
    Value value = make();
    std::map<Key, Value> forgotten;
    const std::lock_guard lock(mutex_);
    if (values_.size() >= kMostValues) forgotten.swap(values_);
    return values_.try_emplace(key, std::move(value)).first->second;
  }

 private:
  // Far more than any set of models needs, and a bound for shapes that never repeat.
  static constexpr size_t kMostValues = 8192;

  std::mutex mutex_;
  std::map<Key, Value> values_;
};

}  // namespace tailrace::gpu
