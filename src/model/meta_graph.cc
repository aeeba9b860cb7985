#include "model/meta_graph.h"

#include <algorithm>
#include <set>

#include "base/atomic_folder.h"
#include "base/file.h"
#include "base/file_policy.h"
#include "formats/checkpoint.h"
#include "formats/message.h"
#include "formats/tensor_proto.h"
#include "graph/import.h"
#include "model/build_context.h"
#include "model/meta_collections.h"
#include "model/saver.h"
#include "ops/state/variable.h"
#include "runtime/session_state.h"
#include "tailrace/meta_graph.pb.h"

namespace tailrace {
namespace {

namespace fs = std::filesystem;

constexpr auto kInitSignature = "__saved_model_init_op";

void parse_file(const fs::path& file, google::protobuf::Message& into, std::string_view what) {
  const std::string bytes = read_file(file);
  try {
    require(!bytes.empty(), "the file is empty");
    parse_binary_or_text(bytes, into, what);
  } catch (const Error&) {
    rethrow_within(file.native());
  }
}

std::set<std::string> tags_of(const proto::MetaGraphDef& meta) {
  return {meta.meta_info_def().tags().begin(), meta.meta_info_def().tags().end()};
}

// Files name an operation by itself or by one of its outputs.
Operation operation_of(const Graph& graph, const std::string& name) {
  return graph.operation(name.substr(0, name.find(':')));
}

std::vector<Operation> collected_operations(const proto::MetaGraphDef& meta, const Graph& graph,
                                            const std::string& key) {
  std::vector<Operation> operations;
  if (const auto found = meta.collection_def().find(key); found != meta.collection_def().end()) {
    for (const std::string& name : found->second.node_list().value()) {
      operations.push_back(operation_of(graph, name));
    }
  }
  return operations;
}

// A download cache makes each file of a model a link into one other folder, which is as good as the
// model's own.
std::vector<std::string> own_folders(const fs::path& folder) {
  std::vector<std::string> folders{folder / ""};
  std::error_code absent;
  const fs::path real = fs::canonical(folder / "saved_model.pb", absent);
  if (!absent) folders.push_back(real.parent_path() / "");
  return folders;
}

Feeds asset_paths(const proto::MetaGraphDef& meta, const Graph& graph, const fs::path& folder,
                  const FileGrant& own_files) {
  std::vector<proto::AssetFileDef> assets(meta.asset_file_def().begin(),
                                          meta.asset_file_def().end());
  if (const auto older = meta.collection_def().find("saved_model_assets");
      assets.empty() && older != meta.collection_def().end()) {
    for (const auto& packed : older->second.any_list().value()) {
      parse_binary(packed.value(), assets.emplace_back(), "AssetFileDef");
    }
  }
  Feeds feeds;
  for (const proto::AssetFileDef& asset : assets) {
    const fs::path name = fs::path(asset.filename()).lexically_normal();
    require(name.is_relative() && (name.empty() || *name.begin() != "..") &&
                own_files.covers(folder / "assets" / name, FileUse::kRead),
            "the asset '{}' is outside the model's folder", asset.filename());
    const Output tensor = graph.output(asset.tensor_info().name());
    if (std::ranges::count(feeds, tensor, &Feeds::value_type::first) > 0) continue;
    feeds.emplace_back(tensor, Tensor::scalar((folder / "assets" / name).native()));
  }
  return feeds;
}

void restore(const proto::MetaGraphDef& meta, const std::string& checkpoint, Feeds feeds,
             Session& session, const RunOptions& options) {
  const Graph graph = session.graph();
  feeds.emplace_back(graph.output(meta.saver_def().filename_tensor_name()),
                     Tensor::scalar(checkpoint));
  session.run(feeds, {}, {operation_of(graph, meta.saver_def().restore_op_name())}, options);
}

void add_tensors(const std::string& key, const proto::TensorInfo& info, const Graph& graph,
                 std::map<std::string, Output>& into) {
  if (info.has_coo_sparse()) {
    into[key + "/indices"] = graph.output(info.coo_sparse().indices_tensor_name());
    into[key + "/values"] = graph.output(info.coo_sparse().values_tensor_name());
    into[key + "/dense_shape"] = graph.output(info.coo_sparse().dense_shape_tensor_name());
  } else if (info.has_composite_tensor()) {
    int index = 0;
    for (const proto::TensorInfo& part : info.composite_tensor().components()) {
      add_tensors(fmt::format("{}/{}", key, index++), part, graph, into);
    }
  } else {
    into[key] = graph.output(info.name());
  }
}

}  // namespace

MetaGraph read_saved_model(const fs::path& folder, const std::vector<std::string>& tags) {
  const fs::path binary = folder / "saved_model.pb";
  const fs::path text = folder / "saved_model.pbtxt";
  if (!is_file(binary) && !is_file(text)) {
    fail(Code::kNotFound, "'{}' is not a SavedModel: it has no saved_model.pb or saved_model.pbtxt",
         folder.native());
  }
  const auto model = std::make_shared<proto::SavedModel>();
  parse_file(is_file(binary) ? binary : text, *model, "SavedModel");

  std::set<std::string> wanted(tags.begin(), tags.end());
  if (tags.empty()) {
    wanted = model->meta_graphs_size() == 1 ? tags_of(model->meta_graphs(0))
                                            : std::set<std::string>{"serve"};
  }
  std::vector<std::string> choices;
  for (proto::MetaGraphDef& meta : *model->mutable_meta_graphs()) {
    if (tags_of(meta) == wanted) return std::make_shared<proto::MetaGraphDef>(std::move(meta));
    choices.push_back("{" + joined(tags_of(meta)) + "}");
  }
  fail(Code::kNotFound, "the SavedModel '{}' has no graph with the tags {{{}}}; it has {}",
       folder.native(), joined(wanted), choices.empty() ? "none at all" : joined(choices));
}

MetaGraph read_meta_graph(const fs::path& file) {
  auto meta = std::make_shared<proto::MetaGraphDef>();
  parse_file(file, *meta, "MetaGraphDef");
  require(meta->has_graph_def(), "'{}' is not a MetaGraph: it holds no graph", file.native());
  return meta;
}

MetaGraph parse_meta_graph(std::string_view bytes) {
  auto meta = std::make_shared<proto::MetaGraphDef>();
  parse_binary(bytes, *meta, "MetaGraphDef");
  return meta;
}

std::string to_bytes(const proto::MetaGraphDef& meta) { return serialize(meta); }

void import_meta_graph(const MetaGraph& meta, const Graph& graph, const ImportOptions& options) {
  GraphState& state = GraphState::of(graph);
  const auto lock = state.lock();
  const auto is_taken = [&](const proto::NodeDef& node) {
    return state.find(node.name()) != nullptr;
  };
  if (options.prefix.empty() && options.input_map.empty() &&
      std::ranges::any_of(meta->graph_def().node(), is_taken)) {
    import_into(state, serialize(meta->graph_def()), {.uniquify_names = true});
  } else {
    state.import(std::make_shared<proto::GraphDef>(std::move(*meta->mutable_graph_def())), options);
  }
  if (!options.prefix.empty()) put_under(options.prefix + "/", *meta);
  import_collections(*meta, graph);
}

Saver saver_of(const proto::MetaGraphDef& meta, const Graph& graph) {
  const Building building(graph);
  // The names in the checkpoint are those that the MetaGraph's own restore ops read.
  std::map<std::string, Variable> variables;
  const Node* restore = building.graph.find(meta.saver_def().restore_op_name());
  for (std::vector<const Node*> pending(restore != nullptr ? 1 : 0, restore); !pending.empty();) {
    const Node& node = *pending.back();
    pending.pop_back();
    if (node.role() == Role::kNoOp)
      pending.insert(pending.end(), node.controls.begin(), node.controls.end());
    if (!node.op->has(kInitializes) || node.op->defect() ||
        node.inputs[0].node->role() != Role::kVariable)
      continue;
    Value source = node.inputs[1];
    while (source.node->role() == Role::kIdentity) source = source.node->inputs[source.index];
    if (!source.node->type().starts_with("Restore") || source.node->op->defect()) continue;
    const Tensor& names = source.node->inputs[1].fact().value;
    if (names.size() <= source.index) continue;
    variables.emplace(names.data<String>()[source.index].str(),
                      building.ledger.handle(building.ledger.record_of(*node.inputs[0].node)));
  }
  return variables.empty() ? Saver() : Saver(variables, {meta.saver_def().max_to_keep()});
}

Saver import_meta_graph(Graph& graph, const fs::path& file) {
  const MetaGraph meta = read_meta_graph(file);
  import_meta_graph(meta, graph, {});
  return saver_of(*meta, graph);
}

std::vector<Operation> init_operations_of(const proto::MetaGraphDef& meta, const Graph& graph) {
  if (const auto found = meta.signature_def().find(kInitSignature);
      found != meta.signature_def().end()) {
    std::vector<Operation> operations;
    for (const auto& [key, info] : found->second.outputs()) {
      operations.push_back(operation_of(graph, info.name()));
    }
    return operations;
  }
  std::vector<Operation> main = collected_operations(meta, graph, "saved_model_main_op");
  return main.empty() ? collected_operations(meta, graph, "legacy_init_op") : main;
}

void start_saved_model(const proto::MetaGraphDef& meta, const fs::path& folder, Session& session,
                       const RunOptions& options) {
  const Graph graph = session.graph();
  const FileGrant own_files(FileUse::kRead, own_folders(folder));
  const Feeds assets = asset_paths(meta, graph, folder, own_files);
  const std::string checkpoint = folder / "variables" / "variables";
  if (meta.has_saver_def() && is_file(checkpoint + ".index")) {
    restore(meta, checkpoint, assets, session, options);
  }
  const std::vector<Operation> init = init_operations_of(meta, graph);
  if (!init.empty()) session.run(assets, {}, init, options);
}

void fill_tables(const proto::MetaGraphDef& meta, const fs::path& folder, Session& session) {
  const Graph graph = session.graph();
  const FileGrant own_files(FileUse::kRead, own_folders(folder));
  const Feeds assets = asset_paths(meta, graph, folder, own_files);
  for (const Operation& initializer : collected_operations(meta, graph, "table_initializer")) {
    try {
      session.run(assets, {}, {initializer});
    } catch (const Error&) {
      continue;
    }
  }
}

void check_may_hold_saved_model(const fs::path& folder) {
  std::error_code absent;
  if (fs::exists(folder, absent) && !(fs::is_directory(folder) && fs::is_empty(folder)) &&
      !is_file(folder / "saved_model.pb") && !is_file(folder / "saved_model.pbtxt")) {
    fail(Code::kAlreadyExists, "'{}' exists and is not a SavedModel, so it is not replaced",
         folder.native());
  }
}

void save_again(const proto::MetaGraphDef& meta, const fs::path& source, Session& session,
                const fs::path& folder) {
  check_may_hold_saved_model(folder);
  AtomicFolder staged(folder);
  std::vector<fs::path> files;
  for (const fs::directory_entry& file : fs::recursive_directory_iterator(source)) {
    if (file.is_regular_file()) files.push_back(file.path().lexically_relative(source));
  }
  const FileGrant own_files(FileUse::kRead, own_folders(source));
  for (const fs::path& file : files) {
    // The fingerprint covers the variables too.
    const bool is_kept = file.stem() == "saved_model" || file == "keras_metadata.pb" ||
                         *file.begin() == "assets" || *file.begin() == "assets.extra";
    if (!is_kept) continue;
    require(own_files.covers(source / file, FileUse::kRead),
            "'{}' leads outside the model's folder", (source / file).native());
    write_file(staged.path() / file, read_file(source / file));
  }
  if (meta.has_saver_def()) {
    const Graph graph = session.graph();
    const std::string prefix = staged.path() / "variables" / "variables";
    const FileGrant new_files(FileUse::kWrite, {staged.path() / ""});
    session.run({{graph.output(meta.saver_def().filename_tensor_name()), Tensor::scalar(prefix)}},
                {graph.output(meta.saver_def().save_tensor_name())});
  }
  staged.commit();
}

void start_meta_graph(const proto::MetaGraphDef& meta, const std::string& checkpoint,
                      Session& session) {
  const FileGrant own_files(FileUse::kRead, {stem_of_checkpoint(checkpoint)});
  if (!checkpoint.empty() && meta.has_saver_def()) {
    restore(meta, checkpoint, {}, session, {});
  } else if (!checkpoint.empty()) {
    restore_by_name(checkpoint, session);
  }
  session.run({}, {}, collected_operations(meta, session.graph(), "table_initializer"));
}

void restore_by_name(const std::string& checkpoint, Session& session) {
  const Checkpoint saved(checkpoint);
  SessionState& state = SessionState::of(session);
  const FileGrant own_files(FileUse::kRead, {stem_of_checkpoint(checkpoint)});
  const auto lock = state.graph().lock();
  for (const auto& node : state.graph().nodes()) {
    if (node->role() != Role::kVariable || !saved.entries().contains(node->name)) continue;
    Tensor value;
    state.as_run([&] { value = saved.read(node->name); });
    const Tensor handle = run_once(*node->op, {}, &state.store(), node->name)[0];
    const Store::VariableLock writing(state.store(), true);
    variable_in(handle).assign(std::move(value));
  }
}

std::map<std::string, Signature> signatures_of(const proto::MetaGraphDef& meta,
                                               const Graph& graph) {
  std::map<std::string, Signature> signatures;
  for (const auto& [name, definition] : meta.signature_def()) {
    if (name.starts_with("__saved_model_")) continue;
    Signature signature;
    try {
      for (const auto& [key, info] : definition.inputs()) {
        add_tensors(key, info, graph, signature.inputs);
      }
      for (const auto& [key, info] : definition.outputs()) {
        add_tensors(key, info, graph, signature.outputs);
      }
      for (const auto& [key, value] : definition.defaults()) {
        if (signature.inputs.contains(key)) signature.defaults[key] = from_proto(value);
      }
    } catch (const Error&) {
      continue;  // Exporters leave signatures whose tensors they stripped. The others still work.
    }
    signatures[name] = std::move(signature);
  }
  return signatures;
}

}  // namespace tailrace
