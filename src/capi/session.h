#pragma once

#include "capi/handles.h"
#include "model/meta_graph.h"
#include "tailrace/c_extras.h"

struct TF_SessionOptions {
  tailrace::SessionOptions options;
  std::string target;
  bool isolates_state = false;
};

struct TF_Session {
  /// Of a session that was loaded from a SavedModel.
  struct Source {
    /// The signatures as C sees them.
    void list_signatures();

    std::filesystem::path folder;
    tailrace::MetaGraph meta;
    std::map<std::string, tailrace::Signature> signatures;
    std::vector<std::vector<TR_NamedOutput>> listed_outputs;
    std::vector<TR_Signature> listed;
  };

  tailrace::Session session;
  Source source = {};
};

namespace tailrace::capi {

/// `options` may be null.
Session open_session(const Graph& graph, const TF_SessionOptions* options);

}  // namespace tailrace::capi
