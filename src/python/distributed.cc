#include "python/distributed.h"

#include "model/server.h"
#include "python/workspace.h"
#include "tailrace/remote.h"

namespace tailrace::python {
namespace {

// Stopping waits for runs, and those may be waiting for the interpreter.
struct PythonServer {
  explicit PythonServer(const ServerOptions& options) : server(Server::start(options)) {}
  PythonServer(const PythonServer&) = delete;
  PythonServer& operator=(const PythonServer&) = delete;
  ~PythonServer() {
    const Unlocked unlocked;
    server.reset();
  }

  std::unique_ptr<Server> server;
};

void start(PythonServer* self, const nb::bytes& config, const nb::kwargs& settings) {
  const auto text = [&](const char* name) { return nb::cast<std::string>(settings[name]); };
  const ServerOptions options{
      .load = {.session = SessionOptions::from_config_proto(view_of(config))},
      .grpc = text("address"),
      .token = text("token"),
      .open_to_anyone = nb::cast<bool>(settings["open_to_anyone"]),
      .files = text("files"),
      .max_request_bytes = nb::cast<int64_t>(settings["max_request_bytes"]),
      .job = text("job"),
      .task = nb::cast<int>(settings["task"])};
  const Unlocked unlocked;
  new (self) PythonServer(options);
}

}  // namespace

void bind_distributed(nb::module_& module) {
  nb::class_<PythonServer>(module, "Server")
      .def("__init__", start)
      .def("url", [](const PythonServer& self) { return self.server->urls()[0]; });
  module.def("reset", remote::reset, nb::call_guard<Unlocked>());
}

}  // namespace tailrace::python
