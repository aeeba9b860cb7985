// Sessions, their runs and their devices, and loading a SavedModel.

#include "capi/session.h"

#include <algorithm>
#include <memory_resource>

#include "runtime/devices.h"
#include "runtime/session_state.h"
#include "runtime/trace.h"
#include "tailrace/remote.h"

using namespace tailrace;
using namespace tailrace::capi;

namespace {

RunOptions run_options_of(const TF_Buffer* buffer) {
  return bytes_of(buffer).empty() ? RunOptions() : RunOptions::from_proto(bytes_of(buffer));
}

const Device& device_at(const TF_DeviceList* list, int index) {
  require(list != nullptr && index >= 0 && index < std::ssize(list->devices),
          "the list has no device {}", index);
  return list->devices[index];
}

}  // namespace

Session capi::open_session(const Graph& graph, const TF_SessionOptions* options) {
  if (options == nullptr) return Session(graph);
  return remote::connect(options->target, graph, {options->options, options->isolates_state});
}

TF_SessionOptions* TF_NewSessionOptions() { return new (std::nothrow) TF_SessionOptions; }
void TF_DeleteSessionOptions(TF_SessionOptions* options) { delete options; }

void TF_SetConfig(TF_SessionOptions* options, const void* config, size_t length,
                  TF_Status* status) {
  guarded(status, [&] {
    options->isolates_state =
        remote::Options::from_config_proto(bytes_of(config, length)).isolate_state;
    SessionOptions configured = SessionOptions::from_config_proto(bytes_of(config, length));
    configured.allow_files = options->options.allow_files;
    configured.limits = options->options.limits;
    options->options = configured;
  });
}

void TF_SetTarget(TF_SessionOptions* options, const char* target) {
  guarded(nullptr, [&] { options->target = text_of(target); });
}

TF_Session* TF_NewSession(TF_Graph* graph, const TF_SessionOptions* options, TF_Status* status) {
  return guarded(status, [&] { return new TF_Session{open_session(graph->graph, options)}; });
}

TF_Session* TF_LoadSessionFromSavedModel(const TF_SessionOptions* options,
                                         const TF_Buffer* run_options, const char* folder,
                                         const char* const* tags, int num_tags, TF_Graph* graph,
                                         TF_Buffer* meta_graph_def, TF_Status* status) {
  return guarded(status, [&] {
    auto loaded = std::make_unique<TF_Session>(open_session(graph->graph, options));
    TF_Session::Source& source = loaded->source;
    source.meta = read_saved_model(text_of(folder), strings_of(tags, num_tags));
    source.folder = std::filesystem::current_path() / text_of(folder);
    const std::string bytes = meta_graph_def != nullptr ? to_bytes(*source.meta) : "";
    import_meta_graph(source.meta, graph->graph);
    start_saved_model(*source.meta, text_of(folder), loaded->session, run_options_of(run_options));
    source.signatures = signatures_of(*source.meta, graph->graph);
    source.list_signatures();
    if (meta_graph_def != nullptr) fill(meta_graph_def, bytes);
    return loaded.release();
  });
}

void TF_SessionRun(TF_Session* session, const TF_Buffer* run_options, const TF_Output* inputs,
                   TF_Tensor* const* input_values, int num_inputs, const TF_Output* outputs,
                   TF_Tensor** output_values, int num_outputs, const TF_Operation* const* targets,
                   int num_targets, TF_Buffer* run_metadata, TF_Status* status) {
  std::fill_n(output_values, num_outputs, nullptr);
  guarded(status, [&] {
    require(session != nullptr, "the session is null");
    // The lists of a usual run fit on the stack.
    std::array<std::byte, 2048> room;
    std::pmr::monotonic_buffer_resource memory(room.data(), room.size());
    std::pmr::vector<Value> feeds(items(inputs, num_inputs).size(), &memory);
    std::pmr::vector<const Tensor*> fed(num_inputs, &memory);
    std::pmr::vector<Value> fetches(items(outputs, num_outputs).size(), &memory);
    std::pmr::vector<Node*> nodes(items(targets, num_targets).size(), &memory);
    std::pmr::vector<Tensor> results(num_outputs, &memory);
    for (int i = 0; i < num_inputs; ++i) {
      feeds[i] = from_c(inputs[i]);
      fed[i] = &tensor_of(input_values[i]);
    }
    for (int i = 0; i < num_outputs; ++i) fetches[i] = from_c(outputs[i]);
    for (int i = 0; i < num_targets; ++i) nodes[i] = &node_of(targets[i]);

    std::optional<Trace> trace;
    if (run_metadata != nullptr) {
      require(run_metadata->data == nullptr, "the run's metadata needs an empty buffer");
      if (run_options != nullptr && Trace::is_requested_by(bytes_of(run_options))) trace.emplace();
    }
    SessionState::of(session->session)
        .run({feeds, fetches, nodes}, Tensors(fed.data(), num_inputs), results,
             run_options_of(run_options));
    if (run_metadata != nullptr) fill(run_metadata, trace ? trace->run_metadata(kFirstCpu) : "");
    hand_over(results, output_values);
  });
}

void TF_CloseSession(TF_Session* session, TF_Status* status) {
  guarded(status, [&] {
    if (session != nullptr) session->session.close();
  });
}

void TF_DeleteSession(TF_Session* session, TF_Status* status) {
  TF_CloseSession(session, status);
  delete session;
}

void TF_Reset(const TF_SessionOptions* options, const char** containers, int num_containers,
              TF_Status* status) {
  guarded(status, [&] {
    require(options != nullptr, "the options are null");
    remote::reset(options->target, strings_of(containers, num_containers));
  });
}

TF_DeviceList* TF_SessionListDevices(TF_Session* session, TF_Status* status) {
  return guarded(status, [&] {
    require(session != nullptr, "the session is null");
    return new TF_DeviceList{session->session.devices()};
  });
}

void TF_DeleteDeviceList(TF_DeviceList* list) { delete list; }
int TF_DeviceListCount(const TF_DeviceList* list) { return static_cast<int>(list->devices.size()); }

const char* TF_DeviceListName(const TF_DeviceList* list, int index, TF_Status* status) {
  return guarded(status, [&] { return device_at(list, index).name.c_str(); });
}

const char* TF_DeviceListType(const TF_DeviceList* list, int index, TF_Status* status) {
  return guarded(status, [&] { return device_at(list, index).type.c_str(); });
}

int64_t TF_DeviceListMemoryBytes(const TF_DeviceList* list, int index, TF_Status* status) {
  return guarded(status, int64_t{-1}, [&] { return device_at(list, index).memory_bytes; });
}

uint64_t TF_DeviceListIncarnation(const TF_DeviceList* list, int index, TF_Status* status) {
  return guarded(status,
                 [&] { return std::hash<std::string>()(device_at(list, index).name) | 1U; });
}
