#pragma once

#include <cstdint>
#include <string>
#include <vector>

// Which files a run may touch. Every function of base/file.h asks here, so no op can forget to.
// Outside a run, which is to say with no Allowance, all is permitted.

namespace tailrace {

enum class FileUse : std::uint8_t { kRead, kWrite };

/// While it lives, the calling thread's runs may use the paths that begin with one of `prefixes`,
/// even if their Session allows no files, and may write nowhere else. End a folder with a slash.
/// Links are followed, both in the prefixes and in the paths.
class FileGrant {
 public:
  FileGrant(FileUse use, const std::vector<std::string>& prefixes);
  FileGrant(const FileGrant&) = delete;
  FileGrant& operator=(const FileGrant&) = delete;
  ~FileGrant();

  bool covers(const std::string& path, FileUse use) const;

 private:
  FileUse use_;
  std::vector<std::string> prefixes_;
  const FileGrant* outer_;
};

bool is_permitted(const std::string& path, FileUse use);
/// Throws PERMISSION_DENIED unless it is permitted.
void check_permitted(const std::string& path, FileUse use);

}  // namespace tailrace
