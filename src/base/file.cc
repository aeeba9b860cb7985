#include "base/file.h"

#include <fcntl.h>
#include <glob.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <system_error>
#include <utility>

#include "base/error.h"
#include "base/file_policy.h"
#include "base/system_error.h"

namespace tailrace {
namespace {

constexpr size_t kChunk = size_t{1} << 20U;

[[noreturn]] void fail_file(std::string_view action, const std::string& path, int number = errno) {
  fail_system(number, fmt::format("cannot {} '{}'", action, path));
}

// A NUL would cut the name short, and so mean another file.
const char* c_path(const std::string& path) {
  require(path.find('\0') == std::string::npos, "the path {:?} holds a NUL byte", path);
  return path.c_str();
}

template <class Call>
auto uninterrupted(const Call& call) {
  auto result = call();
  while (result < 0 && errno == EINTR) result = call();
  return result;
}

int open_file(const std::string& path, int flags) {
  return uninterrupted([&] { return open(c_path(path), flags | O_CLOEXEC, 0666); });
}

struct Closer {
  ~Closer() {
    if (descriptor >= 0) close(descriptor);
  }
  int descriptor;
};

// With its final slash, or empty.
std::string folder_of(const std::string& path) { return path.substr(0, path.rfind('/') + 1); }

// Some file systems cannot sync a folder, and there is nothing better to do on those.
void sync_folder_of(const std::string& path) {
  const Closer folder{open_file(folder_of(path) + ".", O_RDONLY | O_DIRECTORY)};
  if (folder.descriptor >= 0) fsync(folder.descriptor);
}

// Any failure but a full disk shows, under its true cause, when the file is opened.
void make_folders_of(const std::string& path) {
  if (access(c_path(folder_of(path) + "."), F_OK) == 0) return;
  for (size_t end = path.find('/', 1); end != std::string::npos; end = path.find('/', end + 1)) {
    const std::string folder = path.substr(0, end);
    if (mkdir(folder.c_str(), 0777) == 0) {
      sync_folder_of(folder);
    } else if (errno == ENOSPC || errno == EDQUOT) {
      fail_file("write", path);
    }
  }
}

// Hidden, so that no pattern for the real files matches one that a crash left behind.
std::string temporary_beside(const std::string& path) {
  static std::atomic<unsigned> count{0};
  return fmt::format("{}.tailrace-{}-{:x}-{}.tmp", folder_of(path), getpid(),
                     std::chrono::system_clock::now().time_since_epoch().count(), count++);
}

}  // namespace

std::string read_file(const std::string& path) {
  check_permitted(path, FileUse::kRead);
  const Closer file{open_file(path, O_RDONLY)};
  struct stat status{};
  if (file.descriptor < 0 || fstat(file.descriptor, &status) != 0) fail_file("read", path);
  std::string contents;
  for (size_t size = 0;;) {
    if (size == contents.size()) {
      const size_t room = std::max(2 * size, S_ISREG(status.st_mode) ? status.st_size + 1 : kChunk);
      contents.resize(room);
    }
    const ssize_t got = uninterrupted(
        [&] { return ::read(file.descriptor, &contents[size], contents.size() - size); });
    if (got < 0) fail_file("read", path);
    if (got == 0) {
      contents.resize(size);
      return contents;
    }
    size += got;
  }
}

void write_file(const std::string& path, std::string_view contents) {
  AtomicFile file(path);
  file.append(contents);
  file.commit();
}

void append_file(const std::string& path, std::string_view bytes) {
  check_permitted(path, FileUse::kWrite);
  const Closer file{open_file(path, O_WRONLY | O_APPEND)};
  const off_t size = file.descriptor < 0 ? -1 : lseek(file.descriptor, 0, SEEK_END);
  if (size < 0) fail_file("write", path);
  while (!bytes.empty()) {
    const ssize_t put = write(file.descriptor, bytes.data(), bytes.size());
    if (put < 0 && errno == EINTR) continue;
    if (put < 0) {
      const int error = errno;
      fail_file("write", path, ftruncate(file.descriptor, size) == 0 ? error : errno);
    }
    bytes.remove_prefix(put);
  }
}

bool is_file(const std::string& path) {
  check_permitted(path, FileUse::kRead);
  struct stat status{};
  return stat(c_path(path), &status) == 0 && !S_ISDIR(status.st_mode);
}

bool is_same_file(const std::string& a, const std::string& b) {
  check_permitted(a, FileUse::kRead);
  check_permitted(b, FileUse::kRead);
  struct stat first{};
  struct stat second{};
  return stat(c_path(a), &first) == 0 && stat(c_path(b), &second) == 0 &&
         first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

std::vector<std::string> matching_paths(const std::string& pattern) {
  check_permitted(pattern, FileUse::kRead);
  glob_t found{};
  const std::unique_ptr<glob_t, void (*)(glob_t*)> owner(&found, globfree);
  if (glob(c_path(pattern), GLOB_NOSORT, nullptr, &found) != 0) return {};
  std::vector<std::string> paths(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  std::erase_if(paths, [](const std::string& path) { return !is_permitted(path, FileUse::kRead); });
  std::sort(paths.begin(), paths.end());
  return paths;
}

void try_remove(const std::string& path) noexcept {
  if (path.find('\0') == std::string::npos && is_permitted(path, FileUse::kWrite)) {
    std::remove(path.c_str());
  }
}

void duplicate_file(const std::string& from, const std::string& to) {
  check_permitted(from, FileUse::kRead);
  check_permitted(to, FileUse::kWrite);
  make_folders_of(to);
  const std::string temporary = temporary_beside(to);
  if (linkat(AT_FDCWD, c_path(from), AT_FDCWD, temporary.c_str(), AT_SYMLINK_FOLLOW) == 0) {
    const int error = std::rename(temporary.c_str(), c_path(to)) == 0 ? 0 : errno;
    try_remove(temporary);  // Renaming a link over another to the same file leaves both.
    if (error != 0) fail_file("write", to, error);
    sync_folder_of(to);
    return;
  }
  const InputFile source(from);
  AtomicFile copy(to, AtomicFile::Link::kReplace);
  std::string chunk;
  for (uint64_t done = 0; done < source.size(); done += chunk.size()) {
    chunk.resize(std::min<uint64_t>(kChunk, source.size() - done));
    source.read(done, std::as_writable_bytes(std::span(chunk)));
    copy.append(chunk);
  }
  copy.commit();
}

InputFile::InputFile(std::string path) : path_(std::move(path)) {
  check_permitted(path_, FileUse::kRead);
  // Without O_NONBLOCK, opening a pipe would wait for a writer.
  descriptor_ = open_file(path_, O_RDONLY | O_NONBLOCK);
  Closer guard{descriptor_};
  struct stat status{};
  if (descriptor_ < 0 || fstat(descriptor_, &status) != 0) fail_file("read", path_);
  if (!S_ISREG(status.st_mode)) fail_file("read", path_, S_ISDIR(status.st_mode) ? EISDIR : ESPIPE);
  size_ = status.st_size;
  guard.descriptor = -1;
}

InputFile::~InputFile() { close(descriptor_); }

void InputFile::read(uint64_t offset, std::span<std::byte> into) const {
  while (!into.empty()) {
    const ssize_t got = offset >= size_ ? 0 : uninterrupted([&] {
      return pread(descriptor_, into.data(), into.size(), static_cast<off_t>(offset));
    });
    if (got < 0) fail_file("read", path_);
    if (got == 0) {
      fail(Code::kDataLoss, "'{}' is truncated: {} bytes are missing at offset {}", path_,
           into.size(), offset);
    }
    offset += got;
    into = into.subspan(got);
  }
}

AtomicFile::AtomicFile(std::string path, Link link) : path_(std::move(path)), target_(path_) {
  check_permitted(path_, FileUse::kWrite);
  if (path_.empty()) fail_file("write", path_, ENOENT);
  struct stat old{};
  const bool exists = stat(c_path(path_), &old) == 0;
  if (exists && !S_ISREG(old.st_mode)) {
    descriptor_ = open_file(path_, O_WRONLY);
  } else {
    const std::unique_ptr<char, void (*)(void*)> real(realpath(path_.c_str(), nullptr), std::free);
    if (real && link == Link::kFollow) target_ = real.get();
    make_folders_of(target_);
    temporary_path_ = temporary_beside(target_);
    descriptor_ = open_file(temporary_path_, O_WRONLY | O_CREAT | O_EXCL);
    if (exists && descriptor_ >= 0) fchmod(descriptor_, old.st_mode & 0777U);
  }
  if (descriptor_ < 0) fail_file("write", path_);
}

AtomicFile::~AtomicFile() {
  if (descriptor_ >= 0) close(descriptor_);
  if (!temporary_path_.empty()) try_remove(temporary_path_);
}

void AtomicFile::append(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t put =
        uninterrupted([&] { return write(descriptor_, bytes.data(), bytes.size()); });
    if (put < 0) fail_file("write", path_);
    bytes.remove_prefix(put);
  }
}

void AtomicFile::sync() {
  // EINVAL means a kind of file that cannot be synced.
  if (uninterrupted([&] { return fsync(descriptor_); }) != 0 && errno != EINVAL) {
    fail_file("write", path_);
  }
}

void AtomicFile::commit() {
  sync();
  if (close(std::exchange(descriptor_, -1)) != 0 && errno != EINTR) fail_file("write", path_);
  if (temporary_path_.empty()) return;
  if (std::rename(temporary_path_.c_str(), target_.c_str()) != 0) fail_file("write", path_);
  temporary_path_.clear();
  sync_folder_of(target_);
}

}  // namespace tailrace
