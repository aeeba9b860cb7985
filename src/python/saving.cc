// Checkpoints, MetaGraphs, SavedModels and event files.

#include "base/file.h"
#include "formats/checkpoint.h"
#include "formats/events.h"
#include "formats/message.h"
#include "model/meta_graph.h"
#include "model/saver.h"
#include "python/arrays.h"
#include "python/sessions.h"
#include "python/workspace.h"
#include "tailrace/meta_graph.pb.h"

namespace tailrace::python {
namespace {

namespace fs = std::filesystem;

using Unlocking = nb::call_guard<Unlocked>;
using Item = std::variant<Variable, Output, Operation, nb::bytes>;
using Collections = std::map<std::string, std::vector<Item>>;
using Tensors = std::map<std::string, Output>;

struct ParsedMetaGraph {
  MetaGraph meta;
};

// Python's collections may hold any object, so Python keeps them, and hands over what a file can
// hold before an export or a removal, and takes what an import has added.
void set_collections(Workspace& graph, const Collections& collections) {
  graph.build([&] {
    Ledger::of(graph.state()).collections.clear();
    for (const auto& [key, items] : collections) {
      const auto add = [&, &key = key]<class T>(const T& item) {
        if constexpr (std::is_same_v<T, nb::bytes>) {
          add_to_collection(graph.graph(), key, std::string(view_of(item)));
        } else {
          add_to_collection(graph.graph(), key, item);
        }
      };
      for (const Item& item : items) std::visit(add, item);
    }
  });
}

Collections collections_of(const Workspace& graph) {
  Collections collections;
  for (const auto& entry : Ledger::of(graph.state()).collections) {
    const auto add = [&]<class T>(const T& item) {
      if constexpr (std::is_same_v<T, std::string>) {
        collections[entry.first].emplace_back(bytes_of(item));
      } else {
        collections[entry.first].emplace_back(item);
      }
    };
    for (const CollectionItem& item : get_collection(graph.graph(), entry.first)) {
      std::visit(add, item);
    }
  }
  return collections;
}

void bind_checkpoints(nb::module_& module) {
  nb::class_<Checkpoint>(module, "Checkpoint")
      .def(nb::init<std::string>(), Unlocking())
      .def("entries",
           [](const Checkpoint& checkpoint) {
             nb::dict entries;
             for (const auto& [name, entry] : checkpoint.entries()) {
               entries[nb::cast(name)] = nb::make_tuple(entry.dtype, entry.shape);
             }
             return entries;
           })
      .def("read", [](const Checkpoint& checkpoint, std::string_view name) {
        return to_numpy(checkpoint.read(name));
      });
  module.def(
      "save",
      [](const PythonSession& session, const NamedVariables& variables, const std::string& prefix) {
        write_variables(session.session(), variables, prefix);
      },
      Unlocking());
  module.def(
      "restore",
      [](const PythonSession& session, const NamedVariables& variables, const std::string& prefix) {
        Saver(variables).restore(session.session(), prefix);
      },
      Unlocking());
  module.def("read_checkpoint_list", [](const fs::path& file) {
    const CheckpointList list = read_checkpoint_list(file);
    return std::pair(list.latest, list.all);
  });
  module.def("write_checkpoint_list", [](const fs::path& file, const std::string& latest,
                                         const std::vector<std::string>& all) {
    write_checkpoint_list(file, {latest, all});
  });
  module.def("latest_checkpoint_in", latest_checkpoint_in);
  module.def("checkpoint_exists", checkpoint_exists);
  module.def("delete_checkpoint", delete_checkpoint);
  module.def("write_file", [](const fs::path& file, const nb::bytes& contents) {
    write_file(file, view_of(contents));
  });
}

Collections import_into(const ParsedMetaGraph& self, Workspace& graph, const std::string& prefix,
                        const Tensors& input_map) {
  return graph.build([&] {
    Ledger::of(graph.state()).collections.clear();
    import_meta_graph(self.meta, graph.graph(), {prefix, input_map});
    return collections_of(graph);
  });
}

nb::tuple saved_in(const ParsedMetaGraph& self, Workspace& graph) {
  return graph.build([&] {
    const Saver saver = saver_of(*self.meta, graph.graph());
    return nb::make_tuple(SaverAccess::variables(saver, graph.graph()),
                          SaverAccess::options(saver).max_to_keep);
  });
}

void bind_meta_graphs(nb::module_& module) {
  nb::class_<ParsedMetaGraph>(module, "MetaGraph")
      .def_static(
          "from_bytes",
          [](const nb::bytes& bytes) { return ParsedMetaGraph{parse_meta_graph(view_of(bytes))}; })
      .def_static("from_file",
                  [](const fs::path& file) { return ParsedMetaGraph{read_meta_graph(file)}; })
      .def_static("from_saved_model",
                  [](const fs::path& folder, const std::vector<std::string>& tags) {
                    return ParsedMetaGraph{read_saved_model(folder, tags)};
                  })
      .def("to_bytes", [](const ParsedMetaGraph& self) { return bytes_of(to_bytes(*self.meta)); })
      .def("saver_def",
           [](const ParsedMetaGraph& self) { return bytes_of(serialize(self.meta->saver_def())); })
      .def("saved_in", saved_in)
      .def("import_into", import_into)
      .def(
          "start",
          [](const ParsedMetaGraph& self, const fs::path& folder, const PythonSession& session) {
            start_saved_model(*self.meta, folder, session.session());
          },
          Unlocking());
  module.def("set_collections", set_collections);
  module.def("add_saver_operations",
             [](Workspace& graph, const NamedVariables& variables, int kept) {
               return bytes_of(graph.build(
                   [&] { return add_saver_operations(graph.graph(), Saver(variables, {kept})); }));
             });
  module.def("meta_graph_bytes", [](Workspace& graph, const nb::bytes& saver_def) {
    return bytes_of(
        graph.build([&] { return meta_graph_bytes(graph.graph(), view_of(saver_def)); }));
  });
  module.def(
      "freeze",
      [](const PythonSession& session, const std::vector<Output>& outputs) {
        return Workspace(freeze(session.session(), outputs));
      },
      Unlocking());
}

void export_model(const PythonSession& session, const fs::path& folder,
                  const std::map<std::string, std::pair<Tensors, Tensors>>& sides,
                  const std::vector<std::string>& tags, const std::vector<Output>& assets,
                  const std::optional<Operation>& init_op) {
  std::map<std::string, Signature> signatures;
  for (const auto& [name, both] : sides) signatures[name] = {both.first, both.second};
  export_saved_model(session.session(), folder, signatures,
                     {tags, assets, init_op.value_or(Operation())});
}

void bind_events(nb::module_& module) {
  nb::class_<EventWriter>(module, "EventWriter")
      .def(nb::init<const std::string&, std::string_view>())
      .def("add_graph", [](EventWriter& writer, const nb::bytes& graph_def,
                           int64_t step) { writer.add_graph(view_of(graph_def), step); })
      .def("add_summary", [](EventWriter& writer, const nb::bytes& summary,
                             int64_t step) { writer.add_summary(view_of(summary), step); })
      .def("add_event",
           [](EventWriter& writer, const nb::bytes& event) { writer.add_event(view_of(event)); })
      .def("flush", &EventWriter::flush);
}

}  // namespace

void bind_saving(nb::module_& module) {
  bind_checkpoints(module);
  bind_meta_graphs(module);
  bind_events(module);
  module.def("export_saved_model", export_model, "session"_a, "folder"_a, "signatures"_a, "tags"_a,
             "assets"_a, "init_op"_a.none(), Unlocking());
}

}  // namespace tailrace::python
