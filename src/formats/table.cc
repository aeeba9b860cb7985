#include "formats/table.h"

#include <leveldb/env.h>
#include <leveldb/table.h>
#include <leveldb/table_builder.h>

#include <exception>

#include "formats/bytes.h"

// LevelDB is not safe for exceptions, so none may leave the methods that it calls.

namespace tailrace {
namespace {

constexpr size_t kFooterSize = 48;
constexpr std::string_view kMagic = "\x57\xFB\x80\x8B\x24\x75\x47\xDB";
constexpr size_t kBlockTrailerSize = 5;

std::string_view view_of(const leveldb::Slice& slice) { return {slice.data(), slice.size()}; }

// LevelDB allocates whatever the footer claims, and the footer has no checksum.
void check_footer(const InputFile& file) {
  std::string footer(kFooterSize, '\0');
  if (file.size() >= kFooterSize) {
    file.read(file.size() - kFooterSize, std::as_writable_bytes(std::span(footer)));
  }
  if (!footer.ends_with(kMagic)) {
    fail(Code::kDataLoss, "'{}' is truncated or is not a checkpoint", file.path());
  }
  std::string_view numbers = footer;
  for (int i = 0; i < 4; ++i) {  // The offsets and sizes of two blocks.
    if (take_varint(numbers).value_or(file.size()) >= file.size()) {
      fail(Code::kDataLoss, "'{}' is damaged: its footer points outside it", file.path());
    }
  }
}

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

struct SortedTable::State : leveldb::RandomAccessFile {
  explicit State(std::string path) : file(std::move(path)) {}

  leveldb::Status Read(uint64_t offset, size_t count, leveldb::Slice* result,
                       char* scratch) const override {
    // A count below the trailer's size is one that wrapped around when LevelDB added that.
    if (count < kBlockTrailerSize || count > file.size() || offset > file.size() - count) {
      return leveldb::Status::Corruption("a block lies outside the file");
    }
    try {
      file.read(offset, std::as_writable_bytes(std::span(scratch, count)));
    } catch (const std::exception& error) {
      return leveldb::Status::IOError(error.what());
    }
    *result = {scratch, count};
    return {};
  }

  void check(const leveldb::Status& status) const {
    if (!status.ok()) fail(Code::kDataLoss, "'{}' is damaged: {}", file.path(), status.ToString());
  }

  InputFile file;
  std::unique_ptr<leveldb::Table> table;
};

SortedTable::SortedTable(std::string path) : state_(std::make_unique<State>(std::move(path))) {
  check_footer(state_->file);
  leveldb::Options options;
  options.paranoid_checks = true;
  leveldb::Table* table = nullptr;
  state_->check(leveldb::Table::Open(options, state_.get(), state_->file.size(), &table));
  state_->table.reset(table);
}

SortedTable::~SortedTable() = default;

void SortedTable::scan(std::string_view start,
                       FunctionRef<bool(std::string_view, std::string_view)> visit) const {
  leveldb::ReadOptions options;
  options.verify_checksums = true;
  const std::unique_ptr<leveldb::Iterator> cursor(state_->table->NewIterator(options));
  for (cursor->Seek({start.data(), start.size()});; cursor->Next()) {
    state_->check(cursor->status());  // The cursor steps over a damaged block and stays valid.
    if (!cursor->Valid() || !visit(view_of(cursor->key()), view_of(cursor->value()))) return;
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
