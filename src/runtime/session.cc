// The public Session.

#include "tailrace/session.h"

#include "base/heap.h"
#include "formats/message.h"
#include "runtime/devices.h"
#include "runtime/feeds.h"
#include "runtime/session_state.h"
#include "tailrace/config.pb.h"

namespace tailrace {

SessionOptions SessionOptions::from_config_proto(std::string_view config) {
  proto::ConfigProto message;
  parse_binary(config, message, "ConfigProto");
  const auto cpus = message.device_count().find("CPU");
  const auto gpus = message.device_count().find("GPU");
  // Steps run one after another on the caller's thread, which meets any limit on inter-op threads.
  return {.threads = std::max(message.intra_op_parallelism_threads(), 0),
          .timeout = std::chrono::milliseconds(message.operation_timeout_in_ms()),
          .optimize = !message.graph_options().rewrite_options().disable_meta_optimizer(),
          .cpu_devices = cpus != message.device_count().end() ? cpus->second : 1,
          .allow_gpu = gpus == message.device_count().end() || gpus->second > 0};
}

RunOptions RunOptions::from_proto(std::string_view options) {
  proto::RunOptions message;
  parse_binary(options, message, "RunOptions");
  return {.timeout = std::chrono::milliseconds(message.timeout_in_ms())};
}

Session::Session(const Graph& graph, const SessionOptions& options)
    : state_(std::make_shared<SessionState>(graph, options)) {}

std::vector<Tensor> Session::run(const Feeds& feeds, const std::vector<Output>& fetches,
                                 const std::vector<Operation>& targets, const RunOptions& options) {
  const GraphState& graph = state_->graph();
  const SplitFeeds fed(graph, feeds);
  std::vector<Node*> nodes;
  for (const Operation& target : targets) nodes.push_back(&graph.node_of(target));
  std::vector<Tensor> results(fetches.size());
  state_->run({fed.values, graph.values_of(fetches), nodes}, fed.tensors(), results, options);
  return results;
}

void Session::close() {
  state_->close();
  trim_heap();
}

Graph Session::graph() const { return state_->graph().handle(); }

std::vector<Device> Session::devices() const { return state_->devices().all(); }

Device Session::placement(const Operation& operation) const {
  const Node& node = state_->graph().node_of(operation);
  return state_->devices().place(*node.op, node.device);
}

}  // namespace tailrace
