// Writing MetaGraphs and SavedModels.

#include <algorithm>

#include "base/atomic_folder.h"
#include "base/file.h"
#include "formats/message.h"
#include "formats/tensor_proto.h"
#include "model/meta_collections.h"
#include "model/saver.h"
#include "model/variables.h"
#include "ops/state/variable.h"
#include "runtime/session_state.h"
#include "tailrace/meta_graph.pb.h"

namespace tailrace {
namespace {

namespace fs = std::filesystem;

// TensorFlow saves and restores by running these.
void add_saver_operations(Building& building, const NamedVariables& variables,
                          proto::SaverDef& saver) {
  while (building.graph.is_scope_used(building.open_scope("save"))) building.open_scope("");
  const Output file =
      build("PlaceholderWithDefault", {"model"}, {{"shape", Shape()}}, "Const").output();
  std::vector<String> names;
  std::vector<DType> dtypes;
  std::vector<Output> values;
  for (const auto& [name, variable] : variables) {
    names.emplace_back(name);
    dtypes.push_back(variable.dtype());
    values.push_back(variable.is_resource() ? variable.value() : variable.handle());
  }
  const Tensor keys = Tensor::vector(names);
  const Tensor whole_slices(kString, keys.shape());
  const Operation restore = build("RestoreV2", {file, keys, whole_slices}, {{"dtypes", dtypes}});
  std::vector<Operation> assignments;
  for (const auto& [name, variable] : variables) {
    assignments.push_back(
        build(variable.is_resource() ? "AssignVariableOp" : "Assign",
              {variable.handle(), restore.output(static_cast<int>(assignments.size()))}));
  }
  saver.set_filename_tensor_name(file.name());
  saver.set_restore_op_name(group(assignments, "restore_all").name());
  const ControlDependencies saved({build("SaveV2", {file, keys, whole_slices, values})});
  saver.set_save_tensor_name(build("Identity", {file}, {}, "control_dependency").output().name());
  saver.set_version(proto::SaverDef::V2);
}

// `add_more` may add operations that only the export needs.
proto::MetaGraphDef make_meta_graph(const Graph& graph, const NamedVariables& variables,
                                    FunctionRef<void(proto::MetaGraphDef&)> add_more) {
  Building building(graph, nullptr);
  building.context = {graph};
  const size_t size_before = building.graph.nodes().size();
  proto::MetaGraphDef meta;
  try {
    export_collections(graph, meta);
    add_more(meta);
    if (!variables.empty()) add_saver_operations(building, variables, *meta.mutable_saver_def());
    building.graph.export_to(*meta.mutable_graph_def());
  } catch (...) {
    building.undo_since(size_before);
    throw;
  }
  building.undo_since(size_before);
  const std::string& scope = building.context.name_scope;
  building.ledger.release_name(scope.substr(0, scope.find('/')));
  return meta;
}

void describe(const Output& tensor, proto::TensorInfo& info) {
  info.set_name(tensor.name());
  info.set_dtype(static_cast<proto::DataType>(tensor.dtype()));
  to_proto(tensor.shape(), *info.mutable_tensor_shape());
}

void add_signatures(const Graph& graph, const std::map<std::string, Signature>& signatures,
                    proto::MetaGraphDef& meta) {
  for (const auto& [name, signature] : signatures) {
    proto::SignatureDef& definition = (*meta.mutable_signature_def())[name];
    definition.set_method_name("tensorflow/serving/predict");
    for (const auto& [key, input] : signature.inputs) {
      GraphState::of(graph).value_of(input);  // Checks that it is this graph's.
      describe(input, (*definition.mutable_inputs())[key]);
    }
    for (const auto& [key, output] : signature.outputs) {
      GraphState::of(graph).value_of(output);
      describe(output, (*definition.mutable_outputs())[key]);
    }
    for (const auto& [key, value] : signature.defaults) {
      to_proto(value, (*definition.mutable_defaults())[key]);
    }
  }
}

void add_assets(const std::vector<Output>& assets, const fs::path& folder,
                proto::MetaGraphDef& meta) {
  for (const Output& asset : assets) {
    require(asset.operation.type() == "Const" && asset.dtype() == kString,
            "the asset '{}' must be a string constant", asset.name());
    const fs::path source = asset.operation.attrs().get<Tensor>("value").item<String>().str();
    std::string name = source.filename();
    for (int suffix = 1; is_file(folder / "assets" / name); ++suffix) {
      name = fmt::format("{}_{}", source.filename().native(), suffix);
    }
    write_file(folder / "assets" / name, read_file(source));
    proto::AssetFileDef& definition = *meta.add_asset_file_def();
    definition.mutable_tensor_info()->set_name(asset.name());
    definition.set_filename(name);
  }
}

void add_init_op(const Graph& graph, Operation init, proto::MetaGraphDef& meta) {
  if (!init) {
    std::vector<Operation> tables;
    for (const CollectionItem& item : get_collection(graph, collections::kTableInitializers)) {
      if (const auto* operation = std::get_if<Operation>(&item)) tables.push_back(*operation);
    }
    if (tables.empty()) return;
    init = group(tables, "init_all_tables");
  }
  auto& collections = *meta.mutable_collection_def();
  collections.erase("legacy_init_op");
  collections["saved_model_main_op"].Clear();
  collections["saved_model_main_op"].mutable_node_list()->add_value(
      GraphState::of(graph).node_of(init).name);
}

bool has_value(const Session& session, const Variable& variable) {
  if (SessionState::of(session).remote() != nullptr) {
    try {
      return static_cast<bool>(variable.eval(session));
    } catch (const Error& error) {
      if (error.code() != Code::kFailedPrecondition && error.code() != Code::kNotFound) throw;
      return false;
    }
  }
  const Tensor handle = handle_in(session, variable);
  const Store::VariableLock reading(SessionState::of(session).store(), false);
  return variable_in(handle).is_initialized();
}

NamedVariables variables_with_values(const Session& session) {
  NamedVariables variables;
  // A global variable with no value is a mistake, which saving it then names.
  for (const Variable& variable : global_variables(session.graph()))
    variables.emplace(variable.name(), variable);
  for (const Variable& variable : all_variables(session.graph())) {
    if (!variables.contains(variable.name()) && has_value(session, variable)) {
      variables.emplace(variable.name(), variable);
    }
  }
  return variables;
}

}  // namespace

std::string add_saver_operations(const Graph& graph, const Saver& saver) {
  Building building(graph, nullptr);
  building.context.controls.clear();
  proto::SaverDef definition;
  add_saver_operations(building, SaverAccess::variables(saver, graph), definition);
  definition.set_max_to_keep(SaverAccess::options(saver).max_to_keep);
  return serialize(definition);
}

std::string meta_graph_bytes(const Graph& graph, std::string_view saver_def) {
  return serialize(make_meta_graph(graph, {}, [&](proto::MetaGraphDef& meta) {
    if (!saver_def.empty()) parse_binary(saver_def, *meta.mutable_saver_def(), "SaverDef");
  }));
}

void export_meta_graph(const Graph& graph, const fs::path& file, const Saver& saver) {
  proto::MetaGraphDef meta =
      make_meta_graph(graph, SaverAccess::variables(saver, graph), [](proto::MetaGraphDef&) {});
  if (meta.has_saver_def())
    meta.mutable_saver_def()->set_max_to_keep(SaverAccess::options(saver).max_to_keep);
  write_file(file, serialize(meta));
}

void export_saved_model(const Session& session, const fs::path& folder,
                        const std::map<std::string, Signature>& signatures,
                        const ExportOptions& options) {
  check_may_hold_saved_model(folder);
  const Graph graph = session.graph();
  const NamedVariables variables = variables_with_values(session);
  AtomicFolder staged(folder);
  proto::SavedModel model;
  model.set_saved_model_schema_version(1);
  *model.add_meta_graphs() = make_meta_graph(graph, variables, [&](proto::MetaGraphDef& meta) {
    meta.mutable_meta_info_def()->mutable_tags()->Add(options.tags.begin(), options.tags.end());
    add_signatures(graph, signatures, meta);
    add_assets(options.assets, staged.path(), meta);
    add_init_op(graph, options.init_op, meta);
  });
  if (!variables.empty())
    write_variables(session, variables, staged.path() / "variables" / "variables");
  write_file(staged.path() / "saved_model.pb", serialize(model));
  staged.commit();
}

}  // namespace tailrace
