/* Adding operations to a graph, and reading their attributes. */

#ifndef TENSORFLOW_C_TF_OPERATION_H_
#define TENSORFLOW_C_TF_OPERATION_H_

#include "tensorflow/c/tf_attrtype.h"
#include "tensorflow/c/tf_graph.h"

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Building. Everything given is copied. A fault in a call that has no status is reported by
 * TF_FinishOperation. */

typedef struct TF_OperationDescription TF_OperationDescription;

TF_OperationDescription* TF_NewOperation(TF_Graph* graph, const char* op_or_function,
                                         const char* name);
/* Checks it, adds it and frees the description, which a failure does too. Attributes that have
 * defaults, or that follow from the inputs, may be left out. */
TF_Operation* TF_FinishOperation(TF_OperationDescription* description, TF_Status* status);
/* The same two under other names. */
TF_OperationDescription* TF_NewOperationLocked(TF_Graph* graph, const char* op_or_function,
                                               const char* name);
TF_Operation* TF_FinishOperationLocked(TF_OperationDescription* description, TF_Status* status);

/* One call for each input of the op's signature, in order. */
void TF_AddInput(TF_OperationDescription* description, TF_Output input);
void TF_AddInputList(TF_OperationDescription* description, const TF_Output* inputs, int count);
void TF_AddControlInput(TF_OperationDescription* description, TF_Operation* input);
void TF_SetDevice(TF_OperationDescription* description, const char* device);
/* Notes it in the attribute "_class". */
void TF_ColocateWith(TF_OperationDescription* description, TF_Operation* oper);

void TF_SetAttrString(TF_OperationDescription* description, const char* name, const void* value,
                      size_t length);
void TF_SetAttrStringList(TF_OperationDescription* description, const char* name,
                          const void* const* values, const size_t* lengths, int count);
void TF_SetAttrInt(TF_OperationDescription* description, const char* name, int64_t value);
void TF_SetAttrIntList(TF_OperationDescription* description, const char* name,
                       const int64_t* values, int count);
void TF_SetAttrFloat(TF_OperationDescription* description, const char* name, float value);
void TF_SetAttrFloatList(TF_OperationDescription* description, const char* name,
                         const float* values, int count);
void TF_SetAttrBool(TF_OperationDescription* description, const char* name, unsigned char value);
void TF_SetAttrBoolList(TF_OperationDescription* description, const char* name,
                        const unsigned char* values, int count);
void TF_SetAttrType(TF_OperationDescription* description, const char* name, TF_DataType value);
void TF_SetAttrTypeList(TF_OperationDescription* description, const char* name,
                        const TF_DataType* values, int count);
/* An unknown rank or dimension is -1. */
void TF_SetAttrShape(TF_OperationDescription* description, const char* name, const int64_t* dims,
                     int num_dims);
void TF_SetAttrShapeList(TF_OperationDescription* description, const char* name,
                         const int64_t* const* dims, const int* num_dims, int count);
void TF_SetAttrTensor(TF_OperationDescription* description, const char* name, TF_Tensor* value,
                      TF_Status* status);
void TF_SetAttrTensorList(TF_OperationDescription* description, const char* name,
                          TF_Tensor* const* values, int count, TF_Status* status);
void TF_SetAttrFuncName(TF_OperationDescription* description, const char* name,
                        const char* function, size_t length);
/* In what is to be a function's body: takes the value of the function's attribute `placeholder`. */
void TF_SetAttrPlaceholder(TF_OperationDescription* description, const char* name,
                           const char* placeholder);

/* From serialized TensorShapeProto and AttrValue messages. */
void TF_SetAttrTensorShapeProto(TF_OperationDescription* description, const char* name,
                                const void* shape, size_t length, TF_Status* status);
void TF_SetAttrTensorShapeProtoList(TF_OperationDescription* description, const char* name,
                                    const void* const* shapes, const size_t* lengths, int count,
                                    TF_Status* status);
void TF_SetAttrValueProto(TF_OperationDescription* description, const char* name,
                          const void* attr_value, size_t length, TF_Status* status);

/* ---- Reading. An absent attribute, or one of another type, is TF_INVALID_ARGUMENT. What does not
 * fit in `room` is left out. */

typedef struct TF_AttrMetadata {
  unsigned char is_list;
  /* -1 unless it is a list. */
  int64_t list_size;
  TF_AttrType type;
  /* The bytes of all its strings, or the dimensions of all its shapes. Otherwise, and for a single
   * shape of unknown rank, -1. */
  int64_t total_size;
} TF_AttrMetadata;

int TF_OperationGetNumAttrs(TF_Operation* oper);
/* -1 for a bad index. The name is written with no NUL after it. */
int TF_OperationGetAttrNameLength(TF_Operation* oper, int index);
void TF_OperationGetAttrName(TF_Operation* oper, int index, char* name, TF_Status* status);
TF_AttrMetadata TF_OperationGetAttrMetadata(TF_Operation* oper, const char* name,
                                            TF_Status* status);

void TF_OperationGetAttrString(TF_Operation* oper, const char* name, void* value, size_t room,
                               TF_Status* status);
void TF_OperationGetAttrInt(TF_Operation* oper, const char* name, int64_t* value,
                            TF_Status* status);
void TF_OperationGetAttrIntList(TF_Operation* oper, const char* name, int64_t* values, int room,
                                TF_Status* status);
void TF_OperationGetAttrFloat(TF_Operation* oper, const char* name, float* value,
                              TF_Status* status);
void TF_OperationGetAttrFloatList(TF_Operation* oper, const char* name, float* values, int room,
                                  TF_Status* status);
void TF_OperationGetAttrBool(TF_Operation* oper, const char* name, unsigned char* value,
                             TF_Status* status);
void TF_OperationGetAttrBoolList(TF_Operation* oper, const char* name, unsigned char* values,
                                 int room, TF_Status* status);
void TF_OperationGetAttrType(TF_Operation* oper, const char* name, TF_DataType* value,
                             TF_Status* status);
void TF_OperationGetAttrTypeList(TF_Operation* oper, const char* name, TF_DataType* values,
                                 int room, TF_Status* status);
void TF_OperationGetAttrShape(TF_Operation* oper, const char* name, int64_t* dims, int room,
                              TF_Status* status);

/* The items are copied into `storage`, which needs the metadata's total_size, and pointed to. */
void TF_OperationGetAttrStringList(TF_Operation* oper, const char* name, void** values,
                                   size_t* lengths, int room, void* storage, size_t storage_size,
                                   TF_Status* status);
void TF_OperationGetAttrShapeList(TF_Operation* oper, const char* name, int64_t** dims,
                                  int* num_dims, int room, int64_t* storage, int storage_size,
                                  TF_Status* status);

/* The caller owns the tensors, and the buffers of the list. The other buffers must be empty. */
void TF_OperationGetAttrTensor(TF_Operation* oper, const char* name, TF_Tensor** value,
                               TF_Status* status);
void TF_OperationGetAttrTensorList(TF_Operation* oper, const char* name, TF_Tensor** values,
                                   int room, TF_Status* status);
void TF_OperationGetAttrTensorShapeProto(TF_Operation* oper, const char* name, TF_Buffer* shape,
                                         TF_Status* status);
void TF_OperationGetAttrTensorShapeProtoList(TF_Operation* oper, const char* name,
                                             TF_Buffer** shapes, int room, TF_Status* status);
void TF_OperationGetAttrValueProto(TF_Operation* oper, const char* name, TF_Buffer* attr_value,
                                   TF_Status* status);

#ifdef __cplusplus
}
#endif

#endif
