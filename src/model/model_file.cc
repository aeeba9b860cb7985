#include "model/model_file.h"

#include <algorithm>

#include "base/allowance.h"
#include "base/file.h"
#include "formats/image.h"
#include "formats/npy.h"
#include "graph/graph_state.h"
#include "model/checkpoint_path.h"
#include "model/likely_signature.h"
#include "tailrace/saving.h"

namespace tailrace {
namespace {

namespace fs = std::filesystem;

// The files that people most often hand over in place of a model.
void refuse_other_kinds(const fs::path& path, std::string_view bytes) {
  require(!bytes.empty(), "the file is empty");
  require(
      bytes.size() < 8 || bytes.substr(4, 4) != "TFL3",
      "this is a TensorFlow Lite model; use the SavedModel or graph that it was converted from");
  require(!bytes.starts_with("\x89HDF") && path.extension() != ".keras",
          "this is a Keras archive; export it as a SavedModel with Keras's model.export()");
  require(path.extension() != ".onnx", "this is an ONNX model, not a TensorFlow one");
  require(path.extension() != ".index" && !path.extension().native().starts_with(".data-"),
          "this is part of a checkpoint, which holds no graph; give the .meta file beside it");
  require(!bytes.starts_with("version https://git-lfs"),
          "this is a Git LFS pointer; fetch the model itself with `git lfs pull`");
  require(!is_npy(bytes), "this is a NumPy array, not a model");
  require(!is_npz(bytes) && !bytes.starts_with("\x1f\x8b"), "this is an archive; unpack it first");
  require(image_format(bytes) == ImageFormat::kUnknown, "this is an image, not a model");
}

void import_file(const fs::path& path, Graph& graph) {
  std::string bytes = read_file(path);
  try {
    refuse_other_kinds(path, bytes);
    const auto message = parse_graph_def(bytes);
    std::string().swap(bytes);
    GraphState& state = GraphState::of(graph);
    const auto lock = state.lock();
    state.import(message, {});
    require(!state.nodes().empty(), "this is not a GraphDef, or it has no nodes");
  } catch (const Error&) {
    rethrow_within(path.native());
  }
}

}  // namespace

ModelFile::ModelFile(const fs::path& path, const LoadOptions& options)
    : path_(path), options_(options) {
  // A few bytes of a file can stand for a constant of any size.
  const Allowance allowance(options.session.limits, true);
  const Allowance::Scope allowed(allowance);
  std::error_code unreadable;
  const bool is_folder = fs::is_directory(path, unreadable);
  if (is_folder || (path.stem() == "saved_model" && is_file(path))) {
    kind_ = Kind::kSavedModel;
    if (!is_folder) path_ = fs::absolute(path).parent_path();
    meta_ = read_saved_model(path_, options.tags);
  } else if (path.extension() == ".meta") {
    kind_ = Kind::kMetaGraph;
    meta_ = read_meta_graph(path);
  } else {
    import_file(path, graph_);
  }
  if (meta_) {
    import_meta_graph(meta_, graph_);
    signatures_ = signatures_of(*meta_, graph_);
  }
  states_signatures_ = !signatures_.empty();
  if (!states_signatures_) signatures_["serving_default"] = likely_signature(graph_);
}

std::string ModelFile::checkpoint_of_meta_graph() const {
  if (!options_.checkpoint.empty()) return options_.checkpoint;
  if (const auto beside = find_checkpoint(path_)) return *beside;

  const GraphState& state = GraphState::of(graph_);
  const auto lock = state.lock();
  const auto is_variable = [](const auto& node) { return node->role() == Role::kVariable; };
  if (std::ranges::none_of(state.nodes(), is_variable)) return "";
  fail(Code::kNotFound, "'{}' has variables, but there is no checkpoint '{}' beside it; name one",
       path_.native(), fs::path(path_).replace_extension().native());
}

void ModelFile::save(Session session, const fs::path& folder) const {
  if (kind_ == Kind::kSavedModel) {
    save_again(*meta_, path_, session, folder);
  } else {
    export_saved_model(session, folder, signatures_);
  }
}

std::vector<Operation> ModelFile::init_operations() const {
  return kind_ == Kind::kSavedModel ? init_operations_of(*meta_, graph_) : std::vector<Operation>();
}

Session ModelFile::start() const {
  Session session(graph_, options_.session);
  if (kind_ == Kind::kSavedModel) {
    start_saved_model(*meta_, path_, session);
    if (init_operations().empty()) fill_tables(*meta_, path_, session);
  } else if (kind_ == Kind::kMetaGraph) {
    start_meta_graph(*meta_, checkpoint_of_meta_graph(), session);
  } else if (!options_.checkpoint.empty()) {
    restore_by_name(options_.checkpoint, session);
  }
  return session;
}

}  // namespace tailrace
