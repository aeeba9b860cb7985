/* Kernels for the ops of ops.h, and for ops that Tailrace knows but does not run. The caller owns
 * every tensor and buffer that these calls give it. */

#ifndef TENSORFLOW_C_KERNELS_H_
#define TENSORFLOW_C_KERNELS_H_

#include "tensorflow/c/c_api.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct TF_KernelBuilder TF_KernelBuilder;
typedef struct TF_OpKernelConstruction TF_OpKernelConstruction;
typedef struct TF_OpKernelContext TF_OpKernelContext;
typedef struct TF_AsyncOpKernelDoneCallback TF_AsyncOpKernelDoneCallback;

/* A plugin registers its ops and kernels either in constructors, or in this, which it defines. */
void TF_InitKernel(void);

/* `create` makes a node's state before it first runs, and `destroy` frees that; both may be NULL.
 * Several runs may be in `compute` with the same state at once. A kernel for any device but "CPU"
 * is accepted and never used. */
TF_KernelBuilder* TF_NewKernelBuilder(const char* op, const char* device,
                                      void* (*create)(TF_OpKernelConstruction* construction),
                                      void (*compute)(void* state, TF_OpKernelContext* context),
                                      void (*destroy)(void* state));
/* The run waits until the kernel, on any thread, says that it is done. */
TF_KernelBuilder* TF_NewAsyncKernelBuilder(const char* op, const char* device,
                                           void* (*create)(TF_OpKernelConstruction* construction),
                                           void (*compute)(void* state, TF_OpKernelContext* context,
                                                           TF_AsyncOpKernelDoneCallback* done),
                                           void (*destroy)(void* state));
void TF_RunAsyncOpKernelDoneCallback(TF_AsyncOpKernelDoneCallback* done);

/* A kernel serves the nodes whose type attributes it allows and whose attribute "_kernel" is its
 * label. Of several, the one with the highest priority does. */
void TF_KernelBuilder_TypeConstraint(TF_KernelBuilder* builder, const char* attr, TF_DataType type,
                                     TF_Status* status);
void TF_KernelBuilder_Label(TF_KernelBuilder* builder, const char* label);
void TF_KernelBuilder_Priority(TF_KernelBuilder* builder, int32_t priority);
/* Has no effect: all memory is the host's. */
void TF_KernelBuilder_HostMemory(TF_KernelBuilder* builder, const char* argument);

/* Frees the builder, whether it succeeds or not. Delete only one that is not registered. */
void TF_RegisterKernelBuilder(const char* kernel_name, TF_KernelBuilder* builder,
                              TF_Status* status);
void TF_DeleteKernelBuilder(TF_KernelBuilder* builder);

/* ---- For `create`. The attributes are read as in tf_operation.h. */

/* Makes the run fail with a copy of the status. */
void TF_OpKernelConstruction_Failure(TF_OpKernelConstruction* construction, TF_Status* status);
TF_StringView TF_OpKernelConstruction_GetName(TF_OpKernelConstruction* construction);
/* A serialized NodeDef with the name, op and attributes. */
TF_Buffer* TF_OpKernelConstruction_GetNodeDef(TF_OpKernelConstruction* construction,
                                              TF_Status* status);

bool TF_OpKernelConstruction_HasAttr(TF_OpKernelConstruction* construction, const char* name,
                                     TF_Status* status);
/* The two sizes of TF_AttrMetadata. */
void TF_OpKernelConstruction_GetAttrSize(TF_OpKernelConstruction* construction, const char* name,
                                         int32_t* list_size, int32_t* total_size,
                                         TF_Status* status);
void TF_OpKernelConstruction_GetAttrType(TF_OpKernelConstruction* construction, const char* name,
                                         TF_DataType* value, TF_Status* status);
void TF_OpKernelConstruction_GetAttrInt32(TF_OpKernelConstruction* construction, const char* name,
                                          int32_t* value, TF_Status* status);
void TF_OpKernelConstruction_GetAttrInt64(TF_OpKernelConstruction* construction, const char* name,
                                          int64_t* value, TF_Status* status);
void TF_OpKernelConstruction_GetAttrFloat(TF_OpKernelConstruction* construction, const char* name,
                                          float* value, TF_Status* status);
void TF_OpKernelConstruction_GetAttrBool(TF_OpKernelConstruction* construction, const char* name,
                                         TF_Bool* value, TF_Status* status);
void TF_OpKernelConstruction_GetAttrString(TF_OpKernelConstruction* construction, const char* name,
                                           char* value, size_t room, TF_Status* status);
void TF_OpKernelConstruction_GetAttrTensor(TF_OpKernelConstruction* construction, const char* name,
                                           TF_Tensor** value, TF_Status* status);
void TF_OpKernelConstruction_GetAttrTypeList(TF_OpKernelConstruction* construction,
                                             const char* name, TF_DataType* values, int room,
                                             TF_Status* status);
void TF_OpKernelConstruction_GetAttrInt32List(TF_OpKernelConstruction* construction,
                                              const char* name, int32_t* values, int room,
                                              TF_Status* status);
void TF_OpKernelConstruction_GetAttrInt64List(TF_OpKernelConstruction* construction,
                                              const char* name, int64_t* values, int room,
                                              TF_Status* status);
void TF_OpKernelConstruction_GetAttrFloatList(TF_OpKernelConstruction* construction,
                                              const char* name, float* values, int room,
                                              TF_Status* status);
void TF_OpKernelConstruction_GetAttrBoolList(TF_OpKernelConstruction* construction,
                                             const char* name, TF_Bool* values, int room,
                                             TF_Status* status);
void TF_OpKernelConstruction_GetAttrStringList(TF_OpKernelConstruction* construction,
                                               const char* name, char** values, size_t* lengths,
                                               int room, void* storage, size_t storage_size,
                                               TF_Status* status);
void TF_OpKernelConstruction_GetAttrTensorList(TF_OpKernelConstruction* construction,
                                               const char* name, TF_Tensor** values, int room,
                                               TF_Status* status);
/* A serialized NameAttrList. */
TF_Buffer* TF_OpKernelConstruction_GetAttrFunction(TF_OpKernelConstruction* construction,
                                                   const char* name, TF_Status* status);

/* ---- For `compute`. Indices count tensors, so a list takes several. */

void TF_OpKernelContext_Failure(TF_OpKernelContext* context, TF_Status* status);
TF_StringView TF_GetOpKernelName(TF_OpKernelContext* context);
TF_StringView TF_GetDeviceName(TF_OpKernelContext* context);
int TF_GetDeviceId(TF_OpKernelContext* context);

int TF_NumInputs(TF_OpKernelContext* context);
TF_DataType TF_InputDatatype(TF_OpKernelContext* context, int index);
/* Its elements must not be changed. */
void TF_GetInput(TF_OpKernelContext* context, int index, TF_Tensor** tensor, TF_Status* status);

/* The caller sets `status`, and gets the indices from `start` up to but not including `stop`. */
typedef struct TF_InputRange_Args {
  size_t struct_size;
  void* priv;
  int start;
  int stop;
  TF_Status* status;
} TF_InputRange_Args;
#define TF_InputRange_Args_STRUCT_SIZE TF_OFFSET_OF_END(TF_InputRange_Args, status)
void TF_InputRange(TF_OpKernelContext* context, const char* name, TF_InputRange_Args* range);

int TF_NumOutputs(TF_OpKernelContext* context);
TF_DataType TF_ExpectedOutputDataType(TF_OpKernelContext* context, int index);
/* Each output comes from one of these three. The tensor shares the output's elements. */
void TF_SetOutput(TF_OpKernelContext* context, int index, const TF_Tensor* tensor,
                  TF_Status* status);
TF_Tensor* TF_AllocateOutput(TF_OpKernelContext* context, int index, TF_DataType type,
                             const int64_t* dims, int num_dims, size_t length, TF_Status* status);
/* This one always allocates, and sets `*forwarded` to -1. */
TF_Tensor* TF_ForwardInputOrAllocateOutput(TF_OpKernelContext* context, const int* candidates,
                                           int num_candidates, int index, const int64_t* dims,
                                           int num_dims, int* forwarded, TF_Status* status);
/* An output that has been given. */
TF_Tensor* TF_GetMutableOutput(TF_OpKernelContext* context, int index, TF_Status* status);
TF_Tensor* TF_AllocateTemp(TF_OpKernelContext* context, TF_DataType type, const int64_t* dims,
                           int num_dims, TF_AllocatorAttributes* attributes, TF_Status* status);

/* True for every valid index. */
bool TF_IsHostMemoryInput(TF_OpKernelContext* context, int index, TF_Status* status);
bool TF_IsHostMemoryOutput(TF_OpKernelContext* context, int index, TF_Status* status);

#ifdef __cplusplus
}
#endif

#endif
