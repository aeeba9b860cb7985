// gRPC's generic service, which needs no generated stubs. One thread takes the events of all calls,
// and a worker answers each.

#include <grpc/grpc.h>
#include <grpcpp/generic/async_generic_service.h>
#include <grpcpp/health_check_service_interface.h>
#include <grpcpp/resource_quota.h>
#include <grpcpp/security/server_credentials.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>

#include "base/file.h"
#include "graph/watcher.h"
#include "server/connection.h"
#include "server/grpc_bytes.h"
#include "server/listeners.h"
#include "server/threads.h"

namespace tailrace::server {
namespace {

// Clients drop an answer whose headers exceed 8 KB, and escaping can triple a message.
constexpr size_t kLongestMessage = 2000;
constexpr int kLeastPingIntervalMilliseconds = 1000;
constexpr int kPingIntervalMilliseconds = 60'000;

struct Call {
  grpc::GenericServerContext context;
  grpc::GenericServerAsyncReaderWriter stream{&context};
  grpc::ByteBuffer request;
  Clock::time_point start;
  std::shared_ptr<void> counted;
  std::atomic<bool> has_ended{false};
};
using CallPointer = std::shared_ptr<Call>;

// A tag of the completion queue. It keeps its call alive until the event comes.
using Event = std::function<void(bool ok)>;
Event* then(Event event) { return new Event(std::move(event)); }

thread_local const Call* answering = nullptr;

void end_run_if_abandoned() {
  if (answering->has_ended) fail(Code::kCancelled, "the client no longer waits for the answer");
}

std::shared_ptr<grpc::ServerCredentials> credentials_for(const ServerOptions& options) {
  if (!tls_settings(options)) return grpc::InsecureServerCredentials();
  grpc::SslServerCredentialsOptions tls(
      options.client_ca.empty() ? GRPC_SSL_DONT_REQUEST_CLIENT_CERTIFICATE
                                : GRPC_SSL_REQUEST_AND_REQUIRE_CLIENT_CERTIFICATE_AND_VERIFY);
  if (!options.client_ca.empty()) tls.pem_root_certs = read_file(options.client_ca);
  tls.pem_key_cert_pairs.push_back({read_file(options.key), read_file(options.certificate)});
  return grpc::SslServerCredentials(tls);
}

class GrpcListener final : public Listener {
 public:
  GrpcListener(Address address, const ServerOptions& options, Traffic& traffic, GrpcMethods methods)
      : address_(std::move(address)),
        options_(options),
        traffic_(traffic),
        methods_(std::move(methods)) {
    silence_grpc();
    grpc::EnableDefaultHealthCheckService(true);
    grpc::ServerBuilder builder;
    int port = 0;
    builder.AddListeningPort(with_port(address_.host, address_.port), credentials_for(options),
                             &port);
    builder.SetMaxReceiveMessageSize(static_cast<int>(options.max_request_bytes));
    // A message is inflated before its size is checked.
    builder.SetCompressionAlgorithmSupportStatus(GRPC_COMPRESS_DEFLATE, false);
    builder.SetCompressionAlgorithmSupportStatus(GRPC_COMPRESS_GZIP, false);
    builder.SetResourceQuota(grpc::ResourceQuota().Resize(
        (size_t{256} << 20) + (options.max_request_bytes * options.max_requests)));
    builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
    builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIME_MS, kPingIntervalMilliseconds);
    builder.AddChannelArgument(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
    builder.AddChannelArgument(GRPC_ARG_HTTP2_MIN_RECV_PING_INTERVAL_WITHOUT_DATA_MS,
                               kLeastPingIntervalMilliseconds);
    builder.RegisterAsyncGenericService(&service_);
    queue_ = builder.AddCompletionQueue();
    server_ = builder.BuildAndStart();
    if (!server_ || port == 0) {
      listen_on(address_);  // gRPC gives no reason, and this may.
      fail(Code::kUnavailable, "cannot listen on {}", with_port(address_.label, address_.port));
    }
    address_.port = port;
    await_call();
    events_ = std::thread([this] { take_events(); });
  }

  ~GrpcListener() override {
    stop({});
    std::unique_lock lock(mutex_);
    is_closed_ = true;
    lock.unlock();
    workers_.reset();
    queue_->Shutdown();
    events_.join();
    server_.reset();
  }

  std::string url() const override {
    return fmt::format("grpc{}://{}", options_.key.empty() ? "" : "s",
                       with_port(address_.label, address_.port));
  }

  void stop(std::chrono::milliseconds grace) override {
    // gRPC also waits for idle clients to hang up, which they may not do for a long time. The pause
    // between two looks lets the last answers arrive.
    const std::jthread dismisser = repeat([this, was_idle = false]() mutable {
      const bool is_idle = calls_.use_count() == 1;
      if (std::exchange(was_idle, is_idle) && is_idle) {
        grpc_server_cancel_all_calls(server_->c_server());
      }
    });
    server_->Shutdown(std::chrono::system_clock::now() + grace);
  }

 private:
  void take_events() {
    void* tag = nullptr;
    for (bool ok = false; queue_->Next(&tag, &ok);) {
      const std::unique_ptr<Event> event(static_cast<Event*>(tag));
      const std::lock_guard lock(mutex_);
      (*event)(ok);
    }
  }

  void await_call() {
    const auto call = std::make_shared<Call>();
    Event* const ending = then([call](bool) { call->has_ended = true; });
    call->context.AsyncNotifyWhenDone(ending);
    service_.RequestCall(&call->context, &call->stream, queue_.get(), queue_.get(),
                         then([this, call, ending](bool has_begun) {
                           if (!has_begun) {
                             delete ending;  // It comes only for a call that begins.
                           } else if (!is_closed_) {
                             await_call();
                             begin(call);
                           }
                         }));
  }

  void begin(const CallPointer& call) {
    call->start = Clock::now();
    call->counted = calls_;
    guarded(call, [&] {
      const auto& headers = call->context.client_metadata();
      const auto given = headers.find("authorization");
      check_token(
          given == headers.end() ? "" : std::string(given->second.begin(), given->second.end()),
          options_.token);
      const auto method = methods_.find(call->context.method());
      if (method == methods_.end()) {
        fail(Code::kUnimplemented, "this server does not offer {}", call->context.method());
      }
      call->stream.Read(&call->request, then([this, call, method](bool ok) {
        if (!is_closed_) guarded(call, [&] { dispatch(call, method->second, ok); });
      }));
    });
  }

  void dispatch(const CallPointer& call, const GrpcMethod& method, bool has_request) {
    require(has_request, "the call has no request");
    workers_->start([this, call, &method, place = traffic_.admit(method.frees)]() mutable {
      guarded(call, [&] {
        answering = call.get();
        const Watcher watcher(end_run_if_abandoned);
        // Given up before the answer goes, so that the client's next call finds it free.
        Traffic::Place held = std::move(place);
        const grpc::ByteBuffer answer = to_buffer(method.answer(take_bytes(call->request)));
        held.reset();
        traffic_.record("grpc", Code::kOk, call->start);
        call->stream.WriteAndFinish(answer, {}, grpc::Status::OK, then([call](bool) {}));
      });
    });
  }

  void guarded(const CallPointer& call, FunctionRef<void()> step) {
    try {
      step();
    } catch (...) {
      const Error error = current_error();
      traffic_.record("grpc", error.code(), call->start);
      call->stream.Finish({static_cast<grpc::StatusCode>(error.code()),
                           std::string(error.what()).substr(0, kLongestMessage)},
                          then([call](bool) {}));
    }
  }

  Address address_;
  const ServerOptions& options_;
  Traffic& traffic_;
  GrpcMethods methods_;
  grpc::AsyncGenericService service_;
  std::unique_ptr<grpc::ServerCompletionQueue> queue_;
  std::unique_ptr<grpc::Server> server_;
  std::unique_ptr<Workers> workers_ = std::make_unique<Workers>();
  std::shared_ptr<void> calls_ = std::make_shared<char>();  // Each call holds a copy.
  std::mutex mutex_;
  bool is_closed_ = false;  // Nothing may be started on a queue that has been shut down.
  std::thread events_;
};

}  // namespace

std::unique_ptr<Listener> listen_for_grpc(const Address& address, const ServerOptions& options,
                                          Traffic& traffic, GrpcMethods methods) {
  return std::make_unique<GrpcListener>(address, options, traffic, std::move(methods));
}

}  // namespace tailrace::server
