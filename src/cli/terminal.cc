#include "cli/terminal.h"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "cli/literal.h"
#include "formats/text.h"
#include "tensor/tensors.h"

namespace tailrace::cli {
namespace {

std::string_view environment(const char* name) {
  const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): nothing sets any.
  return value != nullptr ? value : "";
}

bool is_terminal(int descriptor) {
  return isatty(descriptor) == 1 && environment("TERM") != "dumb";
}

void write_message(const std::string& text) {
  std::fflush(stdout);
  std::fputs(text.c_str(), stderr);
}

}  // namespace

void complain(std::string_view message) {
  std::string text = "tailrace: ";
  while (!message.empty()) {
    const std::string_view line = message.substr(0, message.find('\n'));
    text += printable(line) + "\n";
    message.remove_prefix(std::min(line.size() + 1, message.size()));
  }
  write_message(text);
}

std::string styled(std::string_view text, Style style) {
  if (!is_terminal(STDOUT_FILENO) || !environment("NO_COLOR").empty()) return std::string(text);
  return fmt::format("\x1b[{}m{}\x1b[0m", static_cast<int>(style), text);
}

void print_table(const std::vector<std::vector<std::string>>& rows) {
  constexpr size_t kWidestColumn = 60;  // A longer cell pushes only its own row aside.
  std::vector<size_t> widths;
  for (const auto& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (size_t i = 0; i < row.size(); ++i) {
      if (row[i].size() <= kWidestColumn) widths[i] = std::max(widths[i], row[i].size());
    }
  }
  for (const auto& row : rows) {
    std::string line;
    for (size_t i = 0; i < row.size(); ++i)
      line += fmt::format("  {:<{}}", printable(row[i]), widths[i]);
    fmt::print("{}\n", line.substr(0, line.find_last_not_of(' ') + 1));
  }
}

void print_tensor(std::string_view name, const Tensor& value, bool is_whole) {
  fmt::print("{}: {}{}\n{}\n", styled(printable(name), Style::kBold), value.dtype(), value.shape(),
             format_values(value, is_whole));
}

Progress::Progress(size_t total) : total_(total) { show(0); }

void Progress::show(size_t done) {
  constexpr size_t kWidth = 30;
  if (total_ < 2 || !is_terminal(STDERR_FILENO)) return;
  const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start_;
  const double each = taken.count() / static_cast<double>(std::max<size_t>(done, 1));
  write_message(fmt::format(
      "\r[{:<{}}] {} of {}{}\x1b[K", std::string(kWidth * done / total_, '#'), kWidth, done, total_,
      done > 0 ? fmt::format(", {:.0f} s left", each * static_cast<double>(total_ - done)) : ""));
  is_shown_ = true;
}

void Progress::hide() {
  if (std::exchange(is_shown_, false)) std::fputs("\r\x1b[K", stderr);
}

}  // namespace tailrace::cli
