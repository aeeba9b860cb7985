// Reading operations: their edges and their attributes.

#include <algorithm>

#include "capi/attrs.h"
#include "graph/serialized.h"

using namespace tailrace;
using namespace tailrace::capi;

namespace {

TF_DataType type_number(DType dtype, bool is_ref) {
  constexpr int kReferenceOffset = 100;
  return static_cast<TF_DataType>(static_cast<int>(dtype) + (is_ref ? kReferenceOffset : 0));
}

int length_of(std::pair<int, int> range) { return range.second - range.first; }

AttrReader attr_of(const TF_Operation* oper, const char* name) {
  const Node& node = node_of(oper);
  if (node.attrs().find(text_of(name)) == nullptr) {
    invalid("{} has no attribute '{}'", node.describe(), text_of(name));
  }
  return {*node.op, name};
}

const std::string& attr_name(const TF_Operation* oper, int index) {
  const Node& node = node_of(oper);
  if (index < 0 || index >= std::ssize(node.attrs())) {
    fail(Code::kOutOfRange, "{} has no attribute number {}", node.describe(), index);
  }
  return node.attrs().begin()[index].first;
}

}  // namespace

const char* TF_OperationName(TF_Operation* oper) { return from_c(oper)->name.c_str(); }
const char* TF_OperationOpType(TF_Operation* oper) { return from_c(oper)->type().c_str(); }
const char* TF_OperationDevice(TF_Operation* oper) { return from_c(oper)->device.c_str(); }

void TF_OperationToNodeDef(TF_Operation* oper, TF_Buffer* node_def, TF_Status* status) {
  guarded(status, [&] { fill(node_def, serialized(node_of(oper))); });
}

int TF_OperationNumInputs(TF_Operation* oper) {
  return static_cast<int>(from_c(oper)->inputs.size());
}
int TF_OperationNumOutputs(TF_Operation* oper) {
  return static_cast<int>(from_c(oper)->outputs.size());
}

TF_DataType TF_OperationInputType(TF_Input input) {
  return guarded(nullptr, [&] {
    const Node& node = node_of(input.oper);
    if (node.op->type() == nullptr) return to_c(node.inputs.at(input.index).dtype());
    const BoundOp::Slot& slot = node.op->inputs().at(input.index);
    return type_number(slot.dtype, slot.is_ref);
  });
}

TF_DataType TF_OperationOutputType(TF_Output output) {
  return guarded(nullptr, [&] {
    const Fact& fact = from_c(output).fact();
    return type_number(fact.dtype, fact.is_ref);
  });
}

int TF_OperationInputListLength(TF_Operation* oper, const char* name, TF_Status* status) {
  return guarded(status, -1,
                 [&] { return length_of(node_of(oper).op->input_range(text_of(name))); });
}

int TF_OperationOutputListLength(TF_Operation* oper, const char* name, TF_Status* status) {
  return guarded(status, -1,
                 [&] { return length_of(node_of(oper).op->output_range(text_of(name))); });
}

TF_Output TF_OperationInput(TF_Input input) {
  return guarded(nullptr, TF_Output{nullptr, -1},
                 [&] { return to_c(node_of(input.oper).inputs.at(input.index)); });
}

void TF_OperationAllInputs(TF_Operation* oper, TF_Output* inputs, int room) {
  for (const Value& input : at_most(room, from_c(oper)->inputs)) *inputs++ = to_c(input);
}

int TF_OperationOutputNumConsumers(TF_Output output) {
  return TF_OperationOutputConsumers(output, nullptr, 0);
}

int TF_OperationOutputConsumers(TF_Output output, TF_Input* consumers, int room) {
  int count = 0;
  for (const auto& [user, input] : from_c(output.oper)->uses) {
    if (input == Node::Use::kControl || user->inputs[input].index != output.index) continue;
    if (count++ < room) *consumers++ = {to_c(user), input};
  }
  return count;
}

int TF_OperationNumControlInputs(TF_Operation* oper) {
  return static_cast<int>(from_c(oper)->controls.size());
}

int TF_OperationGetControlInputs(TF_Operation* oper, TF_Operation** inputs, int room) {
  for (Node* control : at_most(room, from_c(oper)->controls)) *inputs++ = to_c(control);
  return TF_OperationNumControlInputs(oper);
}

int TF_OperationNumControlOutputs(TF_Operation* oper) {
  return TF_OperationGetControlOutputs(oper, nullptr, 0);
}

int TF_OperationGetControlOutputs(TF_Operation* oper, TF_Operation** outputs, int room) {
  int count = 0;
  for (const auto& [user, input] : from_c(oper)->uses) {
    if (input == Node::Use::kControl && count++ < room) *outputs++ = to_c(user);
  }
  return count;
}

int TF_OperationGetNumAttrs(TF_Operation* oper) {
  return static_cast<int>(from_c(oper)->attrs().size());
}

int TF_OperationGetAttrNameLength(TF_Operation* oper, int index) {
  return guarded(nullptr, -1, [&] { return static_cast<int>(attr_name(oper, index).size()); });
}

void TF_OperationGetAttrName(TF_Operation* oper, int index, char* name, TF_Status* status) {
  guarded(status, [&] { std::ranges::copy(attr_name(oper, index), name); });
}

TF_AttrMetadata TF_OperationGetAttrMetadata(TF_Operation* oper, const char* name,
                                            TF_Status* status) {
  return guarded(status, [&] { return attr_of(oper, name).metadata(); });
}

void TF_OperationGetAttrString(TF_Operation* oper, const char* name, void* value, size_t room,
                               TF_Status* status) {
  guarded(status, [&] { attr_of(oper, name).read_string(value, room); });
}

void TF_OperationGetAttrStringList(TF_Operation* oper, const char* name, void** values,
                                   size_t* lengths, int room, void* storage, size_t storage_size,
                                   TF_Status* status) {
  guarded(status, [&] {
    attr_of(oper, name)
        .read_strings(reinterpret_cast<char**>(values), lengths, room, storage, storage_size);
  });
}

void TF_OperationGetAttrInt(TF_Operation* oper, const char* name, int64_t* value,
                            TF_Status* status) {
  guarded(status, [&] { attr_of(oper, name).read(value); });
}

void TF_OperationGetAttrIntList(TF_Operation* oper, const char* name, int64_t* values, int room,
                                TF_Status* status) {
  guarded(status, [&] { attr_of(oper, name).read_list(values, room); });
}

void TF_OperationGetAttrFloat(TF_Operation* oper, const char* name, float* value,
                              TF_Status* status) {
  guarded(status, [&] { attr_of(oper, name).read(value); });
}

void TF_OperationGetAttrFloatList(TF_Operation* oper, const char* name, float* values, int room,
                                  TF_Status* status) {
  guarded(status, [&] { attr_of(oper, name).read_list(values, room); });
}

void TF_OperationGetAttrBool(TF_Operation* oper, const char* name, unsigned char* value,
                             TF_Status* status) {
  guarded(status, [&] { attr_of(oper, name).read(value); });
}

void TF_OperationGetAttrBoolList(TF_Operation* oper, const char* name, unsigned char* values,
                                 int room, TF_Status* status) {
  guarded(status, [&] { attr_of(oper, name).read_list(values, room); });
}

void TF_OperationGetAttrType(TF_Operation* oper, const char* name, TF_DataType* value,
                             TF_Status* status) {
  guarded(status, [&] { attr_of(oper, name).read(value); });
}

void TF_OperationGetAttrTypeList(TF_Operation* oper, const char* name, TF_DataType* values,
                                 int room, TF_Status* status) {
  guarded(status, [&] { attr_of(oper, name).read_list(values, room); });
}

void TF_OperationGetAttrTensor(TF_Operation* oper, const char* name, TF_Tensor** value,
                               TF_Status* status) {
  guarded(status, [&] { attr_of(oper, name).read(value); });
}

void TF_OperationGetAttrTensorList(TF_Operation* oper, const char* name, TF_Tensor** values,
                                   int room, TF_Status* status) {
  guarded(status, [&] { attr_of(oper, name).read_list(values, room); });
}

void TF_OperationGetAttrShape(TF_Operation* oper, const char* name, int64_t* dims, int room,
                              TF_Status* status) {
  guarded(status, [&] {
    const Shape& shape = attr_of(oper, name).attr().as<Shape>();
    std::copy_n(shape.begin(), std::min(room, shape.rank()), dims);
  });
}

void TF_OperationGetAttrShapeList(TF_Operation* oper, const char* name, int64_t** dims,
                                  int* num_dims, int room, int64_t* storage, int storage_size,
                                  TF_Status* status) {
  guarded(status, [&] {
    int64_t left = storage_size;
    for (const Shape& shape : at_most(room, attr_of(oper, name).attr().as<Shapes>())) {
      left -= std::ssize(shape.dims());
      require(left >= 0, "{} dimensions are too few for the attribute's shapes", storage_size);
      *num_dims++ = shape.rank();
      *dims++ = storage;
      storage = std::ranges::copy(shape, storage).out;
    }
  });
}

void TF_OperationGetAttrTensorShapeProto(TF_Operation* oper, const char* name, TF_Buffer* shape,
                                         TF_Status* status) {
  guarded(status, [&] { fill(shape, serialized(attr_of(oper, name).attr().as<Shape>())); });
}

void TF_OperationGetAttrTensorShapeProtoList(TF_Operation* oper, const char* name,
                                             TF_Buffer** shapes, int room, TF_Status* status) {
  guarded(status, [&] {
    for (const Shape& shape : at_most(room, attr_of(oper, name).attr().as<Shapes>())) {
      *shapes++ = new_buffer(serialized(shape));
    }
  });
}

void TF_OperationGetAttrValueProto(TF_Operation* oper, const char* name, TF_Buffer* attr_value,
                                   TF_Status* status) {
  guarded(status, [&] { fill(attr_value, serialized(attr_of(oper, name).attr())); });
}
