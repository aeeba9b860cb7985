#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "tailrace/session.h"

namespace tailrace {

class ModelFile;

/// Tensors by name.
using NamedTensors = std::map<std::string, Tensor>;

/// One way to call a model: its inputs and outputs under the names that its author gave them.
/// A sparse input or output `x` appears as `x/indices`, `x/values` and `x/dense_shape`; the parts
/// of any other composite one as `x/0`, `x/1` and so on.
struct Signature {
  std::map<std::string, Output> inputs;
  std::map<std::string, Output> outputs;
  /// What is fed to an input that a call leaves out.
  NamedTensors defaults = {};
};

struct LoadOptions {
  /// Picks a SavedModel's MetaGraph. If empty: the only one, or else the one tagged "serve".
  std::vector<std::string> tags = {};
  /// The checkpoint of a `.meta` file; if empty, the one with the same prefix beside it. With a
  /// GraphDef, each variable gets the checkpoint's tensor of the same name.
  std::filesystem::path checkpoint = {};
  SessionOptions session = {};
};

struct CallOptions {
  /// If empty: the only signature, or else "serving_default".
  std::string signature = {};
  /// Operations to run for their effects.
  std::vector<std::string> targets = {};
  RunOptions run = {};
};

/// A model file, loaded and ready to run. Thread-safe; copies are handles to the same model.
///
///     auto model = tailrace::Model::load("mobilenet.pb");
///     auto outputs = model.run({{"input", image}});
class Model {
 public:
  /// Takes a GraphDef (binary or text), a SavedModel (its folder or its saved_model.pb) or a
  /// `.meta` file with its checkpoint. Restores the variables and runs the init op, if any.
  static Model load(const std::filesystem::path& path, const LoadOptions& options = {});

  /// Those that the file states. A file that states none gets one, "serving_default", whose inputs
  /// are the placeholders and whose outputs are the tensors that nothing consumes.
  const std::map<std::string, Signature>& signatures() const;
  /// With no name: the only one, or else "serving_default". Throws NOT_FOUND with the choices.
  const Signature& signature(std::string_view name = {}) const;

  /// Computes `outputs`; with none, and no targets, all of the signature's. A name is looked up in
  /// the signature first and then in the graph, so any tensor can be fed or fetched. What is fed to
  /// a placeholder must suit its dtype and shape.
  NamedTensors run(const NamedTensors& inputs, const std::vector<std::string>& outputs = {},
                   const CallOptions& options = {}) const;

  /// The tensor that run() takes `name` to mean.
  Output input(std::string_view name, std::string_view signature = {}) const;
  Output output(std::string_view name, std::string_view signature = {}) const;

  /// Writes a SavedModel with the variables as they now are, and the same signatures. One that was
  /// loaded as a SavedModel is copied from its folder, which must still be there, so operations
  /// added since are left out. The folder may be new, empty, or a SavedModel, which is replaced.
  void save(const std::filesystem::path& folder) const;

  Graph graph() const;
  Session session() const;

 private:
  explicit Model(std::shared_ptr<const ModelFile> file);

  std::shared_ptr<const ModelFile> file_;
  Session session_;
};

}  // namespace tailrace
