#include "cli/files.h"

#include <algorithm>

#include "base/error.h"
#include "base/file.h"
#include "formats/text.h"
#include "model/checkpoint_path.h"

namespace tailrace::cli {
namespace {

namespace fs = std::filesystem;

bool is_saved_model(const fs::path& folder) {
  return is_file(folder / "saved_model.pb") || is_file(folder / "saved_model.pbtxt");
}

std::vector<std::string> files_of(const ModelChoice& choice) {
  const fs::path path = choice.path;
  std::vector<std::string> files = {path};
  const fs::path folder = path.stem() == "saved_model" && is_file(path) ? path.parent_path() : path;
  if (is_saved_model(folder)) {
    for (const char* name :
         {"saved_model.pb", "saved_model.pbtxt", "fingerprint.pb", "keras_metadata.pb"}) {
      files.push_back(folder / name);
    }
    for (const char* name : {"variables", "assets", "assets.extra"}) {
      std::error_code absent;
      for (const auto& entry : fs::recursive_directory_iterator(folder / name, absent)) {
        files.push_back(entry.path());
      }
    }
  }
  std::optional<std::string> checkpoint = choice.options.checkpoint;
  if (checkpoint->empty())
    checkpoint = path.extension() == ".meta" ? find_checkpoint(path) : std::nullopt;
  if (checkpoint) std::ranges::copy(checkpoint_files(*checkpoint), std::back_inserter(files));
  return files;
}

}  // namespace

std::string extension_of(const std::string& path) {
  std::string extension = fs::path(path).extension();
  for (char& c : extension) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return extension;
}

std::vector<std::string> read_lines(const std::string& path) {
  const std::string contents = read_file(path);
  try {
    return lines_of(contents);
  } catch (const Error&) {
    rethrow_within(path);
  }
}

std::optional<std::string> bare_checkpoint(const std::string& path) {
  if (is_saved_model(path) || extension_of(path) == ".meta") return std::nullopt;
  return find_checkpoint(path);
}

ModelChoice resolved(ModelChoice choice) {
  fs::path& checkpoint = choice.options.checkpoint;
  if (!checkpoint.empty()) checkpoint = find_checkpoint(checkpoint).value_or(checkpoint);
  if (const auto bare = bare_checkpoint(choice.path)) {
    const auto meta = meta_file_of(*bare);
    require(meta.has_value(),
            "'{}' is a checkpoint, which holds no graph, and has no .meta file beside it; give the "
            "graph as the model, and this with --checkpoint",
            choice.path);
    choice.path = *meta;
  }
  return choice;
}

void check_is_no_input(const std::string& output, const ModelChoice& choice,
                       const FeedOptions& feeds) {
  // Writing makes the folders that are missing, after which "new/../model.pb" is the model.
  std::error_code unreadable;
  const std::string reached = fs::weakly_canonical(fs::absolute(output), unreadable);
  const auto check = [&](const std::string& input, std::string_view what) {
    require(!is_same_file(output, input) && !is_same_file(reached, input),
            "-o would overwrite the {} '{}'", what, input);
  };
  for (const std::string& file : files_of(choice)) check(file, "model's file");
  for (const std::string& file : feeds.bundles) check(file, "feed");
  for (const auto* flags : {&feeds.values, &feeds.contents}) {
    for (const std::string& flag : *flags) check(flag.substr(flag.find('=') + 1), "feed");
  }
}

}  // namespace tailrace::cli
