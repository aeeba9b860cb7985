/* Tailrace's implementation of the C API of TensorFlow: include this header for all of it but eager
 * execution and plugins. Deleting NULL is always harmless. */

#ifndef TENSORFLOW_C_C_API_H_
#define TENSORFLOW_C_C_API_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "tensorflow/c/c_api_macros.h"
#include "tensorflow/c/tf_attrtype.h"
#include "tensorflow/c/tf_buffer.h"
#include "tensorflow/c/tf_datatype.h"
#include "tensorflow/c/tf_function.h"
#include "tensorflow/c/tf_graph.h"
#include "tensorflow/c/tf_operation.h"
#include "tensorflow/c/tf_session.h"
#include "tensorflow/c/tf_status.h"
#include "tensorflow/c/tf_tensor.h"
#include "tensorflow/c/tf_tstring.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The version of TensorFlow whose behaviour this library has. */
const char* TF_Version(void);

/* Makes the existing tensor `to` what a serialized TensorProto holds. */
void TF_TensorFromProto(const TF_Buffer* from, TF_Tensor* to, TF_Status* status);

typedef struct TF_StringView {
  const char* data;
  size_t len;
} TF_StringView;

/* ---- The ops, as serialized messages that the caller owns. */

/* An OpList with every op that a graph can hold. */
TF_Buffer* TF_GetAllOpList(void);
/* A KernelList with one CPU kernel for each op that runs. */
TF_Buffer* TF_GetAllRegisteredKernels(TF_Status* status);
TF_Buffer* TF_GetRegisteredKernelsForOp(const char* op, TF_Status* status);

/* For generators of bindings: an ApiDef for each op of an OpList. Put takes ApiDefs in text format,
 * which override names and documentation. */
typedef struct TF_ApiDefMap TF_ApiDefMap;

TF_ApiDefMap* TF_NewApiDefMap(TF_Buffer* op_list, TF_Status* status);
void TF_DeleteApiDefMap(TF_ApiDefMap* map);
void TF_ApiDefMapPut(TF_ApiDefMap* map, const char* text, size_t length, TF_Status* status);
TF_Buffer* TF_ApiDefMapGet(TF_ApiDefMap* map, const char* op, size_t length, TF_Status* status);

/* ---- Plugins: shared libraries that register ops through ops.h and kernels.h. */

typedef struct TF_Library TF_Library;

TF_Library* TF_LoadLibrary(const char* path, TF_Status* status);
/* An OpList of the plugin's ops, whose bytes last as long as the handle. */
TF_Buffer TF_GetOpList(TF_Library* library);
/* The plugin itself stays loaded. */
void TF_DeleteLibraryHandle(TF_Library* library);

/* ---- These have nothing to do here, and succeed. */

void TF_ExtendSession(TF_Session* session, TF_Status* status);
void TF_RegisterLogListener(void (*listener)(const char* message));
void TF_SetFullType(TF_Graph* graph, TF_Operation* oper, const TF_Buffer* full_type);
void TF_SetRequireShapeInferenceFns(TF_Graph* graph, bool require);

/* ---- These answer TF_UNIMPLEMENTED. */

typedef struct TF_Server TF_Server;

TF_Server* TF_NewServer(const void* server_def, size_t length, TF_Status* status);
void TF_ServerStart(TF_Server* server, TF_Status* status);
void TF_ServerStop(TF_Server* server, TF_Status* status);
void TF_ServerJoin(TF_Server* server, TF_Status* status);
const char* TF_ServerTarget(TF_Server* server);
void TF_DeleteServer(TF_Server* server);
void TF_Reset(const TF_SessionOptions* options, const char** containers, int count,
              TF_Status* status);
void TF_RegisterFilesystemPlugin(const char* path, TF_Status* status);
void TF_AddWhileInputHack(TF_Graph* graph, TF_Output source, TF_Operation* oper, TF_Status* status);
TF_ImportGraphDefResults* TF_GraphImportGraphDefWithResultsNoSerialization(
    TF_Graph* graph, const TF_Buffer* graph_def, const TF_ImportGraphDefOptions* options,
    TF_Status* status);

#ifdef __cplusplus
}
#endif

#endif
