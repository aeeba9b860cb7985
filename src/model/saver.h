#pragma once

#include "tailrace/saving.h"

namespace tailrace {

using NamedVariables = std::map<std::string, Variable>;

class SaverAccess {
 public:
  /// What the saver saves of this graph, without the variables that have been removed.
  static NamedVariables variables(const Saver& saver, const Graph& graph);
  static const SaverOptions& options(const Saver& saver) { return saver.options_; }
};

/// Writes one V2 checkpoint, of values that the variables had at one moment.
void write_variables(const Session& session, const NamedVariables& variables,
                     const std::string& prefix);

/// What a `checkpoint` file says. Relative paths start from its folder.
struct CheckpointList {
  std::string latest;
  std::vector<std::string> all;  ///< The oldest first.
};

/// An empty list if there is no such file.
CheckpointList read_checkpoint_list(const std::filesystem::path& file);
void write_checkpoint_list(const std::filesystem::path& file, const CheckpointList& list);
/// As latest_checkpoint, for a list under any name.
std::optional<std::string> latest_checkpoint_in(const std::filesystem::path& list_file);

bool checkpoint_exists(const std::string& prefix);
/// With its `.meta` file.
void delete_checkpoint(const std::filesystem::path& prefix);

/// Adds operations that do the saver's work, and gives the serialized SaverDef that names them.
std::string add_saver_operations(const Graph& graph, const Saver& saver);
/// A serialized MetaGraph of the graph as it is. `saver_def` may be empty.
std::string meta_graph_bytes(const Graph& graph, std::string_view saver_def);

/// What the paths of all its files begin with. A V1 checkpoint in shards is named by a pattern.
inline std::string stem_of_checkpoint(const std::string& checkpoint) {
  return checkpoint.substr(0, checkpoint.find_first_of("?*"));
}

}  // namespace tailrace
