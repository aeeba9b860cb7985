#include "python/distributed.h"

#include "model/server.h"
#include "python/workspace.h"
#include "tailrace/cluster.h"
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

// Each is (values,) or (values, indices, dense_shape).
using Gradients = std::vector<std::vector<Output>>;

Gradients average(Workspace& graph, Gradients all, int64_t bucket_bytes) {
  std::vector<SparseGradient> gradients;
  for (std::vector<Output> parts : all) {
    parts.resize(3);
    gradients.push_back({parts[0], parts[1], parts[2]});
  }
  gradients = graph.build([&] { return cluster::average_gradients(gradients, {bucket_bytes}); });
  for (size_t i = 0; i < all.size(); ++i) {
    all[i][0] = gradients[i].values;
    if (gradients[i].indices) all[i][1] = gradients[i].indices;
  }
  return all;
}

}  // namespace

void bind_distributed(nb::module_& module) {
  nb::class_<PythonServer>(module, "Server")
      .def("__init__", start)
      .def("url", [](const PythonServer& self) { return self.server->urls()[0]; });
  module.def("reset", remote::reset, nb::call_guard<Unlocked>());
  module.def("rank", cluster::rank, nb::call_guard<Unlocked>());
  module.def("size", cluster::size, nb::call_guard<Unlocked>());
  module.def("average", average);
  module.def("broadcast", [](Workspace& graph, const std::vector<Variable>& variables) {
    return graph.build([&] { return cluster::broadcast(variables); });
  });
}

}  // namespace tailrace::python
