#include "graph/attr_proto.h"

#include <google/protobuf/text_format.h>

#include "formats/tensor_proto.h"
#include "graph/attrs.h"
#include "tailrace/graph.pb.h"

namespace tailrace {
namespace {

using Kind = Attr::Kind;

DType dtype_from_proto(int number) { return number == 0 ? kInvalid : dtype_from_number(number); }
proto::DataType dtype_to_proto(DType dtype) { return static_cast<proto::DataType>(dtype); }

FunctionName function_from_proto(const proto::NameAttrList& message) {
  FunctionName function{message.name()};
  for (const auto& [name, value] : message.attr()) function.attrs.set(name, from_proto(value));
  return function;
}

void function_to_proto(const FunctionName& function, proto::NameAttrList& message) {
  message.set_name(function.name);
  for (const auto& [name, value] : function.attrs) to_proto(value, (*message.mutable_attr())[name]);
}

template <class T, class Items, class Convert>
Attr list_of(const Items& items, const Convert& convert) {
  std::vector<T> list;
  list.reserve(items.size());
  for (const auto& item : items) list.push_back(convert(item));
  return list;
}

Attr list_from_proto(const proto::AttrValue::ListValue& list) {
  const auto same = [](const auto& item) { return item; };
  const auto decoded = [](const auto& item) { return from_proto(item); };
  if (list.s_size() > 0) return list_of<std::string>(list.s(), same);
  if (list.f_size() > 0) return list_of<float>(list.f(), same);
  if (list.b_size() > 0) return list_of<bool>(list.b(), same);
  if (list.type_size() > 0) return list_of<DType>(list.type(), dtype_from_proto);
  if (list.shape_size() > 0) return list_of<Shape>(list.shape(), decoded);
  if (list.tensor_size() > 0) return list_of<Tensor>(list.tensor(), decoded);
  if (list.func_size() > 0) return list_of<FunctionName>(list.func(), function_from_proto);
  return list_of<int64_t>(list.i(), same);
}

void list_to_proto(const Attr& attr, proto::AttrValue::ListValue& list) {
  dispatch_kind(attr.kind(), [&]<class T>() {
    for (const T& item : attr.as<std::vector<T>>()) {
      if constexpr (std::is_same_v<T, std::string>) list.add_s(item);
      if constexpr (std::is_same_v<T, int64_t>) list.add_i(item);
      if constexpr (std::is_same_v<T, float>) list.add_f(item);
      if constexpr (std::is_same_v<T, bool>) list.add_b(item);
      if constexpr (std::is_same_v<T, DType>) list.add_type(dtype_to_proto(item));
      if constexpr (std::is_same_v<T, Shape>) to_proto(item, *list.add_shape());
      if constexpr (std::is_same_v<T, Tensor>) to_proto(item, *list.add_tensor());
      if constexpr (std::is_same_v<T, FunctionName>) function_to_proto(item, *list.add_func());
    }
  });
}

Parameter parameter_from_proto(const proto::OpDef::ArgDef& arg) {
  return {.name = arg.name(),
          .dtype = dtype_from_proto(arg.type()),
          .type_attr = arg.type_attr(),
          .types_attr = arg.type_list_attr(),
          .length_attr = arg.number_attr(),
          .is_ref = arg.is_ref()};
}

void parameter_to_proto(const Parameter& parameter, proto::OpDef::ArgDef& arg) {
  arg.set_name(parameter.name);
  arg.set_type(dtype_to_proto(parameter.dtype));
  arg.set_type_attr(parameter.type_attr);
  arg.set_type_list_attr(parameter.types_attr);
  arg.set_number_attr(parameter.length_attr);
  arg.set_is_ref(parameter.is_ref);
}

}  // namespace

Attr from_proto(const proto::AttrValue& message) {
  switch (message.value_case()) {
    case proto::AttrValue::kS:
      return message.s();
    case proto::AttrValue::kI:
      return message.i();
    case proto::AttrValue::kF:
      return message.f();
    case proto::AttrValue::kB:
      return message.b();
    case proto::AttrValue::kType:
      return dtype_from_proto(message.type());
    case proto::AttrValue::kShape:
      return from_proto(message.shape());
    case proto::AttrValue::kTensor:
      return from_proto(message.tensor());
    case proto::AttrValue::kPlaceholder:
      return Attr::placeholder(message.placeholder());
    case proto::AttrValue::kFunc:
      return function_from_proto(message.func());
    default:  // The oldest files leave an empty list unset.
      return list_from_proto(message.list());
  }
}

void to_proto(const Attr& attr, proto::AttrValue& message) {
  if (attr.is_list()) {
    list_to_proto(attr, *message.mutable_list());
  } else if (attr.kind() == Kind::kPlaceholder) {
    message.set_placeholder(attr.as<std::string>());
  } else {
    dispatch_kind(attr.kind(), [&]<class T>() {
      const T& item = attr.as<T>();
      if constexpr (std::is_same_v<T, std::string>) message.set_s(item);
      if constexpr (std::is_same_v<T, int64_t>) message.set_i(item);
      if constexpr (std::is_same_v<T, float>) message.set_f(item);
      if constexpr (std::is_same_v<T, bool>) message.set_b(item);
      if constexpr (std::is_same_v<T, DType>) message.set_type(dtype_to_proto(item));
      if constexpr (std::is_same_v<T, Shape>) to_proto(item, *message.mutable_shape());
      if constexpr (std::is_same_v<T, Tensor>) to_proto(item, *message.mutable_tensor());
      if constexpr (std::is_same_v<T, FunctionName>) {
        function_to_proto(item, *message.mutable_func());
      }
    });
  }
}

Attr attr_from_text(const std::string& text) {
  proto::AttrValue message;
  require(google::protobuf::TextFormat::ParseFromString(text, &message),
          "'{}' is not an attribute's value", text);
  return from_proto(message);
}

OpSignature from_proto(const proto::OpDef& message) {
  OpSignature signature{.name = message.name(), .is_stateful = message.is_stateful()};
  for (const auto& arg : message.input_arg()) signature.inputs.push_back(parameter_from_proto(arg));
  for (const auto& arg : message.output_arg()) {
    signature.outputs.push_back(parameter_from_proto(arg));
  }
  for (const auto& attr : message.attr()) {
    AttrRule& rule = signature.attrs.emplace_back();
    rule.name = attr.name();
    rule.set_type(attr.type());
    if (attr.has_default_value()) rule.default_value = from_proto(attr.default_value());
    if (attr.has_minimum()) rule.minimum = attr.minimum();
    const auto& allowed = attr.allowed_values().list();
    rule.allowed_strings.assign(allowed.s().begin(), allowed.s().end());
    for (const int type : allowed.type()) {
      rule.allowed_types = rule.allowed_types | dtype_from_proto(type);
    }
  }
  return signature;
}

void to_proto(const OpSignature& signature, proto::OpDef& message) {
  message.set_name(signature.name);
  message.set_is_stateful(signature.is_stateful);
  for (const Parameter& in : signature.inputs) parameter_to_proto(in, *message.add_input_arg());
  for (const Parameter& out : signature.outputs) parameter_to_proto(out, *message.add_output_arg());
  for (const AttrRule& rule : signature.attrs) {
    proto::OpDef::AttrDef& attr = *message.add_attr();
    attr.set_name(rule.name);
    attr.set_type(type_name(rule.kind, rule.is_list));
    if (rule.default_value) to_proto(*rule.default_value, *attr.mutable_default_value());
    attr.set_has_minimum(rule.minimum.has_value());
    attr.set_minimum(rule.minimum.value_or(0));
    for (const std::string& text : rule.allowed_strings) {
      attr.mutable_allowed_values()->mutable_list()->add_s(text);
    }
    for (DTypes left = rule.allowed_types; !left.empty(); left = left.rest()) {
      attr.mutable_allowed_values()->mutable_list()->add_type(dtype_to_proto(left.first()));
    }
  }
}

}  // namespace tailrace
