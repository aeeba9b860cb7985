/* Graphs: looking into them, importing, exporting and changing them. They are thread-safe. A graph
 * and its operations last until it and all its sessions are deleted. */

#ifndef TENSORFLOW_C_TF_GRAPH_H_
#define TENSORFLOW_C_TF_GRAPH_H_

#include <stddef.h>
#include <stdint.h>

#include "tensorflow/c/tf_buffer.h"
#include "tensorflow/c/tf_datatype.h"
#include "tensorflow/c/tf_status.h"
#include "tensorflow/c/tf_tensor.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct TF_Graph TF_Graph;
typedef struct TF_Operation TF_Operation;

/* One of the tensors that an operation takes, and one of those that it gives. */
typedef struct TF_Input {
  TF_Operation* oper;
  int index;
} TF_Input;

typedef struct TF_Output {
  TF_Operation* oper;
  int index;
} TF_Output;

TF_Graph* TF_NewGraph(void);
void TF_DeleteGraph(TF_Graph* graph);

/* NULL if there is none. */
TF_Operation* TF_GraphOperationByName(TF_Graph* graph, const char* name);
/* Start with *position at 0. NULL after the last. */
TF_Operation* TF_GraphNextOperation(TF_Graph* graph, size_t* position);

/* Each fills an empty buffer with a serialized message. */
void TF_GraphToGraphDef(TF_Graph* graph, TF_Buffer* graph_def, TF_Status* status);
void TF_GraphGetOpDef(TF_Graph* graph, const char* op_or_function, TF_Buffer* op_def,
                      TF_Status* status);
void TF_GraphVersions(TF_Graph* graph, TF_Buffer* version_def, TF_Status* status);
void TF_OperationToNodeDef(TF_Operation* oper, TF_Buffer* node_def, TF_Status* status);

/* ---- Operations and their edges. */

const char* TF_OperationName(TF_Operation* oper);
const char* TF_OperationOpType(TF_Operation* oper);
const char* TF_OperationDevice(TF_Operation* oper);

int TF_OperationNumInputs(TF_Operation* oper);
int TF_OperationNumOutputs(TF_Operation* oper);
/* For a reference, 100 more than the type of its elements. */
TF_DataType TF_OperationInputType(TF_Input input);
TF_DataType TF_OperationOutputType(TF_Output output);
/* How many tensors stand for what the op's signature calls `name`. */
int TF_OperationInputListLength(TF_Operation* oper, const char* name, TF_Status* status);
int TF_OperationOutputListLength(TF_Operation* oper, const char* name, TF_Status* status);

/* The tensor that feeds an input. */
TF_Output TF_OperationInput(TF_Input input);
void TF_OperationAllInputs(TF_Operation* oper, TF_Output* inputs, int room);

/* Those with an array write at most `room` items, and return how many there are in all. No other
 * thread may be adding to the graph while consumers or control outputs are read. */
int TF_OperationOutputNumConsumers(TF_Output output);
int TF_OperationOutputConsumers(TF_Output output, TF_Input* consumers, int room);
int TF_OperationNumControlInputs(TF_Operation* oper);
int TF_OperationGetControlInputs(TF_Operation* oper, TF_Operation** inputs, int room);
int TF_OperationNumControlOutputs(TF_Operation* oper);
int TF_OperationGetControlOutputs(TF_Operation* oper, TF_Operation** outputs, int room);

/* ---- What is known of a tensor before any run. An unknown rank or dimension is -1. */

int TF_GraphGetTensorNumDims(TF_Graph* graph, TF_Output output, TF_Status* status);
/* `num_dims` must be the rank. */
void TF_GraphGetTensorShape(TF_Graph* graph, TF_Output output, int64_t* dims, int num_dims,
                            TF_Status* status);
/* Adds to what is known, and fails if it contradicts that. */
void TF_GraphSetTensorShape(TF_Graph* graph, TF_Output output, const int64_t* dims, int num_dims,
                            TF_Status* status);
/* If the tensor depends on constants alone, gives the caller its value and returns 1. */
unsigned char TF_TryEvaluateConstant(TF_Graph* graph, TF_Output output, TF_Tensor** result,
                                     TF_Status* status);
/* What a resource or variant holds, as a serialized HandleData; NULL if nothing is known. */
TF_Buffer* TF_GetHandleShapeAndType(TF_Graph* graph, TF_Output output);
void TF_SetHandleShapeAndType(TF_Graph* graph, TF_Output output, const void* handle_data,
                              size_t length, TF_Status* status);

/* ---- Importing. The options copy their strings. The names that they take are those in the
 * GraphDef, with no prefix. */

typedef struct TF_ImportGraphDefOptions TF_ImportGraphDefOptions;
typedef struct TF_ImportGraphDefResults TF_ImportGraphDefResults;

TF_ImportGraphDefOptions* TF_NewImportGraphDefOptions(void);
void TF_DeleteImportGraphDefOptions(TF_ImportGraphDefOptions* options);
void TF_ImportGraphDefOptionsSetPrefix(TF_ImportGraphDefOptions* options, const char* prefix);
/* For the operations that name no device. */
void TF_ImportGraphDefOptionsSetDefaultDevice(TF_ImportGraphDefOptions* options,
                                              const char* device);
/* Whether a name, or the prefix, that the graph already has gets a suffix such as "_1". */
void TF_ImportGraphDefOptionsSetUniquifyNames(TF_ImportGraphDefOptions* options,
                                              unsigned char uniquify);
void TF_ImportGraphDefOptionsSetUniquifyPrefix(TF_ImportGraphDefOptions* options,
                                               unsigned char uniquify);
/* What would take the tensor name:index, or wait for `name`, gets `existing` instead. */
void TF_ImportGraphDefOptionsAddInputMapping(TF_ImportGraphDefOptions* options, const char* name,
                                             int index, TF_Output existing);
void TF_ImportGraphDefOptionsRemapControlDependency(TF_ImportGraphDefOptions* options,
                                                    const char* name, TF_Operation* existing);
/* All that is imported runs after `existing`. */
void TF_ImportGraphDefOptionsAddControlDependency(TF_ImportGraphDefOptions* options,
                                                  TF_Operation* existing);
/* Asks for a tensor, or an operation, among the results. */
void TF_ImportGraphDefOptionsAddReturnOutput(TF_ImportGraphDefOptions* options, const char* name,
                                             int index);
int TF_ImportGraphDefOptionsNumReturnOutputs(const TF_ImportGraphDefOptions* options);
void TF_ImportGraphDefOptionsAddReturnOperation(TF_ImportGraphDefOptions* options,
                                                const char* name);
int TF_ImportGraphDefOptionsNumReturnOperations(const TF_ImportGraphDefOptions* options);

/* The GraphDef may be binary or text. A failure adds no operation. One whose op is unknown is
 * imported all the same, and fails only the runs that need it. */
void TF_GraphImportGraphDef(TF_Graph* graph, const TF_Buffer* graph_def,
                            const TF_ImportGraphDefOptions* options, TF_Status* status);
void TF_GraphImportGraphDefWithReturnOutputs(TF_Graph* graph, const TF_Buffer* graph_def,
                                             const TF_ImportGraphDefOptions* options,
                                             TF_Output* outputs, int num_outputs,
                                             TF_Status* status);
TF_ImportGraphDefResults* TF_GraphImportGraphDefWithResults(TF_Graph* graph,
                                                            const TF_Buffer* graph_def,
                                                            const TF_ImportGraphDefOptions* options,
                                                            TF_Status* status);

/* The arrays last as long as the results. The third gives the input mappings whose tensors the
 * GraphDef neither has nor uses. */
void TF_ImportGraphDefResultsReturnOutputs(TF_ImportGraphDefResults* results, int* count,
                                           TF_Output** outputs);
void TF_ImportGraphDefResultsReturnOperations(TF_ImportGraphDefResults* results, int* count,
                                              TF_Operation*** opers);
void TF_ImportGraphDefResultsMissingUnusedInputMappings(TF_ImportGraphDefResults* results,
                                                        int* count, const char*** names,
                                                        int** indices);
void TF_DeleteImportGraphDefResults(TF_ImportGraphDefResults* results);

/* ---- Changing an operation, which no other thread may be using. Sessions heed it from their next
 * run on. A change that would make a cycle, or alter the outputs' number or types, is not made. */

void TF_UpdateEdge(TF_Graph* graph, TF_Output source, TF_Input input, TF_Status* status);
void TF_AddOperationControlInput(TF_Graph* graph, TF_Operation* oper, TF_Operation* input);
void TF_RemoveAllControlInputs(TF_Graph* graph, TF_Operation* oper);
void TF_SetRequestedDevice(TF_Graph* graph, TF_Operation* oper, const char* device);
void TF_SetAttr(TF_Graph* graph, TF_Operation* oper, const char* name, TF_Buffer* attr_value,
                TF_Status* status);
void TF_ClearAttr(TF_Graph* graph, TF_Operation* oper, const char* name, TF_Status* status);

#ifdef __cplusplus
}
#endif

#endif
