#include "graph/store.h"

#include <array>
#include <chrono>
#include <condition_variable>
#include <map>
#include <mutex>
#include <shared_mutex>

#include "base/deadline.h"
#include "graph/shared_store.h"

namespace tailrace {
namespace {

thread_local const PrivateStore* innermost_private_store = nullptr;

// Known by its address, so that no name from a graph can stand for it.
constexpr std::array<char, 1> kEveryName{};

// The private store, if it has that object.
Store* hiding(const Store& store, std::string_view container, std::string_view name) {
  Store* own = PrivateStore::before(store);
  return own != nullptr && own->find(container, name) ? own : nullptr;
}

}  // namespace

PrivateStore::PrivateStore(const Store& shared, Store& own)
    : shared_(shared), own_(own), outer_(std::exchange(innermost_private_store, this)) {}

PrivateStore::~PrivateStore() { innermost_private_store = outer_; }

Store* PrivateStore::before(const Store& shared) {
  const PrivateStore* current = innermost_private_store;
  return current != nullptr && &current->shared_ == &shared ? &current->own_ : nullptr;
}

void erase_container(Store& store, std::string_view container) {
  store.erase(container, kEveryName.data());
}

struct Store::Insides {
  using Key = std::pair<std::string, std::string>;

  // TensorFlow's name for the default container.
  static Key key(std::string_view container, std::string_view name) {
    return Key(container.empty() ? "localhost" : container, name);
  }

  std::mutex mutex;
  std::map<Key, Handle> objects;
  uint64_t notifications = 0;
  std::condition_variable notified;

  std::shared_mutex variables;
};

Store::Store() : insides_(std::make_unique<Insides>()) {}
Store::~Store() = default;

Handle Store::find_or_create(std::string_view container, std::string_view name,
                             FunctionRef<Handle()> make) {
  if (Store* own = hiding(*this, container, name))
    return own->find_or_create(container, name, make);
  const std::lock_guard lock(insides_->mutex);
  Handle& object = insides_->objects[Insides::key(container, name)];
  if (!object) object = make();
  return object;
}

Handle Store::find(std::string_view container, std::string_view name) const {
  if (const Store* own = hiding(*this, container, name)) return own->find(container, name);
  const std::lock_guard lock(insides_->mutex);
  const auto found = insides_->objects.find(Insides::key(container, name));
  return found != insides_->objects.end() ? found->second : nullptr;
}

// In both of these the objects are destroyed after the lock is released.
void Store::erase(std::string_view container, std::string_view name) {
  Store* own = hiding(*this, container, name);
  Insides& insides = *(own != nullptr ? own : this)->insides_;
  decltype(insides.objects) erased;
  const std::lock_guard lock(insides.mutex);
  const Insides::Key key = Insides::key(container, name);
  const auto goes = [&](const Insides::Key& other) {
    return name.data() == kEveryName.data() ? other.first == key.first : other == key;
  };
  auto next = insides.objects.lower_bound(key);
  while (next != insides.objects.end() && goes(next->first)) {
    erased.insert(insides.objects.extract(next++));
  }
}

void Store::clear() {
  decltype(insides_->objects) erased;
  const std::lock_guard lock(insides_->mutex);
  erased.swap(insides_->objects);
}

Store::VariableLock::VariableLock(Store& store, bool writes) : store_(store), writes_(writes) {
  if (writes) {
    store.insides_->variables.lock();
  } else {
    store.insides_->variables.lock_shared();
  }
}

Store::VariableLock::~VariableLock() {
  if (writes_) {
    store_.variable_writes_.fetch_add(1, std::memory_order_release);
    store_.insides_->variables.unlock();
  } else {
    store_.insides_->variables.unlock_shared();
  }
}

void Store::notify() {
  const std::lock_guard lock(insides_->mutex);
  ++insides_->notifications;
  insides_->notified.notify_all();
}

uint64_t Store::notifications() const {
  const std::lock_guard lock(insides_->mutex);
  return insides_->notifications;
}

void Store::wait(uint64_t seen, const Deadline& deadline) {
  std::unique_lock lock(insides_->mutex);
  const auto has_news = [&] { return insides_->notifications != seen; };
  if (deadline.is_set()) {
    insides_->notified.wait_for(lock, std::chrono::nanoseconds(deadline.nanoseconds_left()),
                                has_news);
  } else {
    insides_->notified.wait(lock, has_news);
  }
}

}  // namespace tailrace
