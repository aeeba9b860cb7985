#pragma once

#include "graph/call.h"

// What lists, tensor arrays, stacks and queues have in common.

namespace tailrace {

/// The fact of a scalar handle to tensors of this shape and dtype.
Fact holder_of(const Shape& element_shape, DType dtype);

/// These throw INVALID_ARGUMENT unless `holder`, whose elements are `held`, can take `given`.
void check_dtype(const Object& holder, DType held, DType given);
void check_shape(const Object& holder, const Shape& held, const Shape& given);

/// Throws RESOURCE_EXHAUSTED if that is too many tensors to store or to go through. Empty and unset
/// ones cost a model nothing to ask for.
void check_count(int64_t count);

void check_scalar(const Fact& fact, std::string_view what);
/// The length of a vector, which may be kUnknown.
int64_t length_of(const Fact& vector, std::string_view what);
/// Checks that `indices` has one entry for each row of `tensor`, and gives the shape of a row.
Shape scattered_row_shape(const Fact& tensor, const Fact& indices);

/// Calls take(i, rows) with views of consecutive runs of rows, of which `lengths` must cover all.
void split_rows(const Tensor& tensor, const Tensor& lengths,
                FunctionRef<void(int64_t, Tensor)> take);

/// Copies `part` to the elements of `whole` from `offset` on. A null part stands for `size` zeros.
void place(const Tensor& part, int64_t size, Tensor& whole, int64_t offset);

/// The handle of the newer ops, a resource, or of the older ones, a reference. As in TensorFlow,
/// the resource of a tensor array or a stack has shape [2].
Tensor paired_handle(const Handle& object);
/// The object behind either. T is final and has a `kKind`.
template <class T>
T& object_behind(const Tensor& handle) {
  require(handle.size() > 0, "expected {}, but got an empty tensor", T::kKind);
  const Handle& object = *handle.data<Handle>();
  auto* found = dynamic_cast<T*>(object.get());
  if (found == nullptr) fail_wrong_object(object, T::kKind);
  return *found;
}

}  // namespace tailrace
