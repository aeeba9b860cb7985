#include "ops/string/encoding.h"

#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <cerrno>

namespace tailrace {
namespace {

// Null if there is no such encoding.
iconv_t open_converter(const std::string& encoding) {
  // A slash would pass options, and the empty name means the locale's encoding.
  if (encoding.empty() || encoding.find('/') != std::string::npos) return nullptr;
  iconv_t converter = iconv_open("UTF-32LE", encoding.c_str());
  return reinterpret_cast<std::intptr_t>(converter) == -1 ? nullptr : converter;
}

// The longest start of malformed UTF-8 that a character could have: Unicode replaces it as one.
size_t malformed_length(std::string_view bytes) {
  size_t length = 1;
  for (; length < std::min<size_t>(bytes.size(), 3); ++length) {
    std::array<utf8proc_uint8_t, 4> completed = {0x80, 0x80, 0x80, 0x80};
    std::copy_n(bytes.begin(), length + 1, completed.begin());
    int32_t point = 0;
    if (utf8proc_iterate(completed.data(), 4, &point) <= static_cast<int64_t>(length)) break;
  }
  return length;
}

void decode_utf8(std::string_view bytes, FunctionRef<void(int32_t, int64_t)> visit) {
  const auto* data = reinterpret_cast<const utf8proc_uint8_t*>(bytes.data());
  for (int64_t at = 0; at < std::ssize(bytes);) {
    int32_t point = 0;
    const int64_t length = utf8proc_iterate(data + at, std::ssize(bytes) - at, &point);
    visit(length > 0 ? point : kMalformed, at);
    at += length > 0 ? length : static_cast<int64_t>(malformed_length(bytes.substr(at)));
  }
}

}  // namespace

TextDecoder::TextDecoder(std::string_view encoding) {
  std::string name;
  for (const char letter : encoding) {
    if (letter >= 'a' && letter <= 'z') {
      name += static_cast<char>(letter - 'a' + 'A');
    } else if (letter != '-' && letter != '_' && letter != ' ') {
      name += letter;
    }
  }
  if (name == "UTF8") return;
  if (name.starts_with("UTF16")) unit_ = 2;
  if (name.starts_with("UTF32")) unit_ = 4;
  if (name == "UTF16" || name == "UTF32") {
    little_endian_.reset(open_converter(name + "LE"));
    name += "BE";
  }
  converter_.reset(open_converter(name));
  if (!converter_) converter_.reset(open_converter(std::string(encoding)));
  require(converter_ != nullptr, "the encoding '{}' is not known", encoding);
}

void TextDecoder::decode(std::string_view bytes, FunctionRef<void(int32_t, int64_t)> visit) const {
  if (!converter_) return decode_utf8(bytes, visit);
  iconv_t converter = converter_.get();
  char* next = const_cast<char*>(bytes.data());
  size_t left = bytes.size();
  const auto skip = [&](size_t count) {
    next += count;
    left -= count;
  };
  if (little_endian_) {
    std::string mark;
    append_code_point(mark, 0xFEFF, static_cast<int>(unit_));
    const bool is_reversed = bytes.starts_with(std::string(mark.rbegin(), mark.rend()));
    if (is_reversed) converter = little_endian_.get();
    if (is_reversed || bytes.starts_with(mark)) skip(unit_);
  }
  iconv(converter, nullptr, nullptr, nullptr, nullptr);
  // With room for one character at a time, iconv shows where each begins.
  const auto convert = [&](char** input, size_t* count) {
    int32_t point = kMalformed;
    auto* out = reinterpret_cast<char*>(&point);
    size_t room = sizeof point;
    errno = 0;
    iconv(converter, input, count, &out, &room);
    return point;
  };
  for (int64_t start = 0; left > 0; start = next - bytes.data()) {
    const int32_t point = convert(&next, &left);
    if (point == kMalformed) {
      if (left == 0) break;
      skip(errno == EINVAL ? left : std::min(unit_, left));
    }
    visit(point, start);
  }
  // Some encodings hold a letter back in case an accent follows.
  if (const int32_t point = convert(nullptr, nullptr); point != kMalformed) {
    visit(point, std::ssize(bytes) - 1);
  }
}

void append_code_point(std::string& bytes, int32_t point, int unit) {
  if (!utf8proc_codepoint_valid(point)) point = kReplacementCharacter;
  const auto append_unit = [&](int32_t value) {
    for (int i = unit - 1; i >= 0; --i) bytes += static_cast<char>(value >> (8 * i));
  };
  if (unit == 1) {
    std::array<utf8proc_uint8_t, 4> encoded{};
    bytes.append(encoded.begin(), encoded.begin() + utf8proc_encode_char(point, encoded.data()));
  } else if (unit == 2 && point > 0xFFFF) {
    append_unit(0xD800 + ((point - 0x10000) >> 10));
    append_unit(0xDC00 + (point & 0x3FF));
  } else {
    append_unit(point);
  }
}

}  // namespace tailrace
