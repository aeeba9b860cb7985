// cpp-httplib reads and writes the protocol. The sockets are ours, since its own loop sets no limit
// on the size of a request's head, the time that it takes, or the connections that wait.

#include <httplib.h>
#include <poll.h>
#include <sys/eventfd.h>

#include "server/connection.h"
#include "server/json_writer.h"
#include "server/listeners.h"
#include "server/open_connections.h"
#include "server/threads.h"

namespace tailrace::server {
namespace {

constexpr int kMostConnections = 512;  // Half of the usual limit on open files.
constexpr int64_t kMostHeadBytes = 16384;
constexpr size_t kLongestPath = 1024;
constexpr std::chrono::seconds kIdleTime{75};  // Longer than proxies keep a connection.
constexpr std::chrono::seconds kHeadTime{10};
constexpr std::chrono::seconds kBodyTime{60};

class Exchange final : public httplib::Stream {
 public:
  explicit Exchange(Connection& on) : connection(on) {}

  bool is_readable() const override { return true; }
  bool is_writable() const override { return true; }
  ssize_t read(char* into, size_t size) override { return connection.read(into, size); }
  ssize_t write(const char* bytes, size_t size) override {
    connection.write({bytes, size});
    return static_cast<ssize_t>(size);
  }
  void get_remote_ip_and_port(std::string& /*ip*/, int& /*port*/) const override {}
  void get_local_ip_and_port(std::string& /*ip*/, int& /*port*/) const override {}
  socket_t socket() const override { return connection.socket(); }

  Connection& connection;
  /// Only then does the next byte begin another request.
  bool is_read_whole = false;
  bool must_close = false;

  bool can_go_on() const { return is_read_whole && !must_close; }
};

thread_local Exchange* exchange = nullptr;

int status_for(Code code) {
  switch (code) {
    case Code::kInvalidArgument:
    case Code::kFailedPrecondition:
    case Code::kOutOfRange:
      return 400;
    case Code::kUnauthenticated:
      return 401;
    case Code::kPermissionDenied:
      return 403;
    case Code::kNotFound:
      return 404;
    case Code::kResourceExhausted:
      return 413;
    case Code::kUnimplemented:
      return 501;
    case Code::kUnavailable:
      return 503;
    case Code::kDeadlineExceeded:
      return 504;
    default:
      return 500;
  }
}

std::string error_body(std::string_view message) {
  return fmt::format("{{\"error\":{}}}\n", json_string(message));
}

// Answers without waiting for the client, since no thread can be spared.
void turn_away(int socket) {
  const std::string body = error_body(
      fmt::format("the server is at its limit of {} busy connections", kMostConnections));
  const std::string answer = fmt::format(
      "HTTP/1.1 503 Service Unavailable\r\nConnection: close\r\n"
      "Content-Type: application/json\r\nContent-Length: {}\r\n\r\n{}",
      body.size(), body);
  send(socket, answer.data(), answer.size(), MSG_NOSIGNAL);
  // Closing with bytes unread would reset the connection.
  std::array<char, kMostHeadBytes> unread{};
  recv(socket, unread.data(), unread.size(), 0);
}

void refuse(const Error& error, httplib::Response& response) {
  response.status = status_for(error.code());
  if (error.code() == Code::kUnauthenticated) response.set_header("WWW-Authenticate", "Bearer");
  response.set_content(error_body(error.what()), "application/json");
}

class HttpListener final : public Listener, private httplib::Server {
 public:
  HttpListener(Address address, const ServerOptions& options, Traffic& traffic, HttpHandler handler)
      : address_(std::move(address)),
        options_(options),
        traffic_(traffic),
        handler_(std::move(handler)),
        tls_(tls_settings(options)) {
    using httplib::Request, httplib::Response;
    set_pre_routing_handler([this](const Request& request, Response& response) {
      if (request.method == "POST" && request.path.size() <= kLongestPath) {
        return HandlerResponse::Unhandled;
      }
      respond(request, response, nullptr);
      return HandlerResponse::Handled;
    });
    Post(".*", [this](const Request& request, Response& response,
                      const httplib::ContentReader& body) { respond(request, response, &body); });
    set_post_routing_handler([this](const Request&, Response& response) {
      response.headers.erase("Keep-Alive");
      if (is_stopping_) exchange->must_close = true;
      if (!exchange->can_go_on() && !response.has_header("Connection")) {
        response.set_header("Connection", "close");
      }
    });
    if (stopped_.number() < 0) fail(Code::kResourceExhausted, "too many files are open");
    acceptor_ = std::thread(&HttpListener::accept_all, this, listen_on(address_));
  }
  ~HttpListener() override { stop({}); }

  std::string url() const override {
    return fmt::format("http{}://{}", tls_ ? "s" : "", with_port(address_.label, address_.port));
  }

  void stop(std::chrono::milliseconds /*grace*/) override {
    if (is_stopping_.exchange(true)) return;
    eventfd_write(stopped_.number(), 1);
    acceptor_.join();
  }

 private:
  void accept_all(Descriptor listener) {
    std::array<pollfd, 2> watched{{{listener.number(), POLLIN}, {stopped_.number(), POLLIN}}};
    for (bool is_last = false; !is_last;) {
      poll(watched.data(), watched.size(), -1);
      is_last = is_stopping_;
      for (int i = 0; i < kMostConnections; ++i) {
        Descriptor client(
            accept4(listener.number(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK));
        if (client.number() < 0) {
          // The client stays in the queue until a descriptor is free.
          if (errno == EMFILE || errno == ENFILE) poll(nullptr, 0, 10);
          break;
        }
        take(std::move(client));
      }
    }
  }

  void take(Descriptor client) {
    const int number = client.number();
    try {
      if (!connections_.admit(number)) {
        if (!tls_) turn_away(number);
        return;
      }
      const auto connection = std::make_shared<Connection>(std::move(client), tls_.get());
      workers_.start([this, connection] {
        converse(*connection);
        connections_.remove(connection->socket());
      });
    } catch (const std::exception&) {
      connections_.remove(number);
    }
  }

  void converse(Connection& connection) noexcept {
    // Forms, ranges and compressed answers have no place here, and each would cost memory or time.
    const auto simplify = [](httplib::Request& request) {
      request.ranges.clear();
      request.headers.erase("Content-Type");
      request.headers.erase("Accept-Encoding");
    };
    connection.allow(0, kHeadTime);
    while (connection.await_request(stopped_.number())) {
      Exchange current(connection);
      exchange = &current;
      connection.allow(kMostHeadBytes, kHeadTime);
      bool is_last = false;
      try {
        if (!process_request(current, false, is_last, simplify)) return;
      } catch (const std::exception&) {
        return;
      }
      connection.allow(0, kBodyTime);
      if (!connection.flush()) return;
      connections_.end_request(connection.socket());
      if (is_last || !current.can_go_on()) {
        connection.linger();
        return;
      }
      connection.allow(0, kIdleTime);
    }
  }

  void respond(const httplib::Request& request, httplib::Response& response,
               const httplib::ContentReader* reader) {
    if (!connections_.begin_request(exchange->socket())) return;
    const Clock::time_point start = Clock::now();
    const std::string authorization = request.get_header_value("Authorization");
    exchange->must_close = !carries_token(authorization, options_.token);
    exchange->is_read_whole = !request.has_header("Transfer-Encoding") &&
                              request.get_header_value<uint64_t>("Content-Length") == 0;
    const bool is_get = request.method == "GET" || request.method == "HEAD";
    response.status = 200;
    if (is_get && request.path == "/healthz") {
      response.set_content("ok\n", "text/plain");
      return;
    }
    Code code = Code::kOk;
    try {
      check_token(authorization, options_.token);
      require(request.path.size() <= kLongestPath, "the path is too long");
      require(is_get || reader != nullptr, "the method must be GET or POST");
      const Traffic::Place place = is_get ? nullptr : traffic_.admit();
      const std::string body = is_get || exchange->is_read_whole ? "" : read_body(request, *reader);
      HttpAnswer answer = handler_(request.path, is_get ? nullptr : &body);
      response.body = std::move(answer.body);
      response.set_header("Content-Type", answer.type);
    } catch (...) {
      const Error error = current_error();
      code = error.code();
      refuse(error, response);
    }
    if (!is_get || code != Code::kOk) traffic_.record("http", code, start);
  }

  std::string read_body(const httplib::Request& request,
                        const httplib::ContentReader& reader) const {
    const auto limit = static_cast<uint64_t>(options_.max_request_bytes);
    // Beyond the body there may be the framing of its chunks.
    exchange->connection.allow((2 * options_.max_request_bytes) + kMostHeadBytes, kBodyTime);
    std::string body;
    bool fits = request.get_header_value<uint64_t>("Content-Length") <= limit;
    exchange->is_read_whole = fits && reader([&](const char* bytes, size_t size) {
                                fits = body.size() + size <= limit;
                                if (fits) body.append(bytes, size);
                                return fits;
                              });
    if (!fits) fail(Code::kResourceExhausted, "the request exceeds the limit of {} bytes", limit);
    require(exchange->is_read_whole, "the body did not arrive whole");
    return body;
  }

  Address address_;
  const ServerOptions& options_;
  Traffic& traffic_;
  HttpHandler handler_;
  std::shared_ptr<ssl_ctx_st> tls_;
  OpenConnections connections_{kMostConnections};
  Descriptor stopped_{eventfd(0, EFD_CLOEXEC)};
  std::atomic<bool> is_stopping_{false};
  Workers workers_;
  std::thread acceptor_;
};

}  // namespace

std::unique_ptr<Listener> listen_for_http(const Address& address, const ServerOptions& options,
                                          Traffic& traffic, HttpHandler handler) {
  return std::make_unique<HttpListener>(address, options, traffic, std::move(handler));
}

}  // namespace tailrace::server
