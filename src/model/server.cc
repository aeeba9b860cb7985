#include "model/server.h"

#include "base/module.h"

namespace tailrace {

std::unique_ptr<Server> Server::start(const ServerOptions& options) {
  auto* const entry = reinterpret_cast<decltype(&tailrace_start_server)>(
      module_symbol("server", "tailrace_start_server", "serving"));
  return std::unique_ptr<Server>(entry(options));
}

}  // namespace tailrace
