#pragma once

#include "graph/store.h"

// For a Store that several Sessions share.

namespace tailrace {

/// While it lives, the calling thread's runs keep in `own` the state that no name shares: random
/// generators, and queues, tables and iterators that have no `shared_name`. What is in `own` hides
/// the object of the same name in `shared`.
class PrivateStore {
 public:
  PrivateStore(const Store& shared, Store& own);
  PrivateStore(const PrivateStore&) = delete;
  PrivateStore& operator=(const PrivateStore&) = delete;
  ~PrivateStore();

  /// The calling thread's `own` for that store, or null.
  static Store* before(const Store& shared);

 private:
  const Store& shared_;
  Store& own_;
  const PrivateStore* outer_;
};

void erase_container(Store& store, std::string_view container);

}  // namespace tailrace
