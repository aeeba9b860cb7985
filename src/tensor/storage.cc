#include "tensor/storage.h"

#include <sys/mman.h>

#include <cstdlib>
#include <memory>
#include <new>

#include "base/allowance.h"
#include "base/arithmetic.h"
#include "base/heap.h"
#include "tensor/fence.h"
#include "tensor/shapes.h"

namespace tailrace {

namespace {

// They take a fraction of the time to fill, and spare the address cache while weights stream by.
void ask_for_huge_pages(void* block, size_t bytes) {
  constexpr size_t kHugePage = size_t{2} << 20U;
  if (std::align(kHugePage, kHugePage, block, bytes) != nullptr) {
    madvise(block, bytes - (bytes % kHugePage), MADV_HUGEPAGE);
  }
}

void free_block(Storage* storage) {
  Charge* charge = reinterpret_cast<Charge*>(storage) - 1;
  std::destroy_at(charge);
  std::free(charge);
}

}  // namespace

size_t byte_size(DType dtype, const Shape& shape) {
  require(size_of(dtype) > 0, "a tensor needs a valid dtype");
  const int64_t elements = shape.elements();
  require(elements != kUnknown, "a tensor needs a fully known shape, not {}", shape);
  return checked_mul(elements, static_cast<int64_t>(size_of(dtype)));
}

// A Charge, the header and the elements share one block. calloc leaves large blocks of zeros
// untouched.
Storage* Storage::create(size_t bytes, bool zeroed, size_t elsewhere) {
  size_t room = bytes + kAlignment;
  const size_t total = sizeof(Charge) + sizeof(Storage) + room;
  Charge charge(total + elsewhere);
  void* block = zeroed ? std::calloc(total, 1) : std::malloc(total);
  if (block == nullptr) fail(Code::kResourceExhausted, "cannot allocate {} bytes", bytes);
  if (!zeroed) ask_for_huge_pages(block, room);
  auto* storage = new (new (block) Charge(std::move(charge)) + 1) Storage;
  void* elements = storage + 1;
  storage->data_ = std::align(kAlignment, bytes, elements, room);
  storage->bytes_ = bytes;
  fence(storage + 1, bytes + kAlignment, storage->data_, bytes);
  return storage;
}

Tensor Storage::make_tensor(DType dtype, Shape shape, bool zeroed) {
  // Zeroed bytes are an empty String and a null Handle.
  Storage* storage = create(byte_size(dtype, shape), zeroed || !is_plain(dtype));
  if (!is_plain(dtype)) storage->object_dtype_ = dtype;
  Tensor tensor;
  storage->attach(tensor, dtype, {}, shape.elements());
  tensor.shape_ = std::move(shape);
  return tensor;
}

Tensor Storage::allocate(DType dtype, Shape shape) {
  return make_tensor(dtype, std::move(shape), false);
}

Tensor Storage::on_device(DeviceMemory& device, DType dtype, const Shape& shape, void* data,
                          std::function<void()> release) {
  auto owned_release = std::make_unique<std::function<void()>>(std::move(release));
  Storage* storage = create(0, false, byte_size(dtype, shape));
  storage->data_ = data;
  storage->device_ = &device;
  storage->release_ = owned_release.release();
  Tensor tensor;
  storage->attach(tensor, dtype, shape, shape.elements());
  return tensor;
}

Tensor Storage::view(const Tensor& base, DType dtype, Shape shape, size_t byte_offset) {
  Tensor view = base;
  view.dtype_ = dtype;
  view.size_ = shape.elements();
  view.shape_ = std::move(shape);
  view.data_ = static_cast<char*>(view.data_) + byte_offset;
  return view;
}

void detail::destroy(Counted* counted) noexcept {
  auto* storage = static_cast<Storage*>(counted);
  if (storage->release_ != nullptr) {
    if (*storage->release_) (*storage->release_)();
    delete storage->release_;
  } else if (storage->object_dtype_ == kString) {
    std::destroy_n(static_cast<String*>(storage->data_), storage->bytes_ / sizeof(String));
  } else if (storage->object_dtype_ != kInvalid) {
    // Objects hold tensors of further objects, in chains of any length. Taking those in turn, and
    // not one within another, spares the stack.
    thread_local Storage* waiting = nullptr;
    thread_local bool is_busy = false;
    storage->next_free_ = std::exchange(waiting, storage);
    if (std::exchange(is_busy, true)) return;
    while (waiting != nullptr) {
      storage = std::exchange(waiting, waiting->next_free_);
      std::destroy_n(static_cast<Handle*>(storage->data_), storage->bytes_ / sizeof(Handle));
      free_block(storage);
    }
    is_busy = false;
    return;
  }
  note_freed(storage->bytes_);
  free_block(storage);
}

}  // namespace tailrace
