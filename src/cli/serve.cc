#include <csignal>
#include <cstdio>
#include <cstdlib>

#include "base/error.h"
#include "base/file.h"
#include "cli/serve.h"

namespace tailrace::cli {
namespace {

// As long as container managers wait before they kill.
constexpr std::chrono::seconds kGraceOfSessions{30};

void say(const std::string& line) {
  std::puts(line.c_str());
  std::fflush(stdout);
}

// It is never a flag's value, since every user of the machine can read those.
std::string read_token(const std::string& file) {
  const char* set = std::getenv("TAILRACE_TOKEN");  // NOLINT(concurrency-mt-unsafe)
  if (file.empty()) return set != nullptr ? set : "";
  std::string token = read_file(file);
  token.erase(token.find_last_not_of(" \t\r\n") + 1);
  if (token.starts_with("\xEF\xBB\xBF")) token.erase(0, 3);
  require(!token.empty(), "'{}' holds no token", file);
  return token;
}

}  // namespace

int serve(const ModelChoice& choice, const ServeOptions& flags) {
  ServerOptions options = flags.server;
  options.model = choice.path;
  options.load = choice.options;
  options.load.session.timeout =
      std::chrono::ceil<std::chrono::milliseconds>(std::chrono::duration<double>(flags.timeout));
  options.token = read_token(flags.token_file);
  options.report = say;

  // Blocked before any thread starts, so that only the wait below sees them.
  sigset_t endings;
  sigemptyset(&endings);
  sigaddset(&endings, SIGTERM);
  sigaddset(&endings, SIGINT);
  pthread_sigmask(SIG_BLOCK, &endings, nullptr);
  std::signal(SIGPIPE, SIG_IGN);

  const std::unique_ptr<Server> server = Server::start(options);
  say("listening on " + joined(server->urls(), " "));
  int received = 0;
  sigwait(&endings, &received);
  pthread_sigmask(SIG_UNBLOCK, &endings, nullptr);  // A second one ends the process at once.
  say("stopping");
  server->stop(options.model.empty() ? kGraceOfSessions
                                     : options.load.session.timeout + std::chrono::minutes(1));
  return kSuccess;
}

}  // namespace tailrace::cli
