// Eager contexts and tensor handles.

#include "capi/eager.h"

#include "graph/serialized.h"

using namespace tailrace;
using namespace tailrace::capi;

struct TFE_ContextOptions {
  ContextOptions options;
  TFE_ContextDevicePlacementPolicy policy = TFE_DEVICE_PLACEMENT_SILENT;
};

struct TFE_TensorDebugInfo {
  Shape shape;
};

TFE_ContextOptions* TFE_NewContextOptions() { return new (std::nothrow) TFE_ContextOptions; }
void TFE_DeleteContextOptions(TFE_ContextOptions* options) { delete options; }

void TFE_ContextOptionsSetConfig(TFE_ContextOptions* options, const void* config, size_t length,
                                 TF_Status* status) {
  guarded(status, [&] {
    options->options.session = SessionOptions::from_config_proto(bytes_of(config, length));
  });
}

void TFE_ContextOptionsSetAsync(TFE_ContextOptions* options, unsigned char enable) {
  options->options.async = enable != 0;
}

void TFE_ContextOptionsSetDevicePlacementPolicy(TFE_ContextOptions* options,
                                                TFE_ContextDevicePlacementPolicy policy) {
  options->policy = policy;
}

TFE_Context* TFE_NewContext(const TFE_ContextOptions* options, TF_Status* status) {
  return guarded(status, [&] {
    const TFE_ContextOptions chosen = options != nullptr ? *options : TFE_ContextOptions();
    return new TFE_Context{Context(chosen.options), chosen.policy};
  });
}

void TFE_DeleteContext(TFE_Context* context) { delete context; }

TF_DeviceList* TFE_ContextListDevices(TFE_Context* context, TF_Status* status) {
  return guarded(status, [&] { return new TF_DeviceList{context->context.devices()}; });
}

void TFE_ContextSetThreadLocalDevicePlacementPolicy(TFE_Context* context,
                                                    TFE_ContextDevicePlacementPolicy policy) {
  const std::lock_guard lock(context->mutex);
  guarded(nullptr, [&] { context->thread_policies[std::this_thread::get_id()] = policy; });
}

TFE_ContextDevicePlacementPolicy TFE_ContextGetDevicePlacementPolicy(TFE_Context* context) {
  const std::lock_guard lock(context->mutex);
  const auto own = context->thread_policies.find(std::this_thread::get_id());
  return own != context->thread_policies.end() ? own->second : context->policy;
}

void TFE_ContextAddFunction(TFE_Context* context, TF_Function* function, TF_Status* status) {
  guarded(status, [&] {
    require(function != nullptr, "the function is null");
    add_function(context->context, function->function);
  });
}

void TFE_ContextAddFunctionDef(TFE_Context* context, const char* function_def, size_t length,
                               TF_Status* status) {
  guarded(status,
          [&] { add_function(context->context, parse_function(bytes_of(function_def, length))); });
}

unsigned char TFE_ContextHasFunction(TFE_Context* context, const char* name) {
  return has_function(context->context, text_of(name));
}

void TFE_ContextRemoveFunction(TFE_Context* context, const char* name, TF_Status* status) {
  guarded(status, [&] { remove_function(context->context, text_of(name)); });
}

TFE_TensorHandle* TFE_NewTensorHandle(const TF_Tensor* tensor, TF_Status* status) {
  return guarded(status, [&] { return new TFE_TensorHandle{tensor_of(tensor)}; });
}

TFE_TensorHandle* TFE_TensorHandleCopySharingTensor(TFE_TensorHandle* handle, TF_Status* status) {
  return guarded(status, [&] { return new TFE_TensorHandle{handle_of(handle)}; });
}

TFE_TensorHandle* TFE_TensorHandleCopyToDevice(TFE_TensorHandle* handle, TFE_Context* context,
                                               const char* device, TF_Status* status) {
  return guarded(status, [&] {
    return new TFE_TensorHandle{
        context->context.copy_to_device(handle_of(handle), text_of(device))};
  });
}

void TFE_DeleteTensorHandle(TFE_TensorHandle* handle) { delete handle; }

TF_DataType TFE_TensorHandleDataType(TFE_TensorHandle* handle) {
  return to_c(handle->handle.dtype());
}

int TFE_TensorHandleNumDims(TFE_TensorHandle* handle, TF_Status* status) {
  return guarded(status, -1, [&] { return handle_of(handle).shape().rank(); });
}

int64_t TFE_TensorHandleDim(TFE_TensorHandle* handle, int index, TF_Status* status) {
  return guarded(status, kUnknown, [&] {
    const Shape shape = handle_of(handle).shape();
    require(index >= 0 && index < shape.rank(), "the shape {} has no dimension {}", shape, index);
    return shape[index];
  });
}

int64_t TFE_TensorHandleNumElements(TFE_TensorHandle* handle, TF_Status* status) {
  return guarded(status, kUnknown, [&] { return handle_of(handle).shape().elements(); });
}

const char* TFE_TensorHandleDeviceName(TFE_TensorHandle* handle, TF_Status* status) {
  return guarded(status, [&] { return handle_of(handle).device().c_str(); });
}

const char* TFE_TensorHandleBackingDeviceName(TFE_TensorHandle* handle, TF_Status* status) {
  return guarded(status, [&] { return handle_of(handle).backing_device().c_str(); });
}

TF_Tensor* TFE_TensorHandleResolve(TFE_TensorHandle* handle, TF_Status* status) {
  return guarded(status, [&] { return new TF_Tensor{shared_tensor(handle_of(handle))}; });
}

TFE_TensorDebugInfo* TFE_TensorHandleTensorDebugInfo(TFE_TensorHandle* handle, TF_Status* status) {
  return guarded(status, [&] { return new TFE_TensorDebugInfo{handle_of(handle).shape()}; });
}

void TFE_DeleteTensorDebugInfo(TFE_TensorDebugInfo* info) { delete info; }
int TFE_TensorDebugInfoOnDeviceNumDims(TFE_TensorDebugInfo* info) { return info->shape.rank(); }

int64_t TFE_TensorDebugInfoOnDeviceDim(TFE_TensorDebugInfo* info, int index) {
  return guarded(nullptr, kUnknown, [&] { return info->shape[index]; });
}
