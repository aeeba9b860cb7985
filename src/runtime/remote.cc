#include "runtime/remote.h"

#include "base/module.h"
#include "formats/message.h"
#include "runtime/session_state.h"
#include "tailrace/config.pb.h"

namespace tailrace::remote {
namespace {

bool is_local(const std::string& target) { return target.empty() || target == "local"; }

template <class Function>
Function* entry(const char* name) {
  return reinterpret_cast<Function*>(module_symbol("server", name, "a remote target"));
}

}  // namespace

Options Options::from_config_proto(std::string_view config) {
  proto::ConfigProto message;
  parse_binary(config, message, "ConfigProto");
  return {SessionOptions::from_config_proto(config), message.isolate_session_state()};
}

Session connect(const std::string& target, const Graph& graph, const Options& options) {
  if (is_local(target)) return Session(graph, options.session);
  require(options.session.allow_files && options.session.limits.memory_bytes == 0,
          "a remote session's files and memory are limited by its server, not by its options");
  const std::shared_ptr<RemoteSession> remote(
      entry<decltype(tailrace_open_session)>("tailrace_open_session")(target, graph, options));
  return SessionState::open(graph, options.session, {.remote = remote});
}

void reset(const std::string& target, const std::vector<std::string>& containers) {
  if (is_local(target)) return;
  entry<decltype(tailrace_reset_target)>("tailrace_reset_target")(target, containers);
}

}  // namespace tailrace::remote
