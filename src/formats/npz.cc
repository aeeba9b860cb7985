#include <zip.h>

#include <algorithm>
#include <memory>

#include "base/error.h"
#include "formats/npy.h"

namespace tailrace {
namespace {

constexpr std::string_view kExtension = ".npy";

using Source = std::unique_ptr<zip_source_t, decltype(&zip_source_free)>;
using Archive = std::unique_ptr<zip_t, decltype(&zip_discard)>;

Source source_of(std::string_view bytes) {
  Source source(zip_source_buffer_create(bytes.data(), bytes.size(), 0, nullptr), zip_source_free);
  if (!source) throw std::bad_alloc();
  return source;
}

Archive open_archive(const Source& source, int flags) {
  zip_error_t error;
  zip_error_init(&error);
  const std::unique_ptr<zip_error_t, decltype(&zip_error_fini)> owner(&error, zip_error_fini);
  Archive archive(zip_open_from_source(source.get(), flags, &error), zip_discard);
  if (!archive) invalid("the npz archive is truncated or damaged: {}", zip_error_strerror(&error));
  zip_source_keep(source.get());  // The archive took one reference.
  return archive;
}

void check(bool holds, const Archive& archive) {
  if (!holds) invalid("in the npz archive: {}", zip_strerror(archive.get()));
}

// The buffer grows with what is really there, whatever size the archive claims.
std::string read_member(const Archive& archive, uint64_t index) {
  const std::unique_ptr<zip_file_t, decltype(&zip_fclose)> file(
      zip_fopen_index(archive.get(), index, 0), zip_fclose);
  check(file != nullptr, archive);
  std::string bytes;
  for (size_t size = 0;;) {
    if (size == bytes.size()) bytes.resize(std::max<size_t>(2 * size, 4096));
    const int64_t got = zip_fread(file.get(), &bytes[size], bytes.size() - size);
    if (got < 0) invalid("the npz archive is damaged: {}", zip_file_strerror(file.get()));
    size += got;
    if (got == 0) {
      bytes.resize(size);
      return bytes;
    }
  }
}

}  // namespace

NamedArrays decode_npz(std::string_view bytes) {
  require(is_npz(bytes), "the contents are not in NumPy's npz format");
  const Archive archive = open_archive(source_of(bytes), ZIP_RDONLY);
  NamedArrays arrays;
  for (int64_t i = 0; i < zip_get_num_entries(archive.get(), 0); ++i) {
    const char* member = zip_get_name(archive.get(), i, 0);
    check(member != nullptr, archive);
    std::string_view name = member;
    if (name.ends_with('/') || name.starts_with("__MACOSX/")) continue;
    if (name.ends_with(kExtension)) name.remove_suffix(kExtension.size());
    try {
      arrays.emplace_back(name, decode_npy(read_member(archive, i)));
    } catch (...) {
      rethrow_within(fmt::format("array '{}'", name));
    }
  }
  return arrays;
}

std::string encode_npz(const NamedArrays& arrays) {
  // libzip writes nothing for an empty archive, which is a directory's end record alone.
  if (arrays.empty()) return "PK\5\6" + std::string(18, '\0');
  std::vector<std::string> members;
  members.reserve(arrays.size());
  const Source output = source_of({});
  Archive archive = open_archive(output, ZIP_TRUNCATE);
  for (const auto& [name, tensor] : arrays) {
    try {
      const Source member = source_of(members.emplace_back(encode_npy(tensor)));
      const int64_t index = zip_file_add(archive.get(), (name + std::string(kExtension)).c_str(),
                                         member.get(), ZIP_FL_ENC_GUESS);
      check(index >= 0, archive);
      zip_source_keep(member.get());
      check(zip_set_file_compression(archive.get(), index, ZIP_CM_STORE, 0) == 0, archive);
    } catch (...) {
      rethrow_within(fmt::format("array '{}'", name));
    }
  }
  check(zip_close(archive.get()) == 0, archive);
  static_cast<void>(archive.release());  // NOLINT(bugprone-unused-return-value): closing freed it.

  zip_stat_t status;
  if (zip_source_stat(output.get(), &status) != 0 || zip_source_open(output.get()) != 0) {
    throw std::bad_alloc();
  }
  std::string bytes(status.size, '\0');
  zip_source_read(output.get(), bytes.data(), bytes.size());
  zip_source_close(output.get());
  return bytes;
}

}  // namespace tailrace
