#include "ops/container/elements.h"

namespace tailrace {

Fact holder_of(const Shape& element_shape, DType dtype) {
  return Fact::of_handle({Fact(element_shape, dtype)});
}

void check_dtype(const Object& holder, DType held, DType given) {
  if (held != given) invalid("{} holds {}, not {}", holder.describe(), held, given);
}

void check_shape(const Object& holder, const Shape& held, const Shape& given) {
  if (held != given && !compatible(held, given)) {
    invalid("{} holds tensors of shape {}, not {}", holder.describe(), held, given);
  }
}

void check_count(int64_t count) {
  constexpr int64_t kMost = 1 << 24;
  if (count > kMost)
    fail(Code::kResourceExhausted, "cannot hold {} tensors; the limit is {}", count, kMost);
}

void check_scalar(const Fact& fact, std::string_view what) { with_rank(fact.shape, 0, what); }

int64_t length_of(const Fact& vector, std::string_view what) {
  return with_rank(vector.shape, 1, what)[0];
}

Shape scattered_row_shape(const Fact& tensor, const Fact& indices) {
  with_rank_at_least(tensor.shape, 1, "the tensor to scatter");
  merge_dims(tensor.shape[0], length_of(indices, "indices"), "the numbers of rows and of indices");
  return subshape(tensor.shape, 1);
}

void split_rows(const Tensor& tensor, const Tensor& lengths,
                FunctionRef<void(int64_t, Tensor)> take) {
  int64_t left = tensor.dim(0);
  for (const int64_t length : lengths.values<int64_t>()) {
    require(length >= 0, "a length cannot be {}", length);
    require(length <= left, "the lengths add up to more than the {} rows", tensor.dim(0));
    left -= length;
  }
  require(left == 0, "the lengths cover only {} of the {} rows", tensor.dim(0) - left,
          tensor.dim(0));
  int64_t index = 0;
  int64_t begin = 0;
  for (const int64_t length : lengths.values<int64_t>()) {
    take(index++, rows(tensor, begin, begin + length));
    begin += length;
  }
}

void place(const Tensor& part, int64_t size, Tensor& whole, int64_t offset) {
  if (part) {
    copy_elements(part, 0, whole, offset, size);
  } else {
    Tensor gap = Storage::view(whole, whole.dtype(), {size}, offset * size_of(whole.dtype()));
    fill_zeros(gap);
  }
}

Tensor paired_handle(const Handle& object) {
  Tensor handle = uninitialized(kResource, {2});
  for (Handle& each : handle.values<Handle>()) each = object;
  return handle;
}

}  // namespace tailrace
