#include "python/arrays.h"

#define NPY_NO_DEPRECATED_API NPY_1_7_API_VERSION
#include <numpy/arrayobject.h>

#include <cstring>

#include "tensor/storage.h"

namespace tailrace::python {
namespace {

// Below this, a copy costs less than sharing does.
constexpr size_t kSmallestShared = 4096;

bool is_widened(DType dtype) { return (kFloat8s | kBFloat16).has(dtype); }

int numpy_type(DType dtype) {
  static constexpr std::pair<DTypes, int> kTypes[] = {
      {kFloat8s | kBFloat16 | kFloat32, NPY_FLOAT32},
      {kInt32 | kQInt32, NPY_INT32},
      {kInt64, NPY_INT64},
      {kFloat64, NPY_FLOAT64},
      {kBool, NPY_BOOL},
      {kString, NPY_OBJECT},
      {kUInt8 | kQUInt8 | DType::kUInt4, NPY_UINT8},
      {kInt8 | kQInt8 | DType::kInt4, NPY_INT8},
      {kInt16 | kQInt16, NPY_INT16},
      {kUInt16 | kQUInt16, NPY_UINT16},
      {kUInt32, NPY_UINT32},
      {kUInt64, NPY_UINT64},
      {kFloat16, NPY_FLOAT16},
      {kComplex64, NPY_COMPLEX64},
      {kComplex128, NPY_COMPLEX128}};
  for (const auto& [dtypes, type] : kTypes) {
    if (dtypes.has(dtype)) return type;
  }
  invalid("a tensor of dtype {} cannot pass to or from NumPy", dtype);
}

nb::object owned(PyObject* result) {
  if (result == nullptr) throw nb::python_error();
  return nb::steal(result);
}

PyArrayObject* array_in(nb::handle object) {
  return reinterpret_cast<PyArrayObject*>(object.ptr());
}

nb::object as_array(nb::handle value, DType dtype) {
  return owned(PyArray_FromAny(value.ptr(), PyArray_DescrFromType(numpy_type(dtype)), 0, 0,
                               NPY_ARRAY_CARRAY_RO | NPY_ARRAY_FORCECAST, nullptr));
}

Shape shape_of(PyArrayObject* array) {
  return Shape(std::span<const int64_t>(PyArray_DIMS(array), PyArray_NDIM(array)));
}

String to_byte_string(nb::handle item) {
  if (PyBytes_Check(item.ptr())) return String(view_of(nb::borrow<nb::bytes>(item)));
  if (PyUnicode_Check(item.ptr())) return to_byte_string(item.attr("encode")());
  throw nb::type_error(
      fmt::format("expected a string, but got {}", nb::repr(item).c_str()).c_str());
}

Tensor copy_of(PyArrayObject* array, DType dtype) {
  Tensor tensor = uninitialized(is_widened(dtype) ? kFloat32 : dtype, shape_of(array));
  if (dtype == kString) {
    auto* const* item = static_cast<PyObject* const*>(PyArray_DATA(array));
    for (String& text : tensor.values<String>()) text = to_byte_string(*item++);
  } else if (tensor.size() > 0) {
    std::memcpy(tensor.raw(), PyArray_DATA(array), tensor.bytes().size());
  }
  return is_widened(dtype) ? tensor.cast(dtype) : tensor;
}

nb::object new_array(const Tensor& like, void* data) {
  return owned(PyArray_New(&PyArray_Type, like.rank(), like.shape().begin(),
                           numpy_type(like.dtype()), nullptr, data, 0,
                           data != nullptr ? NPY_ARRAY_CARRAY : 0, nullptr));
}

}  // namespace

void import_numpy() {
  if (PyArray_ImportNumPyAPI() < 0) throw nb::python_error();
}

Tensor to_tensor(nb::handle value, DType dtype) {
  return copy_of(array_in(as_array(value, dtype)), dtype);
}

Tensor borrow_tensor(nb::handle value, DType dtype, std::vector<nb::object>& lenders) {
  const nb::object object = as_array(value, dtype);
  PyArrayObject* array = array_in(object);
  if (dtype == kString || is_widened(dtype) ||
      std::cmp_less(PyArray_NBYTES(array), kSmallestShared)) {
    return copy_of(array, dtype);
  }
  lenders.push_back(object);
  Tensor tensor = Tensor::borrow(dtype, shape_of(array), PyArray_DATA(array), [] {});
  Storage::mark_volatile(tensor);  // So that whatever keeps it takes a snapshot.
  return tensor;
}

nb::object to_numpy(Tensor tensor) {
  if (is_widened(tensor.dtype())) tensor = tensor.cast(kFloat32);
  numpy_type(tensor.dtype());  // Refuses handles.
  const bool is_shared = tensor.dtype() != kString && tensor.bytes().size() >= kSmallestShared &&
                         Storage::is_exclusive(tensor);
  nb::object array = new_array(tensor, is_shared ? tensor.raw() : nullptr);
  if (is_shared) {
    nb::capsule owner(new Tensor(std::move(tensor)),
                      [](void* kept) noexcept { delete static_cast<Tensor*>(kept); });
    PyArray_SetBaseObject(array_in(array), owner.release().ptr());
  } else if (tensor.dtype() == kString) {
    auto** item = static_cast<PyObject**>(PyArray_DATA(array_in(array)));
    for (const String& text : tensor.values<String>()) {
      Py_XDECREF(std::exchange(*item++, bytes_of(text).release().ptr()));
    }
  } else if (tensor.size() > 0) {
    std::memcpy(PyArray_DATA(array_in(array)), tensor.raw(), tensor.bytes().size());
  }
  return owned(PyArray_Return(array_in(array.release())));
}

}  // namespace tailrace::python
