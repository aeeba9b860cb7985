#include "formats/text.h"

#include <utf8proc.h>

#include <algorithm>

#include "base/error.h"

namespace tailrace {
namespace {

// The number of bytes in the first character, or a negative one if they are not UTF-8.
int64_t decode(std::string_view bytes, int32_t& point) {
  return utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(bytes.data()),
                          std::ssize(bytes), &point);
}

}  // namespace

std::vector<std::string> lines_of(std::string_view contents) {
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  if (contents.starts_with(kByteOrderMark)) contents.remove_prefix(kByteOrderMark.size());
  std::vector<std::string> lines;
  while (!contents.empty()) {
    const std::string_view line = contents.substr(0, contents.find_first_of("\r\n"));
    lines.emplace_back(line);
    require(is_utf8(line) && line.find('\0') == std::string_view::npos,
            "line {} is not UTF-8 text; save the file as UTF-8", lines.size());
    contents.remove_prefix(line.size());
    contents.remove_prefix(contents.starts_with("\r\n") ? 2 : std::min<size_t>(contents.size(), 1));
  }
  return lines;
}

std::string_view trimmed(std::string_view text) {
  text = text.substr(0, text.find_last_not_of(" \t") + 1);
  return text.substr(std::min(text.find_first_not_of(" \t"), text.size()));
}

bool is_utf8(std::string_view bytes) {
  for (int32_t point = 0; !bytes.empty();) {
    const int64_t length = decode(bytes, point);
    if (length <= 0) return false;
    bytes.remove_prefix(length);
  }
  return true;
}

std::string printable(std::string_view bytes) {
  std::string text;
  for (int32_t point = 0; !bytes.empty();) {
    const int64_t length = decode(bytes, point);
    const bool is_shown = length > 0 && utf8proc_category(point) != UTF8PROC_CATEGORY_CC &&
                          point != 0xFFFE && point != 0xFFFF;
    text += is_shown ? std::string(bytes.substr(0, length))
                     : fmt::format("\\x{:02x}", static_cast<uint8_t>(bytes[0]));
    bytes.remove_prefix(is_shown ? length : 1);
  }
  return text;
}

std::string csv_field(std::string_view text) {
  std::string field = printable(text);
  if (trimmed(field).find_first_of("=+-@") == 0) field.insert(0, "'");
  // Where the semicolon parts the columns, what follows one would start a cell.
  if (field.find_first_of(",;\"") == std::string::npos) return field;
  std::string quoted = "\"";
  for (const char c : field) quoted.append(c == '"' ? 2 : 1, c);
  return quoted + '"';
}

std::string abbreviated(double count) {
  std::string_view suffixes = " kMGTPE";
  for (; count >= 999.5 && suffixes.size() > 1; suffixes.remove_prefix(1)) count /= 1000;
  return fmt::format("{:.3g}{}", count, trimmed(suffixes.substr(0, 1)));
}

}  // namespace tailrace
