// Building operations.

#include <algorithm>

#include "capi/attrs.h"
#include "graph/import.h"
#include "graph/serialized.h"

using namespace tailrace;
using namespace tailrace::capi;

struct TF_OperationDescription : Unfinished {
  Graph graph;
  NodeRequest request;
};

TF_OperationDescription* TF_NewOperation(TF_Graph* graph, const char* op_or_function,
                                         const char* name) {
  return guarded(nullptr, [&] {
    return new TF_OperationDescription{
        {}, graph->graph, {std::string(text_of(op_or_function)), std::string(text_of(name))}};
  });
}

TF_Operation* TF_FinishOperation(TF_OperationDescription* description, TF_Status* status) {
  const std::unique_ptr<TF_OperationDescription> owned(description);
  return guarded(status, [&] {
    owned->check();
    owned->request.attrs = std::move(owned->attrs);
    GraphState& graph = GraphState::of(owned->graph);
    const auto lock = graph.lock();
    return to_c(&add_node(graph, owned->request));
  });
}

TF_OperationDescription* TF_NewOperationLocked(TF_Graph* graph, const char* op_or_function,
                                               const char* name) {
  return TF_NewOperation(graph, op_or_function, name);
}

TF_Operation* TF_FinishOperationLocked(TF_OperationDescription* description, TF_Status* status) {
  return TF_FinishOperation(description, status);
}

void TF_AddInput(TF_OperationDescription* description, TF_Output input) {
  TF_AddInputList(description, &input, 1);
}

void TF_AddInputList(TF_OperationDescription* description, const TF_Output* inputs, int count) {
  description->attempt(nullptr, [&] {
    std::ranges::copy(values_of(inputs, count), std::back_inserter(description->request.inputs));
    description->request.lengths.push_back(count);
  });
}

void TF_AddControlInput(TF_OperationDescription* description, TF_Operation* input) {
  description->attempt(nullptr, [&] { description->request.controls.push_back(&node_of(input)); });
}

void TF_SetDevice(TF_OperationDescription* description, const char* device) {
  description->attempt(nullptr, [&] { description->request.device = text_of(device); });
}

void TF_ColocateWith(TF_OperationDescription* description, TF_Operation* oper) {
  description->set("_class", [&] {
    auto groups = description->attrs.get_or<std::vector<std::string>>("_class", {});
    const std::string group = "loc:@" + node_of(oper).name;
    if (std::ranges::count(groups, group) == 0) groups.push_back(group);
    return groups;
  });
}

void TF_SetAttrString(TF_OperationDescription* description, const char* name, const void* value,
                      size_t length) {
  description->set(name, [&] { return string_attr(value, length); });
}

void TF_SetAttrStringList(TF_OperationDescription* description, const char* name,
                          const void* const* values, const size_t* lengths, int count) {
  description->set(name, [&] { return list_attr(values, lengths, count); });
}

void TF_SetAttrInt(TF_OperationDescription* description, const char* name, int64_t value) {
  description->set(name, [&] { return value; });
}

void TF_SetAttrIntList(TF_OperationDescription* description, const char* name,
                       const int64_t* values, int count) {
  description->set(name, [&] { return list_attr(values, count); });
}

void TF_SetAttrFloat(TF_OperationDescription* description, const char* name, float value) {
  description->set(name, [&] { return value; });
}

void TF_SetAttrFloatList(TF_OperationDescription* description, const char* name,
                         const float* values, int count) {
  description->set(name, [&] { return list_attr(values, count); });
}

void TF_SetAttrBool(TF_OperationDescription* description, const char* name, unsigned char value) {
  description->set(name, [&] { return value != 0; });
}

void TF_SetAttrBoolList(TF_OperationDescription* description, const char* name,
                        const unsigned char* values, int count) {
  description->set(name, [&] { return list_attr(values, count); });
}

void TF_SetAttrType(TF_OperationDescription* description, const char* name, TF_DataType value) {
  description->set(name, [&] { return dtype_from_number(value); });
}

void TF_SetAttrTypeList(TF_OperationDescription* description, const char* name,
                        const TF_DataType* values, int count) {
  description->set(name, [&] { return list_attr(values, count); });
}

void TF_SetAttrShape(TF_OperationDescription* description, const char* name, const int64_t* dims,
                     int num_dims) {
  description->set(name, [&] { return shape_of(dims, num_dims); });
}

void TF_SetAttrShapeList(TF_OperationDescription* description, const char* name,
                         const int64_t* const* dims, const int* num_dims, int count) {
  description->set(name, [&] { return list_attr(dims, num_dims, count); });
}

void TF_SetAttrTensor(TF_OperationDescription* description, const char* name, TF_Tensor* value,
                      TF_Status* status) {
  description->set(name, [&] { return tensor_of(value).clone(); }, status);
}

void TF_SetAttrTensorList(TF_OperationDescription* description, const char* name,
                          TF_Tensor* const* values, int count, TF_Status* status) {
  const auto copy = [](const TF_Tensor* value) { return tensor_of(value).clone(); };
  description->set(name, [&] { return list_of<Tensor>(values, count, copy); }, status);
}

void TF_SetAttrFuncName(TF_OperationDescription* description, const char* name,
                        const char* function, size_t length) {
  description->set(name, [&] { return FunctionName{std::string(bytes_of(function, length))}; });
}

void TF_SetAttrPlaceholder(TF_OperationDescription* description, const char* name,
                           const char* placeholder) {
  description->set(name, [&] { return Attr::placeholder(std::string(text_of(placeholder))); });
}

void TF_SetAttrTensorShapeProto(TF_OperationDescription* description, const char* name,
                                const void* shape, size_t length, TF_Status* status) {
  description->set(name, [&] { return parse_shape(bytes_of(shape, length)); }, status);
}

void TF_SetAttrTensorShapeProtoList(TF_OperationDescription* description, const char* name,
                                    const void* const* shapes, const size_t* lengths, int count,
                                    TF_Status* status) {
  const auto parse = [&](const void* shape) { return parse_shape(bytes_of(shape, *lengths++)); };
  description->set(name, [&] { return list_of<Shape>(shapes, count, parse); }, status);
}

void TF_SetAttrValueProto(TF_OperationDescription* description, const char* name,
                          const void* attr_value, size_t length, TF_Status* status) {
  description->set(name, [&] { return parse_attr(bytes_of(attr_value, length)); }, status);
}
