// The client of a MasterService, ours or TensorFlow's.

#include <algorithm>
#include <random>
#include <set>

#include "formats/message.h"
#include "formats/tensor_proto.h"
#include "graph/graph_state.h"
#include "runtime/remote.h"
#include "server/channel.h"
#include "server/master.h"
#include "tailrace/master.pb.h"

namespace tailrace::server {
namespace {

// For the calls that do no work.
constexpr std::chrono::seconds kPatience{10};

struct Found {
  std::unique_ptr<Channel> channel;
  std::vector<Device> devices;
};

Found ask(const std::string& target) {
  Found found{std::make_unique<Channel>(target, false)};
  proto::ListDevicesResponse listed;
  found.channel->call("ListDevices", proto::HandleMessage(), listed, kPatience);
  if (listed.local_device().empty()) fail(Code::kUnavailable, "{}: it has no devices", target);
  for (const auto* list : {&listed.local_device(), &listed.remote_device()}) {
    for (const proto::DeviceAttributes& device : *list) {
      if (std::ranges::count(found.devices, device.name(), &Device::name) > 0) continue;
      found.devices.push_back({device.name(), device.device_type(), device.memory_limit()});
    }
  }
  if (listed.local_device(0).physical_device_desc() == kDeviceDescription) {
    found.channel = std::make_unique<Channel>(target, true);
  }
  return found;
}

Found first_to_answer(std::string_view targets) {
  std::vector<std::string> reasons;
  Code code = Code::kUnavailable;
  while (!targets.empty()) {
    std::string target(targets.substr(0, targets.find(',')));
    targets.remove_prefix(std::min(target.size() + 1, targets.size()));
    std::erase(target, ' ');
    try {
      return ask(target);
    } catch (const Error& error) {
      if (error.code() == Code::kCancelled || error.code() == Code::kInvalidArgument) throw;
      if (error.code() != Code::kUnavailable && error.code() != Code::kDeadlineExceeded) {
        code = error.code();
      }
      reasons.emplace_back(error.what());
    }
  }
  fail(code, "cannot open a session on {}", joined(reasons, "; nor on "));
}

// By this a server knows a request that something on the way has sent again.
int64_t new_request_id() {
  thread_local std::random_device device;
  return std::uniform_int_distribution<int64_t>(1)(device);
}

class Client final : public RemoteSession {
 public:
  Client(const std::string& target, Graph graph, const remote::Options& options)
      : graph_(std::move(graph)),
        timeout_(options.session.timeout),
        server_(first_to_answer(target)) {
    proto::CreateSessionRequest request;
    Part part = unsent_part();
    request.set_graph_def(std::move(part.graph_def));
    mark_sent(part);
    proto::ConfigProto& config = *request.mutable_config();
    config.set_allow_soft_placement(true);
    config.set_operation_timeout_in_ms(timeout_.count());
    config.set_isolate_session_state(options.isolate_state);
    config.mutable_graph_options()->mutable_rewrite_options()->set_disable_meta_optimizer(
        !options.session.optimize);
    proto::CreateSessionResponse response;
    server_.channel->call("CreateSession", request, response);
    handle_ = response.session_handle();
    version_ = response.graph_version();
  }
  ~Client() override { close(); }

  const std::vector<Device>& devices() const override { return server_.devices; }

  std::vector<Tensor> run(const Request& wanted, Tensors fed, const RunOptions& options,
                          const std::string& partial_run) override {
    auto request = request_for<proto::RunStepRequest>(wanted);
    for (int i = 0; i < fed.size(); ++i) {
      proto::NamedTensor& feed = *request.add_feed();
      feed.set_name(name_of(wanted.feeds[i]));
      to_proto(fed[i], *feed.mutable_tensor());
    }
    if (partial_run.empty() && wanted.fetches.empty() && wanted.targets.empty()) return {};
    const auto timeout = options.timeout.count() > 0 ? options.timeout : timeout_;
    request.mutable_options()->set_timeout_in_ms(timeout.count());
    request.set_partial_run_handle(partial_run);
    request.set_store_errors_in_response_body(true);

    proto::RunStepResponse response;
    server_.channel->call("RunStep", request, response, timeout);
    if (response.status_code() != 0) {
      throw Error(static_cast<Code>(response.status_code()), response.status_error_message());
    }
    std::map<std::string, Tensor> by_name;
    for (proto::NamedTensor& result : *response.mutable_tensor()) {
      by_name[result.name()] = take_from_proto(*result.mutable_tensor());
    }
    std::vector<Tensor> results;
    std::set<std::string> given;
    for (const Value& fetch : wanted.fetches) {
      const std::string name = name_of(fetch);
      const Tensor& result = by_name[name];
      if (!result) fail(Code::kInternal, "the server did not answer with '{}'", name);
      results.push_back(given.insert(name).second ? result : result.clone());
    }
    return results;
  }

  std::string begin_partial_run(const Request& wanted) override {
    auto request = request_for<proto::PartialRunSetupRequest>(wanted);
    for (const Value& feed : wanted.feeds) request.add_feed(name_of(feed));
    proto::HandleMessage response;
    server_.channel->call("PartialRunSetup", request, response);
    return response.handle();
  }

  void close() override {
    if (is_closed_.exchange(true)) return;
    server_.channel->cancel_calls();
    proto::HandleMessage message;
    message.set_handle(handle_);
    try {
      server_.channel->call("CloseSession", message, message, kPatience);
    } catch (const Error&) {
      return;
    }
  }

 private:
  struct Part {
    std::string graph_def;
    std::vector<const Node*> nodes;
    std::vector<std::string> functions;
  };

  Part unsent_part() const {
    const GraphState& graph = GraphState::of(graph_);
    const auto lock = graph.lock();
    Part part;
    proto::GraphDef message;
    graph.export_remainder_to(message);
    if (!sent_nodes_.empty()) message.clear_library();
    for (const auto& node : graph.nodes()) {
      if (sent_nodes_.contains(node.get())) continue;
      export_node(*node, *message.add_node());
      part.nodes.push_back(node.get());
    }
    for (const auto& function : graph.library().functions()) {
      const std::string& name = function->definition().signature().name();
      if (sent_functions_.contains(name)) continue;
      *message.mutable_library()->add_function() = function->definition();
      part.functions.push_back(name);
    }
    part.graph_def = serialize(message);
    return part;
  }

  void mark_sent(const Part& part) {
    sent_nodes_.insert(part.nodes.begin(), part.nodes.end());
    sent_functions_.insert(part.functions.begin(), part.functions.end());
  }

  // Only a run that needs a new node has to wait for the graph.
  void send_nodes_for(const Request& wanted) {
    const std::lock_guard lock(mutex_);
    const auto is_sent = [&](const Node* node) { return sent_nodes_.contains(node); };
    if (std::ranges::all_of(wanted.feeds, is_sent, &Value::node) &&
        std::ranges::all_of(wanted.fetches, is_sent, &Value::node) &&
        std::ranges::all_of(wanted.targets, is_sent)) {
      return;
    }
    Part part = unsent_part();
    proto::ExtendSessionRequest request;
    request.set_session_handle(handle_);
    request.set_graph_def(std::move(part.graph_def));
    request.set_current_graph_version(version_);
    proto::ExtendSessionResponse response;
    server_.channel->call("ExtendSession", request, response);
    version_ = response.new_graph_version();
    mark_sent(part);
  }

  template <class Message>
  Message request_for(const Request& wanted) {
    if (is_closed_) fail(Code::kCancelled, "the session has been closed");
    send_nodes_for(wanted);
    Message request;
    request.set_session_handle(handle_);
    request.set_request_id(new_request_id());
    std::set<std::string> fetches;
    for (const Value& fetch : wanted.fetches) fetches.insert(name_of(fetch));
    for (const std::string& fetch : fetches) request.add_fetch(fetch);
    for (const Node* target : wanted.targets) request.add_target(target->name);
    return request;
  }

  Graph graph_;
  std::chrono::milliseconds timeout_;
  Found server_;
  std::string handle_;
  std::atomic<bool> is_closed_{false};

  std::mutex mutex_;
  int64_t version_ = 0;
  std::set<const Node*> sent_nodes_;
  std::set<std::string> sent_functions_;
};

}  // namespace
}  // namespace tailrace::server

tailrace::RemoteSession* tailrace_open_session(const std::string& target,
                                               const tailrace::Graph& graph,
                                               const tailrace::remote::Options& options) {
  return new tailrace::server::Client(target, graph, options);
}

void tailrace_reset_target(const std::string& target, const std::vector<std::string>& containers) {
  using namespace tailrace;
  proto::ResetRequest request;
  for (const std::string& container : containers) request.add_container(container);
  proto::HandleMessage nothing;
  server::first_to_answer(target).channel->call("Reset", request, nothing);
}
