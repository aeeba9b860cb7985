// Importing GraphDefs.

#include "graph/import.h"

#include "capi/attrs.h"

using namespace tailrace;
using namespace tailrace::capi;

struct TF_ImportGraphDefOptions : Unfinished {
  ImportRequest request;
};

struct TF_ImportGraphDefResults {
  explicit TF_ImportGraphDefResults(Imported imported)
      : unused_keys(std::move(imported.unused_keys)) {
    for (const Value& value : imported.outputs) outputs.push_back(to_c(value));
    for (Node* node : imported.nodes) opers.push_back(to_c(node));
    for (const auto& [name, index] : unused_keys) {
      unused_names.push_back(name.c_str());
      unused_indices.push_back(index);
    }
  }

  std::vector<TensorKey> unused_keys;
  std::vector<TF_Output> outputs;
  std::vector<TF_Operation*> opers;
  std::vector<const char*> unused_names;
  std::vector<int> unused_indices;
};

namespace {

Imported import(TF_Graph* graph, const TF_Buffer* graph_def,
                const TF_ImportGraphDefOptions* options) {
  if (options != nullptr) options->check();
  const auto lock = graph->state().lock();
  return import_into(graph->state(), bytes_of(graph_def),
                     options != nullptr ? options->request : ImportRequest());
}

// Never null, since Rust makes a slice of it even if it is empty.
template <class T>
void lend(std::vector<T>& list, int* count, T** first) {
  static T nothing;
  *count = static_cast<int>(list.size());
  *first = list.empty() ? &nothing : list.data();
}

}  // namespace

TF_ImportGraphDefOptions* TF_NewImportGraphDefOptions() {
  return new (std::nothrow) TF_ImportGraphDefOptions;
}

void TF_DeleteImportGraphDefOptions(TF_ImportGraphDefOptions* options) { delete options; }

void TF_ImportGraphDefOptionsSetPrefix(TF_ImportGraphDefOptions* options, const char* prefix) {
  options->attempt(nullptr, [&] { options->request.prefix = text_of(prefix); });
}

void TF_ImportGraphDefOptionsSetDefaultDevice(TF_ImportGraphDefOptions* options,
                                              const char* device) {
  options->attempt(nullptr, [&] { options->request.default_device = text_of(device); });
}

void TF_ImportGraphDefOptionsSetUniquifyNames(TF_ImportGraphDefOptions* options,
                                              unsigned char uniquify) {
  options->request.uniquify_names = uniquify != 0;
}

void TF_ImportGraphDefOptionsSetUniquifyPrefix(TF_ImportGraphDefOptions* options,
                                               unsigned char uniquify) {
  options->request.uniquify_prefix = uniquify != 0;
}

void TF_ImportGraphDefOptionsAddInputMapping(TF_ImportGraphDefOptions* options, const char* name,
                                             int index, TF_Output existing) {
  options->attempt(nullptr, [&] {
    options->request.input_map[TensorKey(text_of(name), index)] = from_c(existing);
  });
}

void TF_ImportGraphDefOptionsRemapControlDependency(TF_ImportGraphDefOptions* options,
                                                    const char* name, TF_Operation* existing) {
  options->attempt(nullptr, [&] {
    options->request.control_map[std::string(text_of(name))] = &node_of(existing);
  });
}

void TF_ImportGraphDefOptionsAddControlDependency(TF_ImportGraphDefOptions* options,
                                                  TF_Operation* existing) {
  options->attempt(nullptr, [&] { options->request.control_inputs.push_back(&node_of(existing)); });
}

void TF_ImportGraphDefOptionsAddReturnOutput(TF_ImportGraphDefOptions* options, const char* name,
                                             int index) {
  options->attempt(nullptr,
                   [&] { options->request.wanted_outputs.emplace_back(text_of(name), index); });
}

int TF_ImportGraphDefOptionsNumReturnOutputs(const TF_ImportGraphDefOptions* options) {
  return options != nullptr ? static_cast<int>(options->request.wanted_outputs.size()) : 0;
}

void TF_ImportGraphDefOptionsAddReturnOperation(TF_ImportGraphDefOptions* options,
                                                const char* name) {
  options->attempt(nullptr, [&] { options->request.wanted_nodes.emplace_back(text_of(name)); });
}

int TF_ImportGraphDefOptionsNumReturnOperations(const TF_ImportGraphDefOptions* options) {
  return options != nullptr ? static_cast<int>(options->request.wanted_nodes.size()) : 0;
}

void TF_GraphImportGraphDef(TF_Graph* graph, const TF_Buffer* graph_def,
                            const TF_ImportGraphDefOptions* options, TF_Status* status) {
  guarded(status, [&] { import(graph, graph_def, options); });
}

void TF_GraphImportGraphDefWithReturnOutputs(TF_Graph* graph, const TF_Buffer* graph_def,
                                             const TF_ImportGraphDefOptions* options,
                                             TF_Output* outputs, int num_outputs,
                                             TF_Status* status) {
  guarded(status, [&] {
    const int wanted = TF_ImportGraphDefOptionsNumReturnOutputs(options);
    require(std::ssize(items(outputs, num_outputs)) == wanted,
            "the options ask for {} outputs, but there is room for {}", wanted, num_outputs);
    for (const Value& value : import(graph, graph_def, options).outputs) *outputs++ = to_c(value);
  });
}

TF_ImportGraphDefResults* TF_GraphImportGraphDefWithResults(TF_Graph* graph,
                                                            const TF_Buffer* graph_def,
                                                            const TF_ImportGraphDefOptions* options,
                                                            TF_Status* status) {
  return guarded(status,
                 [&] { return new TF_ImportGraphDefResults(import(graph, graph_def, options)); });
}

void TF_ImportGraphDefResultsReturnOutputs(TF_ImportGraphDefResults* results, int* count,
                                           TF_Output** outputs) {
  lend(results->outputs, count, outputs);
}

void TF_ImportGraphDefResultsReturnOperations(TF_ImportGraphDefResults* results, int* count,
                                              TF_Operation*** opers) {
  lend(results->opers, count, opers);
}

void TF_ImportGraphDefResultsMissingUnusedInputMappings(TF_ImportGraphDefResults* results,
                                                        int* count, const char*** names,
                                                        int** indices) {
  lend(results->unused_names, count, names);
  lend(results->unused_indices, count, indices);
}

void TF_DeleteImportGraphDefResults(TF_ImportGraphDefResults* results) { delete results; }
