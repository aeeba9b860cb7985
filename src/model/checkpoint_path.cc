#include "model/checkpoint_path.h"

#include <re2/re2.h>

#include <set>

#include "base/error.h"
#include "base/file.h"
#include "formats/table.h"
#include "tailrace/saving.h"

namespace tailrace {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kAnyShard = R"(-?????-of-?????)";

std::string as_pattern(std::string path) {
  RE2::GlobalReplace(&path, RE2(R"([*?\[\\])", RE2::Latin1), R"(\\\0)");
  return path;
}

std::optional<std::string> with_prefix(const std::string& prefix) {
  if (is_file(prefix + ".index") || is_sorted_table(prefix)) return prefix;
  const std::string shards = as_pattern(prefix).append(kAnyShard);
  return matching_paths(shards).empty() ? std::nullopt : std::optional(shards);
}

std::optional<std::string> in_folder(const fs::path& folder) {
  if (auto variables = with_prefix(folder / "variables" / "variables")) return variables;
  if (is_file(folder / "checkpoint")) {
    if (auto latest = latest_checkpoint(folder)) return latest;
  }
  std::set<std::string> found;
  for (const std::string& file : matching_paths(as_pattern(folder / "") + "*")) {
    if (is_sorted_table(file)) found.insert(find_checkpoint(file).value_or(file));
  }
  require(found.size() <= 1, "'{}' has several checkpoints; name one of {}", folder.native(),
          joined(found));
  return found.empty() ? std::nullopt : std::optional(*found.begin());
}

}  // namespace

std::optional<std::string> find_checkpoint(const fs::path& path) {
  std::error_code unreadable;
  if (is_file(path.native() + ".index")) return path;
  if (fs::is_directory(path, unreadable)) return in_folder(path);
  if (path.filename() == "checkpoint" && is_file(path) && !is_sorted_table(path)) {
    return latest_checkpoint(fs::absolute(path).parent_path());
  }
  const RE2 part(R"((.*?)(?:\.index|\.meta|(?:\.data)?-[\d?]{5}-of-[\d?]{5}))", RE2::Latin1);
  std::string prefix = path;
  RE2::FullMatch(path.native(), part, &prefix);
  return with_prefix(prefix);
}

std::vector<std::string> checkpoint_files(const std::string& checkpoint) {
  if (!is_file(checkpoint + ".index")) {
    return is_file(checkpoint) ? std::vector{checkpoint} : matching_paths(checkpoint);
  }
  auto files = matching_paths(as_pattern(checkpoint).append(".data").append(kAnyShard));
  files.push_back(checkpoint + ".index");
  return files;
}

std::optional<std::string> meta_file_of(const std::string& checkpoint) {
  std::string prefix = checkpoint;
  if (prefix.ends_with(kAnyShard)) {
    const std::vector<std::string> shards = checkpoint_files(checkpoint);
    if (!shards.empty()) prefix = shards[0].substr(0, shards[0].size() - kAnyShard.size());
  }
  return is_file(prefix + ".meta") ? std::optional(prefix + ".meta") : std::nullopt;
}

}  // namespace tailrace
