/* Defining an op, usually while a plugin is loaded. kernels.h gives it something to run. */

#ifndef TENSORFLOW_C_OPS_H_
#define TENSORFLOW_C_OPS_H_

#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>

#include "tensorflow/c/c_api_macros.h"
#include "tensorflow/c/tf_datatype.h"
#include "tensorflow/c/tf_status.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct TF_OpDefinitionBuilder TF_OpDefinitionBuilder;
typedef struct TF_ShapeInferenceContext TF_ShapeInferenceContext;
typedef struct TF_ShapeHandle TF_ShapeHandle;
typedef struct TF_DimensionHandle TF_DimensionHandle;

TF_OpDefinitionBuilder* TF_NewOpDefinitionBuilder(const char* op);
/* Frees the builder, whether it succeeds or not. Delete only one that is not registered. */
void TF_RegisterOpDefinition(TF_OpDefinitionBuilder* builder, TF_Status* status);
void TF_DeleteOpDefinitionBuilder(TF_OpDefinitionBuilder* builder);

/* Such as "x: float", "x: T" and "xs: N * T". References are TF_UNIMPLEMENTED. */
void TF_OpDefinitionBuilderAddInput(TF_OpDefinitionBuilder* builder, const char* spec);
void TF_OpDefinitionBuilderAddOutput(TF_OpDefinitionBuilder* builder, const char* spec);
/* Such as "T: {float, int32} = DT_FLOAT", "N: int >= 2", "axes: list(int) = []" and
 * "mode: {'fast', 'exact'}". */
void TF_OpDefinitionBuilderAddAttr(TF_OpDefinitionBuilder* builder, const char* spec);
/* For an op with effects, or with results that do not follow from its inputs. */
void TF_OpDefinitionBuilderSetIsStateful(TF_OpDefinitionBuilder* builder, bool is_stateful);
/* It is called when a node is built, with shapes that may be known in part, and again when the node
 * runs on new shapes. The kernel's outputs must agree with it. */
void TF_OpDefinitionBuilderSetShapeInferenceFunction(
    TF_OpDefinitionBuilder* builder,
    void (*infer)(TF_ShapeInferenceContext* context, TF_Status* status));

/* Hints, which have no effect. */
void TF_OpDefinitionBuilderSetIsCommutative(TF_OpDefinitionBuilder* builder, bool is_commutative);
void TF_OpDefinitionBuilderSetIsAggregate(TF_OpDefinitionBuilder* builder, bool is_aggregate);
void TF_OpDefinitionBuilderSetAllowsUninitializedInput(TF_OpDefinitionBuilder* builder,
                                                       bool allows);
void TF_OpDefinitionBuilderDeprecated(TF_OpDefinitionBuilder* builder, int version,
                                      const char* explanation);

/* ---- For the shape inference function. It deletes the handles that calls return to it. */

TF_ShapeHandle* TF_NewShapeHandle(void);
TF_ShapeHandle* TF_ShapeInferenceContextScalar(TF_ShapeInferenceContext* context);
TF_ShapeHandle* TF_ShapeInferenceContextVectorFromSize(TF_ShapeInferenceContext* context,
                                                       size_t size);
void TF_DeleteShapeHandle(TF_ShapeHandle* shape);
TF_DimensionHandle* TF_NewDimensionHandle(void);
void TF_DeleteDimensionHandle(TF_DimensionHandle* dim);

int64_t TF_ShapeInferenceContextNumInputs(TF_ShapeInferenceContext* context);
void TF_ShapeInferenceContextGetInput(TF_ShapeInferenceContext* context, int index,
                                      TF_ShapeHandle* result, TF_Status* status);
void TF_ShapeInferenceContext_GetAttrType(TF_ShapeInferenceContext* context, const char* name,
                                          TF_DataType* value, TF_Status* status);
void TF_ShapeInferenceContextSetOutput(TF_ShapeInferenceContext* context, int index,
                                       TF_ShapeHandle* shape, TF_Status* status);
/* For every output. */
void TF_ShapeInferenceContextSetUnknownShape(TF_ShapeInferenceContext* context, TF_Status* status);

/* An unknown rank or dimension is -1. A negative index counts from the end. */
int TF_ShapeInferenceContextRankKnown(TF_ShapeInferenceContext* context, TF_ShapeHandle* shape);
int64_t TF_ShapeInferenceContextRank(TF_ShapeInferenceContext* context, TF_ShapeHandle* shape);
void TF_ShapeInferenceContextDim(TF_ShapeInferenceContext* context, TF_ShapeHandle* shape,
                                 int64_t index, TF_DimensionHandle* result);
int TF_DimensionHandleValueKnown(TF_DimensionHandle* dim);
int64_t TF_DimensionHandleValue(TF_DimensionHandle* dim);

/* These fail if the shape is known to have another rank. */
void TF_ShapeInferenceContextWithRank(TF_ShapeInferenceContext* context, TF_ShapeHandle* shape,
                                      int64_t rank, TF_ShapeHandle* result, TF_Status* status);
void TF_ShapeInferenceContextWithRankAtLeast(TF_ShapeInferenceContext* context,
                                             TF_ShapeHandle* shape, int64_t rank,
                                             TF_ShapeHandle* result, TF_Status* status);
void TF_ShapeInferenceContextWithRankAtMost(TF_ShapeInferenceContext* context,
                                            TF_ShapeHandle* shape, int64_t rank,
                                            TF_ShapeHandle* result, TF_Status* status);
/* The dimensions from `begin` up to but not including `end`. */
void TF_ShapeInferenceContextSubshape(TF_ShapeInferenceContext* context, TF_ShapeHandle* shape,
                                      int64_t begin, int64_t end, TF_ShapeHandle* result,
                                      TF_Status* status);
void TF_ShapeInferenceContextConcatenateShapes(TF_ShapeInferenceContext* context,
                                               TF_ShapeHandle* first, TF_ShapeHandle* second,
                                               TF_ShapeHandle* result, TF_Status* status);

#ifdef __cplusplus
}
#endif

#endif
