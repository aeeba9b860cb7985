// Tensors and their strings.

#include "capi/handles.h"
#include "graph/serialized.h"

using namespace tailrace;
using namespace tailrace::capi;

namespace {

static_assert(sizeof(TF_TString) == sizeof(String));

String& from_c(const TF_TString* string) {
  return *reinterpret_cast<String*>(const_cast<TF_TString*>(string));
}

Shape shape_within(DType dtype, const int64_t* dims, int num_dims, size_t length) {
  Shape shape(items(dims, num_dims));
  require(byte_size(dtype, shape) <= length, "{} bytes are too few for {}{}", length, dtype, shape);
  return shape;
}

bool is_aligned(const void* data) {
  return reinterpret_cast<uintptr_t>(data) % Storage::kAlignment == 0;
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
    return new TF_Tensor{is_aligned(data) || dtype == kString ? std::move(tensor) : tensor.clone()};
  });
}

void TF_DeleteTensor(TF_Tensor* tensor) { delete tensor; }

TF_DataType TF_TensorType(const TF_Tensor* tensor) { return to_c(tensor->tensor.dtype()); }

int TF_NumDims(const TF_Tensor* tensor) { return tensor->tensor.rank(); }

int64_t TF_Dim(const TF_Tensor* tensor, int index) {
  return index >= 0 && index < tensor->tensor.rank() ? tensor->tensor.dim(index) : -1;
}

int64_t TF_TensorElementCount(const TF_Tensor* tensor) { return tensor->tensor.size(); }

size_t TF_TensorByteSize(const TF_Tensor* tensor) {
  return tensor->tensor.size() * size_of(tensor->tensor.dtype());
}

void* TF_TensorData(const TF_Tensor* tensor) { return const_cast<void*>(tensor->tensor.raw()); }

size_t TF_TensorDefaultAlignment() { return Storage::kAlignment; }
bool TF_TensorIsAligned(const TF_Tensor* tensor) { return is_aligned(tensor->tensor.raw()); }

TF_Tensor* TF_TensorMaybeMove(TF_Tensor* tensor) {
  return Storage::is_exclusive(tensor->tensor) ? tensor : nullptr;
}

void TF_SetShape(TF_Tensor* tensor, const int64_t* dims, int num_dims) {
  guarded(nullptr, [&] { tensor->tensor = tensor->tensor.reshaped(Shape(items(dims, num_dims))); });
}

void TF_TensorBitcastFrom(const TF_Tensor* from, TF_DataType type, TF_Tensor* to,
                          const int64_t* dims, int num_dims, TF_Status* status) {
  guarded(status, [&] {
    const Tensor& source = tensor_of(from);
    const DType dtype = dtype_from_number(type);
    const Shape shape(items(dims, num_dims));
    const bool is_castable =
        dtype == source.dtype() || (is_plain(dtype) && is_plain(source.dtype()));
    require(is_castable && byte_size(dtype, shape) == TF_TensorByteSize(from),
            "the bytes of {}{} cannot be seen as {}{}", source.dtype(), source.shape(), dtype,
            shape);
    to->tensor = Storage::view(source, dtype, shape);
  });
}

void TF_TensorFromProto(const TF_Buffer* from, TF_Tensor* to, TF_Status* status) {
  guarded(status, [&] { to->tensor = parse_tensor(bytes_of(from)); });
}

void TF_StringInit(TF_TString* string) { *string = {}; }

void TF_StringCopy(TF_TString* string, const char* bytes, size_t size) {
  guarded(nullptr, [&] { from_c(string) = bytes_of(bytes, size); });
}

void TF_StringAssignView(TF_TString* string, const char* bytes, size_t size) {
  TF_StringDealloc(string);
  *string = {{size * 4 + TF_TSTR_VIEW, reinterpret_cast<uintptr_t>(bytes), 0}};
}

TF_TString_Type TF_StringGetType(const TF_TString* string) {
  return static_cast<TF_TString_Type>(string->opaque[0] & TF_TSTR_TYPE_MASK);
}

size_t TF_StringGetCapacity(const TF_TString* string) {
  // In place, one byte has the size and one the final NUL.
  if (TF_StringGetType(string) == TF_TSTR_SMALL) return sizeof(TF_TString) - 2;
  return TF_StringGetType(string) == TF_TSTR_LARGE ? string->opaque[1] : 0;
}

const char* TF_StringGetDataPointer(const TF_TString* string) {
  return from_c(string).view().data();
}

size_t TF_StringGetSize(const TF_TString* string) { return from_c(string).size(); }
void TF_StringDealloc(TF_TString* string) { from_c(string) = String(); }
