// Graphs: finding, exporting and changing their operations, and what is known of their tensors.

#include <algorithm>

#include "capi/handles.h"
#include "compile/constant_value.h"
#include "graph/serialized.h"
#include "model/editing.h"

using namespace tailrace;
using namespace tailrace::capi;

TF_Graph* TF_NewGraph() {
  return guarded(nullptr, [] { return new TF_Graph; });
}

void TF_DeleteGraph(TF_Graph* graph) { delete graph; }

TF_Operation* TF_GraphOperationByName(TF_Graph* graph, const char* name) {
  const auto lock = graph->state().lock();
  return to_c(graph->state().find(text_of(name)));
}

TF_Operation* TF_GraphNextOperation(TF_Graph* graph, size_t* position) {
  const auto lock = graph->state().lock();
  const Nodes& nodes = graph->state().nodes();
  return *position < nodes.size() ? to_c(nodes[(*position)++].get()) : nullptr;
}

void TF_GraphToGraphDef(TF_Graph* graph, TF_Buffer* graph_def, TF_Status* status) {
  guarded(status, [&] { fill(graph_def, graph->graph.to_graph_def()); });
}

void TF_GraphGetOpDef(TF_Graph* graph, const char* op_or_function, TF_Buffer* op_def,
                      TF_Status* status) {
  const auto lock = graph->state().lock();
  guarded(status, [&] {
    fill(op_def, serialized_op_def(graph->state().library(), text_of(op_or_function)));
  });
}

void TF_GraphVersions(TF_Graph* graph, TF_Buffer* version_def, TF_Status* status) {
  const auto lock = graph->state().lock();
  guarded(status, [&] { fill(version_def, serialized_versions(graph->state())); });
}

int TF_GraphGetTensorNumDims(TF_Graph* graph, TF_Output output, TF_Status* status) {
  const auto lock = graph->state().lock();
  return guarded(status, -1, [&] { return from_c(output).shape().rank(); });
}

void TF_GraphGetTensorShape(TF_Graph* graph, TF_Output output, int64_t* dims, int num_dims,
                            TF_Status* status) {
  const auto lock = graph->state().lock();
  guarded(status, [&] {
    const Value value = from_c(output);
    require(value.shape().rank() == num_dims, "'{}' has shape {}, so its rank is not {}",
            name_of(value), value.shape(), num_dims);
    std::ranges::copy(value.shape(), dims);
  });
}

void TF_GraphSetTensorShape(TF_Graph* graph, TF_Output output, const int64_t* dims, int num_dims,
                            TF_Status* status) {
  guarded(status, [&] { refine_shape(graph->graph, from_c(output), shape_of(dims, num_dims)); });
}

unsigned char TF_TryEvaluateConstant(TF_Graph* graph, TF_Output output, TF_Tensor** result,
                                     TF_Status* status) {
  const auto lock = graph->state().lock();
  *result = guarded(status, [&] {
    const Tensor value = constant_value(from_c(output));
    return value ? new TF_Tensor{value.clone()} : nullptr;
  });
  return *result != nullptr;
}

TF_Buffer* TF_GetHandleShapeAndType(TF_Graph* graph, TF_Output output) {
  const auto lock = graph->state().lock();
  return guarded(nullptr, [&] {
    const auto& contents = from_c(output).fact().contents;
    return contents ? new_buffer(serialized_handle_data(*contents)) : nullptr;
  });
}

void TF_SetHandleShapeAndType(TF_Graph* graph, TF_Output output, const void* handle_data,
                              size_t length, TF_Status* status) {
  guarded(status, [&] {
    set_contents(graph->graph, from_c(output), parse_handle_data(bytes_of(handle_data, length)));
  });
}

void TF_UpdateEdge(TF_Graph* graph, TF_Output source, TF_Input input, TF_Status* status) {
  guarded(status,
          [&] { set_input(graph->graph, node_of(input.oper), input.index, from_c(source)); });
}

void TF_AddOperationControlInput(TF_Graph* graph, TF_Operation* oper, TF_Operation* input) {
  guarded(nullptr, [&] {
    std::vector<Node*> controls = node_of(oper).controls;
    if (std::ranges::count(controls, &node_of(input)) == 0) controls.push_back(from_c(input));
    set_controls(graph->graph, node_of(oper), std::move(controls));
  });
}

void TF_RemoveAllControlInputs(TF_Graph* graph, TF_Operation* oper) {
  guarded(nullptr, [&] { set_controls(graph->graph, node_of(oper), {}); });
}

void TF_SetRequestedDevice(TF_Graph* graph, TF_Operation* oper, const char* device) {
  guarded(nullptr, [&] { set_device(graph->graph, node_of(oper), std::string(text_of(device))); });
}

void TF_SetAttr(TF_Graph* graph, TF_Operation* oper, const char* name, TF_Buffer* attr_value,
                TF_Status* status) {
  guarded(status, [&] {
    set_attr(graph->graph, node_of(oper), text_of(name), parse_attr(bytes_of(attr_value)));
  });
}

void TF_ClearAttr(TF_Graph* graph, TF_Operation* oper, const char* name, TF_Status* status) {
  guarded(status, [&] { set_attr(graph->graph, node_of(oper), text_of(name), std::nullopt); });
}
