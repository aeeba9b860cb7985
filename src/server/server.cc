// A server, put together from its parts.

#include <unistd.h>

#include <algorithm>
#include <climits>

#include "server/master.h"
#include "server/model_api.h"

namespace tailrace::server {
namespace {

constexpr size_t kShortestToken = 16;
constexpr std::chrono::seconds kModelTimeout{60};
// A step may wait for a queue that another client fills.
constexpr std::chrono::seconds kSessionTimeout{600};

ServerOptions completed(ServerOptions options) {
  const bool hosts_sessions = options.model.empty();
  require(options.token.empty() ||
              (options.token.size() >= kShortestToken &&
               std::ranges::all_of(options.token, [](char c) { return c > ' ' && c <= '~'; })),
          "a token must have at least {} printable ASCII characters, and no spaces",
          kShortestToken);
  require(options.max_request_bytes > 0 && options.max_request_bytes <= INT_MAX,
          "the limit on a request's size must be below 2 GiB");
  require(options.name.find_first_of("/:") == std::string::npos,
          "a model's name cannot have '/' or ':'");
  if (!options.files.empty()) {
    require(hosts_sessions, "a folder for files is for a server of Sessions, which has no model");
    require(std::filesystem::is_directory(options.files), "'{}' is not a folder", options.files);
    options.files = std::filesystem::canonical(options.files);
  }
  if (!hosts_sessions && options.http.empty() && options.grpc.empty()) {
    options.http = "8501";
    options.grpc = "8500";
  }
  if (hosts_sessions && options.grpc.empty()) options.grpc = "2222";

  SessionOptions& session = options.load.session;
  session.allow_files = false;
  if (session.timeout.count() <= 0)
    session.timeout = hosts_sessions ? kSessionTimeout : kModelTimeout;
  if (session.limits.memory_bytes == 0) {
    session.limits.memory_bytes = sysconf(_SC_PHYS_PAGES) / 2 * sysconf(_SC_PAGESIZE);
  }
  return options;
}

class RunningServer final : public Server {
 public:
  explicit RunningServer(const ServerOptions& options)
      : options_(completed(options)), traffic_(options.max_requests) {
    const auto address = [&](const std::string& text) {
      return text.empty() ? std::nullopt : std::optional(Address::to_listen_on(text, options_));
    };
    const std::optional<Address> http = address(options_.http);
    const std::optional<Address> grpc = address(options_.grpc);
    if (options_.model.empty()) {
      master_.emplace(options_);
    } else {
      models_.emplace(options_);
    }
    if (http) {
      listeners_.push_back(listen_for_http(*http, options_, traffic_,
                                           std::bind_front(&RunningServer::answer, this)));
    }
    if (grpc) {
      listeners_.push_back(
          listen_for_grpc(*grpc, options_, traffic_,
                          master_ ? master_->methods() : prediction_methods(*models_, options_)));
    }
  }

  std::vector<std::string> urls() const override {
    std::vector<std::string> all;
    for (const auto& listener : listeners_) all.push_back(listener->url());
    return all;
  }

  void stop(std::chrono::milliseconds grace) override {
    for (const auto& listener : listeners_) listener->stop(grace);
    listeners_.clear();
  }

 private:
  HttpAnswer answer(const std::string& path, const std::string* body) const {
    if (body == nullptr && (path == "/metrics" || path == "/monitoring/prometheus/metrics")) {
      return {traffic_.metrics() + (master_ ? master_->metrics() : models_->metrics()),
              "text/plain; version=0.0.4"};
    }
    if (!models_) fail(Code::kNotFound, "this server hosts Sessions, and has no model");
    return answer_rest(*models_, parsing_, path, body);
  }

  ServerOptions options_;
  Traffic traffic_;
  Allowance parsing_{options_.load.session.limits, false};
  std::optional<Repository> models_;
  std::optional<Master> master_;
  std::vector<std::unique_ptr<Listener>> listeners_;
};

}  // namespace
}  // namespace tailrace::server

tailrace::Server* tailrace_start_server(const tailrace::ServerOptions& options) {
  return new tailrace::server::RunningServer(options);
}
