#pragma once

#include <functional>

#include "tailrace/tensor.h"
#include "tensor/dtypes.h"

namespace tailrace {

class BufferPool;
class DeviceMemory;

/// The counted memory behind tensors, and the engine's access to a Tensor's insides.
class Storage : public detail::Counted {
 public:
  static constexpr size_t kAlignment = 64;

  /// A tensor whose plain elements are not initialised. Strings are empty and handles null.
  static Tensor allocate(DType dtype, Shape shape);

  /// A tensor in a device's memory. `release` runs when the last tensor that shares it goes.
  static Tensor on_device(DeviceMemory& device, DType dtype, const Shape& shape, void* data,
                          std::function<void()> release);
  /// Null for a tensor on the host.
  static DeviceMemory* device_of(const Tensor& tensor) noexcept {
    return tensor.storage_ != nullptr ? of(tensor)->device_ : nullptr;
  }

  /// Shares the memory of `base`, from `byte_offset` into its elements. The caller checks bounds.
  static Tensor view(const Tensor& base, DType dtype, Shape shape, size_t byte_offset = 0);

  /// Makes the null tensor `into` share all of `from` under a shape with as many elements.
  static void share(const Tensor& from, const Shape& shape, Tensor& into) {
    of(from)->attach(into, from.dtype_, shape, from.size_);
    into.data_ = from.data_;
    from.storage_->references.fetch_add(1, std::memory_order_relaxed);
  }

  /// Gives `tensor` another shape with as many elements.
  static void set_shape(Tensor& tensor, const Shape& shape) { tensor.shape_ = shape; }

  /// Whether nobody else can see the tensor's elements, so that they may be overwritten.
  static bool is_exclusive(const Tensor& tensor) noexcept {
    const Storage* storage = of(tensor);
    return storage != nullptr && storage->references.load(std::memory_order_acquire) == 1 &&
           (storage->release_ == nullptr || storage->device_ != nullptr);
  }

  /// Whether the elements are a reference variable's, which assignments change in place.
  static bool is_volatile(const Tensor& tensor) noexcept {
    return tensor.storage_ != nullptr && of(tensor)->is_volatile_;
  }
  /// `tensor` must be exclusive.
  static void mark_volatile(Tensor& tensor) noexcept { of(tensor)->is_volatile_ = true; }

 private:
  friend class Tensor;
  friend class BufferPool;
  friend void detail::destroy(detail::Counted* storage) noexcept;

  static Storage* of(const Tensor& tensor) noexcept {
    return static_cast<Storage*>(tensor.storage_);
  }
  /// `elsewhere` counts against the limit on memory too.
  static Storage* create(size_t bytes, bool zeroed, size_t elsewhere = 0);
  static Tensor make_tensor(DType dtype, Shape shape, bool zeroed);
  /// Points the null `tensor` at all of this storage, and takes over one reference.
  void attach(Tensor& tensor, DType dtype, const Shape& shape, int64_t size) {
    tensor.shape_ = shape;
    tensor.dtype_ = dtype;
    tensor.size_ = size;
    tensor.data_ = data_;
    tensor.storage_ = this;
  }
  /// Makes `tensor` null and leaves its reference with the caller.
  static void detach(Tensor& tensor) noexcept {
    tensor.dtype_ = kInvalid;
    tensor.size_ = 0;
    tensor.data_ = nullptr;
    tensor.storage_ = nullptr;
  }

  bool is_volatile_ = false;
  DType object_dtype_ = kInvalid;  // Set where the elements need destroying.
  uint8_t size_class_ = 0;
  void* data_ = nullptr;
  size_t bytes_ = 0;
  uint64_t pool_id_ = 0;
  Storage* next_free_ = nullptr;
  std::function<void()>* release_ = nullptr;  // Owned. Set where the memory is borrowed.
  DeviceMemory* device_ = nullptr;
};

/// The bytes that a tensor of this dtype and known shape takes. Throws if that overflows.
size_t byte_size(DType dtype, const Shape& shape);

}  // namespace tailrace
