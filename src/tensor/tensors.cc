#include "tensor/tensors.h"

#include <algorithm>
#include <cstring>

#include "tensor/storage.h"

namespace tailrace {

Tensor uninitialized(DType dtype, Shape shape) {
  return Storage::allocate(dtype, std::move(shape));
}

Ints to_ints(const Tensor& tensor) {
  return dispatch<kIntegers>(tensor.dtype(), [&]<class T>() {
    return Ints(tensor.data<T>(), tensor.data<T>() + tensor.size());
  });
}

int64_t to_int(const Tensor& tensor) {
  return dispatch<kIntegers>(tensor.dtype(),
                             [&]<class T>() { return static_cast<int64_t>(tensor.item<T>()); });
}

double to_double(const Tensor& tensor) {
  return tensor.dtype() == kFloat32 ? tensor.item<float>() : tensor.cast(kFloat64).item<double>();
}

Tensor from_ints(std::span<const int64_t> values, DType dtype) {
  return Tensor::of<int64_t>({std::ssize(values)}, values).cast(dtype);
}

Tensor from_double(double value, DType dtype) { return Tensor::scalar(value).cast(dtype); }

Tensor rows(const Tensor& tensor, int64_t begin, int64_t end) {
  require(0 <= begin && begin <= end && end <= tensor.dim(0),
          "rows {} to {} are outside the shape {}", begin, end, tensor.shape());
  const size_t row_bytes = product(tensor.shape(), 1) * size_of(tensor.dtype());
  return Storage::view(tensor, tensor.dtype(), with_dim(tensor.shape(), 0, end - begin),
                       begin * row_bytes);
}

Tensor row(const Tensor& tensor, int64_t index) {
  Tensor one = rows(tensor, index, index + 1);
  Storage::set_shape(one, subshape(tensor.shape(), 1));
  return one;
}

void copy_elements(const Tensor& from, int64_t from_index, Tensor& to, int64_t to_index,
                   int64_t count) {
  require(from.dtype() == to.dtype(), "cannot copy {} into {}", from.dtype(), to.dtype());
  if (count <= 0) return;
  if (is_plain(from.dtype())) {
    const size_t size = size_of(from.dtype());
    std::memmove(static_cast<char*>(to.raw()) + (to_index * size),
                 static_cast<const char*>(from.raw()) + (from_index * size), count * size);
    return;
  }
  dispatch<kHandles | kString>(from.dtype(), [&]<class T>() {
    std::copy_n(from.data<T>() + from_index, count, to.data<T>() + to_index);
  });
}

void fill_zeros(Tensor& tensor) {
  if (is_plain(tensor.dtype())) {
    std::ranges::fill(tensor.bytes(), std::byte{0});
    return;
  }
  dispatch<kHandles | kString>(tensor.dtype(),
                               [&]<class T>() { std::ranges::fill(tensor.values<T>(), T()); });
}

void fill(Tensor& tensor, const Tensor& value) {
  require(value.size() == 1, "expected one value to fill with, but got shape {}", value.shape());
  if (tensor.size() == 0) return;
  // The filled part doubles up to a block that stays in the first-level cache.
  constexpr int64_t kBlock = 2048;
  copy_elements(value, 0, tensor, 0, 1);
  for (int64_t done = 1; done < tensor.size();) {
    const int64_t count = std::min({done, kBlock, tensor.size() - done});
    copy_elements(tensor, 0, tensor, done, count);
    done += count;
  }
}

bool identical(const Tensor& a, const Tensor& b) {
  if (a.dtype() != b.dtype() || a.shape() != b.shape()) return false;
  if (a.raw() == b.raw() || a.size() == 0) return true;
  if (is_plain(a.dtype())) return std::memcmp(a.raw(), b.raw(), a.size() * size_of(a.dtype())) == 0;
  return dispatch < kHandles | kString > (a.dtype(), [&]<class T>() {
                                 return std::ranges::equal(a.values<T>(), b.values<T>());
                               });
}

Tensor snapshot(Tensor tensor) {
  return Storage::is_volatile(tensor) ? tensor.clone() : std::move(tensor);
}

Tensor handle_tensor(DType dtype, Handle object) {
  Tensor tensor = uninitialized(dtype, {});
  *tensor.data<Handle>() = std::move(object);
  return tensor;
}

void fail_wrong_object(const Handle& object, std::string_view wanted) {
  invalid("expected {}, but got {}", wanted, object ? object->describe() : "an empty handle");
}

}  // namespace tailrace
