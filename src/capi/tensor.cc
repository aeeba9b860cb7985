// Tensors and their strings.

#include <algorithm>

#include "capi/handles.h"

using namespace tailrace;
using namespace tailrace::capi;

namespace {

static_assert(sizeof(TF_TString) == sizeof(String));

String& from_c(const TF_TString* string) {
  return *reinterpret_cast<String*>(const_cast<TF_TString*>(string));
}

Shape shape_within(DType dtype, const int64_t* dims, int num_dims, size_t length) {
  Shape shape(std::span(dims, std::max(num_dims, 0)));
  require(byte_size(dtype, shape) <= length, "{} bytes are too few for {}{}", length, dtype, shape);
  return shape;
}

}  // namespace

size_t TF_DataTypeSize(TF_DataType type) {
  return guarded(nullptr, [&] {
    const DType dtype = dtype_from_number(type);
    return is_plain(dtype) ? size_of(dtype) : 0;
  });
}

TF_Tensor* TF_AllocateTensor(TF_DataType type, const int64_t* dims, int num_dims, size_t length) {
  return guarded(nullptr, [&] {
    const DType dtype = dtype_from_number(type);
    const Shape shape = shape_within(dtype, dims, num_dims, length);
    // A caller that asks for more bytes than the shape needs may write to all of them.
    const auto room = static_cast<int64_t>((length + size_of(dtype) - 1) / size_of(dtype));
    return new TF_Tensor{Storage::view(uninitialized(dtype, {room}), dtype, shape)};
  });
}

TF_Tensor* TF_NewTensor(TF_DataType type, const int64_t* dims, int num_dims, void* data,
                        size_t length, void (*deallocator)(void*, size_t, void*),
                        void* deallocator_arg) {
  return guarded(nullptr, [&] {
    // Whichever way this goes, the deallocator runs when the last copy of `owner` does.
    const std::shared_ptr<void> owner(data, [=](void* memory) {
      if (deallocator != nullptr) deallocator(memory, length, deallocator_arg);
    });
    const DType dtype = dtype_from_number(type);
    require(!kHandles.has(dtype), "a handle cannot be made from bytes");
    Tensor tensor =
        Tensor::borrow(dtype, shape_within(dtype, dims, num_dims, length), data, [owner] {});
    // Strings may be filled in later, so they are never copied.
    const bool is_aligned = reinterpret_cast<uintptr_t>(data) % Storage::kAlignment == 0;
    return new TF_Tensor{is_aligned || dtype == kString ? std::move(tensor) : tensor.clone()};
  });
}

void TF_DeleteTensor(TF_Tensor* tensor) { delete tensor; }

TF_DataType TF_TensorType(const TF_Tensor* tensor) {
  return static_cast<TF_DataType>(tensor->tensor.dtype());
}

int TF_NumDims(const TF_Tensor* tensor) { return tensor->tensor.rank(); }

int64_t TF_Dim(const TF_Tensor* tensor, int index) {
  return index >= 0 && index < tensor->tensor.rank() ? tensor->tensor.dim(index) : -1;
}

int64_t TF_TensorElementCount(const TF_Tensor* tensor) { return tensor->tensor.size(); }

size_t TF_TensorByteSize(const TF_Tensor* tensor) {
  return tensor->tensor.size() * size_of(tensor->tensor.dtype());
}

void* TF_TensorData(const TF_Tensor* tensor) { return const_cast<void*>(tensor->tensor.raw()); }

void TF_StringInit(TF_TString* string) { *string = {}; }

void TF_StringCopy(TF_TString* string, const char* bytes, size_t size) {
  guarded(nullptr, [&] { from_c(string) = std::string_view(bytes, size); });
}

const char* TF_StringGetDataPointer(const TF_TString* string) {
  return from_c(string).view().data();
}

size_t TF_StringGetSize(const TF_TString* string) { return from_c(string).size(); }
void TF_StringDealloc(TF_TString* string) { from_c(string) = String(); }
