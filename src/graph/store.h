#pragma once

#include <atomic>
#include <memory>

#include "base/function_ref.h"
#include "tensor/tensors.h"

namespace tailrace {

class Deadline;

/// Where state lives between runs: variables, tables, queues and random generators, by container
/// and name. Thread-safe. Each object guards its own insides, except variables; see VariableLock.
class Store {
 public:
  Store();
  Store(const Store&) = delete;
  Store& operator=(const Store&) = delete;
  ~Store();

  /// The object of that name, which `make` supplies if there is none. `make` must not use the
  /// store.
  Handle find_or_create(std::string_view container, std::string_view name,
                        FunctionRef<Handle()> make);
  /// Null if there is none.
  Handle find(std::string_view container, std::string_view name) const;
  void erase(std::string_view container, std::string_view name);
  void clear();

  /// Held by the executor around each step that reads or writes a variable, so that kernels need no
  /// locks for them.
  class VariableLock {
   public:
    VariableLock(Store& store, bool writes);
    VariableLock(const VariableLock&) = delete;
    VariableLock& operator=(const VariableLock&) = delete;
    ~VariableLock();

   private:
    Store& store_;
    bool writes_;
  };

  /// How many steps have written variables. While it stands still, no variable has changed.
  uint64_t variable_writes() const { return variable_writes_.load(std::memory_order_acquire); }

  /// Wakes the runs whose steps answered Call::not_yet, to try again.
  void notify();
  /// The number of notifications so far.
  uint64_t notifications() const;
  /// Returns when notifications() differs from `seen`, or when the deadline has passed.
  void wait(uint64_t seen, const Deadline& deadline);

 private:
  struct Insides;

  std::unique_ptr<Insides> insides_;
  std::atomic<uint64_t> variable_writes_{0};
};

}  // namespace tailrace
