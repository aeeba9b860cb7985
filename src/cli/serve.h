#pragma once

#include "cli/commands.h"
#include "model/server.h"

namespace tailrace::cli {

struct ServeOptions {
  ServerOptions server;
  std::string token_file;
  /// In seconds. Zero means the server's default.
  double timeout = 0;
};

/// Returns after SIGTERM or SIGINT.
int serve(const ModelChoice& choice, const ServeOptions& flags);

}  // namespace tailrace::cli
