#pragma once

#include <string>
#include <string_view>

namespace google::protobuf {
class Message;
}

// Protobuf messages to and from bytes, with errors as exceptions and nothing logged. `what` names
// the expected kind of message, such as "GraphDef".

namespace tailrace {

/// Throws INVALID_ARGUMENT if the bytes are truncated or are not such a message.
void parse_binary(std::string_view bytes, google::protobuf::Message& into, std::string_view what);

/// Takes the binary or the text format. In text, fields that our schema lacks are skipped, a byte
/// order mark is ignored, and an error gives its line and column.
void parse_binary_or_text(std::string_view bytes, google::protobuf::Message& into,
                          std::string_view what);

/// Deterministic. Throws RESOURCE_EXHAUSTED past protobuf's limit of 2 GB.
std::string serialize(const google::protobuf::Message& message);
std::string to_text_format(const google::protobuf::Message& message);

}  // namespace tailrace
