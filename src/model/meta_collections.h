#pragma once

#include "model/meta_graph.h"

// A graph's collections to and from those of a MetaGraph.

namespace tailrace {

/// After the MetaGraph's nodes have been imported into `graph`. Items that name no node of it, and
/// lists of numbers, are left out.
void import_collections(const proto::MetaGraphDef& meta, const Graph& graph);
void export_collections(const Graph& graph, proto::MetaGraphDef& meta);
/// Puts `prefix` before the names by which all but its graph_def refers to nodes.
void put_under(const std::string& prefix, proto::MetaGraphDef& meta);

}  // namespace tailrace
