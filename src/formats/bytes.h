#pragma once

#include <bit>
#include <cstring>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "base/error.h"

// Little-endian numbers and varints in byte strings.

namespace tailrace {

static_assert(std::endian::native == std::endian::little);

inline std::string_view as_text(std::span<const std::byte> bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

template <class T>
void append_number(std::string& bytes, T value) {
  bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
}

inline void append_varint(std::string& bytes, uint64_t value) {
  for (; value >= 0x80; value >>= 7U) bytes += static_cast<char>(value | 0x80U);
  bytes += static_cast<char>(value);
}

/// Takes a varint from the front of `bytes`, unless it is cut short or too long.
inline std::optional<uint64_t> take_varint(std::string_view& bytes) {
  uint64_t value = 0;
  for (unsigned shift = 0; shift < 64 && !bytes.empty(); shift += 7) {
    const uint64_t byte = static_cast<uint8_t>(bytes.front());
    bytes.remove_prefix(1);
    value |= (byte & 0x7FU) << shift;
    if (byte < 0x80) return value;
  }
  return std::nullopt;
}

/// Reads from the front of some bytes. Past their end it throws "`what` is truncated".
struct ByteReader {
  std::string_view take(uint64_t count) {
    if (count > rest.size()) fail(code, "{} is truncated", what);
    const std::string_view taken = rest.substr(0, count);
    rest.remove_prefix(count);
    return taken;
  }
  template <class T>
  T number() {
    T value;
    std::memcpy(&value, take(sizeof value).data(), sizeof value);
    return value;
  }
  uint64_t varint() {
    const std::optional<uint64_t> value = take_varint(rest);
    if (!value) fail(code, "{} is truncated", what);
    return *value;
  }

  std::string_view rest;
  std::string_view what;
  Code code = Code::kInvalidArgument;
};

}  // namespace tailrace
