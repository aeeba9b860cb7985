// Graphs, their operations, import and export, and gradients.

#include <algorithm>

#include "capi/handles.h"
#include "tailrace/gradients.h"

using namespace tailrace;
using namespace tailrace::capi;

struct TF_ImportGraphDefOptions {
  ImportOptions options;
};

TF_Graph* TF_NewGraph() {
  return guarded(nullptr, [] { return new TF_Graph; });
}

void TF_DeleteGraph(TF_Graph* graph) { delete graph; }

TF_Operation* TF_GraphOperationByName(TF_Graph* graph, const char* name) {
  const auto lock = graph->state().lock();
  return to_c(graph->state().find(name));
}

TF_Operation* TF_GraphNextOperation(TF_Graph* graph, size_t* position) {
  const auto lock = graph->state().lock();
  const Nodes& nodes = graph->state().nodes();
  return *position < nodes.size() ? to_c(nodes[(*position)++].get()) : nullptr;
}

const char* TF_OperationName(TF_Operation* oper) { return from_c(oper)->name.c_str(); }
const char* TF_OperationOpType(TF_Operation* oper) { return from_c(oper)->type().c_str(); }

int TF_OperationNumOutputs(TF_Operation* oper) {
  return static_cast<int>(from_c(oper)->outputs.size());
}

TF_DataType TF_OperationOutputType(TF_Output output) {
  return guarded(nullptr, [&] {
    const Fact& fact = from_c(output).fact();
    constexpr int kReferenceOffset = 100;
    return static_cast<TF_DataType>(static_cast<int>(fact.dtype) +
                                    (fact.is_ref ? kReferenceOffset : 0));
  });
}

int TF_GraphGetTensorNumDims(TF_Graph* /*graph*/, TF_Output output, TF_Status* status) {
  int rank = kUnknown;
  guarded(status, [&] { rank = from_c(output).shape().rank(); });
  return rank;
}

void TF_GraphGetTensorShape(TF_Graph* /*graph*/, TF_Output output, int64_t* dims, int num_dims,
                            TF_Status* status) {
  guarded(status, [&] {
    const Value value = from_c(output);
    require(value.shape().rank() == num_dims, "'{}' has shape {}, so its rank is not {}",
            name_of(value), value.shape(), num_dims);
    std::ranges::copy(value.shape(), dims);
  });
}

TF_ImportGraphDefOptions* TF_NewImportGraphDefOptions() {
  return new (std::nothrow) TF_ImportGraphDefOptions;
}

void TF_DeleteImportGraphDefOptions(TF_ImportGraphDefOptions* options) { delete options; }

void TF_ImportGraphDefOptionsSetPrefix(TF_ImportGraphDefOptions* options, const char* prefix) {
  guarded(nullptr, [&] { options->options.prefix = prefix; });
}

void TF_GraphImportGraphDef(TF_Graph* graph, const TF_Buffer* graph_def,
                            const TF_ImportGraphDefOptions* options, TF_Status* status) {
  guarded(status, [&] {
    graph->graph.import_graph_def(bytes_of(graph_def),
                                  options != nullptr ? options->options : ImportOptions());
  });
}

void TF_GraphToGraphDef(TF_Graph* graph, TF_Buffer* graph_def, TF_Status* status) {
  guarded(status, [&] { fill(*graph_def, graph->graph.to_graph_def()); });
}

void TF_AddGradients(TF_Graph* graph, TF_Output* y, int ny, TF_Output* x, int nx, TF_Output* dx,
                     TF_Status* status, TF_Output* dy) {
  TF_AddGradientsWithPrefix(graph, nullptr, y, ny, x, nx, dx, status, dy);
}

void TF_AddGradientsWithPrefix(TF_Graph* graph, const char* prefix, TF_Output* y, int ny,
                               TF_Output* x, int nx, TF_Output* dx, TF_Status* status,
                               TF_Output* dy) {
  guarded(status, [&] {
    GraphState& state = graph->state();
    const auto outputs = [&](const TF_Output* list, int count) {
      std::vector<Output> result;
      for (int i = 0; list != nullptr && i < count; ++i) {
        result.push_back(state.handle(from_c(list[i])));
      }
      return result;
    };
    for (const Output& gradient :
         gradients(outputs(y, ny), outputs(x, nx),
                   {.initial = outputs(dx, ny), .prefix = prefix != nullptr ? prefix : ""})) {
      *dy++ = gradient ? to_c(state.value_of(gradient)) : TF_Output{nullptr, -1};
    }
  });
}
