#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/file.h"
#include "formats/compression.h"
#include "formats/input_stream.h"

// TFRecord files, which are also the container of event files.

namespace tailrace {

/// Appends one record to `bytes`: its length and contents, each with a checksum.
void append_record(std::string& bytes, std::string_view record);

/// Reads a file's records in order, holding little more than one at a time.
class RecordReader {
 public:
  explicit RecordReader(std::string path, Compression compression = Compression::kNone);

  /// Nothing at the end of the file. Throws DATA_LOSS for a damaged or truncated record.
  std::optional<std::string> next();

 private:
  std::optional<std::string> read_record();

  InputStream stream_;
  std::int64_t records_read_ = 0;
};

/// The file appears, whole, at commit().
class RecordWriter {
 public:
  explicit RecordWriter(std::string path, Compression compression = Compression::kNone);

  void write(std::string_view record);
  void commit();

 private:
  AtomicFile file_;
  Deflater deflater_;
  std::string pending_;
};

}  // namespace tailrace
