/* Sessions run graphs. They are thread-safe, and see operations that are added later. */

#ifndef TENSORFLOW_C_TF_SESSION_H_
#define TENSORFLOW_C_TF_SESSION_H_

#include "tensorflow/c/tf_graph.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct TF_SessionOptions TF_SessionOptions;
typedef struct TF_Session TF_Session;

TF_SessionOptions* TF_NewSessionOptions(void);
void TF_DeleteSessionOptions(TF_SessionOptions* options);
/* Takes a serialized ConfigProto. */
void TF_SetConfig(TF_SessionOptions* options, const void* config, size_t length, TF_Status* status);
/* Empty means this process. With any other target, opening a session is TF_UNIMPLEMENTED. */
void TF_SetTarget(TF_SessionOptions* options, const char* target);

TF_Session* TF_NewSession(TF_Graph* graph, const TF_SessionOptions* options, TF_Status* status);

/* Imports the MetaGraph with exactly these tags into `graph`, restores its variables and runs its
 * init op. `run_options` and `meta_graph_def`, which receives the MetaGraphDef, may be NULL. */
TF_Session* TF_LoadSessionFromSavedModel(const TF_SessionOptions* options,
                                         const TF_Buffer* run_options, const char* folder,
                                         const char* const* tags, int num_tags, TF_Graph* graph,
                                         TF_Buffer* meta_graph_def, TF_Status* status);

/* Borrows the inputs. The caller owns the outputs, which are NULL after a failure. `run_options` is
 * NULL or a serialized RunOptions. `run_metadata` is NULL or empty, and gets a RunMetadata with the
 * time of each kernel if the options ask for a trace. */
void TF_SessionRun(TF_Session* session, const TF_Buffer* run_options, const TF_Output* inputs,
                   TF_Tensor* const* input_values, int num_inputs, const TF_Output* outputs,
                   TF_Tensor** output_values, int num_outputs, const TF_Operation* const* targets,
                   int num_targets, TF_Buffer* run_metadata, TF_Status* status);

/* One run that is fed and fetched in stages. The set-up declares all its inputs, outputs and
 * targets. A target runs as soon as what it needs has been fed. The handle may outlive the session.
 */
void TF_SessionPRunSetup(TF_Session* session, const TF_Output* inputs, int num_inputs,
                         const TF_Output* outputs, int num_outputs,
                         const TF_Operation* const* targets, int num_targets, const char** handle,
                         TF_Status* status);
void TF_SessionPRun(TF_Session* session, const char* handle, const TF_Output* inputs,
                    TF_Tensor* const* input_values, int num_inputs, const TF_Output* outputs,
                    TF_Tensor** output_values, int num_outputs, const TF_Operation* const* targets,
                    int num_targets, TF_Status* status);
void TF_DeletePRunHandle(const char* handle);

/* Cancels the runs in progress and waits for them. Later runs give TF_CANCELLED. */
void TF_CloseSession(TF_Session* session, TF_Status* status);
/* Closes it first, if need be. */
void TF_DeleteSession(TF_Session* session, TF_Status* status);

/* ---- Devices. The strings last as long as the list. */

typedef struct TF_DeviceList TF_DeviceList;

TF_DeviceList* TF_SessionListDevices(TF_Session* session, TF_Status* status);
void TF_DeleteDeviceList(TF_DeviceList* list);
int TF_DeviceListCount(const TF_DeviceList* list);
const char* TF_DeviceListName(const TF_DeviceList* list, int index, TF_Status* status);
const char* TF_DeviceListType(const TF_DeviceList* list, int index, TF_Status* status);
int64_t TF_DeviceListMemoryBytes(const TF_DeviceList* list, int index, TF_Status* status);
/* Not 0, and different for each device of this process. */
uint64_t TF_DeviceListIncarnation(const TF_DeviceList* list, int index, TF_Status* status);

/* ---- The older kind of session. It has a graph of its own, to which TF_ExtendGraph adds
 * GraphDefs, and takes names such as "x:0". Its functions are otherwise like those above. */

typedef struct TF_DeprecatedSession TF_DeprecatedSession;

TF_DeprecatedSession* TF_NewDeprecatedSession(const TF_SessionOptions* options, TF_Status* status);
void TF_CloseDeprecatedSession(TF_DeprecatedSession* session, TF_Status* status);
void TF_DeleteDeprecatedSession(TF_DeprecatedSession* session, TF_Status* status);
TF_DeviceList* TF_DeprecatedSessionListDevices(TF_DeprecatedSession* session, TF_Status* status);
void TF_ExtendGraph(TF_DeprecatedSession* session, const void* graph_def, size_t length,
                    TF_Status* status);
void TF_Run(TF_DeprecatedSession* session, const TF_Buffer* run_options, const char** inputs,
            TF_Tensor** input_values, int num_inputs, const char** outputs,
            TF_Tensor** output_values, int num_outputs, const char** targets, int num_targets,
            TF_Buffer* run_metadata, TF_Status* status);
void TF_PRunSetup(TF_DeprecatedSession* session, const char** inputs, int num_inputs,
                  const char** outputs, int num_outputs, const char** targets, int num_targets,
                  const char** handle, TF_Status* status);
void TF_PRun(TF_DeprecatedSession* session, const char* handle, const char** inputs,
             TF_Tensor** input_values, int num_inputs, const char** outputs,
             TF_Tensor** output_values, int num_outputs, const char** targets, int num_targets,
             TF_Status* status);

#ifdef __cplusplus
}
#endif

#endif
