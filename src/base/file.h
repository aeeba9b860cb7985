#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

// Every failure throws an Error that names the file, with a code that follows errno: NOT_FOUND,
// PERMISSION_DENIED, RESOURCE_EXHAUSTED for a full disk, FAILED_PRECONDITION for a folder.
// Within a run, base/file_policy.h has to permit it.

namespace tailrace {

/// The whole of a file or pipe.
std::string read_file(const std::string& path);

/// Replaces the file as AtomicFile does.
void write_file(const std::string& path, std::string_view contents);

/// Adds to the end of a file that exists, with one writer. A failure leaves the file as it was.
void append_file(const std::string& path, std::string_view bytes);

/// Whether there is a file, and not a folder, at `path`.
bool is_file(const std::string& path);

/// Whether both paths lead to one file that exists.
bool is_same_file(const std::string& a, const std::string& b);

/// The paths that match a shell pattern, sorted.
std::vector<std::string> matching_paths(const std::string& pattern);

/// Removes a file or an empty folder if it can.
void try_remove(const std::string& path) noexcept;

/// Gives `to` the contents of `from` in one atomic step: by a hard link where the file system has
/// them, and otherwise by a copy.
void duplicate_file(const std::string& from, const std::string& to);

/// A file open for reading at any offset, from any thread.
class InputFile {
 public:
  explicit InputFile(std::string path);
  InputFile(const InputFile&) = delete;
  InputFile& operator=(const InputFile&) = delete;
  ~InputFile();

  const std::string& path() const { return path_; }
  std::uint64_t size() const { return size_; }
  /// Fills `into`. Throws DATA_LOSS if the file ends first.
  void read(std::uint64_t offset, std::span<std::byte> into) const;

 private:
  std::string path_;
  int descriptor_ = -1;
  std::uint64_t size_ = 0;
};

/// A file that appears under its name whole or not at all, even across a crash. It is written
/// under a temporary name beside it, which is removed unless commit() succeeds. Permissions are
/// kept. A pipe or a device is written directly.
class AtomicFile {
 public:
  /// What happens to a symbolic link at the path.
  enum class Link : std::uint8_t { kFollow, kReplace };

  /// Makes the folders that are missing.
  explicit AtomicFile(std::string path, Link link = Link::kFollow);
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;
  ~AtomicFile();

  void append(std::string_view bytes);
  /// Forces the contents to disk. After it only the rename is left to fail.
  void sync();
  /// Syncs, renames, and syncs the folder.
  void commit();

 private:
  std::string path_;
  std::string target_;          // Where path_ leads.
  std::string temporary_path_;  // Empty if there is nothing to rename.
  int descriptor_ = -1;
};

}  // namespace tailrace
