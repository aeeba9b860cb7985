#include "graph/op_spec.h"

#include <algorithm>
#include <charconv>

#include "graph/attr_proto.h"
#include "graph/attrs.h"

namespace tailrace {
namespace {

using Kind = Attr::Kind;

DType dtype_named(std::string_view name) {
  if (name == "float") return kFloat32;
  if (name == "double") return kFloat64;
  return name == "half" ? kFloat16 : parse_dtype(name);
}

// Empty for any other name.
DTypes family_named(std::string_view name) {
  constexpr DTypes kReals = kHalves | kFloats | kIntegers;
  if (name == "realnumbertype" || name == "realnumerictype") return kReals;
  if (name == "numbertype" || name == "numerictype") return kReals | kComplex | kQuantized;
  return name == "quantizedtype" ? kQuantized : DTypes();
}

class Reader {
 public:
  explicit Reader(std::string_view text) : rest_(text) {}

  AttrRule attr() {
    AttrRule rule;
    rule.name = word();
    expect(":");
    rule.is_list = take("list");
    if (rule.is_list) expect("(");
    read_item_type(rule);
    if (rule.is_list) expect(")");
    if (take(">=")) {
      require(rule.is_list || rule.kind == Kind::kInt, "only ints and lists have a minimum");
      rule.minimum = number();
    }
    if (take("=")) {
      rule.default_value = default_value(rule);
      rule.check(*rule.default_value);
    }
    expect_end();
    return rule;
  }

  Parameter parameter(OpSignature& signature) {
    Parameter parameter;
    parameter.name = word();
    expect(":");
    parameter.is_ref = take("Ref(");
    std::string_view type = word();
    if (take("*")) parameter.length_attr = std::exchange(type, word());
    if (parameter.is_ref) expect(")");
    expect_end();

    // As in TensorFlow, a list is not empty unless its attribute says that it may be.
    const auto bound = [&](std::string_view name, Kind kind) {
      const auto rule = std::ranges::find(signature.attrs, name, &AttrRule::name);
      require(rule != signature.attrs.end() && rule->kind == kind,
              "there is no attribute '{}' of type {}", name, type_name(kind, false));
      if (kind == Kind::kInt || rule->is_list) rule->minimum = rule->minimum.value_or(1);
      return rule->is_list;
    };
    if (!parameter.length_attr.empty()) bound(parameter.length_attr, Kind::kInt);
    if (signature.find_attr(type) == nullptr) {
      parameter.dtype = dtype_named(type);
    } else {
      (bound(type, Kind::kType) ? parameter.types_attr : parameter.type_attr) = type;
    }
    return parameter;
  }

 private:
  bool take(std::string_view token) {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\n"), rest_.size()));
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  void expect(std::string_view token) {
    if (!take(token)) invalid("expected '{}' at '{}'", token, rest_);
  }

  void expect_end() {
    take("");
    require(rest_.empty(), "unexpected '{}'", rest_);
  }

  std::string_view take_until(std::string_view stops) {
    const std::string_view found = rest_.substr(0, rest_.find_first_of(stops));
    rest_.remove_prefix(found.size());
    return found;
  }

  std::string_view word() {
    take("");
    const std::string_view found = take_until(" \t\n:,(){}*>=");
    require(!found.empty(), "expected a word at '{}'", rest_);
    return found;
  }

  int64_t number() {
    const std::string_view digits = word();
    int64_t value = 0;
    require(std::from_chars(digits.begin(), digits.end(), value).ptr == digits.end(),
            "'{}' is not a number", digits);
    return value;
  }

  void read_item_type(AttrRule& rule) {
    rule.kind = Kind::kType;
    if (take("{")) {
      for (; !take("}"); take(",")) read_choice(rule);
      return;
    }
    const std::string name(word());
    rule.allowed_types = family_named(name);
    if (rule.allowed_types.empty()) rule.set_type(rule.is_list ? "list(" + name + ")" : name);
  }

  void read_choice(AttrRule& rule) {
    for (const std::string_view quote : {"'", "\""}) {
      if (!take(quote)) continue;
      rule.kind = Kind::kString;
      rule.allowed_strings.emplace_back(take_until(quote));
      expect(quote);
      return;
    }
    const std::string_view name = word();
    const DTypes family = family_named(name);
    rule.allowed_types = rule.allowed_types | (family.empty() ? DTypes(dtype_named(name)) : family);
  }

  // It is written as a field of an AttrValue is, in protobuf's text format.
  Attr default_value(const AttrRule& rule) {
    constexpr std::array kFields = {"s",     "i",      "f",           "b",   "type",
                                    "shape", "tensor", "placeholder", "func"};
    const std::string field =
        fmt::format("{}: {}", kFields.at(static_cast<size_t>(rule.kind)), take_until(""));
    return attr_from_text(rule.is_list ? "list {" + field + "}" : field);
  }

  std::string_view rest_;
};

}  // namespace

OpSignature to_signature(const OpSpec& spec) {
  require(!spec.name.empty(), "an op needs a name");
  OpSignature signature{.name = spec.name, .is_stateful = spec.is_stateful};
  const auto read_all = [&](const std::vector<std::string>& texts, auto& parts, const auto& read) {
    for (const std::string& text : texts) {
      try {
        parts.push_back(read(Reader(text)));
      } catch (const Error&) {
        rethrow_within(fmt::format("\"{}\" of the op {}", text, spec.name));
      }
    }
  };
  const auto read_parameter = [&](Reader reader) { return reader.parameter(signature); };
  read_all(spec.attrs, signature.attrs, [](Reader reader) { return reader.attr(); });
  read_all(spec.inputs, signature.inputs, read_parameter);
  read_all(spec.outputs, signature.outputs, read_parameter);
  return signature;
}

}  // namespace tailrace
