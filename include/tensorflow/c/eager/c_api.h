/* Eager execution: running ops one at a time, with no graph. Contexts and handles are thread-safe.
 * They, ops and tensors may be deleted in any order. */

#ifndef TENSORFLOW_C_EAGER_C_API_H_
#define TENSORFLOW_C_EAGER_C_API_H_

#include "tensorflow/c/c_api.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct TFE_ContextOptions TFE_ContextOptions;
typedef struct TFE_Context TFE_Context;
typedef struct TFE_TensorHandle TFE_TensorHandle;
typedef struct TFE_TensorDebugInfo TFE_TensorDebugInfo;
typedef struct TFE_Op TFE_Op;

/* ---- Contexts hold variables, tables and functions. */

/* All devices share one memory, so a policy is remembered but has no effect. */
typedef enum TFE_ContextDevicePlacementPolicy {
  TFE_DEVICE_PLACEMENT_EXPLICIT = 0,
  TFE_DEVICE_PLACEMENT_WARN = 1,
  TFE_DEVICE_PLACEMENT_SILENT = 2,
  TFE_DEVICE_PLACEMENT_SILENT_FOR_INT32 = 3
} TFE_ContextDevicePlacementPolicy;

TFE_ContextOptions* TFE_NewContextOptions(void);
void TFE_DeleteContextOptions(TFE_ContextOptions* options);
/* Takes a serialized ConfigProto. */
void TFE_ContextOptionsSetConfig(TFE_ContextOptions* options, const void* config, size_t length,
                                 TF_Status* status);
/* With this TFE_Execute returns at once, and an op's error comes from the handles of its results.
 */
void TFE_ContextOptionsSetAsync(TFE_ContextOptions* options, unsigned char enable);
void TFE_ContextOptionsSetDevicePlacementPolicy(TFE_ContextOptions* options,
                                                TFE_ContextDevicePlacementPolicy policy);

TFE_Context* TFE_NewContext(const TFE_ContextOptions* options, TF_Status* status);
void TFE_DeleteContext(TFE_Context* context);
TF_DeviceList* TFE_ContextListDevices(TFE_Context* context, TF_Status* status);
void TFE_ContextSetThreadLocalDevicePlacementPolicy(TFE_Context* context,
                                                    TFE_ContextDevicePlacementPolicy policy);
TFE_ContextDevicePlacementPolicy TFE_ContextGetDevicePlacementPolicy(TFE_Context* context);

void TFE_ContextAddFunction(TFE_Context* context, TF_Function* function, TF_Status* status);
void TFE_ContextAddFunctionDef(TFE_Context* context, const char* function_def, size_t length,
                               TF_Status* status);
unsigned char TFE_ContextHasFunction(TFE_Context* context, const char* name);
/* No call of it may be unfinished. */
void TFE_ContextRemoveFunction(TFE_Context* context, const char* name, TF_Status* status);

/* These have nothing to do here. */
void TFE_ContextClearCaches(TFE_Context* context);
void TFE_ContextStartStep(TFE_Context* context);
void TFE_ContextEndStep(TFE_Context* context);
void TFE_ContextEnableRunMetadata(TFE_Context* context);
void TFE_ContextDisableRunMetadata(TFE_Context* context);
/* These answer TF_UNIMPLEMENTED. */
void TFE_ContextExportRunMetadata(TFE_Context* context, TF_Buffer* run_metadata, TF_Status* status);
void TFE_ContextSetServerDef(TFE_Context* context, int keep_alive_seconds, const void* server_def,
                             size_t length, TF_Status* status);

/* ---- Handles stand for tensors. The calls about a shape or a value wait until it is computed. */

/* Shares the tensor's elements. */
TFE_TensorHandle* TFE_NewTensorHandle(const TF_Tensor* tensor, TF_Status* status);
TFE_TensorHandle* TFE_TensorHandleCopySharingTensor(TFE_TensorHandle* handle, TF_Status* status);
TFE_TensorHandle* TFE_TensorHandleCopyToDevice(TFE_TensorHandle* handle, TFE_Context* context,
                                               const char* device, TF_Status* status);
void TFE_DeleteTensorHandle(TFE_TensorHandle* handle);

TF_DataType TFE_TensorHandleDataType(TFE_TensorHandle* handle);
int TFE_TensorHandleNumDims(TFE_TensorHandle* handle, TF_Status* status);
int64_t TFE_TensorHandleDim(TFE_TensorHandle* handle, int index, TF_Status* status);
int64_t TFE_TensorHandleNumElements(TFE_TensorHandle* handle, TF_Status* status);
/* Where the op that made it ran, and where its elements are. */
const char* TFE_TensorHandleDeviceName(TFE_TensorHandle* handle, TF_Status* status);
const char* TFE_TensorHandleBackingDeviceName(TFE_TensorHandle* handle, TF_Status* status);
/* The caller owns the tensor, but it shares the handle's elements, so leave those as they are. */
TF_Tensor* TFE_TensorHandleResolve(TFE_TensorHandle* handle, TF_Status* status);

/* Its shape in memory, which is its shape. */
TFE_TensorDebugInfo* TFE_TensorHandleTensorDebugInfo(TFE_TensorHandle* handle, TF_Status* status);
void TFE_DeleteTensorDebugInfo(TFE_TensorDebugInfo* info);
int TFE_TensorDebugInfoOnDeviceNumDims(TFE_TensorDebugInfo* info);
int64_t TFE_TensorDebugInfoOnDeviceDim(TFE_TensorDebugInfo* info, int index);

/* ---- An op is a call that is being put together, by one thread. A fault in a call that has no
 * status is reported by TFE_Execute. */

TFE_Op* TFE_NewOp(TFE_Context* context, const char* op_or_function, TF_Status* status);
void TFE_DeleteOp(TFE_Op* op);
const char* TFE_OpGetName(const TFE_Op* op, TF_Status* status);
TFE_Context* TFE_OpGetContext(const TFE_Op* op, TF_Status* status);
/* One that is absent means the first CPU. */
void TFE_OpSetDevice(TFE_Op* op, const char* device, TF_Status* status);
const char* TFE_OpGetDevice(const TFE_Op* op, TF_Status* status);

/* The op keeps its own handles. They decide the attributes that give their types and number. */
void TFE_OpAddInput(TFE_Op* op, TFE_TensorHandle* input, TF_Status* status);
void TFE_OpAddInputList(TFE_Op* op, TFE_TensorHandle** inputs, int count, TF_Status* status);
/* With lists spread out. The handle stays the op's. */
int TFE_OpGetFlatInputCount(const TFE_Op* op, TF_Status* status);
TFE_TensorHandle* TFE_OpGetFlatInput(const TFE_Op* op, int index, TF_Status* status);
/* How many tensors stand for what the signature calls `name`, once inputs and attributes are set.
 */
int TFE_OpGetInputLength(TFE_Op* op, const char* name, TF_Status* status);
int TFE_OpGetOutputLength(TFE_Op* op, const char* name, TF_Status* status);

/* What the signature says of an attribute. */
TF_AttrType TFE_OpGetAttrType(TFE_Op* op, const char* name, unsigned char* is_list,
                              TF_Status* status);
TF_AttrType TFE_OpNameGetAttrType(TFE_Context* context, const char* op_or_function,
                                  const char* name, unsigned char* is_list, TF_Status* status);

/* As the setters of tf_operation.h. A function is given by its name, or as an op with attributes.
 */
void TFE_OpSetAttrString(TFE_Op* op, const char* name, const void* value, size_t length);
void TFE_OpSetAttrStringList(TFE_Op* op, const char* name, const void* const* values,
                             const size_t* lengths, int count);
void TFE_OpSetAttrInt(TFE_Op* op, const char* name, int64_t value);
void TFE_OpSetAttrIntList(TFE_Op* op, const char* name, const int64_t* values, int count);
void TFE_OpSetAttrFloat(TFE_Op* op, const char* name, float value);
void TFE_OpSetAttrFloatList(TFE_Op* op, const char* name, const float* values, int count);
void TFE_OpSetAttrBool(TFE_Op* op, const char* name, unsigned char value);
void TFE_OpSetAttrBoolList(TFE_Op* op, const char* name, const unsigned char* values, int count);
void TFE_OpSetAttrType(TFE_Op* op, const char* name, TF_DataType value);
void TFE_OpSetAttrTypeList(TFE_Op* op, const char* name, const TF_DataType* values, int count);
void TFE_OpSetAttrShape(TFE_Op* op, const char* name, const int64_t* dims, int num_dims,
                        TF_Status* status);
void TFE_OpSetAttrShapeList(TFE_Op* op, const char* name, const int64_t** dims, const int* num_dims,
                            int count, TF_Status* status);
void TFE_OpSetAttrTensor(TFE_Op* op, const char* name, TF_Tensor* value, TF_Status* status);
void TFE_OpSetAttrFunctionName(TFE_Op* op, const char* name, const char* function, size_t length);
void TFE_OpSetAttrFunction(TFE_Op* op, const char* name, const TFE_Op* function);
void TFE_OpSetAttrFunctionList(TFE_Op* op, const char* name, const TFE_Op** functions, int count);

/* `*num_results` goes in as the room in `results`, and comes back as their number. The caller owns
 * them. Afterwards the op has no inputs, and may be given new ones. */
void TFE_Execute(TFE_Op* op, TFE_TensorHandle** results, int* num_results, TF_Status* status);

#ifdef __cplusplus
}
#endif

#endif
