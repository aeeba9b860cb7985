#pragma once

#include <chrono>
#include <memory>
#include <string_view>
#include <utility>
#include <vector>

#include "tailrace/graph.h"

namespace tailrace {

class SessionState;

struct SessionOptions {
  /// Threads that one run may use, the caller's among them. 0 means one for each CPU that the
  /// process may use. With 1, no thread is ever created.
  int threads = 0;
  /// The limit on each run that sets none of its own. Zero means no limit.
  std::chrono::milliseconds timeout{0};
  /// Whether plans fold, fuse and prepack. Without it every operation runs as it is written.
  bool optimize = true;

  /// Reads a serialized ConfigProto.
  static SessionOptions from_config_proto(std::string_view config);
};

struct RunOptions {
  /// A run that takes longer fails with DEADLINE_EXCEEDED. Zero means the Session's limit.
  std::chrono::milliseconds timeout{0};

  /// Reads a serialized RunOptions message.
  static RunOptions from_proto(std::string_view options);
};

using Feeds = std::vector<std::pair<Output, Tensor>>;

/// Runs parts of a Graph, and holds the state of its variables, tables and random generators.
///
/// It sees operations that are added to the graph later. Every function may be called from several
/// threads at once. Copies are handles to the same session, which closes when the last one goes.
class Session {
 public:
  explicit Session(const Graph& graph, const SessionOptions& options = {});

  /// Computes `fetches`, runs `targets`, and nothing that neither needs. Any tensor may be fed; a
  /// feed must have its dtype, but need not have its shape.
  std::vector<Tensor> run(const Feeds& feeds, const std::vector<Output>& fetches,
                          const std::vector<Operation>& targets = {},
                          const RunOptions& options = {});

  /// Cancels the runs in progress, waits for them to end, and frees all state. Those runs, and any
  /// later one, fail with CANCELLED. Closing again does nothing.
  void close();

  Graph graph() const;

 private:
  friend class SessionState;

  std::shared_ptr<SessionState> state_;
};

}  // namespace tailrace
