// Putting an eager call together, and making it.

#include <deque>

#include "capi/attrs.h"
#include "capi/eager.h"

using namespace tailrace;
using namespace tailrace::capi;

struct TFE_Op : Unfinished {
  // What follows from the inputs overrules what was set: cppflow sets every type attribute, to its
  // default if the caller gives none.
  Attrs all_attrs() const {
    check();
    std::vector<DType> dtypes;
    for (const TFE_TensorHandle& input : inputs) dtypes.push_back(input.handle.dtype());
    Attrs all = attrs;
    Attrs deduced;
    if (is_grouped && lengths.size() == type.signature().inputs.size()) {
      deduce_attrs(type.signature(), dtypes, lengths, deduced);
    }
    for (const auto& [name, value] : deduced) all.set(name, value);
    deduce_attrs(type.signature(), dtypes, {}, all);
    return all;
  }

  TFE_Context* made_by;
  Context context;
  const OpType& type;
  std::string device = {};
  std::deque<TFE_TensorHandle> inputs = {};
  std::vector<int> lengths = {};
  bool is_grouped = true;  // Unless the tensors of a list were added one by one.
};

namespace {

TF_AttrType attr_type(const OpType& type, const char* name, unsigned char* is_list) {
  const AttrRule* rule = type.signature().find_attr(text_of(name));
  require(rule != nullptr, "{} has no attribute '{}'", type.name(), text_of(name));
  *is_list = rule->is_list;
  return static_cast<TF_AttrType>(rule->kind);
}

FunctionName function_of(const TFE_Op* op) {
  op->check();
  return {op->type.name(), op->attrs};
}

void add_inputs(TFE_Op* op, TFE_TensorHandle** inputs, int count) {
  for (const TensorHandle& input : list_of<TensorHandle>(inputs, count, handle_of))
    op->inputs.push_back({input});
  op->lengths.push_back(count);
}

}  // namespace

TFE_Op* TFE_NewOp(TFE_Context* context, const char* op_or_function, TF_Status* status) {
  return guarded(status, [&] {
    return new TFE_Op{
        {}, context, context->context, type_named(context->context, text_of(op_or_function))};
  });
}

void TFE_DeleteOp(TFE_Op* op) { delete op; }

const char* TFE_OpGetName(const TFE_Op* op, TF_Status* status) {
  return guarded(status, [&] { return op->type.name().c_str(); });
}

TFE_Context* TFE_OpGetContext(const TFE_Op* op, TF_Status* status) {
  return guarded(status, [&] { return op->made_by; });
}

void TFE_OpSetDevice(TFE_Op* op, const char* device, TF_Status* status) {
  guarded(status, [&] { op->device = text_of(device); });
}

const char* TFE_OpGetDevice(const TFE_Op* op, TF_Status* status) {
  return guarded(status, [&] { return op->device.c_str(); });
}

void TFE_OpAddInput(TFE_Op* op, TFE_TensorHandle* input, TF_Status* status) {
  guarded(status, [&] {
    const std::vector<Parameter>& parameters = op->type.signature().inputs;
    const size_t index = op->lengths.size();
    if (index < parameters.size() && parameters[index].is_list()) op->is_grouped = false;
    add_inputs(op, &input, 1);
  });
}

void TFE_OpAddInputList(TFE_Op* op, TFE_TensorHandle** inputs, int count, TF_Status* status) {
  guarded(status, [&] { add_inputs(op, inputs, count); });
}

int TFE_OpGetFlatInputCount(const TFE_Op* op, TF_Status* status) {
  return guarded(status, [&] { return static_cast<int>(op->inputs.size()); });
}

TFE_TensorHandle* TFE_OpGetFlatInput(const TFE_Op* op, int index, TF_Status* status) {
  return guarded(status, [&] {
    require(index >= 0 && index < std::ssize(op->inputs), "the op has no input {}", index);
    return const_cast<TFE_TensorHandle*>(&op->inputs[index]);
  });
}

int TFE_OpGetInputLength(TFE_Op* op, const char* name, TF_Status* status) {
  return guarded(status, -1, [&] {
    const auto [begin, end] = BoundOp(op->type, op->all_attrs()).input_range(text_of(name));
    return end - begin;
  });
}

int TFE_OpGetOutputLength(TFE_Op* op, const char* name, TF_Status* status) {
  return guarded(status, -1, [&] {
    const auto [begin, end] = BoundOp(op->type, op->all_attrs()).output_range(text_of(name));
    return end - begin;
  });
}

TF_AttrType TFE_OpGetAttrType(TFE_Op* op, const char* name, unsigned char* is_list,
                              TF_Status* status) {
  return guarded(status, [&] { return attr_type(op->type, name, is_list); });
}

TF_AttrType TFE_OpNameGetAttrType(TFE_Context* context, const char* op_or_function,
                                  const char* name, unsigned char* is_list, TF_Status* status) {
  return guarded(status, [&] {
    return attr_type(type_named(context->context, text_of(op_or_function)), name, is_list);
  });
}

void TFE_OpSetAttrString(TFE_Op* op, const char* name, const void* value, size_t length) {
  op->set(name, [&] { return string_attr(value, length); });
}

void TFE_OpSetAttrStringList(TFE_Op* op, const char* name, const void* const* values,
                             const size_t* lengths, int count) {
  op->set(name, [&] { return list_attr(values, lengths, count); });
}

void TFE_OpSetAttrInt(TFE_Op* op, const char* name, int64_t value) {
  op->set(name, [&] { return value; });
}

void TFE_OpSetAttrIntList(TFE_Op* op, const char* name, const int64_t* values, int count) {
  op->set(name, [&] { return list_attr(values, count); });
}

void TFE_OpSetAttrFloat(TFE_Op* op, const char* name, float value) {
  op->set(name, [&] { return value; });
}

void TFE_OpSetAttrFloatList(TFE_Op* op, const char* name, const float* values, int count) {
  op->set(name, [&] { return list_attr(values, count); });
}

void TFE_OpSetAttrBool(TFE_Op* op, const char* name, unsigned char value) {
  op->set(name, [&] { return value != 0; });
}

void TFE_OpSetAttrBoolList(TFE_Op* op, const char* name, const unsigned char* values, int count) {
  op->set(name, [&] { return list_attr(values, count); });
}

void TFE_OpSetAttrType(TFE_Op* op, const char* name, TF_DataType value) {
  op->set(name, [&] { return dtype_from_number(value); });
}

void TFE_OpSetAttrTypeList(TFE_Op* op, const char* name, const TF_DataType* values, int count) {
  op->set(name, [&] { return list_attr(values, count); });
}

void TFE_OpSetAttrShape(TFE_Op* op, const char* name, const int64_t* dims, int num_dims,
                        TF_Status* status) {
  op->set(name, [&] { return shape_of(dims, num_dims); }, status);
}

void TFE_OpSetAttrShapeList(TFE_Op* op, const char* name, const int64_t** dims, const int* num_dims,
                            int count, TF_Status* status) {
  op->set(name, [&] { return list_attr(dims, num_dims, count); }, status);
}

void TFE_OpSetAttrTensor(TFE_Op* op, const char* name, TF_Tensor* value, TF_Status* status) {
  op->set(name, [&] { return tensor_of(value).clone(); }, status);
}

void TFE_OpSetAttrFunctionName(TFE_Op* op, const char* name, const char* function, size_t length) {
  op->set(name, [&] { return FunctionName{std::string(bytes_of(function, length))}; });
}

void TFE_OpSetAttrFunction(TFE_Op* op, const char* name, const TFE_Op* function) {
  op->set(name, [&] { return function_of(function); });
}

void TFE_OpSetAttrFunctionList(TFE_Op* op, const char* name, const TFE_Op** functions, int count) {
  op->set(name, [&] { return list_of<FunctionName>(functions, count, function_of); });
}

void TFE_Execute(TFE_Op* op, TFE_TensorHandle** results, int* num_results, TF_Status* status) {
  const int room = std::exchange(*num_results, 0);
  guarded(status, [&] {
    std::vector<TensorHandle> inputs;
    for (const TFE_TensorHandle& input : op->inputs) inputs.push_back(input.handle);
    const std::vector<TensorHandle> outputs =
        op->context.execute(op->type.name(), inputs, op->all_attrs(), op->device);
    require(std::ssize(outputs) <= room, "{} gives {} results, but there is room for {}",
            op->type.name(), outputs.size(), room);
    for (const TensorHandle& output : outputs) {
      results[*num_results] = new TFE_TensorHandle{output};
      ++*num_results;
    }
  });
  op->inputs.clear();
  op->lengths.clear();
  op->is_grouped = true;
}
