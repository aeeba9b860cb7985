#pragma once

#include "model/server.h"

// Where a server may listen, and whom it answers.

namespace tailrace::server {

struct Address {
  /// Resolves HOST:PORT, [IPV6]:PORT or a bare port. Throws PERMISSION_DENIED for an address beyond
  /// loopback that the options neither guard nor declare open.
  static Address to_listen_on(const std::string& text, const ServerOptions& options);

  /// In numbers, so that what is bound is what was checked.
  std::string host;
  int port = 0;
  /// The host as it was given.
  std::string label;
};

/// HOST:PORT, with brackets around an IPv6 host.
std::string with_port(const std::string& host, int port);

/// Whether the header's value carries the token, or there is none.
bool carries_token(std::string_view authorization, const std::string& token);
/// Throws UNAUTHENTICATED unless it does.
void check_token(std::string_view authorization, const std::string& token);

}  // namespace tailrace::server
