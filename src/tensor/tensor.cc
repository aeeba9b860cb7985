#include "tailrace/tensor.h"

#include <algorithm>
#include <memory>

#include "tensor/device_memory.h"
#include "tensor/tensors.h"

namespace tailrace {

Tensor::Tensor(DType dtype, Shape shape)
    : Tensor(Storage::make_tensor(dtype, std::move(shape), true)) {}

Tensor Tensor::copy_of(DType dtype, Shape shape, const void* values, size_t count) {
  require(std::cmp_equal(shape.elements(), count), "{} values do not fill the shape {}", count,
          shape);
  Tensor tensor = uninitialized(dtype, std::move(shape));
  Tensor source = tensor;
  source.data_ = const_cast<void*>(values);
  copy_elements(source, 0, tensor, 0, tensor.size());
  return tensor;
}

Tensor Tensor::from_bytes(DType dtype, Shape shape, std::span<const std::byte> contents) {
  require(is_plain(dtype), "a {} tensor has no raw contents", dtype);
  const size_t bytes = byte_size(dtype, shape);
  require(bytes == contents.size(), "a tensor of {}{} takes {} bytes, but {} were given", dtype,
          shape, bytes, contents.size());
  Tensor tensor = copy_of(dtype, std::move(shape), contents.data(), bytes / size_of(dtype));
  if (dtype == kBool) {  // Any other byte than 0 and 1 in a bool is undefined behaviour.
    for (std::byte& byte : tensor.bytes()) byte = std::min(byte, std::byte{1});
  }
  return tensor;
}

Tensor Tensor::borrow(DType dtype, Shape shape, void* data, std::function<void()> release) {
  const size_t bytes = byte_size(dtype, shape);
  auto owned_release = std::make_unique<std::function<void()>>(std::move(release));
  Storage* storage = Storage::create(0, false);
  if (bytes > 0) storage->data_ = data;
  storage->release_ = owned_release.release();
  Tensor tensor;
  storage->attach(tensor, dtype, {}, shape.elements());
  tensor.shape_ = std::move(shape);
  return tensor;
}

Tensor& Tensor::operator=(const Tensor& other) { return *this = Tensor(other); }

Tensor& Tensor::operator=(Tensor&& other) noexcept {
  if (this == &other) return *this;
  // Released last, since it may be what keeps `other` alive.
  detail::Counted* old = std::exchange(storage_, std::exchange(other.storage_, nullptr));
  dtype_ = std::exchange(other.dtype_, kInvalid);
  size_ = std::exchange(other.size_, 0);
  data_ = std::exchange(other.data_, nullptr);
  shape_ = std::move(other.shape_);
  if (old != nullptr && old->references.fetch_sub(1, std::memory_order_acq_rel) == 1) {
    detail::destroy(old);
  }
  return *this;
}

void Tensor::release() noexcept {
  if (storage_->references.fetch_sub(1, std::memory_order_acq_rel) == 1) detail::destroy(storage_);
}

void* Tensor::stored_as(DType dtype) const {
  require(storage_dtype(dtype_) == dtype, "a {} tensor cannot be read as {}", dtype_, dtype);
  return data_;
}

void Tensor::fail_not_single() const {
  invalid("expected a single value, but got a tensor of shape {}", shape_);
}

std::span<std::byte> Tensor::bytes() {
  return {static_cast<std::byte*>(data_), std::as_const(*this).bytes().size()};
}

std::span<const std::byte> Tensor::bytes() const {
  require(is_plain(dtype_), "a {} tensor has no raw contents", dtype_);
  return {static_cast<const std::byte*>(data_), size_ * size_of(dtype_)};
}

Tensor Tensor::reshaped(Shape shape) const {
  if (std::ranges::count(shape, kUnknown) == 1) {
    const auto axis = static_cast<int>(std::ranges::find(shape, kUnknown) - shape.begin());
    const int64_t others = without_dim(shape, axis).elements();
    if (others > 0 && size_ % others == 0) shape.set(axis, size_ / others);
  }
  require(shape.elements() == size_, "cannot reshape {} to {}", shape_, shape);
  return Storage::view(*this, dtype_, std::move(shape));
}

Tensor Tensor::clone() const {
  if (DeviceMemory* device = Storage::device_of(*this)) return device->copy_of(*this);
  return *this ? copy_of(dtype_, shape_, data_, size_) : Tensor();
}

}  // namespace tailrace
