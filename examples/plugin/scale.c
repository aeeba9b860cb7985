/* A plugin with one op, Scale, which multiplies a tensor by its attribute `factor`. It uses only
 * TensorFlow's C API:
 *
 *     cc -shared -fPIC scale.c -o libscale_plugin.so $(pkg-config --cflags --libs tensorflow) */

#include <stdlib.h>
#include <tensorflow/c/kernels.h>
#include <tensorflow/c/ops.h>

enum { kMostDims = 254 };

static void same_shape(TF_ShapeInferenceContext* context, TF_Status* status) {
  TF_ShapeHandle* shape = TF_NewShapeHandle();
  TF_ShapeInferenceContextGetInput(context, 0, shape, status);
  if (TF_GetCode(status) == TF_OK) TF_ShapeInferenceContextSetOutput(context, 0, shape, status);
  TF_DeleteShapeHandle(shape);
}

static void* create(TF_OpKernelConstruction* construction) {
  TF_Status* status = TF_NewStatus();
  float* factor = (float*)malloc(sizeof *factor);
  if (factor) {
    TF_OpKernelConstruction_GetAttrFloat(construction, "factor", factor, status);
  } else {
    TF_SetStatus(status, TF_RESOURCE_EXHAUSTED, "out of memory");
  }
  if (TF_GetCode(status) != TF_OK) TF_OpKernelConstruction_Failure(construction, status);
  TF_DeleteStatus(status);
  return factor;
}

static void compute(void* factor, TF_OpKernelContext* context) {
  TF_Status* status = TF_NewStatus();
  TF_Tensor* x = NULL;
  TF_Tensor* y = NULL;
  TF_GetInput(context, 0, &x, status);
  if (TF_GetCode(status) == TF_OK) {
    int64_t dims[kMostDims];
    for (int i = 0; i < TF_NumDims(x); ++i) dims[i] = TF_Dim(x, i);
    y = TF_AllocateOutput(context, 0, TF_FLOAT, dims, TF_NumDims(x), TF_TensorByteSize(x), status);
  }
  if (TF_GetCode(status) == TF_OK) {
    const float* in = (const float*)TF_TensorData(x);
    float* out = (float*)TF_TensorData(y);
    for (int64_t i = 0, n = TF_TensorElementCount(x); i < n; ++i) out[i] = in[i] * *(float*)factor;
  } else {
    TF_OpKernelContext_Failure(context, status);
  }
  TF_DeleteTensor(y);
  TF_DeleteTensor(x);
  TF_DeleteStatus(status);
}

/* Runs as the library is loaded. If a registration fails, so does TF_LoadLibrary. */
__attribute__((constructor)) static void register_scale(void) {
  TF_Status* status = TF_NewStatus();
  TF_OpDefinitionBuilder* op = TF_NewOpDefinitionBuilder("Scale");
  TF_OpDefinitionBuilderAddInput(op, "x: float");
  TF_OpDefinitionBuilderAddOutput(op, "y: float");
  TF_OpDefinitionBuilderAddAttr(op, "factor: float = 2.0");
  TF_OpDefinitionBuilderSetShapeInferenceFunction(op, same_shape);
  TF_RegisterOpDefinition(op, status);
  TF_RegisterKernelBuilder("Scale", TF_NewKernelBuilder("Scale", "CPU", create, compute, free),
                           status);
  TF_DeleteStatus(status);
}
