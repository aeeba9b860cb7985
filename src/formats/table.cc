#include "formats/table.h"

#include <leveldb/env.h>
#include <leveldb/table_builder.h>
#include <snappy.h>

#include <exception>

#include "base/allowance.h"
#include "formats/bytes.h"
#include "formats/checksum.h"

// LevelDB writes tables, but does not read them here: it allocates whatever size a file claims.

namespace tailrace {
namespace {

constexpr size_t kFooterSize = 48;
constexpr std::string_view kMagic = "\x57\xFB\x80\x8B\x24\x75\x47\xDB";
constexpr size_t kBlockTrailerSize = 5;

std::string_view view_of(const leveldb::Slice& slice) { return {slice.data(), slice.size()}; }

// Calls visit(key, value) for the entries of a block, and returns false as soon as that does.
bool scan_block(std::string_view block,
                FunctionRef<bool(std::string_view, std::string_view)> visit) {
  // A list of the keys that are written in full, with its length, ends the block.
  require(block.size() >= 4, "a block is too short");
  const uint64_t listed = ByteReader{block.substr(block.size() - 4), "a block"}.number<uint32_t>();
  require(listed < block.size() / 4, "a block is too short");
  ByteReader entries{block.substr(0, block.size() - (4 * (listed + 1))), "a block"};
  // Writers spell out every sixteenth key. With none, a small block could stand for huge keys.
  uint64_t key_bytes_left = 256 * block.size();
  for (std::string key; !entries.rest.empty();) {
    const uint64_t shared = entries.varint();
    const uint64_t own = entries.varint();
    const uint64_t value_size = entries.varint();
    require(shared <= key.size() && shared <= key_bytes_left, "a key is malformed");
    key_bytes_left -= shared;
    key.resize(shared);
    key += entries.take(own);
    if (!visit(key, entries.take(value_size))) return false;
  }
  return true;
}

// Inside a catch block.
[[noreturn]] void rethrow_as_loss(const InputFile& file) {
  const Error error = current_error();
  if (error.code() != Code::kInvalidArgument) throw;
  fail(Code::kDataLoss, "'{}' is damaged: {}", file.path(), error.what());
}

// LevelDB is not safe for exceptions, so none may leave the methods that it calls.
struct Output : leveldb::WritableFile {
  explicit Output(AtomicFile& target) : file(target) {}

  leveldb::Status Append(const leveldb::Slice& data) override {
    try {
      file.append(view_of(data));
      return {};
    } catch (...) {
      error = std::current_exception();
      return leveldb::Status::IOError("");
    }
  }
  leveldb::Status Close() override { return {}; }
  leveldb::Status Flush() override { return {}; }
  leveldb::Status Sync() override { return {}; }

  AtomicFile& file;
  std::exception_ptr error;
};

}  // namespace

SortedTable::SortedTable(std::string path) : file_(std::move(path)) {
  std::string footer(kFooterSize, '\0');
  if (file_.size() >= kFooterSize) {
    file_.read(file_.size() - kFooterSize, std::as_writable_bytes(std::span(footer)));
  }
  if (!footer.ends_with(kMagic)) {
    fail(Code::kDataLoss, "'{}' is truncated or is not a checkpoint", file_.path());
  }
  try {
    ByteReader places{footer, "the footer"};
    places.varint();  // The offset and size of a block of filters.
    places.varint();
    index_ = read_block(places.rest);
  } catch (...) {
    rethrow_as_loss(file_);
  }
}

std::string SortedTable::read_block(std::string_view place) const {
  ByteReader numbers{place, "the place of a block"};
  const uint64_t offset = numbers.varint();
  const uint64_t size = numbers.varint();
  require(size <= file_.size() && offset <= file_.size() - size, "a block lies outside the file");
  std::string block(size + kBlockTrailerSize, '\0');
  file_.read(offset, std::as_writable_bytes(std::span(block)));
  ByteReader parts{block, "a block"};
  const std::string_view summed = parts.take(size + 1);
  require(parts.number<uint32_t>() == masked(crc32c(summed)), "a block fails its checksum");
  const char compression = summed.back();
  block.resize(size);
  if (compression == leveldb::kNoCompression) return block;

  size_t plain_size = 0;
  require(compression == leveldb::kSnappyCompression &&
              snappy::IsValidCompressedBuffer(block.data(), size) &&
              snappy::GetUncompressedLength(block.data(), size, &plain_size),
          "a block cannot be decompressed");
  check_affordable(plain_size);
  std::string plain;
  snappy::Uncompress(block.data(), size, &plain);
  return plain;
}

void SortedTable::scan(std::string_view start,
                       FunctionRef<bool(std::string_view, std::string_view)> visit) const {
  // No key of a block comes after the one that the index has for it.
  std::optional<std::string> previous;
  try {
    scan_block(index_, [&](std::string_view last, std::string_view place) {
      return last < start ||
             scan_block(
                 read_block(place),
                 [&](auto key, auto value) {
                   require(!previous || key > *previous, "its keys are out of order");
                   previous = key;
                   return key < start || visit(key, value);
                 });
    });
  } catch (...) {
    rethrow_as_loss(file_);
  }
}

bool is_sorted_table(const std::string& path) {
  if (!is_file(path)) return false;
  const InputFile file(path);
  std::string end(kMagic.size(), '\0');
  if (file.size() < end.size()) return false;
  file.read(file.size() - end.size(), std::as_writable_bytes(std::span(end)));
  return end == kMagic;
}

void write_sorted_table(const std::map<std::string, std::string>& entries, AtomicFile& file) {
  leveldb::Options options;
  options.compression = leveldb::kNoCompression;
  options.block_size = size_t{256} << 10U;
  Output output(file);
  leveldb::TableBuilder builder(options, &output);
  for (const auto& [key, value] : entries) builder.Add(key, value);
  if (!builder.Finish().ok()) std::rethrow_exception(output.error);
}

}  // namespace tailrace
