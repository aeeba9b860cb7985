#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/file.h"
#include "formats/compression.h"

namespace tailrace {

/// Reads a file, which may be compressed, from its start to its end, and holds little of it.
class InputStream {
 public:
  explicit InputStream(std::string path, Compression compression = Compression::kNone);

  const std::string& path() const { return file_.path(); }
  /// Fewer bytes at the end of the file. Memory grows with what is there, not with `count`.
  std::string take(std::uint64_t count);
  /// Without its line feed and without any carriage return. Nothing at the end of the file.
  std::optional<std::string> take_line();

 private:
  /// Whether anything is unread, after reading more if need be.
  bool fill();

  InputFile file_;
  Inflater inflater_;
  std::uint64_t file_offset_ = 0;
  std::string stored_;
  std::string_view uninflated_;  // The end of stored_.
  std::string plain_;
  std::string_view unread_;  // The end of plain_.
};

}  // namespace tailrace
