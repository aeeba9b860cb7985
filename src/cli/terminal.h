#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "tailrace/tensor.h"

// What the commands show to a person. Names and messages from a model pass through printable().

namespace tailrace::cli {

/// Writes a message on stderr.
void complain(std::string_view message);

/// The numbers are those of ANSI's escape sequences.
enum class Style : std::uint8_t { kBold = 1, kRed = 31, kGreen = 32 };

/// For stdout. It stays plain unless that is a terminal, and NO_COLOR is unset or empty.
std::string styled(std::string_view text, Style style);

/// Prints the rows indented, with each column as wide as its widest cell.
void print_table(const std::vector<std::vector<std::string>>& rows);

/// Prints a line with its name, dtype and shape, and then its values.
void print_tensor(std::string_view name, const Tensor& value, bool is_whole = false);

/// A bar on stderr, if that is a terminal. It is gone again when this is.
class Progress {
 public:
  explicit Progress(std::size_t total);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress() { hide(); }

  void show(std::size_t done);
  /// Makes way for other output.
  void hide();

 private:
  std::size_t total_;
  bool is_shown_ = false;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

}  // namespace tailrace::cli
