/* What Tailrace's libtensorflow has beyond TensorFlow's C API. */

#ifndef TAILRACE_C_EXTRAS_H_
#define TAILRACE_C_EXTRAS_H_

#include "tensorflow/c/c_api.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Tailrace's own version, such as "0.1.0". */
const char* TR_Version(void);

/* With 0, an op that reads, writes or lists files fails with TF_PERMISSION_DENIED. A SavedModel can
 * still be loaded, which reads its own checkpoint and assets, and saved. */
void TR_SetAllowFiles(TF_SessionOptions* options, unsigned char allow);

/* Sets "memory_bytes", "image_values", "call_depth" or "rank"; see tailrace/limits.h. */
void TR_SetLimit(TF_SessionOptions* options, const char* name, int64_t value, TF_Status* status);

/* A tensor under the name that a signature gives it. */
typedef struct TR_NamedOutput {
  const char* name;
  TF_Output output;
} TR_NamedOutput;

/* One way to call a model. */
typedef struct TR_Signature {
  const char* name;
  const TR_NamedOutput* inputs;
  int num_inputs;
  const TR_NamedOutput* outputs;
  int num_outputs;
} TR_Signature;

/* Those of a session from TF_LoadSessionFromSavedModel; any other has none. They, and their inputs
 * and outputs, are in the order of their names, and last as long as the session. */
const TR_Signature* TR_SessionSignatures(TF_Session* session, int* count);

/* As TF_SessionRun, with names that are looked up in the signature first and then in the graph.
 * NULL for the signature means the only one, or else "serving_default". An input that is left out
 * gets the signature's default for it, if there is one. */
void TR_SessionRunSignature(TF_Session* session, const char* signature, const char* const* inputs,
                            TF_Tensor* const* input_values, int num_inputs,
                            const char* const* outputs, TF_Tensor** output_values, int num_outputs,
                            TF_Status* status);

/* Writes a SavedModel with the variables as they now are, whole or not at all. The folder may be
 * new, empty, or a SavedModel, which is replaced. With signatures, it has the session's graph,
 * tagged "serve". With none, a session that was loaded is copied from its folder, which must still
 * be there. */
void TR_SessionSave(TF_Session* session, const char* folder, const TR_Signature* signatures,
                    int num_signatures, TF_Status* status);

/* Removes the operations and functions that `kept` do not need, and returns the number of those
 * operations. No other thread may be using them. Their names become free, their state leaves every
 * session, and using one is TF_FAILED_PRECONDITION. */
int TR_GraphRemoveUnused(TF_Graph* graph, const TF_Operation* const* kept, int num_kept,
                         TF_Status* status);

#ifdef __cplusplus
}
#endif

#endif
