#include "server/hosted_session.h"

#include "base/file_policy.h"
#include "graph/import.h"
#include "graph/shared_store.h"
#include "runtime/session_state.h"
#include "server/messages.h"
#include "tailrace/master.pb.h"

namespace tailrace::server {
namespace {

// The protocol has no way to end one early, so the oldest gives way.
constexpr size_t kMostPartialRuns = 1024;
// Roughly what a node takes, beyond its bytes in the message.
constexpr size_t kBytesPerNode = 1024;

// A client may shorten the server's limit, but not lengthen it.
std::chrono::milliseconds within(std::chrono::milliseconds limit, int64_t wanted) {
  return wanted > 0 ? std::min(limit, std::chrono::milliseconds(wanted)) : limit;
}

SessionOptions options_for(SessionOptions options, const proto::ConfigProto& config) {
  options.timeout = within(options.timeout, config.operation_timeout_in_ms());
  options.optimize = !config.graph_options().rewrite_options().disable_meta_optimizer();
  return options;
}

void check_is_on_one_task(const proto::NodeDef& node, std::map<std::string, std::string>& task) {
  for (std::string_view rest = node.device(); !rest.empty();) {
    const std::string_view part = rest.substr(0, rest.find('/'));
    rest.remove_prefix(std::min(part.size() + 1, rest.size()));
    const std::string key(part.substr(0, part.find(':')));
    if ((key != "job" && key != "replica" && key != "task") || part.ends_with(":*")) continue;
    const std::string& known = task.try_emplace(key, part).first->second;
    if (known != part) {
      fail(Code::kUnimplemented,
           "node '{}' is placed on '{}', but this session runs on '/{}'. A graph cannot span "
           "several tasks; to train on several machines, see docs/clusters.md",
           node.name(), node.device(), known);
    }
  }
}

template <class Names>
std::vector<Output> outputs_named(const Graph& graph, const Names& names) {
  std::vector<Output> outputs;
  for (const std::string& name : names) outputs.push_back(graph.output(name));
  return outputs;
}

template <class Names>
std::vector<Operation> operations_named(const Graph& graph, const Names& names) {
  std::vector<Operation> operations;
  for (const std::string& name : names) {
    operations.push_back(graph.operation(name.substr(0, name.find(':'))));
  }
  return operations;
}

}  // namespace

HostedSession::HostedSession(const ServerOptions& options, const proto::ConfigProto& config,
                             std::shared_ptr<Store> store, std::shared_ptr<Allowance> allowance)
    : options_(options),
      shared_store_(config.isolate_session_state() ? std::make_shared<Store>() : std::move(store)),
      allowance_(std::move(allowance)),
      timeout_(options_for(options.load.session, config).timeout),
      session_(SessionState::open(Graph(), options_for(options.load.session, config),
                                  {.store = shared_store_, .allowance = allowance_})) {
  if (!options.job.empty()) {
    task_ = {{"job", "job:" + options.job}, {"task", fmt::format("task:{}", options.task)}};
  }
}

void HostedSession::as_guest(FunctionRef<void()> work) {
  const Allowance::Scope allowed(*allowance_);
  const FileGrant files(FileUse::kWrite, {options_.files.empty() ? "" : options_.files + "/"});
  const PrivateStore own(*shared_store_, own_store_);
  work();
}

int64_t HostedSession::extend(std::string_view graph_def, int64_t version) {
  const std::lock_guard lock(mutex_);
  if (version != version_) {
    fail(Code::kAborted, "the graph is at version {}, not {}", version_, version);
  }
  as_guest([&] {
    auto task = task_;
    proto::GraphDef message;
    parse_binary(graph_def, message, "GraphDef");
    for (const proto::NodeDef& node : message.node()) check_is_on_one_task(node, task);
    Charge memory(graph_def.size() + (kBytesPerNode * message.node_size()));
    GraphState& graph = GraphState::of(session_.graph());
    const auto graph_lock = graph.lock();
    import_into(graph, graph_def, {.extends = true});
    graph_memory_.push_back(std::move(memory));
    task_ = std::move(task);
  });
  return ++version_;
}

std::string HostedSession::begin_partial_run(const proto::PartialRunSetupRequest& request) {
  const Graph graph = session_.graph();
  std::string handle;
  as_guest([&] {
    const PartialRun run(session_, outputs_named(graph, request.feed()),
                         outputs_named(graph, request.fetch()),
                         operations_named(graph, request.target()));
    const std::lock_guard lock(mutex_);
    if (partial_runs_.size() == kMostPartialRuns) partial_runs_.erase(partial_runs_.begin());
    handle = fmt::format("{:016x}", ++partial_runs_begun_);
    partial_runs_.emplace(handle, Pending{run, request.feed_size() + request.fetch_size()});
  });
  return handle;
}

std::vector<Tensor> HostedSession::run_stage(const std::string& handle, const Feeds& feeds,
                                             const std::vector<Output>& fetches) {
  std::unique_lock lock(mutex_);
  require(partial_runs_.contains(handle), "the partial run has ended, or was never set up");
  PartialRun run = partial_runs_.at(handle).run;
  lock.unlock();
  std::vector<Tensor> results = run.run(feeds, fetches);
  lock.lock();
  if (const auto found = partial_runs_.find(handle); found != partial_runs_.end()) {
    found->second.feeds_and_fetches_left -= static_cast<int>(feeds.size() + fetches.size());
    if (found->second.feeds_and_fetches_left <= 0) partial_runs_.erase(found);
  }
  return results;
}

void HostedSession::run(proto::RunStepRequest& request, proto::RunStepResponse& response) {
  const Graph graph = session_.graph();
  const std::vector<Output> fetches = outputs_named(graph, request.fetch());
  std::vector<Tensor> results;
  as_guest([&] {
    Feeds feeds;
    int64_t room = options_.max_request_bytes;
    for (proto::NamedTensor& feed : *request.mutable_feed()) {
      feeds.emplace_back(graph.output(feed.name()), take_tensor(feed, room));
    }
    results = request.partial_run_handle().empty()
                  ? session_.run(feeds, fetches, operations_named(graph, request.target()),
                                 {within(timeout_, request.options().timeout_in_ms())})
                  : run_stage(request.partial_run_handle(), feeds, fetches);
  });
  for (int i = 0; i < request.fetch_size(); ++i) {
    proto::NamedTensor& result = *response.add_tensor();
    result.set_name(request.fetch(i));
    to_proto(results[i], *result.mutable_tensor());
  }
}

}  // namespace tailrace::server
