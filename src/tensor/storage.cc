#include "tensor/storage.h"

#include <sys/mman.h>

#include <cstdlib>
#include <memory>
#include <new>

#include "base/arithmetic.h"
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

}  // namespace

size_t byte_size(DType dtype, const Shape& shape) {
  require(size_of(dtype) > 0, "a tensor needs a valid dtype");
  const int64_t elements = shape.elements();
  require(elements != kUnknown, "a tensor needs a fully known shape, not {}", shape);
  return checked_mul(elements, static_cast<int64_t>(size_of(dtype)));
}

// The header and the elements share one block. calloc leaves large blocks of zeros untouched.
Storage* Storage::create(size_t bytes, bool zeroed) {
  constexpr size_t kBeyondAnyMachine = size_t{1} << 40U;
  size_t room = bytes + kAlignment;
  void* block = nullptr;
  if (bytes < kBeyondAnyMachine) {
    block = zeroed ? std::calloc(sizeof(Storage) + room, 1) : std::malloc(sizeof(Storage) + room);
  }
  if (block == nullptr) fail(Code::kResourceExhausted, "cannot allocate {} bytes", bytes);
  if (!zeroed) ask_for_huge_pages(block, room);
  auto* storage = new (block) Storage;
  void* elements = storage + 1;
  storage->data_ = std::align(kAlignment, bytes, elements, room);
  storage->bytes_ = bytes;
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
    std::destroy_n(static_cast<Handle*>(storage->data_), storage->bytes_ / sizeof(Handle));
  }
  std::free(storage);
}

}  // namespace tailrace
