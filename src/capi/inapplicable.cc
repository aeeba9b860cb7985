// The functions that have nothing to do here, or no meaning. docs/libtensorflow.md lists them.

#include "capi/handles.h"
#include "tensorflow/c/eager/c_api.h"

using namespace tailrace;
using namespace tailrace::capi;

namespace {

constexpr auto kNoServer = "libtensorflow has no server for distributed sessions";

std::nullptr_t refuse(TF_Status* status, const char* reason) {
  return guarded(status, [&]() -> std::nullptr_t { fail(Code::kUnimplemented, "{}", reason); });
}

}  // namespace

void TF_ExtendSession(TF_Session*, TF_Status* status) {
  guarded(status, [] {});
}
void TF_RegisterLogListener(void (*)(const char*)) {}
void TF_SetFullType(TF_Graph*, TF_Operation*, const TF_Buffer*) {}
void TF_SetRequireShapeInferenceFns(TF_Graph*, bool) {}
void TFE_ContextClearCaches(TFE_Context*) {}
void TFE_ContextStartStep(TFE_Context*) {}
void TFE_ContextEndStep(TFE_Context*) {}
void TFE_ContextEnableRunMetadata(TFE_Context*) {}
void TFE_ContextDisableRunMetadata(TFE_Context*) {}

TF_Server* TF_NewServer(const void*, size_t, TF_Status* status) {
  return refuse(status, kNoServer);
}
void TF_ServerStart(TF_Server*, TF_Status* status) { refuse(status, kNoServer); }
void TF_ServerStop(TF_Server*, TF_Status* status) { refuse(status, kNoServer); }
void TF_ServerJoin(TF_Server*, TF_Status* status) { refuse(status, kNoServer); }
const char* TF_ServerTarget(TF_Server*) { return ""; }
void TF_DeleteServer(TF_Server*) {}

void TFE_ContextSetServerDef(TFE_Context*, int, const void*, size_t, TF_Status* status) {
  refuse(status, kNoServer);
}

void TF_RegisterFilesystemPlugin(const char*, TF_Status* status) {
  refuse(status, "Tailrace reads and writes only local files, and takes no file system plugins");
}

void TF_AddWhileInputHack(TF_Graph*, TF_Output, TF_Operation*, TF_Status* status) {
  refuse(status, "an operation's inputs cannot be added to; build a new While");
}

TF_ImportGraphDefResults* TF_GraphImportGraphDefWithResultsNoSerialization(
    TF_Graph*, const TF_Buffer*, const TF_ImportGraphDefOptions*, TF_Status* status) {
  return refuse(status,
                "this takes one of TensorFlow's C++ objects; serialize it, and call "
                "TF_GraphImportGraphDefWithResults");
}

void TFE_ContextExportRunMetadata(TFE_Context*, TF_Buffer*, TF_Status* status) {
  refuse(status, "eager calls are not traced; TF_SessionRun is");
}
