/* Graphs and sessions: Tailrace's implementation of the C API of TensorFlow. Deleting NULL is
 * always harmless. */

#ifndef TENSORFLOW_C_C_API_H_
#define TENSORFLOW_C_C_API_H_

#include <stddef.h>
#include <stdint.h>

#include "tensorflow/c/tf_buffer.h"
#include "tensorflow/c/tf_datatype.h"
#include "tensorflow/c/tf_status.h"
#include "tensorflow/c/tf_tensor.h"
#include "tensorflow/c/tf_tstring.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The version of TensorFlow whose behaviour this library has. */
const char* TF_Version(void);

/* Serialized messages: an OpList with every op that a graph can hold, and a KernelList with those
 * that run. */
TF_Buffer* TF_GetAllOpList(void);
TF_Buffer* TF_GetAllRegisteredKernels(TF_Status* status);

/* ---- Graphs. Thread-safe. A graph and its operations last until it and its sessions are deleted.
 */

typedef struct TF_Graph TF_Graph;
typedef struct TF_Operation TF_Operation;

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

const char* TF_OperationName(TF_Operation* oper);
const char* TF_OperationOpType(TF_Operation* oper);
int TF_OperationNumOutputs(TF_Operation* oper);
TF_DataType TF_OperationOutputType(TF_Output output);

/* What is known before any run, with -1 for an unknown rank or dimension. `num_dims` must be the
 * rank. */
int TF_GraphGetTensorNumDims(TF_Graph* graph, TF_Output output, TF_Status* status);
void TF_GraphGetTensorShape(TF_Graph* graph, TF_Output output, int64_t* dims, int num_dims,
                            TF_Status* status);

typedef struct TF_ImportGraphDefOptions TF_ImportGraphDefOptions;

TF_ImportGraphDefOptions* TF_NewImportGraphDefOptions(void);
void TF_DeleteImportGraphDefOptions(TF_ImportGraphDefOptions* options);
void TF_ImportGraphDefOptionsSetPrefix(TF_ImportGraphDefOptions* options, const char* prefix);

void TF_GraphImportGraphDef(TF_Graph* graph, const TF_Buffer* graph_def,
                            const TF_ImportGraphDefOptions* options, TF_Status* status);
void TF_GraphToGraphDef(TF_Graph* graph, TF_Buffer* graph_def, TF_Status* status);

/* Adds operations that compute the gradient of the sum of `y` with respect to each of `x`, and puts
 * them in `dy`; an oper is NULL where none flows. `dx` weights `y`, and may be NULL for ones. The
 * prefix must be free; NULL picks "gradients", "gradients_1" and so on. */
void TF_AddGradients(TF_Graph* graph, TF_Output* y, int ny, TF_Output* x, int nx, TF_Output* dx,
                     TF_Status* status, TF_Output* dy);
void TF_AddGradientsWithPrefix(TF_Graph* graph, const char* prefix, TF_Output* y, int ny,
                               TF_Output* x, int nx, TF_Output* dx, TF_Status* status,
                               TF_Output* dy);

/* ---- Sessions. Thread-safe. A session sees operations that are added to its graph later. */

typedef struct TF_SessionOptions TF_SessionOptions;
typedef struct TF_Session TF_Session;

TF_SessionOptions* TF_NewSessionOptions(void);
void TF_DeleteSessionOptions(TF_SessionOptions* options);
/* Takes a serialized ConfigProto. */
void TF_SetConfig(TF_SessionOptions* options, const void* config, size_t length, TF_Status* status);

TF_Session* TF_NewSession(TF_Graph* graph, const TF_SessionOptions* options, TF_Status* status);

/* Imports the MetaGraph with exactly these tags into `graph`, restores its variables and runs its
 * init op. `run_options` and `meta_graph_def`, which receives the MetaGraphDef, may be NULL. */
TF_Session* TF_LoadSessionFromSavedModel(const TF_SessionOptions* options,
                                         const TF_Buffer* run_options, const char* folder,
                                         const char* const* tags, int num_tags, TF_Graph* graph,
                                         TF_Buffer* meta_graph_def, TF_Status* status);

/* Borrows the inputs. The caller owns the outputs, which are NULL after a failure. `run_options`, a
 * serialized RunOptions, and `run_metadata` may be NULL. */
void TF_SessionRun(TF_Session* session, const TF_Buffer* run_options, const TF_Output* inputs,
                   TF_Tensor* const* input_values, int num_inputs, const TF_Output* outputs,
                   TF_Tensor** output_values, int num_outputs, const TF_Operation* const* targets,
                   int num_targets, TF_Buffer* run_metadata, TF_Status* status);

/* Cancels the runs in progress and waits for them. Later runs give TF_CANCELLED. */
void TF_CloseSession(TF_Session* session, TF_Status* status);
/* Closes it first, if need be. */
void TF_DeleteSession(TF_Session* session, TF_Status* status);

#ifdef __cplusplus
}
#endif

#endif
