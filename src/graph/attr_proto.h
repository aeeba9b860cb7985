#pragma once

#include "graph/op_signature.h"

// Attributes and signatures to and from their messages. A malformed one throws INVALID_ARGUMENT.

namespace tailrace {

namespace proto {
class AttrValue;
class OpDef;
}  // namespace proto

Attr from_proto(const proto::AttrValue& message);
void to_proto(const Attr& attr, proto::AttrValue& message);
/// From an AttrValue in protobuf's text format.
Attr attr_from_text(const std::string& text);

OpSignature from_proto(const proto::OpDef& message);
void to_proto(const OpSignature& signature, proto::OpDef& message);

}  // namespace tailrace
