#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "tailrace/byte_string.h"
#include "tailrace/dtype.h"
#include "tailrace/shape.h"

namespace tailrace {

namespace detail {

/// The part of a tensor's storage that inline code needs. Not for use by programs.
struct Counted {
  std::atomic<std::int32_t> references{1};
};
void destroy(Counted* storage) noexcept;

}  // namespace detail

/// A dense, row-major array with a dtype and a known shape.
///
/// Copies share their elements, like copies of a shared_ptr; clone() makes new ones. A Session
/// never changes a tensor that it is fed, and the tensors that it returns are the caller's to
/// change. Different Tensor objects may be used from different threads even when they share
/// elements.
class Tensor {
 public:
  /// No tensor at all: its dtype is kInvalid and it converts to false.
  Tensor() = default;
  /// A tensor of zeros, or of empty strings.
  Tensor(DType dtype, Shape shape);

  template <Element T>
  static Tensor scalar(const T& value) {
    return of<T>({}, std::span(&value, 1));
  }
  static Tensor scalar(std::string_view text) { return scalar(String(text)); }

  /// A copy of `values`, whose number must suit `shape`.
  template <Element T>
  static Tensor of(Shape shape, std::span<const T> values) {
    return copy_of(dtype_of<T>, std::move(shape), values.data(), values.size());
  }
  template <Element T>
  static Tensor of(Shape shape, std::initializer_list<T> values) {
    return of<T>(std::move(shape), std::span(values.begin(), values.size()));
  }
  template <Element T>
  static Tensor of(Shape shape, const std::vector<T>& values) {
    return of<T>(std::move(shape), std::span(values));
  }
  /// A copy of `values`, of rank 1.
  template <Element T>
  static Tensor vector(const std::vector<T>& values) {
    return of<T>({static_cast<std::int64_t>(values.size())}, values);
  }

  /// A copy of raw little-endian contents, as bytes() gives them. Not for strings or handles.
  static Tensor from_bytes(DType dtype, Shape shape, std::span<const std::byte> contents);

  /// Uses the caller's memory, aligned for the element type, without reading or copying it.
  /// `release` runs once, on any thread, when the last tensor that shares it goes.
  static Tensor borrow(DType dtype, Shape shape, void* data, std::function<void()> release);

  Tensor(const Tensor& other)
      : dtype_(other.dtype_),
        size_(other.size_),
        data_(other.data_),
        storage_(other.storage_),
        shape_(other.shape_) {
    if (storage_ != nullptr) storage_->references.fetch_add(1, std::memory_order_relaxed);
  }
  Tensor(Tensor&& other) noexcept
      : dtype_(std::exchange(other.dtype_, DType::kInvalid)),
        size_(std::exchange(other.size_, 0)),
        data_(std::exchange(other.data_, nullptr)),
        storage_(std::exchange(other.storage_, nullptr)),
        shape_(std::move(other.shape_)) {}
  Tensor& operator=(const Tensor& other);
  Tensor& operator=(Tensor&& other) noexcept;
  ~Tensor() {
    if (storage_ != nullptr) release();
  }

  explicit operator bool() const noexcept { return dtype_ != DType::kInvalid; }
  DType dtype() const noexcept { return dtype_; }
  const Shape& shape() const noexcept { return shape_; }
  int rank() const noexcept { return shape_.rank(); }
  /// A negative axis counts from the end.
  std::int64_t dim(int axis) const { return shape_[axis]; }
  /// The number of elements.
  std::int64_t size() const noexcept { return size_; }

  /// The elements. Throws INVALID_ARGUMENT unless T is the dtype's C++ type; for quantized,
  /// eight-bit float and four-bit dtypes that is the integer type that stores them.
  template <Element T>
  T* data() {
    return static_cast<T*>(dtype_ == dtype_of<T> ? data_ : stored_as(dtype_of<T>));
  }
  template <Element T>
  const T* data() const {
    return static_cast<T*>(dtype_ == dtype_of<T> ? data_ : stored_as(dtype_of<T>));
  }
  template <Element T>
  std::span<T> values() {
    return {data<T>(), static_cast<std::size_t>(size_)};
  }
  template <Element T>
  std::span<const T> values() const {
    return {data<T>(), static_cast<std::size_t>(size_)};
  }
  /// The only element. Throws INVALID_ARGUMENT if there is another number of them.
  template <Element T>
  const T& item() const {
    if (size_ != 1) fail_not_single();
    return *data<T>();
  }

  /// The address of the first element, whatever its type.
  void* raw() noexcept { return data_; }
  const void* raw() const noexcept { return data_; }
  /// The raw contents. Throws INVALID_ARGUMENT for strings and handles, which have none.
  std::span<std::byte> bytes();
  std::span<const std::byte> bytes() const;

  /// The same elements under another shape, in which one dimension may be kUnknown.
  Tensor reshaped(Shape shape) const;
  /// A tensor with elements of its own.
  Tensor clone() const;
  /// The values as another numeric dtype, as by the Cast op; the same tensor if it has that dtype.
  Tensor cast(DType dtype) const;

 private:
  friend class Storage;

  static Tensor copy_of(DType dtype, Shape shape, const void* values, std::size_t count);
  void* stored_as(DType dtype) const;
  [[noreturn]] void fail_not_single() const;
  void release() noexcept;

  DType dtype_ = DType::kInvalid;
  std::int64_t size_ = 0;
  void* data_ = nullptr;
  detail::Counted* storage_ = nullptr;
  Shape shape_;
};

/// The dtype, the shape and up to `limit` elements, as in "float32[2,2] {1, 2, 3, 4}".
std::string to_string(const Tensor& tensor, std::int64_t limit = 10);

}  // namespace tailrace
