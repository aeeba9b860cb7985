#pragma once

#include "tailrace/tensor.pb.h"
#include "tensor/tensors.h"

// Tensors and shapes to and from their messages. A malformed message throws INVALID_ARGUMENT.

namespace tailrace {

/// An element of a variant tensor as a file holds it. Its meaning follows from `type_name`.
struct EncodedVariant : Object {
  static constexpr auto kKind = "an encoded variant";
  std::string describe() const override;

  std::string type_name;
  std::string metadata;
  std::vector<Tensor> tensors;
};

Shape from_proto(const proto::TensorShapeProto& message);
void to_proto(const Shape& shape, proto::TensorShapeProto& message);

/// Variant elements come back as EncodedVariant objects.
Tensor from_proto(const proto::TensorProto& message);
/// As from_proto, but a large tensor_content is moved out of the message instead of being copied.
Tensor take_from_proto(proto::TensorProto& message);
/// Writes what TensorFlow's SerializeTensor would: plain elements go in tensor_content.
/// Throws UNIMPLEMENTED for a handle to anything but an EncodedVariant.
void to_proto(const Tensor& tensor, proto::TensorProto& message);
/// Writes the elements alone, into the dtype's list of values. Not for handles.
void to_value_list(const Tensor& tensor, proto::TensorProto& message);

/// One variant element to and from a serialized VariantTensorDataProto.
std::string serialize_variant(const Handle& handle);
Handle parse_variant(std::string_view bytes);

}  // namespace tailrace
