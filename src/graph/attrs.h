#pragma once

#include <array>

#include "base/error.h"
#include "tailrace/attr.h"

// What the engine needs of attributes beyond the public class.

namespace tailrace {

/// As signatures spell them. Indexed by Attr::Kind.
inline constexpr auto kAttrKindNames = std::to_array<std::string_view>(
    {"string", "int", "float", "bool", "type", "shape", "tensor", "placeholder", "func"});

/// As in "int" or "list(shape)".
std::string type_name(Attr::Kind kind, bool is_list);

/// As in "T=float32, axis=1".
std::string to_string(const Attrs& attrs);

/// Returns `f.operator()<T>()` for the C++ type T of one item of that kind.
template <class F>
decltype(auto) dispatch_kind(Attr::Kind kind, const F& f) {
  switch (kind) {
    case Attr::Kind::kInt:
      return f.template operator()<int64_t>();
    case Attr::Kind::kFloat:
      return f.template operator()<float>();
    case Attr::Kind::kBool:
      return f.template operator()<bool>();
    case Attr::Kind::kType:
      return f.template operator()<DType>();
    case Attr::Kind::kShape:
      return f.template operator()<Shape>();
    case Attr::Kind::kTensor:
      return f.template operator()<Tensor>();
    case Attr::Kind::kFunction:
      return f.template operator()<FunctionName>();
    default:
      return f.template operator()<std::string>();
  }
}

}  // namespace tailrace

template <>
struct fmt::formatter<tailrace::Attr> : tailrace::FormatByToString {};
