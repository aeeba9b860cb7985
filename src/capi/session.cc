// Sessions, and loading a SavedModel into one.

#include <algorithm>
#include <memory_resource>

#include "capi/handles.h"
#include "model/meta_graph.h"
#include "runtime/session_state.h"

using namespace tailrace;
using namespace tailrace::capi;

struct TF_SessionOptions {
  SessionOptions options;
};

struct TF_Session {
  Session session;
};

namespace {

Session open_session(const TF_Graph& graph, const TF_SessionOptions* options) {
  return Session(graph.graph, options != nullptr ? options->options : SessionOptions());
}

RunOptions run_options_of(const TF_Buffer* buffer) {
  return bytes_of(buffer).empty() ? RunOptions() : RunOptions::from_proto(bytes_of(buffer));
}

}  // namespace

TF_SessionOptions* TF_NewSessionOptions() { return new (std::nothrow) TF_SessionOptions; }
void TF_DeleteSessionOptions(TF_SessionOptions* options) { delete options; }

void TF_SetConfig(TF_SessionOptions* options, const void* config, size_t length,
                  TF_Status* status) {
  guarded(status, [&] {
    options->options =
        SessionOptions::from_config_proto({static_cast<const char*>(config), length});
  });
}

TF_Session* TF_NewSession(TF_Graph* graph, const TF_SessionOptions* options, TF_Status* status) {
  return guarded(status, [&] { return new TF_Session{open_session(*graph, options)}; });
}

TF_Session* TF_LoadSessionFromSavedModel(const TF_SessionOptions* options,
                                         const TF_Buffer* run_options, const char* folder,
                                         const char* const* tags, int num_tags, TF_Graph* graph,
                                         TF_Buffer* meta_graph_def, TF_Status* status) {
  return guarded(status, [&] {
    const MetaGraph meta = read_saved_model(folder, {tags, tags + num_tags});
    const std::string bytes = meta_graph_def != nullptr ? to_bytes(*meta) : "";
    import_meta_graph(meta, graph->graph);
    Session session = open_session(*graph, options);
    start_saved_model(*meta, folder, session, run_options_of(run_options));
    if (meta_graph_def != nullptr) fill(*meta_graph_def, bytes);
    return new TF_Session{std::move(session)};
  });
}

void TF_SessionRun(TF_Session* session, const TF_Buffer* run_options, const TF_Output* inputs,
                   TF_Tensor* const* input_values, int num_inputs, const TF_Output* outputs,
                   TF_Tensor** output_values, int num_outputs, const TF_Operation* const* targets,
                   int num_targets, TF_Buffer* /*run_metadata*/, TF_Status* status) {
  std::fill_n(output_values, num_outputs, nullptr);
  guarded(status, [&] {
    // The lists of a usual run fit on the stack.
    std::array<std::byte, 2048> room;
    std::pmr::monotonic_buffer_resource memory(room.data(), room.size());
    std::pmr::vector<Value> feeds(num_inputs, &memory);
    std::pmr::vector<const Tensor*> fed(num_inputs, &memory);
    std::pmr::vector<Value> fetches(num_outputs, &memory);
    std::pmr::vector<Node*> nodes(num_targets, &memory);
    std::pmr::vector<Tensor> results(num_outputs, &memory);
    for (int i = 0; i < num_inputs; ++i) {
      require(input_values[i] != nullptr, "the tensor for input {} is null", i);
      feeds[i] = from_c(inputs[i]);
      fed[i] = &input_values[i]->tensor;
    }
    for (int i = 0; i < num_outputs; ++i) fetches[i] = from_c(outputs[i]);
    for (int i = 0; i < num_targets; ++i) {
      require(targets[i] != nullptr, "target {} is null", i);
      nodes[i] = from_c(targets[i]);
    }
    SessionState::of(session->session)
        .run({feeds, fetches, nodes}, Tensors(fed.data(), num_inputs), results,
             run_options_of(run_options));
    for (int i = 0; i < num_outputs; ++i) output_values[i] = new TF_Tensor{std::move(results[i])};
  });
}

void TF_CloseSession(TF_Session* session, TF_Status* status) {
  guarded(status, [&] { session->session.close(); });
}

void TF_DeleteSession(TF_Session* session, TF_Status* status) {
  guarded(status, [&] {
    if (session != nullptr) session->session.close();
    delete session;
  });
}
