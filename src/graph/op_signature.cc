#include "graph/op_signature.h"

#include <algorithm>
#include <cctype>
#include <charconv>

#include "graph/attr_proto.h"
#include "graph/attrs.h"

namespace tailrace {
namespace {

using Kind = Attr::Kind;

constexpr std::string_view kStateful = "stateful ";

DTypes types_named(std::string_view name) {
  constexpr DTypes kReals = kHalves | kFloats | kIntegers;
  constexpr auto kSets = std::to_array<std::pair<std::string_view, DTypes>>({
      {"floats", kHalves | kFloats},
      {"complex", kComplex},
      {"signed", kSigned},
      {"unsigned", kUnsigned},
      {"integers", kIntegers},
      {"quantized", kQuantized},
      {"reals", kReals},
      {"numbers", kReals | kComplex | kQuantized},
  });
  for (const auto& [set_name, set] : kSets) {
    if (name == set_name) return set;
  }
  return parse_dtype(name);
}

class Parser {
 public:
  explicit Parser(std::string_view text) : rest_(text) {}

  OpSignature signature() {
    OpSignature result;
    result.is_stateful = take(kStateful);
    result.name = word();
    result.inputs = parameters();
    expect("->");
    result.outputs = parameters();
    while (take(";")) result.attrs.push_back(rule());
    require(rest_.empty(), "unexpected '{}'", rest_);
    for (Parameter& input : result.inputs) resolve_type(input, result);
    for (Parameter& output : result.outputs) resolve_type(output, result);
    return result;
  }

 private:
  bool take(std::string_view token) {
    while (rest_.starts_with(' ')) rest_.remove_prefix(1);
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  void expect(std::string_view token) {
    if (!take(token)) invalid("expected '{}' at '{}'", token, rest_);
  }

  std::string_view take_prefix(size_t length) {
    const std::string_view prefix = rest_.substr(0, length);
    rest_.remove_prefix(prefix.size());
    return prefix;
  }

  // A name or a number.
  std::string_view word() {
    take("");
    const std::string_view found = take_prefix(rest_.find_first_of(" ,;:()[]"));
    require(!found.empty(), "expected a word at '{}'", rest_);
    return found;
  }

  template <class F>
  void each_until(std::string_view close, const F& item) {
    while (!take(close)) {
      item();
      take(",");
    }
  }

  std::vector<Parameter> parameters() {
    std::vector<Parameter> list;
    expect("(");
    each_until(")", [&] {
      Parameter& parameter = list.emplace_back();
      parameter.is_const = take("const ");
      parameter.name = word();
      expect(":");
      parameter.is_ref = take("Ref(");
      parameter.type_attr = word();
      if (take("*")) parameter.length_attr = std::exchange(parameter.type_attr, word());
      if (parameter.is_ref) expect(")");
    });
    return list;
  }

  // Only once the attributes are known can a type's name be told from an attribute's.
  static void resolve_type(Parameter& parameter, const OpSignature& signature) {
    const AttrRule* attr = signature.find_attr(parameter.type_attr);
    if (attr == nullptr) {
      parameter.dtype = parse_dtype(std::exchange(parameter.type_attr, {}));
    } else if (attr->is_list) {
      parameter.types_attr = std::exchange(parameter.type_attr, {});
    }
  }

  // A shape, tensor or function is given as its message in protobuf's text format.
  Attr message(std::string_view field) {
    take("");
    return attr_from_text(fmt::format("{} {}", field, take_prefix(rest_.find(';'))));
  }

  // Stands above its callers, or Clang 19 leaves it undefined.
  template <class T>
  T literal() {
    if constexpr (std::is_same_v<T, std::string>) {
      return quoted();
    } else if constexpr (std::is_same_v<T, bool>) {
      return word() == "true";
    } else if constexpr (std::is_same_v<T, DType>) {
      return parse_dtype(word());
    } else if constexpr (std::is_same_v<T, Shape>) {
      // Spares every Placeholder the start-up of protobuf's text parser.
      return take("{unknown_rank: true}") ? Shape::unknown() : message("shape").as<T>();
    } else if constexpr (std::is_arithmetic_v<T>) {
      const std::string_view digits = word();
      T number{};
      const auto [end, error] = std::from_chars(digits.begin(), digits.end(), number);
      require(error == std::errc() && end == digits.end(), "'{}' is not a number", digits);
      return number;
    } else {
      return message(std::is_same_v<T, Tensor> ? "tensor" : "func").template as<T>();
    }
  }

  AttrRule rule() {
    AttrRule attr;
    attr.name = word();
    expect(":");
    take("");
    attr.set_type(take_prefix(rest_.find_first_of(" ;")));
    if (take("in [")) {
      each_until("]", [&] {
        if (attr.kind == Kind::kString) {
          attr.allowed_strings.push_back(literal<std::string>());
        } else {
          attr.allowed_types = attr.allowed_types | types_named(word());
        }
      });
    }
    if (take(">=")) attr.minimum = literal<int64_t>();
    if (take("=")) {
      attr.default_value = dispatch_kind(attr.kind, [&]<class T>() -> Attr {
        if (!attr.is_list) return literal<T>();
        std::vector<T> items;
        expect("[");
        each_until("]", [&] { items.push_back(literal<T>()); });
        return items;
      });
    }
    return attr;
  }

  std::string quoted() {
    expect("'");
    std::string text;
    for (std::string_view next; (next = take_prefix(1)) != "'"; text += next) {
      require(!next.empty(), "a quote is not closed");
      if (next == "\\") next = take_prefix(1) == "n" ? "\n" : "\t";
    }
    return text;
  }

  std::string_view rest_;
};

}  // namespace

void AttrRule::set_type(std::string_view type) {
  is_list = type.starts_with("list(") && type.ends_with(")");
  const std::string_view item = is_list ? type.substr(5, type.size() - 6) : type;
  const auto* known = std::ranges::find(kAttrKindNames, item);
  require(known != kAttrKindNames.end(), "'{}' is not a type of attribute", type);
  kind = static_cast<Kind>(known - kAttrKindNames.begin());
}

void AttrRule::check(const Attr& value) const {
  if (value.is_list() != is_list || (value.kind() != kind && value.size() > 0)) {
    invalid("the attribute '{}' must be of type {}, but is {}", name, type_name(kind, is_list),
            value);
  }
  if (minimum && is_list) {
    require(std::cmp_greater_equal(value.size(), *minimum),
            "the attribute '{}' needs at least {} items, but is {}", name, *minimum, value);
  } else if (minimum) {
    require(value.as<int64_t>() >= *minimum, "the attribute '{}' must be at least {}, but is {}",
            name, *minimum, value);
  }
  if (kind == Kind::kType && !allowed_types.empty()) {
    const std::span dtypes =
        is_list ? std::span(value.as<std::vector<DType>>()) : std::span(&value.as<DType>(), 1);
    for (const DType dtype : dtypes) {
      require(allowed_types.has(dtype), "the type '{}' cannot be {}; it must be one of {}", name,
              dtype, allowed_types);
    }
  }
  if (!is_list && !allowed_strings.empty() &&
      std::ranges::count(allowed_strings, value.as<std::string>()) == 0) {
    invalid("the attribute '{}' cannot be {}; it must be one of {}", name, value,
            Attr(allowed_strings));
  }
}

const AttrRule* OpSignature::find_attr(std::string_view attr_name) const {
  const auto found = std::ranges::find(attrs, attr_name, &AttrRule::name);
  return found != attrs.end() ? &*found : nullptr;
}

OpSignature parse_signature(std::string_view text) {
  try {
    return Parser(text).signature();
  } catch (const Error&) {
    rethrow_within(fmt::format("the signature of {}", name_in_signature(text)));
  }
}

std::string_view name_in_signature(std::string_view text) {
  if (text.starts_with(kStateful)) text.remove_prefix(kStateful.size());
  return text.substr(0, text.find('('));
}

}  // namespace tailrace
