// Variables, initializers, gradients and optimizers.

#include <set>

#include "model/optimizer.h"
#include "model/variables.h"
#include "python/arrays.h"
#include "python/sessions.h"
#include "python/workspace.h"
#include "tailrace/eager.h"

namespace tailrace::python {
namespace {

using train::Optimizer;
using train::OptimizerState;
// In Python: (values,) or (values, indices, dense_shape), or () for none.
using GradientParts = std::vector<Output>;

GradientParts parts_of(const SparseGradient& gradient) {
  if (!gradient) return {};
  if (!gradient.indices) return {gradient.values};
  return {gradient.values, gradient.indices, gradient.dense_shape};
}

SparseGradient from_parts(GradientParts parts) {
  parts.resize(3);
  return {parts[0], parts[1], parts[2]};
}

template <class Handle>
std::optional<Handle> unless_null(Handle handle) {
  return handle ? std::optional(std::move(handle)) : std::nullopt;
}

void bind_variables(nb::module_& module) {
  nb::class_<Variable>(module, "Variable")
      .def_prop_ro("handle", &Variable::handle)
      .def_prop_ro("dtype", &Variable::dtype)
      .def_prop_ro("shape", &Variable::shape)
      .def_prop_ro("trainable", &Variable::trainable)
      .def_prop_ro("is_resource", &Variable::is_resource)
      .def_prop_ro("initializer",
                   [](const Variable& variable) { return unless_null(variable.initializer()); })
      .def_prop_ro("read",
                   [](const Variable& variable) -> std::optional<Output> {
                     const Value read = Ledger::record_of(variable).read;
                     if (!read) return std::nullopt;
                     return GraphState::of(variable.graph()).handle(read);
                   })
      .def("set_initializer",
           [](const Variable& variable, const Operation& assignment) {
             Ledger::record_of(variable).initializer =
                 &GraphState::of(variable.graph()).node_of(assignment);
           })
      .def(
          "handle_in",
          [](const Variable& variable, const PythonSession& session) {
            return TensorHandle(handle_in(session.session(), variable));
          },
          nb::call_guard<Unlocked>())
      .def("load", [](const Variable& variable, const PythonSession& session, nb::handle value) {
        const Tensor tensor = to_tensor(value, variable.dtype());
        const Unlocked unlocked;
        variable.load(session.session(), tensor);
      });

  module.def("make_variable", [](Workspace& graph, std::string_view name, bool trainable,
                                 bool use_resource, nb::handle initial_value) {
    return graph.build([&] {
      return make_variable(graph.graph(), name,
                           {.trainable = trainable, .use_resource = use_resource},
                           [&] { return nb::cast<Output>(graph.call(initial_value)); });
    });
  });
  module.def("find_variable", [](Workspace& graph, std::string_view name) {
    return graph.build([&] { return find_variable(graph.graph(), name); });
  });
  module.def(
      "find_shared",
      [](Workspace& graph, const std::string& name, int reuse, const Shape& shape, DType dtype) {
        return graph.build([&] {
          return find_shared(graph.graph(), name, static_cast<Reuse>(reuse), shape, dtype);
        });
      },
      "graph"_a, "name"_a, "reuse"_a, "shape"_a.none(), "dtype"_a);
  module.def("share_as", [](Workspace& graph, const std::string& name, const Variable& variable) {
    graph.build([&] { share_as(name, variable); });
  });
}

void bind_initializers(nb::module_& module) {
  module.def(
      "variance_scaling",
      [](Workspace& graph, const Shape& shape, DType dtype, initializers::Seed seed, double scale,
         int fan, int distribution) {
        return graph.build([&] {
          return initializers::variance_scaling(
              scale, static_cast<initializers::Fan>(fan),
              static_cast<initializers::Distribution>(distribution), seed)(shape, dtype);
        });
      },
      "graph"_a, "shape"_a, "dtype"_a, "seed"_a.none(), "scale"_a, "fan"_a, "distribution"_a);
  module.def(
      "orthogonal",
      [](Workspace& graph, const Shape& shape, DType dtype, initializers::Seed seed, double gain) {
        return graph.build([&] { return initializers::orthogonal(gain, seed)(shape, dtype); });
      },
      "graph"_a, "shape"_a, "dtype"_a, "seed"_a.none(), "gain"_a);
}

// `rule(name, operation, dys)` stands in for the ops, and the `_gradient_op_type`s, in
// `overridden`.
GradientOverride override_with(Workspace& graph, const std::vector<std::string>& overridden,
                               nb::handle rule) {
  return [&graph, rule, names = std::set(overridden.begin(), overridden.end())](
             Node& node, Backprop& backprop) -> std::optional<Grads> {
    const auto name = node.attrs().get_or<std::string>("_gradient_op_type", node.type());
    if (!names.contains(name)) return std::nullopt;
    GraphState& state = graph.state();
    std::vector<Output> dys;
    for (const Value& dy : backprop.dys()) dys.push_back(state.handle(dy));
    Grads grads;
    const nb::object results = graph.call(rule, name, state.handle(node), dys);
    for (const GradientParts& parts : nb::cast<std::vector<GradientParts>>(results)) {
      Values values = state.values_of(parts);
      values.resize(3);
      grads.emplace_back(values[0], values[1], values[2]);
    }
    return grads;
  };
}

std::vector<GradientParts> add_gradients(Workspace& graph, const std::vector<Output>& ys,
                                         const std::vector<Output>& xs,
                                         const std::vector<std::optional<Output>>& initial,
                                         const std::vector<Output>& stop,
                                         const std::vector<std::string>& overridden,
                                         nb::handle rule) {
  GradientOptions options{.stop = stop};
  for (const auto& dy : initial) options.initial.push_back(dy.value_or(Output()));
  const GradientOverride other_rules = override_with(graph, overridden, rule);
  return graph.build([&] {
    BuildContext::innermost().gradient_override = overridden.empty() ? nullptr : &other_rules;
    std::vector<GradientParts> results;
    try {
      for (const SparseGradient& gradient : sparse_gradients(ys, xs, options)) {
        results.push_back(parts_of(gradient));
      }
    } catch (const Error& error) {
      if (error.code() != Code::kNotFound) throw;
      PyErr_SetString(PyExc_LookupError, error.what());
      throw nb::python_error();
    }
    return results;
  });
}

Optimizer make_optimizer(std::string_view kind, bool variant, double initial_accumulator) {
  if (kind == "GradientDescent") return Optimizer::sgd(0);
  if (kind == "Momentum") return Optimizer::momentum(0, 0, {.use_nesterov = variant});
  if (kind == "Adagrad") return Optimizer::adagrad(0, {initial_accumulator});
  if (kind == "Adadelta") return Optimizer::adadelta(0);
  if (kind == "RMSProp") return Optimizer::rms_prop(0, {.centered = variant});
  if (kind == "Adam") return Optimizer::adam();
  require(kind == "Ftrl", "there is no optimizer named '{}'", kind);
  return Optimizer::ftrl(0, {.initial_accumulator = initial_accumulator});
}

// `scalars` are the rate and the other settings, in the order in which the Apply op takes them.
Operation apply_gradients(const Optimizer& optimizer, Workspace& graph,
                          const std::vector<std::variant<Output, double>>& scalars,
                          const std::vector<std::pair<GradientParts, Variable>>& pairs,
                          const std::optional<Variable>& step, std::string_view name) {
  OptimizerState& state = OptimizerState::of(optimizer);
  size_t next = 0;
  for (std::vector<Input>* inputs : {&state.before_gradient, &state.after_gradient}) {
    for (Input& input : *inputs) {
      input = std::visit([](const auto& scalar) { return Input(scalar); }, scalars.at(next++));
    }
  }
  std::copy_n(state.before_gradient.begin() + (state.powers_of.empty() ? 0 : 1),
              state.powers_of.size(), state.powers_of.begin());
  std::vector<train::VariableGradient> gradients;
  for (const auto& [parts, variable] : pairs) gradients.push_back({from_parts(parts), variable});
  return graph.build([&] { return state.apply(gradients, step, name); });
}

void bind_optimizer(nb::module_& module) {
  nb::class_<Optimizer>(module, "Optimizer")
      .def("__init__",
           [](Optimizer* self, std::string_view kind, const std::string& name, bool variant,
              double initial_accumulator) {
             new (self) Optimizer(make_optimizer(kind, variant, initial_accumulator));
             OptimizerState::of(*self).name = name;
           })
      .def("apply", apply_gradients, "graph"_a, "scalars"_a, "pairs"_a, "step"_a.none(), "name"_a)
      .def("slot", &Optimizer::slot)
      .def("variables", &Optimizer::variables)
      .def("slot_names", [](const Optimizer& optimizer) {
        std::vector<std::string> names;
        for (const auto& slot : OptimizerState::of(optimizer).slots) names.push_back(slot.name);
        return names;
      });
}

}  // namespace

void bind_training(nb::module_& module) {
  bind_variables(module);
  bind_initializers(module);
  bind_optimizer(module);
  module.def("gradients", add_gradients);
}

}  // namespace tailrace::python
