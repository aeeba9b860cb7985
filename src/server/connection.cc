#include "server/connection.h"

#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <poll.h>
#include <unistd.h>

#include <system_error>

namespace tailrace::server {
namespace {

bool enable(int socket, int level, int option) {
  const int on = 1;
  return setsockopt(socket, level, option, &on, sizeof on) == 0;
}

}  // namespace

Descriptor::~Descriptor() {
  if (number_ >= 0) close(number_);
}

Descriptor listen_on(Address& address) {
  const addrinfo wanted{.ai_flags = AI_NUMERICHOST, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  require(
      getaddrinfo(address.host.c_str(), std::to_string(address.port).c_str(), &wanted, &found) == 0,
      "'{}' is not an address", address.host);
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner(found, freeaddrinfo);
  Descriptor listener(socket(found->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  const int number = listener.number();
  if (!enable(number, SOL_SOCKET, SO_REUSEADDR) || !enable(number, IPPROTO_TCP, TCP_NODELAY) ||
      bind(number, found->ai_addr, found->ai_addrlen) != 0 || listen(number, SOMAXCONN) != 0 ||
      getsockname(number, found->ai_addr, &found->ai_addrlen) != 0) {
    const std::string why = std::generic_category().message(errno);
    fail(Code::kUnavailable, "cannot listen on {}: {}", with_port(address.label, address.port),
         why);
  }
  // Both families keep the port in the same place.
  address.port = ntohs(reinterpret_cast<const sockaddr_in*>(found->ai_addr)->sin_port);
  return listener;
}

std::shared_ptr<SSL_CTX> tls_settings(const ServerOptions& options) {
  require(options.certificate.empty() == options.key.empty(),
          "TLS needs both a certificate and its key");
  require(options.client_ca.empty() || !options.key.empty(),
          "client certificates need TLS, so give the server a certificate and a key too");
  if (options.key.empty()) return nullptr;
  std::shared_ptr<SSL_CTX> tls(SSL_CTX_new(TLS_server_method()), SSL_CTX_free);
  SSL_CTX_set_min_proto_version(tls.get(), TLS1_2_VERSION);
  SSL_CTX_set_options(tls.get(), SSL_OP_NO_RENEGOTIATION);
  SSL_CTX_set_default_passwd_cb(tls.get(), [](char*, int, int, void*) { return 0; });
  const std::array<unsigned char, 1> context{};  // Without one, no session with a client resumes.
  SSL_CTX_set_session_id_context(tls.get(), context.data(), context.size());
  require(SSL_CTX_use_certificate_chain_file(tls.get(), options.certificate.c_str()) == 1,
          "cannot read a PEM certificate from '{}'", options.certificate);
  require(SSL_CTX_use_PrivateKey_file(tls.get(), options.key.c_str(), SSL_FILETYPE_PEM) == 1 &&
              SSL_CTX_check_private_key(tls.get()) == 1,
          "cannot read the certificate's key, as PEM with no password, from '{}'", options.key);
  if (!options.client_ca.empty()) {
    require(SSL_CTX_load_verify_locations(tls.get(), options.client_ca.c_str(), nullptr) == 1,
            "cannot read PEM certificates from '{}'", options.client_ca);
    SSL_CTX_set_verify(tls.get(), SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT, nullptr);
  }
  return tls;
}

Connection::Connection(Descriptor socket, SSL_CTX* tls)
    : socket_(std::move(socket)), tls_(tls != nullptr ? SSL_new(tls) : nullptr, SSL_free) {
  if (tls == nullptr) return;
  if (!tls_ || SSL_set_fd(tls_.get(), socket_.number()) != 1) throw std::bad_alloc();
  SSL_set_accept_state(tls_.get());  // The handshake is then part of the first read.
}

void Connection::allow(int64_t bytes, std::chrono::seconds time) {
  allowance_ = bytes;
  deadline_ = Clock::now() + time;
}

bool Connection::wait_for(short events, int interruption) const {
  std::array<pollfd, 2> watched{{{socket(), events}, {interruption, POLLIN}}};
  while (true) {
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline_ - Clock::now());
    if (left.count() <= 0) return false;
    if (poll(watched.data(), watched.size(), static_cast<int>(left.count())) >= 0) break;
    if (errno != EINTR) return false;
  }
  return watched[0].revents != 0;
}

bool Connection::await_request(int interruption) {
  return !unread_.empty() || (tls_ && SSL_has_pending(tls_.get()) == 1) ||
         wait_for(POLLIN, interruption);
}

ssize_t Connection::transfer(char* bytes, size_t size, bool sends) {
  while (true) {
    bool waits_to_send = sends;
    if (tls_) {
      ERR_clear_error();
      size_t count = 0;
      if ((sends ? SSL_write_ex(tls_.get(), bytes, size, &count)
                 : SSL_read_ex(tls_.get(), bytes, size, &count)) == 1) {
        return static_cast<ssize_t>(count);
      }
      const int why = SSL_get_error(tls_.get(), 0);
      if (why != SSL_ERROR_WANT_READ && why != SSL_ERROR_WANT_WRITE) return -1;
      waits_to_send = why == SSL_ERROR_WANT_WRITE;
    } else {
      const ssize_t count =
          sends ? send(socket(), bytes, size, MSG_NOSIGNAL) : recv(socket(), bytes, size, 0);
      if (count >= 0 || (errno != EAGAIN && errno != EINTR)) return count;
    }
    if (!wait_for(waits_to_send ? POLLOUT : POLLIN)) return -1;
  }
}

ssize_t Connection::read(char* into, size_t size) {
  if (allowance_ <= 0) return -1;
  if (unread_.empty()) {
    if (!flush()) return -1;
    const ssize_t count = transfer(buffer_.data(), buffer_.size(), false);
    if (count <= 0) return count;
    unread_ = {buffer_.data(), static_cast<size_t>(count)};
  }
  const auto count = static_cast<ssize_t>(unread_.copy(into, size));
  unread_.remove_prefix(count);
  allowance_ -= count;
  return count;
}

bool Connection::flush() {
  std::string bytes = std::exchange(unsent_, {});
  for (size_t sent = 0; sent < bytes.size();) {
    const ssize_t count = transfer(&bytes[sent], bytes.size() - sent, true);
    if (count <= 0) return false;
    sent += count;
  }
  return true;
}

void Connection::linger() {
  if (tls_) SSL_shutdown(tls_.get());
  shutdown(socket(), SHUT_WR);
  allow(0, std::chrono::seconds(2));
  while (wait_for(POLLIN) && recv(socket(), buffer_.data(), buffer_.size(), 0) > 0) {
  }
}

}  // namespace tailrace::server
