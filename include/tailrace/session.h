#pragma once

#include <chrono>
#include <memory>
#include <string_view>
#include <utility>
#include <vector>

#include "tailrace/graph.h"
#include "tailrace/limits.h"

namespace tailrace {

class SessionState;
class PartialRunState;

struct Device {
  /// As in "/job:localhost/replica:0/task:0/device:CPU:0".
  std::string name;
  std::string type;
  std::int64_t memory_bytes = 0;
};

struct SessionOptions {
  /// Threads that one run may use, the caller's among them. 0 means one for each CPU that the
  /// process may use. With 1, no thread is ever created.
  int threads = 0;
  /// The limit on each run that sets none of its own. Zero means no limit.
  std::chrono::milliseconds timeout{0};
  /// Whether plans fold, fuse and prepack. Without it every operation runs as it is written.
  bool optimize = true;
  /// How many CPU devices there are. They share the memory and the threads.
  int cpu_devices = 1;
  /// Without it, an op that reads, writes or lists files fails with PERMISSION_DENIED. A model can
  /// still be loaded, which reads its own checkpoint and assets, and saved.
  bool allow_files = true;
  Limits limits = {};
  /// Without it, the Session has no GPU, even if the machine has one.
  bool allow_gpu = true;
  /// For the operations that ask for none, such as "GPU". Empty means the one that the environment
  /// variable TAILRACE_DEVICE names. With neither, they run on the CPU, unless an input comes from
  /// the GPU. Throws NOT_FOUND if it is absent.
  std::string default_device = {};
  /// Whether a GPU may round the operands of float32 products and convolutions to 11 bits, which is
  /// several times faster. TAILRACE_TF32=1 in the environment allows it too.
  bool allow_tf32 = false;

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
  std::vector<Device> devices() const;
  /// Where an operation runs: on the device that it asks for, or on the first CPU if that is absent
  /// or does not run such an op. A run may take one that asks for none to where its inputs are.
  Device placement(const Operation& operation) const;

 private:
  friend class SessionState;

  std::shared_ptr<SessionState> state_;
};

/// One run that is fed and fetched in stages. Each operation runs once, as soon as the feeds that
/// it depends on have come. It ends when all is fed and fetched, when a stage fails, or when the
/// last copy of this handle goes; that frees all it holds. Thread-safe.
class PartialRun {
 public:
  PartialRun(const Session& session, const std::vector<Output>& feeds,
             const std::vector<Output>& fetches, const std::vector<Operation>& targets = {});

  /// Each declared feed and fetch may be used once. A stage that breaks that rule, or fetches what
  /// needs a later feed, throws INVALID_ARGUMENT and changes nothing.
  std::vector<Tensor> run(const Feeds& feeds, const std::vector<Output>& fetches);

 private:
  std::shared_ptr<PartialRunState> state_;
};

}  // namespace tailrace
