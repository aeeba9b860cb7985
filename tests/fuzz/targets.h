#pragma once

// What libFuzzer drives (driver/main.cc) and what the seeded test runs. A target may throw an
// Error; anything else that it does, such as crashing, hanging or throwing another type, is a bug.

#include <random>
#include <string>
#include <string_view>
#include <vector>

#include "tailrace/session.h"

namespace tailrace::fuzz {

using Random = std::mt19937_64;
using Inputs = std::vector<std::string>;

struct Target {
  const char* name;
  void (*run)(std::string_view input);
  /// Made from the files under tests/.
  Inputs (*seeds)();
  /// Changes an input in a way that mostly keeps its form.
  void (*mutate)(std::string& input, Random& random);
  /// Whether libFuzzer's own changes, which know of no form, are worth trying too.
  bool takes_any_bytes = true;
};

Target op_target();
Target example_target();
std::vector<Target> model_targets();
std::vector<Target> format_targets();

std::vector<Target> all_targets();
/// Under confined(), and with Errors caught. Returns whether the input was accepted.
bool try_input(const Target& target, std::string_view input);

/// No files, and little memory and time.
SessionOptions confined();

/// The files under tests/ whose paths match a shell pattern.
Inputs test_files(const std::string& pattern);
/// The path of a file that now has these contents, in a folder that goes with the process.
std::string scratch_file(const std::string& name, std::string_view contents);
/// The op cases that have several statements, as GraphDefs.
Inputs case_graphs();

inline std::size_t below(std::size_t limit, Random& random) {
  return limit > 0 ? random() % limit : 0;
}
/// Near `old`, or small, or at an edge of some integer type.
std::int64_t odd_integer(std::int64_t old, Random& random);
double odd_real(Random& random);
void mutate_bytes(std::string& bytes, Random& random);

}  // namespace tailrace::fuzz
