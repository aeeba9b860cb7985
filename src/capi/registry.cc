// What the library is, the ops that it has, and loading more of them.

#include <dlfcn.h>

#include "capi/handles.h"
#include "graph/added_op.h"
#include "graph/api_defs.h"
#include "graph/serialized.h"
#include "tensorflow/c/c_api_experimental.h"

using namespace tailrace;
using namespace tailrace::capi;

struct TF_ApiDefMap : ApiDefs {
  using ApiDefs::ApiDefs;
};

struct TF_Library {
  std::string op_list;
};

const char* TF_Version() { return TENSORFLOW_VERSION; }

TF_Buffer* TF_GetAllOpList() {
  return guarded(nullptr, [] { return new_buffer(serialized_op_list(public_ops())); });
}

TF_Buffer* TF_GetAllRegisteredKernels(TF_Status* status) {
  return guarded(status, [] { return new_buffer(serialized_kernel_list(public_ops())); });
}

TF_Buffer* TF_GetRegisteredKernelsForOp(const char* op, TF_Status* status) {
  return guarded(status, [&] {
    const OpType* type = find_op(text_of(op));
    return new_buffer(type != nullptr ? serialized_kernel_list({type}) : "");
  });
}

TF_ApiDefMap* TF_NewApiDefMap(TF_Buffer* op_list, TF_Status* status) {
  return guarded(status, [&] { return new TF_ApiDefMap(bytes_of(op_list)); });
}

void TF_DeleteApiDefMap(TF_ApiDefMap* map) { delete map; }

void TF_ApiDefMapPut(TF_ApiDefMap* map, const char* text, size_t length, TF_Status* status) {
  guarded(status, [&] { map->put(bytes_of(text, length)); });
}

TF_Buffer* TF_ApiDefMapGet(TF_ApiDefMap* map, const char* op, size_t length, TF_Status* status) {
  return guarded(status, [&] { return new_buffer(map->get(bytes_of(op, length))); });
}

TF_Library* TF_LoadLibrary(const char* path, TF_Status* status) {
  // Plugins expect it to be loaded already, as it is with TensorFlow. It lies beside this library.
  dlopen("libtensorflow_framework.so.2", RTLD_NOW);
  return guarded(status, [&] {
    return new TF_Library{serialized_op_list(load_ops(std::string(text_of(path))))};
  });
}

TF_Buffer TF_GetOpList(TF_Library* library) {
  return {library->op_list.data(), library->op_list.size(), nullptr};
}

void TF_DeleteLibraryHandle(TF_Library* library) { delete library; }

TF_Library* TF_LoadPluggableDeviceLibrary(const char* path, TF_Status* status) {
  return TF_LoadLibrary(path, status);
}

void TF_DeletePluggableDeviceLibraryHandle(TF_Library* library) { delete library; }
