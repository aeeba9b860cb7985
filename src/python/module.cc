// tailrace._native. Only the package itself uses it, so it may change in any release.

#include <google/protobuf/descriptor.h>
#include <google/protobuf/descriptor.pb.h>

#include "python/arrays.h"
#include "python/distributed.h"

namespace tailrace::python {
namespace {

void translate(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    if (PyErr_Occurred() != nullptr) return;  // What interrupted the run.
    const nb::object exception =
        nb::module_::import_("tailrace.errors")
            .attr("from_status")(static_cast<int>(error.code()), bytes_of(error.what()));
    PyErr_SetObject(exception.type().ptr(), exception.ptr());
  }
}

// A serialized FileDescriptorProto, from which the protobuf package makes message classes.
nb::bytes schema(const std::string& name) {
  const auto* file = google::protobuf::DescriptorPool::generated_pool()->FindFileByName(name);
  require(file != nullptr, "there is no schema named '{}'", name);
  google::protobuf::FileDescriptorProto description;
  file->CopyTo(&description);
  return bytes_of(description.SerializeAsString());
}

}  // namespace

// NOLINTNEXTLINE(performance-unnecessary-value-param,misc-use-anonymous-namespace)
NB_MODULE(_native, module) {
  import_numpy();
  nb::set_leak_warnings(false);  // Daemon threads may hold objects when the process ends.
  nb::register_exception_translator(translate);
  module.attr("version") = TAILRACE_VERSION;
  module.def("schema", schema);
  bind_graphs(module);
  bind_sessions(module);
  bind_training(module);
  bind_saving(module);
  bind_input(module);
  bind_distributed(module);
}

}  // namespace tailrace::python
