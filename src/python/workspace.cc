#include "python/workspace.h"

namespace tailrace::python {
namespace {

// The innermost frame whose module is not one of the package's.
Workspace::Origin callers_line() {
  auto frame = nb::borrow(reinterpret_cast<PyObject*>(PyEval_GetFrame()));
  while (frame.is_valid()) {
    auto* raw = reinterpret_cast<PyFrameObject*>(frame.ptr());
    const nb::object globals = frame.attr("f_globals");
    std::string_view module;
    if (PyObject* name = PyDict_GetItemString(globals.ptr(), "__name__")) {
      nb::try_cast(nb::handle(name), module);
    }
    if (!module.starts_with("tailrace.") && module != "contextlib") {
      return {nb::steal(reinterpret_cast<PyObject*>(PyFrame_GetCode(raw))),
              PyFrame_GetLineNumber(raw)};
    }
    frame = nb::steal(reinterpret_cast<PyObject*>(PyFrame_GetBack(raw)));
  }
  return {};
}

}  // namespace

BuildContext& Workspace::scopes() {
  const auto found = scopes_.find(std::this_thread::get_id());
  if (found != scopes_.end()) return found->second;
  return scopes_.emplace(std::this_thread::get_id(), BuildContext{graph_}).first->second;
}

const Workspace::Origin* Workspace::origin_of(const Node& node) const {
  const auto found = origins_.find(&node);
  return found != origins_.end() && found->second.code.is_valid() ? &found->second : nullptr;
}

void Workspace::raise_value_error(const Error& error) {
  if (error.code() == Code::kResourceExhausted || error.code() == Code::kInternal) throw error;
  PyErr_SetObject(PyExc_ValueError,
                  bytes_of(error.what()).attr("decode")("utf-8", "replace").ptr());
  throw nb::python_error();
}

Workspace::Entered::Entered(Workspace& workspace)
    : BuildScope(workspace.graph_), workspace_(workspace), lock_(workspace.state().try_lock()) {
  if (!lock_) {
    // Whoever has the lock may be in a callback, and need the interpreter to finish.
    const Unlocked unlocked;
    lock_.lock();
  }
  BuildContext::innermost() = workspace.scopes();
  size_before_ = workspace.state().nodes().size();
}

Workspace::Entered::~Entered() {
  const Nodes& nodes = workspace_.state().nodes();
  if (nodes.size() <= size_before_) return;
  const nb::error_scope keeps_pending_exception;
  const Origin origin = callers_line();
  for (const auto& node : std::span(nodes).subspan(size_before_)) {
    workspace_.origins_.try_emplace(node.get(), origin);
  }
}

}  // namespace tailrace::python
