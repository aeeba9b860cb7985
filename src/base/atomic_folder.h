#pragma once

#include <filesystem>

namespace tailrace {

/// A folder that appears under its name whole or not at all, even across a crash. It is filled
/// under a temporary name beside it, which is removed unless commit() succeeds.
class AtomicFolder {
 public:
  explicit AtomicFolder(const std::filesystem::path& target);
  AtomicFolder(const AtomicFolder&) = delete;
  AtomicFolder& operator=(const AtomicFolder&) = delete;
  ~AtomicFolder();

  /// Where to write, with AtomicFile or the like, which syncs what it writes.
  const std::filesystem::path& path() const { return staged_; }
  /// Takes the place of whatever has the target's name.
  void commit();

 private:
  std::filesystem::path target_;
  std::filesystem::path staged_;
};

}  // namespace tailrace
