#include "server/master.h"

#include <random>

#include "graph/shared_store.h"
#include "runtime/devices.h"
#include "runtime/session_state.h"
#include "server/messages.h"
#include "server/threads.h"
#include "tailrace/master.pb.h"

namespace tailrace::server {
namespace {

constexpr size_t kRememberedRequests = 100'000;

// One client cannot guess another's.
std::string new_handle() {
  std::random_device device;
  return fmt::format("{:08x}{:08x}{:08x}{:08x}", device(), device(), device(), device());
}

void describe_devices(const ServerOptions& options, proto::ListDevicesResponse& response) {
  const std::string task = fmt::format(
      "/job:{}/replica:0/task:{}", options.job.empty() ? "localhost" : options.job, options.task);
  for (const Device& device : Devices(options.load.session).all()) {
    proto::DeviceAttributes& listed = *response.add_local_device();
    listed.set_name(task + device.name.substr(device.name.rfind('/')));
    listed.set_device_type(device.type);
    listed.set_memory_limit(options.load.session.limits.memory_bytes);
    listed.set_incarnation(response.local_device_size());
    listed.set_physical_device_desc(kDeviceDescription);
  }
}

}  // namespace

Master::Master(const ServerOptions& options)
    : options_(options),
      allowance_(std::make_shared<Allowance>(options.load.session.limits, false,
                                             [this] { drop_idle_buffers(); })),
      sweeper_(repeat([this] { close_abandoned(); })) {}

std::string Master::open(const proto::ConfigProto& config, std::string_view graph_def) {
  const auto session = std::make_shared<HostedSession>(options_, config, store_, allowance_);
  session->extend(graph_def, 0);
  const std::lock_guard lock(mutex_);
  if (std::ssize(sessions_) >= options_.max_sessions) {
    fail(Code::kResourceExhausted, "the server is at its limit of {} sessions",
         options_.max_sessions);
  }
  return sessions_.emplace(new_handle(), Entry{session}).first->first;
}

std::shared_ptr<HostedSession> Master::find(const std::string& handle, int64_t request_id) {
  const std::lock_guard lock(mutex_);
  const auto found = sessions_.find(handle);
  if (found == sessions_.end()) {
    fail(Code::kAborted,
         "the session is gone: it was closed, reset or idle for over {} s, or the server restarted",
         options_.idle_seconds);
  }
  if (request_id != 0) {
    if (!recent_requests_.insert(request_id).second) {
      fail(Code::kAborted, "request {} has come before, and is not run again", request_id);
    }
    request_order_.push_back(request_id);
    if (request_order_.size() > kRememberedRequests) {
      recent_requests_.erase(request_order_.front());
      request_order_.pop_front();
    }
  }
  found->second.last_used = Clock::now();
  return found->second.session;
}

void Master::close_if(FunctionRef<bool(const std::string&, Entry&)> is_doomed) {
  std::vector<std::shared_ptr<HostedSession>> doomed;
  std::unique_lock lock(mutex_);
  for (auto entry = sessions_.begin(); entry != sessions_.end();) {
    const bool goes = is_doomed(entry->first, entry->second);
    if (goes) doomed.push_back(entry->second.session);
    entry = goes ? sessions_.erase(entry) : std::next(entry);
  }
  lock.unlock();
  for (const auto& session : doomed) session->close();
}

void Master::close_abandoned() {
  close_if([&](const std::string&, Entry& entry) {
    const bool is_in_use = entry.session.use_count() > 1;
    if (is_in_use) entry.last_used = Clock::now();
    return Clock::now() - entry.last_used > std::chrono::duration<double>(options_.idle_seconds);
  });
}

void Master::drop_idle_buffers() {
  std::vector<Session> all;
  std::unique_lock lock(mutex_);
  for (const auto& [handle, entry] : sessions_) all.push_back(entry.session->session());
  lock.unlock();
  for (const Session& session : all) SessionState::of(session).drop_idle_buffers();
}

GrpcMethods Master::methods() {
  using namespace proto;
  const std::string service = "/tensorflow.MasterService/";
  GrpcMethods methods;
  methods[service + "CreateSession"] = method_of<CreateSessionRequest, CreateSessionResponse>(
      [this](const auto& request, auto& response) {
        response.set_session_handle(open(request.config(), request.graph_def()));
        response.set_graph_version(1);
      });
  methods[service + "ExtendSession"] = method_of<ExtendSessionRequest, ExtendSessionResponse>(
      [this](const auto& request, auto& response) {
        response.set_new_graph_version(
            find(request.session_handle())
                ->extend(request.graph_def(), request.current_graph_version()));
      });
  methods[service + "PartialRunSetup"] =
      method_of<PartialRunSetupRequest, HandleMessage>([this](const auto& request, auto& response) {
        response.set_handle(
            find(request.session_handle(), request.request_id())->begin_partial_run(request));
      });
  methods[service + "RunStep"] =
      method_of<RunStepRequest, RunStepResponse>([this](auto& request, auto& response) {
        find(request.session_handle(), request.request_id())->run(request, response);
      });
  methods[service + "ListDevices"] = method_of<HandleMessage, ListDevicesResponse>(
      [this](const auto&, auto& response) { describe_devices(options_, response); });
  methods[service + "CloseSession"] =
      method_of<HandleMessage, HandleMessage>([this](const auto& request, auto&) {
        close_if([&](const std::string& handle, Entry&) { return handle == request.handle(); });
      });
  methods[service + "Reset"] =
      method_of<ResetRequest, HandleMessage>([this](const auto& request, auto&) {
        close_if([](const std::string&, Entry&) { return true; });
        if (request.container().empty()) erase_container(*store_, "");
        for (const std::string& container : request.container()) {
          erase_container(*store_, container);
        }
      });
  methods[service + "CloseSession"].frees = true;
  methods[service + "Reset"].frees = true;
  return methods;
}

std::string Master::metrics() const {
  const std::lock_guard lock(mutex_);
  return fmt::format("# TYPE tailrace_sessions gauge\ntailrace_sessions {}\n", sessions_.size());
}

}  // namespace tailrace::server
