#include "formats/message.h"

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/io/tokenizer.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>
#include <google/protobuf/message.h>
#include <google/protobuf/text_format.h>
#include <google/protobuf/unknown_field_set.h>

#include <algorithm>
#include <limits>

#include "formats/bytes.h"

namespace tailrace {
namespace {

namespace pb = google::protobuf;

constexpr size_t kLargestMessage = std::numeric_limits<int>::max();
// The binary parser's limit. Without one, deep nesting overflows the stack.
constexpr int kDeepestNesting = 100;

void check_size(size_t size, std::string_view what) {
  if (size > kLargestMessage) {
    fail(Code::kResourceExhausted, "a {} of {} bytes is past protobuf's limit of 2 GB", what, size);
  }
}

bool try_binary(std::string_view bytes, pb::Message& into) {
  const pb::LogSilencer silencer;
  return into.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()));
}

// Whether the outermost fields are the message's own, and the last of them runs past the end.
bool is_truncated(std::string_view bytes, const pb::Message& message) {
  constexpr uint64_t kVarint = 0;
  constexpr uint64_t kDelimited = 2;
  for (bool is_first = true; !bytes.empty(); is_first = false) {
    const auto tag = take_varint(bytes);
    if (!tag) return bytes.empty() && !is_first;
    const uint64_t type = *tag & 7U;
    const auto* field = message.GetDescriptor()->FindFieldByNumber(static_cast<int>(*tag >> 3U));
    if ((type != kVarint && type != kDelimited) || (is_first && field == nullptr)) return false;
    const auto value = take_varint(bytes);
    if (!value) return bytes.empty();
    if (type == kDelimited) {
      if (*value > bytes.size()) return true;
      bytes.remove_prefix(*value);
    }
  }
  return false;
}

[[noreturn]] void fail_binary(std::string_view bytes, const pb::Message& message,
                              std::string_view what) {
  require(!is_truncated(bytes, message),
          "the binary {} is truncated: it ends inside a field, after {} bytes", what, bytes.size());
  invalid("the {} bytes are not a valid binary {}", bytes.size(), what);
}

struct FirstError : pb::io::ErrorCollector {
  void AddError(int line, int column, const std::string& message) override {
    if (text.empty()) text = fmt::format("line {}, column {}: {}", line + 1, column + 1, message);
  }
  std::string text;
};

bool try_text(std::string_view text, pb::Message& into, FirstError& error) {
  const pb::LogSilencer silencer;
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  pb::TextFormat::Parser parser;
  parser.RecordErrorsTo(&error);
  parser.AllowUnknownField(true);
  parser.SetRecursionLimit(kDeepestNesting);
  pb::io::ArrayInputStream stream(text.data(), static_cast<int>(text.size()));
  return parser.Parse(&stream, &into);
}

// Tags and short lengths put control characters near the start of nearly any binary message.
bool starts_as_text(std::string_view bytes) {
  const std::string_view start = bytes.substr(0, 1024);
  return std::none_of(start.begin(), start.end(), [](unsigned char byte) {
    return byte < ' ' && (byte < '\t' || byte > '\r');
  });
}

}  // namespace

void parse_binary(std::string_view bytes, pb::Message& into, std::string_view what) {
  check_size(bytes.size(), what);
  if (!try_binary(bytes, into)) fail_binary(bytes, into, what);
}

void parse_binary_or_text(std::string_view bytes, pb::Message& into, std::string_view what) {
  check_size(bytes.size(), what);
  FirstError error;
  if (!starts_as_text(bytes)) {
    if (try_binary(bytes, into) || try_text(bytes, into, error)) return;
    fail_binary(bytes, into, what);
  }
  if (try_text(bytes, into, error)) return;
  // Much text is also valid as a binary message, but as one made of unknown fields.
  if (try_binary(bytes, into) && into.GetReflection()->GetUnknownFields(into).empty()) return;
  // A binary message that is cut off within its first name: a tag, a length, and the name's tag.
  const bool starts_nested = bytes.starts_with('\n') && bytes.substr(1, 4).find('\n') != bytes.npos;
  if (starts_nested && bytes.find_first_of(":{") == bytes.npos) fail_binary(bytes, into, what);
  invalid("the text is not a valid {}: {}", what, error.text);
}

std::string serialize(const pb::Message& message) {
  const pb::LogSilencer silencer;
  const size_t size = message.ByteSizeLong();
  check_size(size, message.GetDescriptor()->name());
  std::string bytes(size, '\0');
  pb::io::ArrayOutputStream array(bytes.data(), static_cast<int>(size));
  {
    pb::io::CodedOutputStream stream(&array);
    stream.SetSerializationDeterministic(true);
    message.SerializeWithCachedSizes(&stream);
  }
  return bytes;
}

std::string to_text_format(const pb::Message& message) {
  const pb::LogSilencer silencer;
  pb::TextFormat::Printer printer;
  printer.SetHideUnknownFields(true);  // They would print as numbers, which no parser takes back.
  std::string text;
  printer.PrintToString(message, &text);
  return text;
}

}  // namespace tailrace
