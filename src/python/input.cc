// What input pipelines need: functions made of graphs, and TFRecord files.

#include "formats/records.h"
#include "graph/to_function.h"
#include "python/workspace.h"

namespace tailrace::python {
namespace {

LooseFunction make_function(Workspace& graph, const std::string& name,
                            const std::vector<Output>& inputs, const std::vector<Output>& outputs) {
  return graph.build([&] {
    const GraphState& state = graph.state();
    return to_function(state, {.name = name,
                               .append_hash = true,
                               .inputs = state.values_of(inputs),
                               .outputs = state.values_of(outputs)});
  });
}

// For a placeholder that stands for a handle of another graph.
void copy_contents(Workspace& graph, const Output& placeholder, const Output& original) {
  const auto contents = GraphState::of(original.operation).value_of(original).fact().contents;
  graph.build(
      [&] { graph.state().node_of(placeholder.operation).outputs.at(0).contents = contents; });
}

}  // namespace

void bind_input(nb::module_& module) {
  nb::class_<LooseFunction>(module, "Function")
      .def_prop_ro("name", &LooseFunction::name)
      .def("add_to", [](const LooseFunction& function, Workspace& graph) {
        graph.build([&] { function.add_to(graph.state().library()); });
      });
  module.def("make_function", make_function);
  module.def("copy_contents", copy_contents);

  // The GIL guards it.
  nb::class_<RecordReader>(module, "RecordReader")
      .def("__init__",
           [](RecordReader* self, const nb::bytes& path, std::string_view compression) {
             new (self) RecordReader(std::string(view_of(path)), parse_compression(compression));
           })
      .def("next", [](RecordReader& reader) -> nb::object {
        const std::optional<std::string> record = reader.next();
        return record ? nb::object(bytes_of(*record)) : nb::none();
      });
  module.def("framed_record", [](const nb::bytes& record) {
    std::string framed;
    append_record(framed, view_of(record));
    return bytes_of(framed);
  });
}

}  // namespace tailrace::python
