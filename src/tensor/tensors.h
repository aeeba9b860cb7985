#pragma once

#include <memory>
#include <span>
#include <vector>

#include "tailrace/tensor.h"
#include "tensor/dtypes.h"
#include "tensor/shapes.h"

// Small operations on whole tensors that the engine needs beyond the public class.

namespace tailrace {

/// A tensor whose plain elements are not initialised. Strings are empty and handles null.
Tensor uninitialized(DType dtype, Shape shape);

/// The elements of an integer tensor of any width.
Ints to_ints(const Tensor& tensor);
/// The only element of an integer tensor, or of a real one.
int64_t to_int(const Tensor& tensor);
double to_double(const Tensor& tensor);
/// `values` as a vector, or `value` as a scalar, of any numeric dtype.
Tensor from_ints(std::span<const int64_t> values, DType dtype = kInt64);
Tensor from_double(double value, DType dtype);

/// The rows [begin, end) of the first axis, and one row without that axis. Both share memory.
Tensor rows(const Tensor& tensor, int64_t begin, int64_t end);
Tensor row(const Tensor& tensor, int64_t index);

/// Copies `count` elements between tensors of one dtype. The caller checks bounds.
void copy_elements(const Tensor& from, int64_t from_index, Tensor& to, int64_t to_index,
                   int64_t count);
/// Sets every element to zero, the empty string or the null handle.
void fill_zeros(Tensor& tensor);
/// Sets every element to the only element of `value`, which has the same dtype.
void fill(Tensor& tensor, const Tensor& value);

/// Whether dtype, shape and every bit agree. Handles must point to the same object.
bool identical(const Tensor& a, const Tensor& b);

/// `tensor`, copied if it is a view of a reference variable. Whatever keeps a tensor beyond the
/// step that received it keeps this, and whatever keeps one beyond the run also minds that a feed
/// may be borrowed.
Tensor snapshot(Tensor tensor);

/// A scalar of dtype resource or variant.
Tensor handle_tensor(DType dtype, Handle object);

[[noreturn]] void fail_wrong_object(const Handle& object, std::string_view wanted);

/// The object behind a scalar handle. T has a `kKind` such as "a variable", for the error.
template <class T>
T& object_in(const Tensor& handle) {
  const auto& object = handle.item<Handle>();
  auto* found = dynamic_cast<T*>(object.get());
  if (found == nullptr) fail_wrong_object(object, T::kKind);
  return *found;
}

}  // namespace tailrace

template <>
struct fmt::formatter<tailrace::Tensor> : tailrace::FormatByToString {};
