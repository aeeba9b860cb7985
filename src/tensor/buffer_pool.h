#pragma once

#include <array>

#include "tensor/storage.h"

namespace tailrace {

/// Hands the memory of dead tensors to new ones, the most recently used first, so that a repeated
/// run allocates nothing and works in warm cache. For one thread at a time. Tensors may outlive it.
class BufferPool {
 public:
  BufferPool();
  BufferPool(const BufferPool&) = delete;
  BufferPool& operator=(const BufferPool&) = delete;
  ~BufferPool();

  /// Makes the null tensor `into` as Storage::allocate would. `size` is shape.elements().
  void allocate(Tensor& into, DType dtype, const Shape& shape, int64_t size);

  /// Makes `tensor` null, and keeps its memory if it came from here and has no other user.
  void recycle(Tensor& tensor) noexcept {
    Storage* storage = Storage::of(tensor);
    if (storage == nullptr) return;
    Storage::detach(tensor);
    const bool is_last = storage->references.load(std::memory_order_acquire) == 1;
    if (is_last && storage->pool_id_ == id_ && !storage->is_volatile_) {
      storage->next_free_ = std::exchange(free_[storage->size_class_], storage);
    } else if (is_last || storage->references.fetch_sub(1, std::memory_order_acq_rel) == 1) {
      detail::destroy(storage);
    }
  }

 private:
  static constexpr size_t kSizeClasses = 256;

  uint64_t id_;
  std::array<Storage*, kSizeClasses> free_{};
};

}  // namespace tailrace
