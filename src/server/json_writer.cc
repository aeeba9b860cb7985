#include "server/json_writer.h"

#include <absl/strings/escaping.h>
#include <utf8proc.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "tensor/tensors.h"

namespace tailrace::server {
namespace {

// False if some bytes were not UTF-8.
bool append_string(std::string_view text, std::string& json) {
  bool is_text = true;
  json += '"';
  while (!text.empty()) {
    int32_t point = 0;
    const auto length =
        utf8proc_iterate(reinterpret_cast<const uint8_t*>(text.data()), std::ssize(text), &point);
    if (length < 0) {
      is_text = false;
      json += "\\ufffd";
    } else if (point < ' ') {
      json += fmt::format("\\u{:04x}", point);
    } else {
      if (point == '"' || point == '\\') json += '\\';
      json += text.substr(0, length);
    }
    text.remove_prefix(length < 0 ? 1 : length);
  }
  json += '"';
  return is_text;
}

template <class T>
void append_number(T value, std::string& json) {
  if constexpr (std::is_floating_point_v<T>) {
    if (!std::isfinite(value)) {
      if (value < 0) json += '-';
      json += std::isnan(value) ? "NaN" : "Infinity";
      return;
    }
  }
  std::array<char, 32> room{};
  const std::string_view digits(room.data(), std::to_chars(room.begin(), room.end(), value).ptr);
  json += digits;
  if (std::is_floating_point_v<T> && digits.find_first_of(".e") == std::string_view::npos) {
    json += ".0";
  }
}

void append_list(int64_t count, std::string& json, const auto& append_item) {
  json += '[';
  for (int64_t i = 0; i < count; ++i) {
    if (i > 0) json += ',';
    append_item(i);
  }
  json += ']';
}

// Writes a tensor's elements in order, as nested lists.
class Column {
 public:
  Column(const std::string& name, const Tensor& tensor)
      : key_(json_string(name) + ":"), is_binary_(name.ends_with("_bytes")), tensor_(tensor) {
    const DType dtype = tensor.dtype();
    if (kHalves.has(dtype)) {
      tensor_ = tensor.cast(kFloat32);
    } else if (kIntegers.has(dtype) && dtype != kUInt64) {
      tensor_ = tensor.cast(kInt64);
    } else if (!(kFloats | kUInt64 | kBool | kString).has(dtype)) {
      invalid("the output '{}' is {}, which JSON cannot hold; use gRPC", name, dtype);
    }
  }

  const std::string& key() const { return key_; }

  /// The next part that spans the axes from `axis` on.
  void append(int axis, std::string& json) {
    if (axis < tensor_.rank()) {
      append_list(tensor_.dim(axis), json, [&](int64_t) { append(axis + 1, json); });
    } else if (tensor_.dtype() == kString) {
      append_bytes(tensor_.data<String>()[next_++], json);
    } else if (tensor_.dtype() == kBool) {
      json += tensor_.data<bool>()[next_++] ? "true" : "false";
    } else {
      dispatch<kFloats | kInt64 | kUInt64>(
          tensor_.dtype(), [&]<class T>() { append_number(tensor_.data<T>()[next_++], json); });
    }
  }

 private:
  void append_bytes(std::string_view bytes, std::string& json) const {
    const size_t start = json.size();
    if (!is_binary_ && append_string(bytes, json)) return;
    json.resize(start);
    json += fmt::format(R"({{"b64":"{}"}})", absl::Base64Escape({bytes.data(), bytes.size()}));
  }

  std::string key_;
  bool is_binary_;
  Tensor tensor_;
  int64_t next_ = 0;
};

std::vector<Column> columns_of(const NamedTensors& outputs) {
  std::vector<Column> columns;
  for (const auto& [name, tensor] : outputs) columns.emplace_back(name, tensor);
  return columns;
}

// A lone output goes without its name.
void append_all(std::vector<Column>& columns, int axis, std::string& json) {
  if (columns.size() == 1) {
    columns[0].append(axis, json);
    return;
  }
  json += '{';
  for (Column& column : columns) {
    if (&column != columns.data()) json += ',';
    json += column.key();
    column.append(axis, json);
  }
  json += '}';
}

}  // namespace

std::string json_string(std::string_view text) {
  std::string json;
  append_string(text, json);
  return json;
}

std::string write_rows(const NamedTensors& outputs) {
  int64_t count = 0;
  for (const auto& [name, tensor] : outputs) {
    require(tensor.rank() > 0 && (name == outputs.begin()->first || tensor.dim(0) == count),
            "the output '{}' has shape {}, which does not split into the rows of an answer; send "
            "'inputs' in place of 'instances'",
            name, tensor.shape());
    count = tensor.dim(0);
  }
  std::vector<Column> columns = columns_of(outputs);
  std::string json = R"({"predictions":)";
  append_list(count, json, [&](int64_t) { append_all(columns, 1, json); });
  return std::move(json) + "}\n";
}

std::string write_columns(const NamedTensors& outputs) {
  std::vector<Column> columns = columns_of(outputs);
  std::string json = R"({"outputs":)";
  append_all(columns, 0, json);
  return std::move(json) + "}\n";
}

std::string write_classes(const NamedTensors& outputs, int64_t examples) {
  const auto find = [&](const char* name) {
    return outputs.contains(name) ? outputs.at(name) : Tensor();
  };
  Tensor classes = find("classes");
  Tensor scores = find("scores");
  require(classes || scores, "a signature for classifying gives 'classes' or 'scores'");
  if (!classes) classes = Tensor(kString, scores.shape());
  if (!scores) scores = Tensor(kFloat32, classes.shape());
  require(scores.rank() == 2 && scores.dim(0) == examples && classes.shape() == scores.shape(),
          "'classes' and 'scores' need a row for each of {} examples, but have shapes {} and {}",
          examples, classes.shape(), scores.shape());
  Column labels("classes", classes);
  Column values("scores", scores);
  std::string json = R"({"results":)";
  append_list(examples, json, [&](int64_t) {
    append_list(scores.dim(1), json, [&](int64_t) {
      append_list(2, json, [&](int64_t i) { (i == 0 ? labels : values).append(2, json); });
    });
  });
  return std::move(json) + "}\n";
}

std::string write_regression(const NamedTensors& outputs, int64_t examples) {
  require(outputs.contains("outputs") && outputs.at("outputs").size() == examples,
          "a signature for regressing gives 'outputs', with one number for each example");
  std::string json = R"({"results":)";
  Column("outputs", outputs.at("outputs").reshaped({examples})).append(0, json);
  return std::move(json) + "}\n";
}

}  // namespace tailrace::server
