#include "graph/serialized.h"

#include "formats/message.h"
#include "formats/tensor_proto.h"
#include "graph/attr_proto.h"
#include "tailrace/bindings.pb.h"

namespace tailrace {
namespace {

template <class Message>
Message parsed(std::string_view bytes, std::string_view what) {
  Message message;
  parse_binary(bytes, message, what);
  return message;
}

template <class Message>
Message as_message(const auto& value) {
  Message message;
  to_proto(value, message);
  return message;
}

}  // namespace

Attr parse_attr(std::string_view bytes) {
  return from_proto(parsed<proto::AttrValue>(bytes, "AttrValue"));
}

Shape parse_shape(std::string_view bytes) {
  return from_proto(parsed<proto::TensorShapeProto>(bytes, "TensorShapeProto"));
}

Tensor parse_tensor(std::string_view bytes) {
  return from_proto(parsed<proto::TensorProto>(bytes, "TensorProto"));
}

std::vector<Fact> parse_handle_data(std::string_view bytes) {
  const auto message = parsed<proto::HandleData>(bytes, "HandleData");
  std::vector<Fact> contents;
  for (const auto& content : message.shape_and_type()) {
    contents.emplace_back(from_proto(content.shape()), dtype_from_number(content.dtype()));
  }
  return contents;
}

std::string serialized(const Attr& attr) { return serialize(as_message<proto::AttrValue>(attr)); }

std::string serialized(const Shape& shape) {
  return serialize(as_message<proto::TensorShapeProto>(shape));
}

std::string serialized_handle_data(const std::vector<Fact>& contents) {
  proto::HandleData message;
  message.set_is_set(true);
  for (const Fact& fact : contents) {
    proto::HandleData::Content& content = *message.add_shape_and_type();
    to_proto(fact.shape, *content.mutable_shape());
    content.set_dtype(static_cast<proto::DataType>(fact.dtype));
  }
  return serialize(message);
}

std::string serialized(const Node& node) {
  proto::NodeDef message;
  export_node(node, message);
  return serialize(message);
}

std::string serialized(const FunctionName& function) {
  return serialize(as_message<proto::AttrValue>(Attr(function)).func());
}

std::string serialized_versions(const GraphState& graph) {
  proto::GraphDef message;
  graph.export_remainder_to(message);
  return serialize(message.versions());
}

std::string serialized_op_def(const FunctionLibrary& library, std::string_view name) {
  const Function* function = library.find(name);
  return serialize(function != nullptr ? function->definition().signature()
                                       : as_message<proto::OpDef>(op_named(name).signature()));
}

LooseFunction parse_function(std::string_view bytes) {
  auto definition =
      std::make_shared<proto::FunctionDef>(parsed<proto::FunctionDef>(bytes, "FunctionDef"));
  require(!definition->signature().name().empty(), "the FunctionDef has no name");
  return {std::move(definition)};
}

std::string serialized(const LooseFunction& function) { return serialize(*function.definition); }

std::string serialized_attr(const LooseFunction& function, const std::string& name) {
  const auto& attrs = function.definition->attr();
  require(attrs.contains(name), "the function '{}' has no attribute '{}'", function.name(), name);
  return serialize(attrs.at(name));
}

void set_attr(LooseFunction& function, const std::string& name, std::string_view bytes) {
  // Graphs share the definition that they were given.
  auto definition = std::make_shared<proto::FunctionDef>(*function.definition);
  (*definition->mutable_attr())[name] = parsed<proto::AttrValue>(bytes, "AttrValue");
  function.definition = std::move(definition);
}

std::string serialized_op_list(const std::vector<const OpType*>& ops) {
  proto::OpList list;
  for (const OpType* type : ops) to_proto(type->signature(), *list.add_op());
  return serialize(list);
}

std::string serialized_kernel_list(const std::vector<const OpType*>& ops) {
  proto::KernelList list;
  for (const OpType* type : ops) {
    if (!type->runs()) continue;
    proto::KernelList::KernelDef& kernel = *list.add_kernel();
    kernel.set_op(type->name());
    kernel.set_device_type("CPU");
  }
  return serialize(list);
}

}  // namespace tailrace
