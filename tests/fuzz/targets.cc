#include "fuzz/targets.h"

#include <array>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <limits>

#include "base/allowance.h"
#include "base/error.h"
#include "base/file.h"

namespace tailrace::fuzz {

namespace fs = std::filesystem;

std::vector<Target> all_targets() {
  std::vector<Target> targets{op_target(), example_target()};
  for (const auto& some : {model_targets(), format_targets()}) {
    targets.insert(targets.end(), some.begin(), some.end());
  }
  return targets;
}

SessionOptions confined() {
  return {.threads = 1,
          .timeout = std::chrono::milliseconds(100),
          .allow_files = false,
          .limits = {.memory_bytes = 1 << 20, .image_values = 1 << 20}};
}

bool try_input(const Target& target, std::string_view input) {
  // This one is for what is decoded outside any Session.
  const Allowance allowance(confined().limits, true);
  const Allowance::Scope allowed(allowance);
  try {
    target.run(input);
    return true;
  } catch (const Error&) {
    return false;
  }
}

Inputs test_files(const std::string& pattern) {
  Inputs files;
  for (const std::string& path : matching_paths(TAILRACE_TESTS_FOLDER "/" + pattern)) {
    files.push_back(read_file(path));
  }
  return files;
}

std::string scratch_file(const std::string& name, std::string_view contents) {
  struct Folder {
    Folder() { require(mkdtemp(path.data()) != nullptr, "cannot make {}", path); }
    Folder(const Folder&) = delete;
    Folder& operator=(const Folder&) = delete;
    ~Folder() { fs::remove_all(path); }
    std::string path = fs::temp_directory_path() / "tailrace-fuzz-XXXXXX";
  };
  static const Folder kFolder;
  const fs::path path = fs::path(kFolder.path) / name;
  fs::create_directories(path.parent_path());
  fs::remove(path);  // Some file systems flush a file that is written over.
  std::ofstream(path, std::ios::binary) << contents;
  return path;
}

int64_t odd_integer(int64_t old, Random& random) {
  constexpr std::array kBits{7, 8, 15, 16, 20, 30, 31, 31, 32, 40, 62, 63, 63};
  const auto small = static_cast<int64_t>(below(7, random)) - 3;
  switch (below(4, random)) {
    case 0:
      return old + small;
    case 1:
      return small;
    case 2:
      return static_cast<int64_t>(below(70, random));
    default:
      const auto edge = static_cast<int64_t>(uint64_t{1} << kBits.at(below(kBits.size(), random)));
      return (below(3, random) == 0 ? -edge : edge) - static_cast<int64_t>(below(2, random));
  }
}

double odd_real(Random& random) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  constexpr std::array kReals{0.0,
                              0.5,
                              1.0,
                              2.0,
                              1e-30,
                              1e-3,
                              1e5,
                              3e9,
                              1e19,
                              3e38,
                              1e300,
                              kInfinity,
                              std::numeric_limits<double>::quiet_NaN()};
  const double value = kReals.at(below(kReals.size(), random));
  return below(3, random) == 0 ? -value : value;
}

void mutate_bytes(std::string& bytes, Random& random) {
  const size_t at = below(bytes.size(), random);
  const size_t length = std::min(size_t{1} << below(4, random), bytes.size() - at);
  const int64_t number = odd_integer(0, random);
  switch (below(6, random)) {
    case 0:
      bytes.resize(at);
      break;
    case 1:
      bytes.erase(at, length);
      break;
    case 2:
      bytes.insert(at, bytes.substr(below(bytes.size(), random), length));
      break;
    case 3:
      std::memcpy(&bytes[at], &number, length);
      break;
    default:
      bytes.replace(at, 1, 1, static_cast<char>(random()));
  }
}

}  // namespace tailrace::fuzz
