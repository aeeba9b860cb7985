#pragma once

#include <fmt/core.h>

#include <concepts>
#include <cstdint>
#include <string>
#include <string_view>

#include "tailrace/error.h"

namespace tailrace {

using std::int16_t, std::int32_t, std::int64_t, std::int8_t, std::size_t;
using std::uint16_t, std::uint32_t, std::uint64_t, std::uint8_t;

[[noreturn]] void throw_error(Code code, fmt::string_view format, fmt::format_args args);

/// Throws an Error. Messages start in lower case and name the values at fault; callers further up
/// add the node and the op.
template <class... Args>
[[noreturn]] void fail(Code code, fmt::string_view format, const Args&... args) {
  throw_error(code, format, fmt::make_format_args(args...));
}

/// Throws INVALID_ARGUMENT.
template <class... Args>
[[noreturn]] void invalid(fmt::string_view format, const Args&... args) {
  throw_error(Code::kInvalidArgument, format, fmt::make_format_args(args...));
}

/// Throws INVALID_ARGUMENT unless `holds`. The arguments are evaluated either way.
template <class... Args>
void require(bool holds, fmt::string_view format, const Args&... args) {
  if (!holds) [[unlikely]] {
    invalid(format, args...);
  }
}

/// Inside a catch block: whatever was caught, as an Error. A failed allocation becomes
/// RESOURCE_EXHAUSTED.
Error current_error();

/// Inside a catch block: throws current_error() with "`context`: " before its message.
[[noreturn]] void rethrow_within(std::string_view context);

/// The items as "a, b, c".
template <class Range>
std::string joined(const Range& items, std::string_view separator = ", ") {
  std::string text;
  bool first = true;
  for (const auto& item : items) {
    text += fmt::format("{}{}", first ? std::string_view() : separator, item);
    first = false;
  }
  return text;
}

/// The base of the fmt::formatter of a type that has a to_string.
struct FormatByToString {
  static constexpr auto parse(fmt::format_parse_context& context) { return context.begin(); }
  template <class T>
  auto format(const T& value, fmt::format_context& context) const {
    return fmt::format_to(context.out(), "{}", to_string(value));
  }
};

}  // namespace tailrace

template <>
struct fmt::formatter<tailrace::Code> : tailrace::FormatByToString {};
