#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include "base/function_ref.h"
#include "tensor/tensors.h"

// What all the files of tailrace._native need. In Python a DType is its number, and a Shape is a
// tuple with None for what is unknown, or None if even the rank is. An Error becomes the exception
// of its code in tailrace.errors.

namespace tailrace::python {

namespace nb = nanobind;
using namespace nb::literals;

/// Lets other Python threads run while it lives. Whatever may wait for a lock of the engine, or
/// take long, is done under one; nb::call_guard<Unlocked> puts a whole function under it.
class Unlocked {
 public:
  Unlocked() : state_(PyEval_SaveThread()) {}
  Unlocked(const Unlocked&) = delete;
  Unlocked& operator=(const Unlocked&) = delete;
  ~Unlocked();

 private:
  PyThreadState* state_;
};

/// Takes the interpreter back inside an Unlocked.
class Relocked {
 public:
  Relocked();
  Relocked(const Relocked&) = delete;
  Relocked& operator=(const Relocked&) = delete;
  ~Relocked() { PyGILState_Release(state_); }

 private:
  PyGILState_STATE state_ = PyGILState_UNLOCKED;
};

/// Calls Python from inside a run. An OpError is thrown as an Error with its code. Any other
/// exception cancels the run, and is what the run's caller then sees.
nb::object call_from_run(nb::handle function, const nb::tuple& arguments);

/// As Unlocked, for a run: on the main thread, signals such as Ctrl-C are handled meanwhile.
void run_interruptibly(FunctionRef<void()> work);

inline std::string_view view_of(const nb::bytes& bytes) { return {bytes.c_str(), bytes.size()}; }
inline nb::bytes bytes_of(std::string_view text) { return nb::bytes(text.data(), text.size()); }

void bind_graphs(nb::module_& module);
void bind_sessions(nb::module_& module);
void bind_training(nb::module_& module);
void bind_saving(nb::module_& module);
void bind_input(nb::module_& module);

}  // namespace tailrace::python

namespace nanobind::detail {

// NOLINTBEGIN(readability-identifier-naming): nanobind's names.
template <>
struct type_caster<tailrace::DType> {
  NB_TYPE_CASTER(tailrace::DType, const_name("int"))

  bool from_python(handle source, uint32_t /*flags*/, cleanup_list* /*cleanup*/) noexcept {
    int number = 0;
    if (!try_cast(source, number) || number < 0 || number >= tailrace::kDTypeCount) return false;
    value = static_cast<tailrace::DType>(number);
    return true;
  }
  static handle from_cpp(tailrace::DType dtype, rv_policy /*policy*/,
                         cleanup_list* /*cleanup*/) noexcept {
    return PyLong_FromLong(static_cast<long>(dtype));
  }
};

template <>
struct type_caster<tailrace::Shape> {
  NB_TYPE_CASTER(tailrace::Shape, const_name("tuple[int | None, ...] | None"))

  bool from_python(handle source, uint32_t flags, cleanup_list* cleanup) noexcept;
  static handle from_cpp(const tailrace::Shape& shape, rv_policy policy,
                         cleanup_list* cleanup) noexcept;
};
// NOLINTEND(readability-identifier-naming)

}  // namespace nanobind::detail
