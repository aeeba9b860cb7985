#include "tensor/buffer_pool.h"

#include <algorithm>
#include <bit>
#include <memory>

#include "base/arithmetic.h"
#include "tensor/fence.h"

namespace tailrace {
namespace {

// Sizes are rounded up to three significant bits, which gives four classes for each doubling and
// bounds what ever-changing shapes can leave in a pool.
constexpr int kClassesPerDoubling = 4;
constexpr size_t kSmallest = 64;
// A large tensor may take a buffer up to eight times its size. A network's later, smaller layers
// then reuse the memory of its first ones.
constexpr size_t kLarge = size_t{32} << 10U;
constexpr size_t kLargerClassesTried = 3 * size_t{kClassesPerDoubling};

std::atomic<uint64_t> next_pool_id{1};

// Threads share a tensor in order. If it stands in the middle of its buffer, each half goes to the
// cores that had that half of the last one, and little has to be taken from the others' caches.
void* centered(void* room, size_t capacity, size_t bytes) {
  size_t left = capacity + Storage::kAlignment;
  std::align(Storage::kAlignment, capacity, room, left);
  return static_cast<char*>(room) + ((capacity - bytes) / 2 & ~(Storage::kAlignment - 1));
}

}  // namespace

BufferPool::BufferPool() : id_(next_pool_id++) {}

BufferPool::~BufferPool() {
  for (Storage* storage : free_) {
    while (storage != nullptr) detail::destroy(std::exchange(storage, storage->next_free_));
  }
}

void BufferPool::allocate(Tensor& into, DType dtype, const Shape& shape, int64_t size) {
  if (!is_plain(dtype)) {
    into = Storage::allocate(dtype, shape);
    return;
  }
  const size_t bytes = checked_mul(size, static_cast<int64_t>(size_of(dtype)));
  const size_t last_byte = std::max(bytes, kSmallest) - 1;
  const size_t shift = std::bit_width(last_byte) - 3;
  const size_t leading_bits = last_byte >> shift;
  const size_t size_class = (shift * kClassesPerDoubling) + leading_bits - kClassesPerDoubling;

  const auto hand_out = [&](Storage* storage) {
    if (storage->bytes_ >= kLarge) storage->data_ = centered(storage + 1, storage->bytes_, bytes);
    fence(storage + 1, storage->bytes_ + Storage::kAlignment, storage->data_, bytes);
    storage->attach(into, dtype, shape, size);
  };

  const size_t last_tried =
      std::min(size_class + (bytes >= kLarge ? kLargerClassesTried : 0), kSizeClasses - 1);
  for (size_t tried = size_class; tried <= last_tried; ++tried) {
    if (Storage* storage = free_[tried]) {
      free_[tried] = storage->next_free_;
      hand_out(storage);
      return;
    }
  }
  Storage* storage = nullptr;
  try {
    storage = Storage::create((leading_bits + 1) << shift, false);
  } catch (const Error&) {  // Buffers of other sizes may be what takes up the room.
    for (Storage*& idle : free_) {
      while (idle != nullptr) detail::destroy(std::exchange(idle, idle->next_free_));
    }
    into = Storage::allocate(dtype, shape);
    return;
  }
  storage->pool_id_ = id_;
  storage->size_class_ = static_cast<uint8_t>(size_class);
  hand_out(storage);
}

}  // namespace tailrace
