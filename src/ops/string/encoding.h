#pragma once

#include <iconv.h>

#include <memory>
#include <string>
#include <string_view>

#include "base/error.h"
#include "base/function_ref.h"

// Between bytes and code points.

namespace tailrace {

/// In place of a code point: bytes that the encoding does not allow.
inline constexpr int32_t kMalformed = -1;
inline constexpr int32_t kReplacementCharacter = 0xFFFD;

/// Reads text in UTF-8 or in any encoding that iconv knows. For one thread at a time.
class TextDecoder {
 public:
  /// Case and punctuation do not count in the name. Throws INVALID_ARGUMENT for an unknown one.
  explicit TextDecoder(std::string_view encoding);

  /// Calls visit(code point or kMalformed, offset of its first byte) for each character.
  void decode(std::string_view bytes, FunctionRef<void(int32_t, int64_t)> visit) const;

 private:
  using Converter = std::unique_ptr<void, int (*)(iconv_t)>;

  Converter converter_{nullptr, iconv_close};  // Null for UTF-8.
  // Only for UTF-16 and UTF-32 of no stated order, which are big-endian unless a mark says not.
  Converter little_endian_{nullptr, iconv_close};
  size_t unit_ = 1;
};

/// Appends a code point as UTF-8, UTF-16-BE or UTF-32-BE, for a `unit` of 1, 2 or 4 bytes.
void append_code_point(std::string& bytes, int32_t point, int unit = 1);

}  // namespace tailrace
