#pragma once

#include "tailrace/session.h"

// Sessions on a server, which may be `tailrace serve` or TensorFlow's. A target is "HOST:PORT",
// "grpc://HOST:PORT", "grpcs://HOST:PORT", or a list of those with commas between them. One that is
// empty or "local" means this process.

namespace tailrace::remote {

struct Options {
  /// On a server, only `timeout` and `optimize` are the client's to choose.
  SessionOptions session = {};
  /// Keeps the session's variables to itself, as a local one's always are.
  bool isolate_state = false;

  /// Reads a serialized ConfigProto.
  static Options from_config_proto(std::string_view config);
};

/// A session on the first server that answers; UNAVAILABLE if none does, or when it is lost. Its
/// variables outlive it, and are shared by name with the server's other sessions.
Session connect(const std::string& target, const Graph& graph, const Options& options = {});

/// Closes all of a server's sessions, and frees the variables and other shared state in those
/// containers, or with none, in the default one. Does nothing for a local target.
void reset(const std::string& target, const std::vector<std::string>& containers = {});

}  // namespace tailrace::remote
