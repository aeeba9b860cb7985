#include "formats/graphviz.h"

#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <system_error>

#include "base/error.h"
#include "formats/text.h"

namespace tailrace {
namespace {

void check(bool succeeded, int error = errno) {
  if (!succeeded) {
    fail(Code::kUnavailable, "cannot run Graphviz: {}", std::generic_category().message(error));
  }
}

// A standard stream of the child. Unlike a pipe it never fills, so neither side waits on the other.
class MemoryFile {
 public:
  MemoryFile() : descriptor_(memfd_create("graphviz", MFD_CLOEXEC)) { check(descriptor_ >= 0); }
  MemoryFile(const MemoryFile&) = delete;
  MemoryFile& operator=(const MemoryFile&) = delete;
  ~MemoryFile() { close(descriptor_); }

  int descriptor() const { return descriptor_; }
  void write(std::string_view bytes) const {
    const ssize_t written = pwrite(descriptor_, bytes.data(), bytes.size(), 0);
    check(written == std::ssize(bytes));
  }
  std::string read() const {
    std::string bytes(lseek(descriptor_, 0, SEEK_END), '\0');
    const ssize_t got = pread(descriptor_, bytes.data(), bytes.size(), 0);
    check(got == std::ssize(bytes));
    return bytes;
  }

 private:
  int descriptor_;
};

}  // namespace

std::string render_dot(std::string_view dot, std::string_view format) {
  const std::array<MemoryFile, 3> streams;
  streams[STDIN_FILENO].write(dot);
  std::string program = "dot";
  std::string flag = fmt::format("-T{}", format);
  const std::array<char*, 3> arguments = {program.data(), flag.data(), nullptr};

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  for (int i = 0; i < std::ssize(streams); ++i) {
    posix_spawn_file_actions_adddup2(&actions, streams[i].descriptor(), i);
  }
  pid_t child = 0;
  const int error = posix_spawnp(&child, "dot", &actions, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error == ENOENT) {
    fail(Code::kNotFound,
         "a picture needs Graphviz's program `dot`, which is not on the PATH; install the package "
         "graphviz, or ask for the DOT text");
  }
  check(error == 0, error);

  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  std::string picture = streams[STDOUT_FILENO].read();
  if (status != 0 || picture.empty()) {
    fail(Code::kInternal, "Graphviz failed: {}", streams[STDERR_FILENO].read());
  }
  return picture;
}

std::string dot_text(std::string_view bytes) {
  std::string text;
  for (const char c : printable(bytes)) {
    switch (c) {
      case '&':
        text += "&amp;";
        break;
      case '<':
        text += "&lt;";
        break;
      case '>':
        text += "&gt;";
        break;
      case '"':
        text += "&quot;";
        break;
      case '\\':  // Or else \N would stand for the node's name.
        text += "\\\\";
        break;
      default:
        text += c;
    }
  }
  return text;
}

}  // namespace tailrace
