#include "host/process.h"

#include <gtest/gtest.h>
#include <malloc.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>
#include <fstream>

#include "base/error.h"
#include "base/file.h"

namespace {
thread_local std::int64_t bytes_asked_for = 0;
}

#ifndef TAILRACE_SANITIZED
void* operator new(std::size_t bytes) {
  bytes_asked_for += static_cast<std::int64_t>(bytes);
  if (void* block = std::malloc(bytes)) return block;
  throw std::bad_alloc();
}
void operator delete(void* block) noexcept { std::free(block); }
void operator delete(void* block, std::size_t /*bytes*/) noexcept { std::free(block); }
#endif

namespace tailrace {

int64_t sized(int64_t quick, int64_t full) {
  return std::getenv("TAILRACE_FULL_SIZE") != nullptr ? full : quick;
}

Ending in_child(FunctionRef<void()> work) {
  std::array<int, 2> ends{};
  require(pipe(ends.data()) == 0, "cannot make a pipe");
  std::fflush(nullptr);
  const pid_t child = fork();
  require(child >= 0, "cannot fork");
  if (child == 0) {
    dup2(ends[1], STDOUT_FILENO);
    dup2(ends[1], STDERR_FILENO);
    try {
      work();
    } catch (...) {
      ADD_FAILURE() << current_error().what();
    }
    std::fflush(nullptr);
    _exit(testing::Test::HasFailure() ? 1 : 0);
  }
  close(ends[1]);
  std::string output;
  for (char byte = 0; read(ends[0], &byte, 1) == 1;) output += byte;
  close(ends[0]);
  int status = 0;
  waitpid(child, &status, 0);
  return {status == 0, WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL, output};
}

std::vector<std::string> other_threads() {
  std::vector<std::string> threads = matching_paths("/proc/self/task/*");
  std::erase(threads, fmt::format("/proc/self/task/{}", gettid()));
  return threads;
}

int64_t heap_bytes() {
  const auto heap = mallinfo2();
  return kIsSanitized ? 0 : static_cast<int64_t>(heap.uordblks + heap.hblkhd);
}

int64_t resident_bytes() {
  int64_t pages = 0;
  std::ifstream("/proc/self/statm") >> pages >> pages;
  return pages * getpagesize();
}

int64_t bytes_ever_allocated() { return bytes_asked_for; }

}  // namespace tailrace
