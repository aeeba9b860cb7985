#pragma once

#include <filesystem>

#include "tailrace/model.h"
#include "tailrace/variable.h"

// Writing what TensorFlow and TensorBoard read. Whatever is written appears whole or not at all.

namespace tailrace {

struct SaverOptions {
  /// Older checkpoints are deleted. 0 keeps all.
  int max_to_keep = 5;
};

/// Saves and restores variables as V2 checkpoints. It adds nothing to the graph.
class Saver {
 public:
  /// The graph's global variables, as they are at each call, under their own names.
  explicit Saver(const SaverOptions& options = {}) : options_(options) {}
  explicit Saver(const std::vector<Variable>& variables, const SaverOptions& options = {});
  /// By their names in the checkpoint.
  explicit Saver(std::map<std::string, Variable> variables, const SaverOptions& options = {})
      : variables_(std::move(variables)), options_(options) {}

  /// Writes the checkpoint "PREFIX-STEP", or "PREFIX", and returns that name. It is noted in the
  /// file `checkpoint` beside it, by which those of earlier processes count toward max_to_keep as
  /// well.
  std::string save(const Session& session, const std::string& prefix,
                   std::optional<std::int64_t> step = {}) const;
  /// Reads V1 or V2. If a variable is missing or does not fit, none is changed.
  void restore(const Session& session, const std::string& checkpoint) const;

 private:
  friend class SaverAccess;

  std::optional<std::map<std::string, Variable>> variables_;
  SaverOptions options_;
};

/// The newest checkpoint that the folder's `checkpoint` file names, if there is one.
std::optional<std::string> latest_checkpoint(const std::filesystem::path& folder);

/// Writes a `.meta` file: the graph, its collections, and operations that do the saver's work.
void export_meta_graph(const Graph& graph, const std::filesystem::path& file,
                       const Saver& saver = Saver());
/// Adds the graph and the collections of a `.meta` file, and returns a Saver for its variables.
Saver import_meta_graph(Graph& graph, const std::filesystem::path& file);

/// A new graph with just what `outputs` need, in which the variables are constants with the
/// session's values and calls are written out. Throws FAILED_PRECONDITION, with its name, for a
/// variable that is written on the way, or a table.
Graph freeze(const Session& session, const std::vector<Output>& outputs);

struct ExportOptions {
  std::vector<std::string> tags = {"serve"};
  /// String constants that name files. Each file is copied into the model, and when the init op
  /// runs, the constant is fed the path of the copy.
  std::vector<Output> assets = {};
  /// Runs after the variables are restored. By default, the collection of table initializers.
  Operation init_op = {};
};

/// Writes the session's graph, with every variable that has a value, as a SavedModel. The folder
/// may be new, empty, or an older SavedModel, which is replaced.
void export_saved_model(const Session& session, const std::filesystem::path& folder,
                        const std::map<std::string, Signature>& signatures,
                        const ExportOptions& options = {});

class EventWriter;

/// Writes an event file for TensorBoard. Thread-safe; copies are handles to the same file, which is
/// flushed every few seconds and when the last of them goes.
class SummaryWriter {
 public:
  explicit SummaryWriter(const std::filesystem::path& folder);

  void graph(const Graph& graph);
  void scalar(std::string_view tag, double value, std::int64_t step);
  void histogram(std::string_view tag, const Tensor& values, std::int64_t step);
  /// The first `most` of [batch, height, width, channels], of uint8 or float.
  void images(std::string_view tag, const Tensor& images, std::int64_t step, int most = 3);
  /// What a summary op, such as ScalarSummary or MergeSummary, gave.
  void summary(const Tensor& serialized, std::int64_t step);
  void flush();

 private:
  std::shared_ptr<EventWriter> writer_;
};

}  // namespace tailrace
