#pragma once

#include <filesystem>
#include <memory>

#include "tailrace/saving.h"

// Loading MetaGraphs, from SavedModels and from `.meta` files.

namespace tailrace {

namespace proto {
class MetaGraphDef;
}

using MetaGraph = std::shared_ptr<proto::MetaGraphDef>;

/// The MetaGraph that has exactly these tags, from a SavedModel's folder. With no tags: the only
/// one, or else the one tagged "serve". Throws NOT_FOUND and lists the choices.
MetaGraph read_saved_model(const std::filesystem::path& folder,
                           const std::vector<std::string>& tags);
MetaGraph read_meta_graph(const std::filesystem::path& file);
MetaGraph parse_meta_graph(std::string_view bytes);

std::string to_bytes(const proto::MetaGraphDef& meta);

/// Adds its graph and collections to `graph`. This consumes its graph_def; the rest stays readable,
/// and names nodes as they are called in `graph`. As in TensorFlow, a node whose name is taken gets
/// a suffix, and the name goes on meaning the older node.
void import_meta_graph(const MetaGraph& meta, const Graph& graph,
                       const ImportOptions& options = {});
/// For the variables that an imported MetaGraph restores, under its names for them.
Saver saver_of(const proto::MetaGraphDef& meta, const Graph& graph);

/// These need the MetaGraph to have been imported into the session's graph.
/// A SavedModel's init op, in whichever way it is noted.
std::vector<Operation> init_operations_of(const proto::MetaGraphDef& meta, const Graph& graph);
/// Restores the variables of the SavedModel in `folder` and runs its init op.
void start_saved_model(const proto::MetaGraphDef& meta, const std::filesystem::path& folder,
                       Session& session, const RunOptions& options = {});
/// For a SavedModel with no init op, such as tf.Transform writes, whose tables TensorFlow leaves to
/// the caller. One that cannot be filled fails only the runs that need it.
void fill_tables(const proto::MetaGraphDef& meta, const std::filesystem::path& folder,
                 Session& session);
/// Writes the SavedModel in `source` to `folder` as it is, but for the variables' values.
void save_again(const proto::MetaGraphDef& meta, const std::filesystem::path& source,
                Session& session, const std::filesystem::path& folder);
/// Restores the variables from `checkpoint`, unless that is empty, and fills the tables.
void start_meta_graph(const proto::MetaGraphDef& meta, const std::string& checkpoint,
                      Session& session);

/// Throws unless there is nothing of that name, an empty folder, or a SavedModel.
void check_may_hold_saved_model(const std::filesystem::path& folder);

/// Gives each variable of the session's graph the checkpoint's tensor of the same name, if any.
void restore_by_name(const std::string& checkpoint, Session& session);

std::map<std::string, Signature> signatures_of(const proto::MetaGraphDef& meta, const Graph& graph);

}  // namespace tailrace
