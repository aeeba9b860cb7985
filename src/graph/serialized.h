#pragma once

#include "graph/to_function.h"

// The parts of a graph, and the registry, as TensorFlow's messages in binary form. Malformed bytes
// throw INVALID_ARGUMENT. Hold the lock of any graph that is given.

namespace tailrace {

/// An AttrValue, a TensorShapeProto, a TensorProto, and the contents that a HandleData lists.
Attr parse_attr(std::string_view bytes);
Shape parse_shape(std::string_view bytes);
Tensor parse_tensor(std::string_view bytes);
std::vector<Fact> parse_handle_data(std::string_view bytes);
std::string serialized(const Attr& attr);
std::string serialized(const Shape& shape);
std::string serialized_handle_data(const std::vector<Fact>& contents);

/// A NodeDef, and a NameAttrList.
std::string serialized(const Node& node);
std::string serialized(const FunctionName& function);
/// The VersionDef that an export would have.
std::string serialized_versions(const GraphState& graph);
/// The OpDef of a function or an op. Throws NOT_FOUND.
std::string serialized_op_def(const FunctionLibrary& library, std::string_view name);

/// A FunctionDef.
LooseFunction parse_function(std::string_view bytes);
std::string serialized(const LooseFunction& function);
/// The attributes of the definition itself, such as "_noinline", as AttrValues.
std::string serialized_attr(const LooseFunction& function, const std::string& name);
void set_attr(LooseFunction& function, const std::string& name, std::string_view bytes);

/// An OpList with their signatures, and a KernelList with a CPU kernel for each that runs.
std::string serialized_op_list(const std::vector<const OpType*>& ops);
std::string serialized_kernel_list(const std::vector<const OpType*>& ops);

}  // namespace tailrace
