#pragma once

#include "formats/compression.h"
#include "ops/data/dataset.h"

// The ways to cut a file into records, which datasets and readers share.

namespace tailrace::data {

struct Record {
  std::string bytes;
  int64_t position = 0;  ///< What a reader's key says of it: its line, number or offset.
};

/// Gives one record of an open file after another, and then false.
using Records = Action<bool, Record&>;
/// Opens the file of that name.
using Opener = std::function<Records(const std::string&)>;

Opener text_lines(Compression compression, int64_t header_lines);
Opener tf_records(Compression compression);

struct FixedLayout {
  /// Throws INVALID_ARGUMENT.
  void check() const;

  int64_t header_bytes;
  int64_t record_bytes;
  int64_t footer_bytes;
  int64_t hop_bytes;   ///< From the start of a record to the next; 0 stands for record_bytes.
  bool must_be_whole;  ///< Whether it is an error if part of a record is left over.
};
Opener fixed_length_records(Compression compression, FixedLayout layout);

}  // namespace tailrace::data
