#include "server/channel.h"

#include <grpcpp/create_channel.h>
#include <grpcpp/generic/generic_stub.h>
#include <grpcpp/security/credentials.h>

#include <algorithm>
#include <mutex>
#include <set>

#include "base/error.h"
#include "base/file.h"
#include "formats/message.h"
#include "graph/watcher.h"
#include "server/grpc_bytes.h"

namespace tailrace::server {
namespace {

constexpr int kPingMilliseconds = 5000;
constexpr int kPingAnswerMilliseconds = 15'000;
constexpr int kRarePingMilliseconds = 330'000;  // gRPC's servers allow one in five minutes.
constexpr int kReconnectMilliseconds = 1000;

std::string setting(const char* name) {
  const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe)
  return value != nullptr ? value : "";
}

std::shared_ptr<grpc::ChannelCredentials> tls_credentials() {
  const auto contents = [](const char* name) {
    return setting(name).empty() ? "" : read_file(setting(name));
  };
  grpc::SslCredentialsOptions tls{contents("TAILRACE_TLS_CA"), contents("TAILRACE_TLS_KEY"),
                                  contents("TAILRACE_TLS_CERT")};
  require(tls.pem_private_key.empty() == tls.pem_cert_chain.empty(),
          "TAILRACE_TLS_CERT and TAILRACE_TLS_KEY go together");
  return grpc::SslCredentials(tls);
}

std::shared_ptr<grpc::Channel> connect(const std::string& target, bool pings) {
  const bool is_secure = target.starts_with("grpcs://");
  const std::string address =
      is_secure || target.starts_with("grpc://") ? target.substr(target.find('/') + 2) : target;
  require(address.find(':') != std::string::npos && address.find('/') == std::string::npos,
          "a target is empty, 'local', HOST:PORT, grpc://HOST:PORT or grpcs://HOST:PORT, not '{}'",
          target);
  silence_grpc();
  grpc::ChannelArguments arguments;
  arguments.SetMaxReceiveMessageSize(-1);
  arguments.SetInt(GRPC_ARG_ENABLE_RETRIES, 0);
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  arguments.SetInt(GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, kReconnectMilliseconds);
  arguments.SetInt(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIME_MS, pings ? kPingMilliseconds : kRarePingMilliseconds);
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, kPingAnswerMilliseconds);
  return grpc::CreateCustomChannel(
      "dns:///" + address, is_secure ? tls_credentials() : grpc::InsecureChannelCredentials(),
      arguments);
}

// The call's one event must be taken whatever happens, so an interruption cancels it and waits on.
void await(grpc::CompletionQueue& queue, grpc::ClientContext& context) {
  constexpr std::chrono::milliseconds kInterval{Watcher::kIntervalMilliseconds};
  void* tag = nullptr;
  bool ok = false;
  try {
    while (Watcher::current() != nullptr) {
      const auto soon = std::chrono::system_clock::now() + kInterval;
      if (queue.AsyncNext(&tag, &ok, soon) == grpc::CompletionQueue::GOT_EVENT) return;
      Watcher::current()->poll_if_due();
    }
  } catch (...) {
    context.TryCancel();
    queue.Next(&tag, &ok);
    throw;
  }
  queue.Next(&tag, &ok);
}

}  // namespace

struct Channel::Insides {
  std::string target;
  std::string token;
  grpc::GenericStub stub;
  std::mutex mutex = {};
  std::set<grpc::ClientContext*> calls = {};
};

Channel::Channel(const std::string& target, bool pings)
    : insides_(new Insides{target, setting("TAILRACE_TOKEN"),
                           grpc::GenericStub(connect(target, pings))}) {
  // gRPC aborts on a header that has any other.
  require(std::ranges::all_of(insides_->token, [](char c) { return c > ' ' && c <= '~'; }),
          "TAILRACE_TOKEN may have only printable ASCII characters, and no spaces");
}

Channel::~Channel() = default;

void Channel::call(const char* method, const google::protobuf::Message& request,
                   google::protobuf::Message& response, std::chrono::milliseconds timeout) {
  constexpr std::chrono::milliseconds kLongest = std::chrono::years(10);
  grpc::CompletionQueue queue;
  grpc::ClientContext context;
  if (!insides_->token.empty()) context.AddMetadata("authorization", "Bearer " + insides_->token);
  if (timeout.count() > 0) {
    context.set_deadline(std::chrono::system_clock::now() + std::min(timeout, kLongest));
  }
  const auto forget = [this](grpc::ClientContext* ended) {
    const std::lock_guard lock(insides_->mutex);
    insides_->calls.erase(ended);
  };
  const std::unique_ptr<grpc::ClientContext, decltype(forget)> listed(&context, forget);
  {
    const std::lock_guard lock(insides_->mutex);
    insides_->calls.insert(&context);
  }

  const std::string path = fmt::format("/tensorflow.MasterService/{}", method);
  grpc::ByteBuffer answer;
  grpc::Status status;
  const auto rpc =
      insides_->stub.PrepareUnaryCall(&context, path, to_buffer(serialize(request)), &queue);
  rpc->StartCall();
  rpc->Finish(&answer, &status, &status);
  await(queue, context);
  if (!status.ok()) {
    fail(static_cast<Code>(status.error_code()), "{}: {}", insides_->target,
         status.error_message());
  }
  parse_binary(take_bytes(answer), response, "answer");
}

void Channel::cancel_calls() {
  const std::lock_guard lock(insides_->mutex);
  for (grpc::ClientContext* context : insides_->calls) context->TryCancel();
}

}  // namespace tailrace::server
