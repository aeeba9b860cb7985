#pragma once

#include "model/meta_graph.h"

namespace tailrace {

/// A model's graph and signatures, read from any kind of file that Model::load takes. Reading runs
/// nothing, so it works for a model whose checkpoint is missing or whose init op cannot run.
class ModelFile {
 public:
  enum class Kind : uint8_t { kGraphDef, kSavedModel, kMetaGraph };

  ModelFile(const std::filesystem::path& path, const LoadOptions& options);

  Kind kind() const { return kind_; }
  /// If not, its one signature is a guess.
  bool states_signatures() const { return states_signatures_; }
  const Graph& graph() const { return graph_; }
  const std::map<std::string, Signature>& signatures() const { return signatures_; }

  /// What start() runs after it has restored the variables of a SavedModel.
  std::vector<Operation> init_operations() const;
  /// A session with the variables restored and the init op run.
  Session start() const;
  /// As Model::save.
  void save(Session session, const std::filesystem::path& folder) const;

 private:
  std::string checkpoint_of_meta_graph() const;

  Kind kind_ = Kind::kGraphDef;
  bool states_signatures_ = false;
  std::filesystem::path path_;
  LoadOptions options_;
  MetaGraph meta_;
  Graph graph_;
  std::map<std::string, Signature> signatures_;
};

/// As Model::signature.
const Signature& signature_named(const std::map<std::string, Signature>& signatures,
                                 std::string_view name);
/// As Model::input and Model::output.
Output find_tensor(const Graph& graph, const std::map<std::string, Signature>& signatures,
                   std::string_view name, std::string_view signature_name,
                   std::map<std::string, Output> Signature::* side);
/// Whether a feed must have the shape that its placeholder declares. Plans do not rely on that.
enum class DeclaredShapes : uint8_t { kEnforced, kIgnored };

/// As Model::run.
NamedTensors run_by_name(Session session, const std::map<std::string, Signature>& signatures,
                         const NamedTensors& inputs, const std::vector<std::string>& outputs,
                         const CallOptions& options,
                         DeclaredShapes shapes = DeclaredShapes::kEnforced);

}  // namespace tailrace
