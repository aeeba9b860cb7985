#include "formats/records.h"

#include "formats/bytes.h"
#include "formats/checksum.h"

namespace tailrace {
namespace {

constexpr size_t kBufferSize = size_t{256} << 10U;

void append_checked(std::string& bytes, std::string_view part) {
  bytes += part;
  append_number(bytes, masked(crc32c(part)));
}

bool matches(std::string_view part, std::string_view checksum) {
  ByteReader reader{checksum, "the record", Code::kDataLoss};
  return reader.number<uint32_t>() == masked(crc32c(part));
}

}  // namespace

void append_record(std::string& bytes, std::string_view record) {
  std::string length;
  append_number<uint64_t>(length, record.size());
  append_checked(bytes, length);
  append_checked(bytes, record);
}

RecordReader::RecordReader(std::string path, Compression compression)
    : stream_(std::move(path), compression) {}

std::optional<std::string> RecordReader::read_record() {
  const std::string length = stream_.take(sizeof(uint64_t));
  if (length.empty()) return std::nullopt;
  if (!matches(length, stream_.take(sizeof(uint32_t)))) {
    fail(Code::kDataLoss, "the length fails its checksum{}",
         records_read_ == 0 ? "; is this a TFRecord file, and is the compression type right?" : "");
  }
  const auto size = ByteReader{length, "the record"}.number<uint64_t>();
  if (size > kDecompressedLimit) {
    fail(Code::kResourceExhausted, "its {} bytes are past the limit of 2 GB", size);
  }
  std::string record = stream_.take(size);
  if (!matches(record, stream_.take(sizeof(uint32_t)))) {
    fail(Code::kDataLoss, "the contents fail their checksum");
  }
  ++records_read_;
  return record;
}

std::optional<std::string> RecordReader::next() {
  try {
    return read_record();
  } catch (...) {
    rethrow_within(fmt::format("record {} of '{}'", records_read_, stream_.path()));
  }
}

RecordWriter::RecordWriter(std::string path, Compression compression)
    : file_(std::move(path)), deflater_(compression) {}

void RecordWriter::write(std::string_view record) {
  std::string framed;
  append_record(framed, record);
  deflater_.write(framed, pending_, false);
  if (pending_.size() < kBufferSize) return;
  file_.append(pending_);
  pending_.clear();
}

void RecordWriter::commit() {
  deflater_.write({}, pending_, true);
  file_.append(pending_);
  file_.commit();
}

}  // namespace tailrace
