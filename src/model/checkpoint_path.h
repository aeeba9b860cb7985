#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace tailrace {

/// What class Checkpoint takes for the checkpoint that a user means by `path`: its prefix, any one
/// of its files, its `.meta` file, a `checkpoint` file, or a folder, such as a SavedModel's. Empty
/// if there is none. Throws if a folder has several, and no `checkpoint` file names the latest.
std::optional<std::string> find_checkpoint(const std::filesystem::path& path);

/// The files of a checkpoint that find_checkpoint gave.
std::vector<std::string> checkpoint_files(const std::string& checkpoint);

/// Where the `.meta` file of such a checkpoint is, if it has one.
std::optional<std::string> meta_file_of(const std::string& checkpoint);

}  // namespace tailrace
