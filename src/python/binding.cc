#include "python/binding.h"

#include <cxxabi.h>
#include <unistd.h>

#include "graph/watcher.h"

namespace tailrace::python {
namespace {

// Once the interpreter is shutting down, it ends any other thread that asks for it by unwinding the
// thread's stack, which the engine's frames would turn into an abort. So the thread waits instead.
void unless_shutting_down(FunctionRef<void()> enter_python) {
  try {
    enter_python();
  } catch (const abi::__forced_unwind&) {
    for (;;) pause();
  }
}

// The Python exception stays set, and takes the place of this one.
[[noreturn]] void cancel_for_exception() {
  fail(Code::kCancelled, "the run was interrupted by a Python exception");
}

void handle_signals() {
  const Relocked locked;
  if (PyErr_CheckSignals() != 0) cancel_for_exception();
}

}  // namespace

Unlocked::~Unlocked() {
  unless_shutting_down([&] { PyEval_RestoreThread(state_); });
}

Relocked::Relocked() {
  unless_shutting_down([&] { state_ = PyGILState_Ensure(); });
}

nb::object call_from_run(nb::handle function, const nb::tuple& arguments) {
  PyObject* result = nullptr;
  unless_shutting_down([&] { result = PyObject_CallObject(function.ptr(), arguments.ptr()); });
  if (result != nullptr) return nb::steal(result);
  nb::python_error error;
  if (error.matches(nb::module_::import_("tailrace.errors").attr("OpError"))) {
    throw Error(static_cast<Code>(nb::cast<int>(error.value().attr("error_code"))),
                nb::cast<std::string>(error.value().attr("message")));
  }
  error.restore();
  cancel_for_exception();
}

void run_interruptibly(FunctionRef<void()> work) {
  thread_local const bool is_main_thread = gettid() == getpid();
  std::optional<Watcher> watcher;
  if (is_main_thread) watcher.emplace(handle_signals);
  const Unlocked unlocked;
  work();
}

}  // namespace tailrace::python

namespace nanobind::detail {

using tailrace::Shape;

bool type_caster<Shape>::from_python(handle source, uint32_t /*flags*/,
                                     cleanup_list* /*cleanup*/) noexcept {
  value = source.is_none() ? Shape::unknown() : Shape();
  if (source.is_none()) return true;
  std::vector<std::optional<int64_t>> dims;
  if (!try_cast(source, dims) || dims.size() > Shape::kMaxRank) return false;
  for (const std::optional<int64_t>& dim : dims) {
    if (dim && *dim < tailrace::kUnknown) return false;
    value.push_back(dim.value_or(tailrace::kUnknown));
  }
  return true;
}

handle type_caster<Shape>::from_cpp(const Shape& shape, rv_policy /*policy*/,
                                    cleanup_list* /*cleanup*/) noexcept {
  if (!shape.has_rank()) return none().release();
  PyObject* dims = PyTuple_New(shape.rank());
  for (int i = 0; dims != nullptr && i < shape.rank(); ++i) {
    PyTuple_SetItem(dims, i, shape[i] < 0 ? Py_NewRef(Py_None) : PyLong_FromLongLong(shape[i]));
  }
  return dims;
}

}  // namespace nanobind::detail
