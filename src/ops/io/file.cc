// Whole files.

#include "base/file.h"

#include <algorithm>

#include "graph/op.h"

namespace tailrace {
namespace {

struct ReadFile : Op {
  static constexpr auto signature = "ReadFile(filename: string) -> (contents: string)";
  static constexpr Traits traits = kTouchesFiles;

  static Shape shape(const Fact& filename) { return with_rank(filename.shape, 0, "filename"); }
  static void run(Call& c, const Tensor& filename) {
    *c.out<String>() = read_file(filename.item<String>().str());
  }
};

struct WriteFile : Op {
  static constexpr auto signature = "stateful WriteFile(filename: string, contents: string) -> ()";
  static constexpr Traits traits = kTouchesFiles;

  static Shapes shape(const Fact& filename, const Fact& contents) {
    with_rank(filename.shape, 0, "filename");
    with_rank(contents.shape, 0, "contents");
    return {};
  }
  static void run(Call& /*c*/, const Tensor& filename, const Tensor& contents) {
    write_file(filename.item<String>().str(), contents.item<String>());
  }
};

struct MatchingFiles : Op {
  static constexpr auto signature = "MatchingFiles(pattern: string) -> (filenames: string)";
  static constexpr Traits traits = kTouchesFiles;

  static Shape shape(const Fact& pattern) {
    with_rank_at_most(pattern.shape, 1, "pattern");
    return {kUnknown};
  }
  static void run(Call& c, const Tensor& patterns) {
    std::vector<std::string> paths;
    for (const String& pattern : patterns.values<String>()) {
      for (std::string& path : matching_paths(pattern.str())) paths.push_back(std::move(path));
    }
    std::sort(paths.begin(), paths.end());
    std::copy(paths.begin(), paths.end(), c.allocate(0, {std::ssize(paths)}).data<String>());
  }
};

}  // namespace

OpTable file_ops() { return table<ReadFile, WriteFile, MatchingFiles>; }

}  // namespace tailrace
