#include "server/access.h"

#include <netdb.h>
#include <openssl/crypto.h>
#include <strings.h>

#include <array>
#include <charconv>

#include "base/error.h"

namespace tailrace::server {
namespace {

std::string resolve(const std::string& host) {
  const addrinfo wanted{.ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  const int status = getaddrinfo(host.c_str(), nullptr, &wanted, &found);
  if (status != 0) invalid("cannot listen on '{}': {}", host, gai_strerror(status));
  // Clients that are given a name try all of its addresses, but not every one has IPv6.
  const addrinfo* chosen = found;
  while (chosen->ai_family != AF_INET && chosen->ai_next != nullptr) chosen = chosen->ai_next;
  std::array<char, NI_MAXHOST> numbers{};
  getnameinfo(chosen->ai_addr, chosen->ai_addrlen, numbers.data(), numbers.size(), nullptr, 0,
              NI_NUMERICHOST);
  freeaddrinfo(found);
  return numbers.data();
}

}  // namespace

Address Address::to_listen_on(const std::string& text, const ServerOptions& options) {
  const size_t colon = text.rfind(':');
  std::string host = colon == std::string::npos ? "" : text.substr(0, colon);
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
  if (host.empty()) host = "127.0.0.1";
  uint16_t port = 0;
  const char* end = text.data() + text.size();
  const auto parsed = std::from_chars(text.data() + (colon + 1), end, port);
  require(parsed.ec == std::errc() && parsed.ptr == end, "'{}' is not HOST:PORT or a port", text);

  Address address{resolve(host), port, host};
  const bool is_loopback = address.host.starts_with("127.") || address.host == "::1";
  if (!is_loopback && options.token.empty() && options.client_ca.empty() &&
      !options.open_to_anyone) {
    fail(Code::kPermissionDenied,
         "other machines can reach '{}', so it needs a token or client certificates, or else to be "
         "declared open to anyone; see docs/serving.md",
         text);
  }
  return address;
}

std::string with_port(const std::string& host, int port) {
  return host.find(':') == std::string::npos ? fmt::format("{}:{}", host, port)
                                             : fmt::format("[{}]:{}", host, port);
}

bool carries_token(std::string_view authorization, const std::string& token) {
  constexpr std::string_view kScheme = "Bearer ";
  if (token.empty()) return true;
  return authorization.size() == kScheme.size() + token.size() &&
         strncasecmp(kScheme.data(), std::string(authorization).c_str(), kScheme.size()) == 0 &&
         CRYPTO_memcmp(&authorization[kScheme.size()], token.data(), token.size()) == 0;
}

void check_token(std::string_view authorization, const std::string& token) {
  if (!carries_token(authorization, token)) {
    fail(Code::kUnauthenticated, "the server's token is needed, as 'Authorization: Bearer TOKEN'");
  }
}

}  // namespace tailrace::server
