// What the library is, and the ops that it has.

#include "capi/handles.h"
#include "graph/op_list.h"

using namespace tailrace;
using namespace tailrace::capi;

namespace {

TF_Buffer* buffer_of(const std::string& bytes) {
  return TF_NewBufferFromString(bytes.data(), bytes.size());
}

}  // namespace

const char* TF_Version() { return "2.19.1"; }

TF_Buffer* TF_GetAllOpList() {
  return guarded(nullptr, [] { return buffer_of(serialized_op_list()); });
}

TF_Buffer* TF_GetAllRegisteredKernels(TF_Status* status) {
  return guarded(status, [] { return buffer_of(serialized_kernel_list()); });
}
