// The older kind of session, in terms of the newer one.

#include <algorithm>

#include "capi/session.h"
#include "graph/import.h"

using namespace tailrace;
using namespace tailrace::capi;

struct TF_DeprecatedSession : TF_Session {};

namespace {

// The three lists of a run, looked up by name.
struct Named {
  std::vector<TF_Output> inputs;
  std::vector<TF_Output> outputs;
  std::vector<TF_Operation*> targets;
};

std::optional<Named> look_up(const TF_Session* session, const char** inputs, int num_inputs,
                             const char** outputs, int num_outputs, const char** targets,
                             int num_targets, TF_Status* status) {
  return guarded(status, [&] {
    const Graph graph = session->session.graph();
    const GraphState& state = GraphState::of(graph);
    const auto output = [&](const char* name) {
      return to_c(state.value_of(graph.output(text_of(name))));
    };
    const auto target = [&](const char* name) {
      return to_c(&state.node_of(graph.operation(text_of(name))));
    };
    return std::optional(Named{list_of<TF_Output>(inputs, num_inputs, output),
                               list_of<TF_Output>(outputs, num_outputs, output),
                               list_of<TF_Operation*>(targets, num_targets, target)});
  });
}

}  // namespace

TF_DeprecatedSession* TF_NewDeprecatedSession(const TF_SessionOptions* options, TF_Status* status) {
  return guarded(status,
                 [&] { return new TF_DeprecatedSession{{open_session(Graph(), options)}}; });
}

void TF_CloseDeprecatedSession(TF_DeprecatedSession* session, TF_Status* status) {
  TF_CloseSession(session, status);
}

void TF_DeleteDeprecatedSession(TF_DeprecatedSession* session, TF_Status* status) {
  TF_CloseSession(session, status);
  delete session;
}

TF_DeviceList* TF_DeprecatedSessionListDevices(TF_DeprecatedSession* session, TF_Status* status) {
  return TF_SessionListDevices(session, status);
}

void TF_ExtendGraph(TF_DeprecatedSession* session, const void* graph_def, size_t length,
                    TF_Status* status) {
  guarded(status, [&] {
    GraphState& graph = GraphState::of(session->session.graph());
    const auto lock = graph.lock();
    import_into(graph, bytes_of(graph_def, length), {.extends = true});
  });
}

void TF_Run(TF_DeprecatedSession* session, const TF_Buffer* run_options, const char** inputs,
            TF_Tensor** input_values, int num_inputs, const char** outputs,
            TF_Tensor** output_values, int num_outputs, const char** targets, int num_targets,
            TF_Buffer* run_metadata, TF_Status* status) {
  std::fill_n(output_values, num_outputs, nullptr);
  const auto named =
      look_up(session, inputs, num_inputs, outputs, num_outputs, targets, num_targets, status);
  if (!named) return;
  TF_SessionRun(session, run_options, named->inputs.data(), input_values, num_inputs,
                named->outputs.data(), output_values, num_outputs, named->targets.data(),
                num_targets, run_metadata, status);
}

void TF_PRunSetup(TF_DeprecatedSession* session, const char** inputs, int num_inputs,
                  const char** outputs, int num_outputs, const char** targets, int num_targets,
                  const char** handle, TF_Status* status) {
  *handle = nullptr;
  const auto named =
      look_up(session, inputs, num_inputs, outputs, num_outputs, targets, num_targets, status);
  if (!named) return;
  TF_SessionPRunSetup(session, named->inputs.data(), num_inputs, named->outputs.data(), num_outputs,
                      named->targets.data(), num_targets, handle, status);
}

void TF_PRun(TF_DeprecatedSession* session, const char* handle, const char** inputs,
             TF_Tensor** input_values, int num_inputs, const char** outputs,
             TF_Tensor** output_values, int num_outputs, const char** targets, int num_targets,
             TF_Status* status) {
  std::fill_n(output_values, num_outputs, nullptr);
  const auto named =
      look_up(session, inputs, num_inputs, outputs, num_outputs, targets, num_targets, status);
  if (!named) return;
  TF_SessionPRun(session, handle, named->inputs.data(), input_values, num_inputs,
                 named->outputs.data(), output_values, num_outputs, named->targets.data(),
                 num_targets, status);
}
