// Running: sessions, partial runs, loaded models, eager execution and py_func.

#include "python/sessions.h"
#include "base/allowance.h"
#include "ops/core/callback.h"
#include "python/arrays.h"
#include "python/attrs.h"
#include "python/workspace.h"
#include "runtime/devices.h"
#include "runtime/trace.h"
#include "tailrace/eager.h"
#include "tailrace/model.h"
#include "tailrace/remote.h"

namespace tailrace::python {
namespace {

// What Python asks of a run. It holds the arrays whose elements the feeds share.
class PythonRequest {
 public:
  // `wanted` has Outputs and Operations, and `fed` has an Output and its value by turns.
  PythonRequest(const nb::list& wanted, const nb::list& fed) : wanted_(wanted) {
    for (const nb::handle item : wanted) {
      if (nb::isinstance<Output>(item)) {
        fetches.push_back(nb::cast<const Output&>(item));
      } else {
        targets.push_back(nb::cast<const Operation&>(item));
      }
    }
    for (size_t i = 0; i + 1 < fed.size(); i += 2) {
      const auto& output = nb::cast<const Output&>(fed[i]);
      Tensor value = borrow_tensor(fed[i + 1], output.dtype(), lenders_);
      if (!compatible(value.shape(), output.shape())) {
        throw nb::value_error(
            fmt::format("Cannot feed value of shape {} for '{}', which has shape {}", value.shape(),
                        output.name(), output.shape())
                .c_str());
      }
      feeds.emplace_back(output, std::move(value));
    }
  }

  // One for each item that was wanted, with None for an operation.
  nb::list answer(std::vector<Tensor> results) const {
    nb::list values;
    auto next = results.begin();
    for (const nb::handle item : wanted_) {
      values.append(nb::isinstance<Output>(item) ? to_numpy(std::move(*next++)) : nb::none());
    }
    return values;
  }

  Feeds feeds;
  std::vector<Output> fetches;
  std::vector<Operation> targets;

 private:
  nb::list wanted_;
  std::vector<nb::object> lenders_;
};

nb::list run(PythonSession& self, const nb::list& wanted, const nb::list& fed, int64_t timeout) {
  const PythonRequest request(wanted, fed);
  std::vector<Tensor> results;
  run_interruptibly([&] {
    results = self.session().run(request.feeds, request.fetches, request.targets,
                                 {std::chrono::milliseconds(timeout)});
  });
  return request.answer(std::move(results));
}

nb::tuple run_traced(PythonSession& self, const nb::list& wanted, const nb::list& fed,
                     int64_t timeout) {
  Trace trace;
  const nb::list results = run(self, wanted, fed, timeout);
  return nb::make_tuple(results, bytes_of(trace.run_metadata(kFirstCpu)));
}

nb::list run_stage(PartialRun& self, const nb::list& wanted, const nb::list& fed) {
  const PythonRequest request(wanted, fed);
  std::vector<Tensor> results;
  run_interruptibly([&] { results = self.run(request.feeds, request.fetches); });
  return request.answer(std::move(results));
}

using NamedLimits = std::map<std::string, int64_t>;

SessionOptions restricted(SessionOptions options, bool allow_files, const NamedLimits& limits) {
  options.allow_files = allow_files;
  for (const auto& [name, value] : limits) set_limit(options.limits, name, value);
  return options;
}

void bind_session(nb::module_& module) {
  nb::class_<PartialRun>(module, "PartialRun").def("run", run_stage);
  nb::class_<PythonSession>(module, "Session")
      .def("__init__",
           [](PythonSession* self, const Workspace& graph, const nb::bytes& config,
              const std::string& target, bool allow_files, const NamedLimits& limits) {
             auto options = remote::Options::from_config_proto(view_of(config));
             options.session = restricted(options.session, allow_files, limits);
             const Unlocked unlocked;
             new (self) PythonSession(remote::connect(target, graph.graph(), options));
           })
      .def("run", run)
      .def("run_traced", run_traced)
      .def(
          "partial_run",
          [](PythonSession& self, const std::vector<Output>& feeds,
             const std::vector<Output>& fetches, const std::vector<Operation>& targets) {
            return PartialRun(self.session(), feeds, fetches, targets);
          },
          nb::call_guard<Unlocked>(), nb::keep_alive<0, 1>())
      .def(
          "close", [](PythonSession& self) { self.session().close(); }, nb::call_guard<Unlocked>())
      .def("devices", [](PythonSession& self) {
        nb::list devices;
        for (const Device& device : self.session().devices()) {
          devices.append(nb::make_tuple(device.name, device.type, device.memory_bytes));
        }
        return devices;
      });
}

nb::dict run_model(const Model& model, const nb::dict& inputs,
                   const std::vector<std::string>& outputs, const std::string& signature) {
  std::vector<nb::object> lenders;
  NamedTensors tensors;
  for (const auto [key, value] : inputs) {
    const auto name = nb::cast<std::string>(key);
    tensors[name] = borrow_tensor(value, model.input(name, signature).dtype(), lenders);
  }
  run_interruptibly([&] { tensors = model.run(tensors, outputs, {signature}); });
  nb::dict results;
  for (auto& [name, tensor] : tensors) results[nb::cast(name)] = to_numpy(std::move(tensor));
  return results;
}

void bind_model(nb::module_& module) {
  nb::class_<Model>(module, "Model")
      .def(
          "__init__",
          [](Model* self, const std::filesystem::path& path, const std::vector<std::string>& tags,
             const std::filesystem::path& checkpoint, int threads, bool allow_files,
             const NamedLimits& limits) {
            new (self) Model(Model::load(
                path, {tags, checkpoint, restricted({.threads = threads}, allow_files, limits)}));
          },
          nb::call_guard<Unlocked>())
      .def("signatures",
           [](const Model& model) {
             nb::dict all;
             for (const auto& [name, signature] : model.signatures()) {
               all[nb::cast(name)] = nb::make_tuple(signature.inputs, signature.outputs);
             }
             return all;
           })
      .def("input_names",
           [](const Model& model, std::string_view signature) {
             std::vector<std::string> names;
             for (const auto& [name, input] : model.signature(signature).inputs) {
               names.push_back(name);
             }
             return names;
           })
      .def(
          "graph", [](const Model& model) { return Workspace(model.graph()); },
          nb::keep_alive<0, 1>())
      .def("run", run_model)
      .def("save", &Model::save, nb::call_guard<Unlocked>());
}

std::vector<TensorHandle> execute(Context& context, std::string_view type,
                                  const std::vector<TensorHandle>& inputs, const nb::dict& attrs,
                                  std::string_view device) {
  const Attrs converted = to_attrs(type, attrs);
  std::vector<TensorHandle> results;
  run_interruptibly([&] { results = context.execute(type, inputs, converted, device); });
  return results;
}

void bind_eager(nb::module_& module) {
  nb::class_<TensorHandle>(module, "TensorHandle")
      .def(
          "__init__",
          [](TensorHandle* self, nb::handle value, DType dtype) {
            new (self) TensorHandle(to_tensor(value, dtype));
          },
          "value"_a, "dtype"_a)
      .def_prop_ro("dtype", &TensorHandle::dtype)
      .def_prop_ro("shape", &TensorHandle::shape)
      .def_prop_ro("device", &TensorHandle::device)
      .def_prop_ro("backing_device", &TensorHandle::backing_device)
      .def("numpy", [](const TensorHandle& handle) { return to_numpy(handle.resolve()); });
  nb::class_<Context>(module, "Context")
      .def(nb::init<>())
      .def("execute", execute)
      .def(
          "add_functions",
          [](Context& context, const Workspace& graph) { context.add_functions(graph.graph()); },
          nb::call_guard<Unlocked>());
}

std::vector<Tensor> call_python(const std::string& token, std::vector<Tensor> inputs,
                                const std::vector<DType>& dtypes) {
  const Relocked locked;
  nb::list arguments;
  for (Tensor& input : inputs) arguments.append(to_numpy(std::move(input)));
  const nb::object values =
      call_from_run(nb::module_::import_("tailrace.v1._core.py_func").attr("dispatch"),
                    nb::make_tuple(token, arguments, dtypes));
  std::vector<Tensor> results;
  for (const DType dtype : dtypes) results.push_back(to_tensor(values[results.size()], dtype));
  return results;
}

}  // namespace

PythonSession::~PythonSession() {
  const Unlocked unlocked;
  session_.reset();
}

void bind_sessions(nb::module_& module) {
  bind_session(module);
  bind_model(module);
  bind_eager(module);
  set_python_caller(call_python);
}

}  // namespace tailrace::python
