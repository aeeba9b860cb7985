// Graphs, their operations and tensors, and the scopes under which they are built.

#include "formats/graphviz.h"
#include "graph/added_op.h"
#include "graph/import.h"
#include "graph/linker.h"
#include "graph/registry.h"
#include "graph/serialized.h"
#include "model/drawing.h"
#include "model/editing.h"
#include "python/arrays.h"
#include "python/attrs.h"
#include "python/workspace.h"
#include "tailrace/control_flow.h"

namespace tailrace::python {
namespace {

// In Python, as in files, a reference's dtype is that of its value plus this.
constexpr int kReferenceOffset = 100;

Node& node_of(const Operation& operation) { return GraphState::of(operation).node_of(operation); }
const Fact& fact_of(const Output& output) {
  return node_of(output.operation).outputs.at(output.index);
}

// It stays the same while the graph lives.
std::uintptr_t key_of(const Operation& operation) {
  return reinterpret_cast<std::uintptr_t>(&node_of(operation));
}

bool is_removed(const Operation& operation) {
  try {
    node_of(operation);
    return false;
  } catch (const Error&) {
    return true;
  }
}

void bind_handles(nb::module_& module) {
  nb::class_<Operation>(module, "Operation")
      .def_prop_ro("key", key_of)
      .def_prop_ro("is_removed", is_removed)
      .def_prop_ro("name", &Operation::name)
      .def_prop_ro("type", &Operation::type)
      .def_prop_ro("device", &Operation::device)
      .def_prop_ro("inputs", &Operation::inputs)
      .def_prop_ro("control_inputs", &Operation::control_inputs)
      .def_prop_ro("outputs", &Operation::outputs)
      .def("attrs",
           [](const Operation& operation) {
             nb::dict attrs;
             for (const auto& [name, value] : operation.attrs())
               attrs[nb::cast(name)] = from_attr(value)[1];
             return attrs;
           })
      .def("node_def",
           [](const Operation& operation) { return bytes_of(serialized(node_of(operation))); })
      .def("attr", [](const Operation& operation, std::string_view name) -> nb::object {
        const Attr* attr = operation.attrs().find(name);
        if (attr == nullptr) return nb::none();
        return from_attr(*attr);
      });

  nb::class_<Output>(module, "Output")
      .def_prop_ro("operation", [](const Output& output) { return output.operation; })
      .def_ro("index", &Output::index)
      .def_prop_ro("dtype",
                   [](const Output& output) {
                     return static_cast<int>(output.dtype()) +
                            (output.is_reference() ? kReferenceOffset : 0);
                   })
      .def_prop_ro("name", &Output::name)
      .def_prop_ro("dtype_name", [](const Output& output) { return to_string(output.dtype()); })
      .def_prop_ro("shape", &Output::shape)
      .def("known_value",
           [](const Output& output) {
             const Tensor& value = fact_of(output).value;
             return value && !kHandles.has(value.dtype()) ? to_numpy(value) : nb::none();
           })
      .def("as_shape", [](const Output& output) { return fact_of(output).as_partial_shape(); });
}

void bind_scopes(nb::module_& module) {
  nb::class_<BuildContext>(module, "Scopes")
      .def_rw("name_scope", &BuildContext::name_scope)
      .def_rw("variable_scope", &BuildContext::variable_scope)
      .def_rw("device", &BuildContext::device)
      .def_prop_ro("is_in_flow", [](const BuildContext& scopes) { return scopes.flow != nullptr; })
      .def_prop_ro("is_in_loop",
                   [](const BuildContext& scopes) { return loop_around(scopes.flow) != nullptr; })
      .def("copy", [](const BuildContext& scopes) { return scopes; })
      .def("add_controls",
           [](BuildContext& scopes, const std::vector<Operation>& operations) {
             for (const Operation& operation : operations) {
               scopes.controls.push_back(&GraphState::of(scopes.graph).node_of(operation));
             }
           })
      .def("clear_controls",
           [](BuildContext& scopes) {
             scopes.controls.clear();
             scopes.flow = nullptr;
             scopes.recall = nullptr;
           })
      .def("restore_controls", [](BuildContext& scopes, const BuildContext& saved) {
        scopes.controls = saved.controls;
        scopes.flow = saved.flow;
        scopes.recall = saved.recall;
      });
}

Operation add_operation(Workspace& self, std::string_view type, const nb::list& inputs,
                        const nb::dict& attrs, std::string_view name) {
  return self.build([&] {
    std::vector<Input> arguments;
    for (const nb::handle input : inputs) {
      if (nb::isinstance<Output>(input)) {
        arguments.emplace_back(nb::cast<Output>(input));
      } else {
        arguments.emplace_back(nb::cast<Outputs>(input));
      }
    }
    return build(type, arguments, to_attrs(type, attrs), name);
  });
}

Outputs add_cond(Workspace& self, const Output& predicate, nb::handle if_true, nb::handle if_false,
                 std::string_view name) {
  return self.build([&] {
    return cond(
        predicate, [&] { return nb::cast<Outputs>(self.call(if_true)); },
        [&] { return nb::cast<Outputs>(self.call(if_false)); }, name);
  });
}

Outputs add_loop(Workspace& self, nb::handle condition, nb::handle body, const Outputs& initial,
                 const std::vector<Shape>& invariants, const std::string& name) {
  return self.build([&] {
    return while_loop(
        [&](const Outputs& state) { return nb::cast<Output>(self.call(condition, state)); },
        [&](const Outputs& state) { return nb::cast<Outputs>(self.call(body, state)); },
        {initial.begin(), initial.end()}, {invariants, name});
  });
}

// Gives the tensors and the operations among `wanted`, and the keys that the GraphDef lacks.
nb::tuple import_graph_def(Workspace& self, const nb::bytes& graph_def, const std::string& prefix,
                           const std::map<std::string, Output>& input_map,
                           const std::vector<std::string>& wanted) {
  return self.build([&] {
    ImportRequest request{
        .prefix = prefix, .default_device = self.scopes().device, .uniquify_names = true};
    request.control_inputs = self.scopes().controls;
    for (const auto& [name, output] : input_map) {
      const TensorName parts(name);
      const Value value = self.state().value_of(output);
      if (name.starts_with('^')) {
        request.control_map[name.substr(1)] = value.node;
      } else {
        request.input_map[{std::string(parts.node), parts.index.value_or(0)}] = value;
      }
    }
    for (const std::string& name : wanted) {
      if (const TensorName parts(name); parts.index) {
        request.wanted_outputs.emplace_back(parts.node, *parts.index);
      } else {
        request.wanted_nodes.push_back(name);
      }
    }
    const Imported found = import_into(self.state(), view_of(graph_def), request);
    Outputs outputs;
    std::vector<Operation> operations;
    for (const Value& output : found.outputs) outputs.push_back(self.state().handle(output));
    for (Node* node : found.nodes) operations.push_back(self.state().handle(*node));
    return nb::make_tuple(outputs, operations, found.unused_keys);
  });
}

std::vector<std::string> names_of(const std::vector<const OpType*>& ops) {
  std::vector<std::string> names;
  for (const OpType* op : ops) names.push_back(op->name());
  return names;
}

nb::object origin_of(Workspace& self, const Operation& operation) {
  const Workspace::Origin* origin = self.origin_of(node_of(operation));
  if (origin == nullptr) return nb::none();
  return nb::make_tuple(origin->code.attr("co_filename"), origin->line,
                        origin->code.attr("co_name"));
}

void bind_workspace(nb::module_& module) {
  nb::class_<Workspace>(module, "Graph")
      .def(nb::init<>())
      .def_prop_ro("scopes", &Workspace::scopes, nb::rv_policy::reference_internal)
      .def_prop_ro("size", [](const Workspace& self) { return self.state().nodes().size(); })
      .def("add", add_operation)
      .def("cond", add_cond)
      .def("while_loop", add_loop)
      .def("origin_of", origin_of)
      .def("claim_name",
           [](Workspace& self, const std::string& name) {
             return self.build([&] { return Ledger::of(self.state()).claim_name(name); });
           })
      .def("release_name",
           [](Workspace& self, const std::string& name) {
             self.build([&] { Ledger::of(self.state()).release_name(name); });
           })
      .def(
          "set_seed",
          [](Workspace& self, std::optional<int64_t> seed) {
            self.build([&] { Ledger::of(self.state()).seed = seed; });
          },
          "seed"_a.none())
      .def(
          "next_seeds",
          [](Workspace& self, std::optional<int64_t> seed) {
            return self.build([&] { return Ledger::of(self.state()).next_seeds(seed); });
          },
          "seed"_a.none())
      .def(
          "refine_shape",
          [](Workspace& self, const Output& output, const Shape& shape) {
            self.build([&] { refine_shape(self.graph(), self.state().value_of(output), shape); });
          },
          "output"_a, "shape"_a.none())
      .def("set_device",
           [](Workspace& self, const Operation& operation, const std::string& device) {
             self.build([&] { set_device(self.graph(), node_of(operation), device); });
           })
      .def("set_text_attr",
           [](Workspace& self, const Operation& operation, std::string_view name,
              std::string_view text) {
             self.build([&] { set_attr(self.graph(), node_of(operation), name, Attr(text)); });
           })
      .def("consumers",
           [](Workspace& self, const Output& output) {
             std::vector<Operation> users;
             for (const Consumer& use : self.build([&] { return output.consumers(); })) {
               users.push_back(use.operation);
             }
             return users;
           })
      .def("find",
           [](Workspace& self, std::string_view name) {
             return self.build([&] { return self.graph().find(name); });
           })
      .def("operations",
           [](Workspace& self, size_t first) {
             return self.build([&] {
               std::vector<Operation> operations;
               const Nodes& nodes = self.state().nodes();
               for (size_t i = first; i < nodes.size(); ++i) {
                 operations.push_back(self.state().handle(*nodes[i]));
               }
               return operations;
             });
           })
      .def("remove",
           [](Workspace& self, const std::vector<Operation>& operations, bool with_users) {
             self.build([&] {
               require(!Building(self.graph()).is_inside_flow(),
                       "nothing can be removed from inside a cond or a loop");
               remove(operations, with_users ? Users::kRemove : Users::kRefuse);
             });
           })
      .def("to_dot",
           [](Workspace& self, int depth) {
             return self.build([&] { return to_dot(self.graph(), depth); });
           })
      .def("to_svg",
           [](Workspace& self) {
             const nb::gil_scoped_release released;
             return render_dot(to_dot(self.graph()), "svg");
           })
      .def("to_graph_def",
           [](Workspace& self, bool as_text) {
             return bytes_of(self.build([&] {
               return as_text ? self.graph().to_graph_def_text() : self.graph().to_graph_def();
             }));
           })
      .def("import_graph_def", import_graph_def);
}

}  // namespace

void bind_graphs(nb::module_& module) {
  bind_handles(module);
  bind_scopes(module);
  bind_workspace(module);
  module.def("describe_op", describe_op);
  module.def("op_names", [] { return names_of(public_ops()); });
  module.def("load_plugin", [](const std::string& path) { return names_of(load_ops(path)); });
}

}  // namespace tailrace::python
