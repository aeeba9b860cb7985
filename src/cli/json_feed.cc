#include "cli/json_feed.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <set>

#include "cli/json.h"
#include "cli/literal.h"
#include "formats/example.h"
#include "graph/bound_op.h"
#include "graph/registry.h"
#include "graph/stage.h"
#include "tensor/strided_copy.h"

namespace tailrace::cli {
namespace {

using Json = nlohmann::json;

// The ops have the alphabet that is safe in URLs.
std::string run_on(const char* op, const Attrs& attrs, std::string_view text) {
  return std::string(
      run_once(BoundOp(op_named(op), attrs), {Tensor::scalar(text)})[0].item<String>().view());
}

std::string from_base64(std::string text) {
  std::ranges::replace(text, '+', '-');
  std::ranges::replace(text, '/', '_');
  return run_on("DecodeBase64", {}, text);
}

Json parsed(std::string_view text) {
  require(text.find('\0') == std::string_view::npos, "this is not UTF-8 text; save it as UTF-8");
  std::vector<std::set<std::string>> keys;
  const auto check_key = [&](int, Json::parse_event_t event, const Json& item) {
    if (event == Json::parse_event_t::object_start) keys.emplace_back();
    if (event == Json::parse_event_t::object_end) keys.pop_back();
    if (event == Json::parse_event_t::key && !keys.back().insert(item.get<std::string>()).second) {
      invalid("the key '{}' is given twice", item.get<std::string>());
    }
    return true;
  };
  try {
    return Json::parse(text, check_key);
  } catch (const Json::exception& error) {
    const std::string_view message = error.what();
    invalid("{}", message.substr(message.find("] ") + 2));
  }
}

class Converter {
 public:
  explicit Converter(JsonTarget target) : target_(std::move(target)) {
    require(target_.dtype != kInvalid && !kHandles.has(target_.dtype),
            "JSON cannot give a tensor of dtype {}", target_.dtype);
  }

  Tensor tensor(const Json& value) {
    if (!kComplex.has(target_.dtype)) return nested(value, 0);
    const Tensor parts =
        Converter({target_.dtype == kComplex64 ? kFloat32 : kFloat64, {}}).tensor(value);
    require(parts.rank() > 0 && parts.dim(-1) == 2, "a complex number is a list of its two parts");
    return Tensor::from_bytes(target_.dtype, subshape(parts.shape(), 0, -1), parts.bytes());
  }

 private:
  Tensor nested(const Json& value, int depth) {
    require(depth <= Shape::kMaxRank, "the lists nest too deeply");
    if (!value.is_array()) return target_.dtype == kString ? string(value) : number(value);
    std::vector<Tensor> items;
    for (const Json& item : value) {
      items.push_back(nested(item, depth + 1));
      merge(items[0].shape(), items.back().shape(), "the shapes of a list's items");
    }
    return stacked(items, target_.dtype, items.empty() ? Shape() : items[0].shape());
  }

  Tensor number(const Json& value) const {
    const bool is_real = (kFloats | kHalves | kFloat8s).has(target_.dtype);
    if (is_real && value.is_number())
      return Tensor::scalar(value.get<double>()).cast(target_.dtype);
    if (is_real && (value == "NaN" || value == "Infinity" || value == "-Infinity")) {
      return parse_scalar(value.get<std::string>(), target_.dtype);
    }
    require(!value.is_object(),
            "an object is not a value of {}; to give inputs by name, use --feeds FILE",
            target_.dtype);
    // JSON has one kind of number, and some writers spell 3 as 3.0.
    const bool is_whole =
        value.is_number_float() && std::trunc(value.get<double>()) == value.get<double>();
    return parse_scalar(is_whole ? fmt::format("{:.0f}", value.get<double>()) : value.dump(),
                        target_.dtype);
  }

  Tensor string(const Json& value) {
    if (value.is_string()) return Tensor::scalar(value.get<std::string>());
    if (!value.is_object()) invalid("{} is not a string", value.dump());
    if (value.size() == 1 && value.contains("b64") && value["b64"].is_string()) {
      return Tensor::scalar(from_base64(value["b64"]));
    }
    return Tensor::scalar(example(value));
  }

  std::string example(const Json& value) {
    if (!features_) features_ = target_.features ? target_.features() : ExampleFeatures();
    require(!features_->empty(),
            "an object stands for a tf.train.Example, but the model does not parse this as one; to "
            "give inputs by name, use --feeds FILE");
    NamedArrays features;
    for (const auto& member : value.items()) {
      const auto known = features_->find(member.key());
      if (known == features_->end()) {
        std::vector<std::string> names;
        for (const auto& [name, feature] : *features_) names.push_back(name);
        invalid("the model reads no feature '{}'; it reads {}", member.key(), joined(names));
      }
      if (member.value().is_null()) continue;
      try {
        features.emplace_back(member.key(),
                              Converter({known->second.dtype, {}}).tensor(member.value()));
      } catch (const Error&) {
        rethrow_within(fmt::format("feature '{}'", member.key()));
      }
    }
    return encode_example(features);
  }

  JsonTarget target_;
  std::optional<ExampleFeatures> features_;
};

}  // namespace

Tensor parse_json(std::string_view text, const JsonTarget& target) {
  return Converter(target).tensor(parsed(text));
}

NamedTensors parse_json_members(std::string_view text,
                                FunctionRef<JsonTarget(const std::string&)> target_for) {
  const Json all = parsed(text);
  require(all.is_object(),
          "it must be an object with a member for each input; for one input's values, use --feed "
          "NAME=FILE");
  NamedTensors tensors;
  for (const auto& member : all.items()) {
    try {
      tensors[member.key()] = Converter(target_for(member.key())).tensor(member.value());
    } catch (const Error&) {
      rethrow_within(fmt::format("'{}'", member.key()));
    }
  }
  return tensors;
}

std::string to_base64(std::string_view bytes) {
  std::string text = run_on("EncodeBase64", {{"pad", true}}, bytes);
  std::ranges::replace(text, '-', '+');
  std::ranges::replace(text, '_', '/');
  return text;
}

// Here, since this is the one file that pays for compiling the JSON library.
std::string json::text(std::string_view bytes) {
  return Json(bytes).dump(-1, ' ', false, Json::error_handler_t::replace);
}

}  // namespace tailrace::cli
