#pragma once

#include <thread>

#include "capi/handles.h"
#include "runtime/eager_access.h"
#include "tensorflow/c/eager/c_api.h"

struct TFE_Context {
  tailrace::Context context;
  TFE_ContextDevicePlacementPolicy policy;
  std::mutex mutex = {};
  std::map<std::thread::id, TFE_ContextDevicePlacementPolicy> thread_policies = {};
};

struct TFE_TensorHandle {
  tailrace::TensorHandle handle;
};

namespace tailrace::capi {

/// Throws for null.
inline const TensorHandle& handle_of(const TFE_TensorHandle* handle) {
  require(handle != nullptr, "a tensor handle is null");
  return handle->handle;
}

}  // namespace tailrace::capi
