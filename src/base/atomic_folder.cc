#include "base/atomic_folder.h"

#include <fcntl.h>
#include <unistd.h>

#include <cstdio>
#include <random>

#include "base/error.h"

namespace tailrace {
namespace {

namespace fs = std::filesystem;

void check(const std::error_code& error, const fs::path& path) {
  if (!error) return;
  const Code code = error == std::errc::no_space_on_device  ? Code::kResourceExhausted
                    : error == std::errc::permission_denied ? Code::kPermissionDenied
                                                            : Code::kFailedPrecondition;
  fail(code, "cannot write the folder '{}': {}", path.native(), error.message());
}

}  // namespace

AtomicFolder::AtomicFolder(const fs::path& target) {
  std::error_code error;
  target_ = fs::weakly_canonical(fs::absolute(target), error);
  check(error, target);
  if (!target_.has_filename()) target_ = target_.parent_path();
  staged_ = target_.parent_path() /
            fmt::format(".{}.{:x}.tmp", target_.filename().native(), std::random_device()());
  fs::create_directories(staged_, error);
  check(error, target);
}

AtomicFolder::~AtomicFolder() {
  std::error_code ignored;
  fs::remove_all(staged_, ignored);
}

void AtomicFolder::commit() {
  // After an exchange the old folder has the temporary name, and goes with it.
  if (std::rename(staged_.c_str(), target_.c_str()) != 0 &&
      renameat2(AT_FDCWD, staged_.c_str(), AT_FDCWD, target_.c_str(), RENAME_EXCHANGE) != 0) {
    check({errno, std::generic_category()}, target_);
  }
  if (const int parent = open(target_.parent_path().c_str(), O_RDONLY | O_CLOEXEC); parent >= 0) {
    fsync(parent);
    close(parent);
  }
}

}  // namespace tailrace
