#include "python/attrs.h"

#include "graph/attrs.h"
#include "graph/registry.h"
#include "python/arrays.h"

namespace tailrace::python {
namespace {

template <class T>
T to_item(nb::handle value) {
  if constexpr (std::is_same_v<T, std::string>) {
    if (PyBytes_Check(value.ptr())) return std::string(view_of(nb::borrow<nb::bytes>(value)));
    return nb::cast<std::string>(value);
  } else if constexpr (std::is_same_v<T, Tensor>) {
    return to_tensor(value[0], nb::cast<DType>(value[1]));
  } else if constexpr (std::is_same_v<T, FunctionName>) {
    return {nb::cast<std::string>(value)};
  } else if constexpr (std::is_same_v<T, float>) {
    return static_cast<float>(nb::cast<double>(value));
  } else {
    return nb::cast<T>(value);
  }
}

template <class T>
nb::object from_item(const T& item) {
  if constexpr (std::is_same_v<T, std::string>) {
    return bytes_of(item);
  } else if constexpr (std::is_same_v<T, Tensor>) {
    return nb::make_tuple(to_numpy(item), item.dtype());
  } else if constexpr (std::is_same_v<T, FunctionName>) {
    return nb::cast(item.name);
  } else {
    return nb::cast(item);
  }
}

Attr to_attr(nb::handle value, const AttrRule& rule) {
  return dispatch_kind(rule.kind, [&]<class T>() -> Attr {
    if (!rule.is_list) return to_item<T>(value);
    std::vector<T> items;
    for (const nb::handle item : value) items.push_back(to_item<T>(item));
    return items;
  });
}

nb::list describe(const std::vector<Parameter>& parameters) {
  nb::list all;
  for (const Parameter& each : parameters) {
    all.append(nb::make_tuple(each.name, each.dtype, each.type_attr, each.types_attr,
                              each.length_attr, each.is_ref));
  }
  return all;
}

}  // namespace

Attrs to_attrs(std::string_view type, const nb::dict& values) {
  const OpSignature& signature = op_named(type).signature();
  // An attribute of the caller's own, whose name begins with an underscore, is a string.
  static const AttrRule undeclared{.kind = Attr::Kind::kString};
  Attrs attrs;
  for (const auto [key, value] : values) {
    const auto name = nb::cast<std::string_view>(key);
    const AttrRule* found = signature.find_attr(name);
    const AttrRule& rule = found != nullptr ? *found : undeclared;
    try {
      attrs.set(name, to_attr(value, rule));
    } catch (const nb::cast_error&) {
      throw nb::type_error(fmt::format("the attribute '{}' of {} must be {}, not {}", name, type,
                                       type_name(rule.kind, rule.is_list), nb::repr(value).c_str())
                               .c_str());
    }
  }
  return attrs;
}

nb::tuple from_attr(const Attr& attr) {
  const nb::object value = dispatch_kind(attr.kind(), [&]<class T>() -> nb::object {
    if (!attr.is_list()) return from_item(attr.as<T>());
    nb::list items;
    for (const auto& item : attr.as<std::vector<T>>()) items.append(from_item<T>(item));
    return items;
  });
  return nb::make_tuple(type_name(attr.kind(), attr.is_list()), value);
}

nb::object describe_op(std::string_view type) {
  const OpType* op = find_op(type);
  if (op == nullptr) return nb::none();
  const OpSignature& signature = op->signature();
  nb::list attrs;
  for (const AttrRule& rule : signature.attrs) {
    nb::list allowed;
    for (int number = 1; number < kDTypeCount; ++number) {
      if (rule.allowed_types.has(static_cast<DType>(number))) allowed.append(number);
    }
    nb::object by_default = nb::none();
    if (rule.default_value) by_default = from_attr(*rule.default_value);
    attrs.append(
        nb::make_tuple(rule.name, type_name(rule.kind, false), rule.is_list, by_default, allowed));
  }
  return nb::make_tuple(describe(signature.inputs), describe(signature.outputs), attrs);
}

}  // namespace tailrace::python
