#include "server/json_reader.h"

#include <absl/strings/escaping.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "formats/message.h"
#include "tailrace/example.pb.h"
#include "tensor/tensors.h"

namespace tailrace::server {
namespace {

using Json = nlohmann::json;
using Items = std::vector<const Json*>;

// The protocol allows these as bare words, which JSON does not. They get past the parser as
// {"":"WORD"}, which has no other meaning.
constexpr std::array<std::pair<std::string_view, double>, 3> kWords = {
    {{"NaN", NAN}, {"Infinity", INFINITY}, {"-Infinity", -INFINITY}}};

std::string with_words_wrapped(std::string_view text) {
  std::string wrapped;
  bool is_in_string = false;
  while (!text.empty()) {
    const auto* word = std::ranges::find_if(
        kWords, [&](const auto& each) { return !is_in_string && text.starts_with(each.first); });
    if (word != kWords.end()) {
      wrapped.append(R"({"":")").append(word->first).append(R"("})");
      text.remove_prefix(word->first.size());
      continue;
    }
    if (text[0] == '"') is_in_string = !is_in_string;
    const std::string_view piece = text.substr(0, is_in_string && text[0] == '\\' ? 2 : 1);
    wrapped += piece;
    text.remove_prefix(piece.size());
  }
  return wrapped;
}

void unwrap_words(Json& body) {
  for (std::vector<Json*> pending = {&body}; !pending.empty();) {
    Json& value = *pending.back();
    pending.pop_back();
    for (const auto& [word, number] : kWords) {
      if (value.size() == 1 && value.contains("") && value.front() == word) value = number;
    }
    if (!value.is_structured()) continue;
    for (Json& item : value) {
      if (item.is_structured()) pending.push_back(&item);
    }
  }
}

Json parse_object(std::string_view text) {
  const bool may_have_words =
      text.find("NaN") != std::string_view::npos || text.find("Inf") != std::string_view::npos;
  const std::string wrapped = may_have_words ? with_words_wrapped(text) : "";
  try {
    Json body = Json::parse(may_have_words ? std::string_view(wrapped) : text);
    if (may_have_words) unwrap_words(body);
    require(body.is_object(), "the body must be a JSON object");
    return body;
  } catch (const Json::exception& error) {
    const std::string_view message = error.what();
    invalid("the body is not JSON: {:.300}", message.substr(message.find("] ") + 2));
  }
}

std::string signature_in(const Json& body) {
  const auto found = body.find("signature_name");
  if (found == body.end()) return "";
  require(found->is_string(), "'signature_name' must be a string");
  return found->get<std::string>();
}

[[noreturn]] void refuse(const Json& value, DType dtype) {
  invalid("{:.60} is not a value of {}",
          value.is_primitive() ? value.dump() : fmt::format("an {}", value.type_name()), dtype);
}

bool is_base64(const Json& value) {
  return value.is_object() && value.size() == 1 && value.contains("b64");
}

std::string bytes_of(const Json& value) {
  if (value.is_string()) return value.get<std::string>();
  if (!is_base64(value)) refuse(value, kString);
  const auto* text = value.front().get_ptr<const std::string*>();
  std::string bytes;
  require(text != nullptr &&
              (absl::Base64Unescape(*text, &bytes) || absl::WebSafeBase64Unescape(*text, &bytes)),
          "'b64' must be a string in base 64");
  return bytes;
}

double real_of(const Json& value, DType dtype) {
  if (!value.is_number()) refuse(value, dtype);
  return value.get<double>();
}

template <class T>
T integer_of(const Json& value) {
  constexpr double kLargestExact = 0x1p53;
  const auto checked = [&](auto number) {
    if (!std::in_range<T>(number)) refuse(value, dtype_of<T>);
    return static_cast<T>(number);
  };
  if (value.is_number_unsigned()) return checked(value.get<uint64_t>());
  if (value.is_number_integer()) return checked(value.get<int64_t>());
  // Some writers spell 3 as 3.0.
  const double real = real_of(value, dtype_of<T>);
  if (std::trunc(real) != real || std::abs(real) > kLargestExact) refuse(value, dtype_of<T>);
  return checked(static_cast<int64_t>(real));
}

// Goes down a level at a time, since a body may nest deeper than the stack.
Tensor to_tensor(Items items, Shape shape, DType dtype) {
  while (!items.empty() && items[0]->is_array()) {
    const size_t length = items[0]->size();
    shape.push_back(static_cast<int64_t>(length));
    Items inner;
    for (const Json* item : items) {
      require(item->is_array() && item->size() == length, "the lists differ in length or depth");
      for (const Json& each : item->get_ref<const Json::array_t&>()) inner.push_back(&each);
    }
    items = std::move(inner);
  }
  const auto filled = [&]<class T>(DType as, T (*convert)(const Json&, DType)) {
    Tensor tensor(as, shape);
    T* next = tensor.data<T>();
    for (const Json* item : items) *next++ = convert(*item, dtype);
    return tensor;
  };
  if ((kFloats | kHalves).has(dtype)) return filled(kFloat64, real_of).cast(dtype);
  if (dtype == kString) {
    return filled(dtype, +[](const Json& value, DType) { return String(bytes_of(value)); });
  }
  if (dtype == kBool) {
    return filled(
        dtype, +[](const Json& value, DType) {
          if (!value.is_boolean()) refuse(value, kBool);
          return value.get<bool>();
        });
  }
  require(kIntegers.has(dtype), "JSON cannot give a tensor of {}", dtype);
  return dispatch<kIntegers>(dtype, [&]<class T>() {
    return filled(dtype, +[](const Json& value, DType) { return integer_of<T>(value); });
  });
}

Items items_of(const Json& value) {
  if (!value.is_array()) return {&value};
  Items items;
  for (const Json& item : value) items.push_back(&item);
  return items;
}

// The kind of list follows from how the values are written, so 1.0 differs from 1.
void add_features(const Json& object, proto::Example& example) {
  require(object.is_object(), "an example, and the context, must be objects");
  for (const auto& [name, value] : object.get_ref<const Json::object_t&>()) {
    const auto [entry, is_new] = example.mutable_features()->mutable_feature()->insert({name, {}});
    require(is_new, "the feature '{}' is in both the context and an example", name);
    const Items items = items_of(value);
    const bool is_real = std::ranges::any_of(items, &Json::is_number_float);
    for (const Json* item : items) {
      if (is_real) {
        entry->second.mutable_float_list()->add_value(static_cast<float>(real_of(*item, kFloat32)));
      } else if (items[0]->is_number() || items[0]->is_boolean()) {
        entry->second.mutable_int64_list()->add_value(
            item->is_boolean() ? int64_t{item->get<bool>()} : integer_of<int64_t>(*item));
      } else {
        entry->second.mutable_bytes_list()->add_value(bytes_of(*item));
      }
    }
  }
}

}  // namespace

size_t memory_to_read(std::string_view body) {
  // The text is held up to three times. A value is 16 bytes in a list that grows by doubling, and
  // is then pointed to and converted. All that is not a number has a block of its own.
  constexpr size_t kPerValue = 64;
  constexpr size_t kPerBlock = 96;
  size_t bytes = 3 * body.size();
  bool is_in_string = false;
  for (size_t i = 0; i < body.size(); ++i) {
    const char c = body[i];
    if (is_in_string) {
      if (c == '\\') ++i;
    } else if (c == ',') {
      bytes += kPerValue;
    } else if (c == '[' || c == '{' || c == ':' || c == '"') {
      bytes += kPerBlock;
    } else if (c == 'N' || c == 'I') {
      bytes += 3 * kPerBlock;  // A word is wrapped.
    }
    if (c == '"') is_in_string = !is_in_string;
  }
  return bytes;
}

JsonCall read_predict(std::string_view body, const Version& version) {
  const Json request = parse_object(body);
  JsonCall call{.signature = signature_in(request), .is_by_row = request.contains("instances")};
  require(call.is_by_row != request.contains("inputs"),
          "the body must have either 'instances' or 'inputs'");
  const Json& given = request.at(call.is_by_row ? "instances" : "inputs");
  require(!call.is_by_row || (given.is_array() && !given.empty()),
          "'instances' must be a list with at least one item");
  const Items rows = call.is_by_row ? items_of(given) : Items{&given};
  const Signature& signature = version.signature(call.signature);

  std::map<std::string, Items> columns;
  if (rows[0]->is_object() && !is_base64(*rows[0])) {
    for (const Json* row : rows) {
      require(row->is_object(), "if one instance is an object, all must be");
      for (const auto& [name, value] : row->get_ref<const Json::object_t&>()) {
        // TensorFlow Serving ignores an extra column, but not an extra member of a row.
        if (call.is_by_row || signature.inputs.contains(name)) columns[name].push_back(&value);
      }
    }
  } else {
    require(signature.inputs.size() == 1, "the signature has {} inputs, so they must be named",
            signature.inputs.size());
    columns[signature.inputs.begin()->first] = rows;
  }
  for (auto& [name, items] : columns) {
    const DType dtype = member(signature.inputs, name, "input").dtype();
    try {
      require(items.size() == rows.size(), "some instances lack it");
      call.inputs[name] =
          to_tensor(std::move(items), call.is_by_row ? Shape{std::ssize(rows)} : Shape(), dtype);
    } catch (const Error&) {
      rethrow_within(fmt::format("input '{}'", name));
    }
  }
  return call;
}

JsonCall read_examples(std::string_view body) {
  // The context is copied into each example, so a small body could ask for much memory.
  constexpr size_t kMostBytes = size_t{256} << 20;
  const Json request = parse_object(body);
  const auto examples = request.find("examples");
  require(examples != request.end() && examples->is_array() && !examples->empty(),
          "'examples' must be a list with at least one item");
  proto::Example context;
  if (request.contains("context")) add_features(request.at("context"), context);
  if (context.ByteSizeLong() * examples->size() > kMostBytes) {
    fail(Code::kResourceExhausted, "the copies of the context would exceed {} bytes", kMostBytes);
  }
  Tensor serialized(kString, {std::ssize(*examples)});
  auto* next = serialized.data<String>();
  for (const Json& each : *examples) {
    proto::Example example = context;
    add_features(each, example);
    *next++ = serialize(example);
  }
  return {signature_in(request), {{"inputs", serialized}}};
}

}  // namespace tailrace::server
