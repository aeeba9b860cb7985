#include "model/saver.h"

#include <algorithm>

#include "base/file.h"
#include "formats/checkpoint.h"
#include "formats/message.h"
#include "model/variables.h"
#include "ops/state/variable.h"
#include "runtime/session_state.h"
#include "tailrace/training.pb.h"

namespace tailrace {
namespace {

namespace fs = std::filesystem;

constexpr auto kStateFile = "checkpoint";

NamedVariables by_name(const std::vector<Variable>& variables) {
  NamedVariables named;
  for (const Variable& variable : variables) named.emplace(variable.name(), variable);
  return named;
}

proto::CheckpointState read_state(const fs::path& folder) {
  proto::CheckpointState state;
  const std::string path = folder / kStateFile;
  try {
    if (is_file(path)) parse_binary_or_text(read_file(path), state, "CheckpointState");
  } catch (const Error&) {
    rethrow_within(path);
  }
  return state;
}

void delete_checkpoint(const fs::path& prefix) {
  const std::string name = prefix.filename();
  std::error_code ignored;
  try_remove(prefix.native() + ".index");  // First, so that no part of one is left to be found.
  for (const fs::directory_entry& file : fs::directory_iterator(prefix.parent_path(), ignored)) {
    const std::string found = file.path().filename();
    if (found.starts_with(name + ".data-") || found == name + ".meta") try_remove(file.path());
  }
}

// Only checkpoints of the same series are ever deleted, and only once the state file has let go.
void note_checkpoint(const fs::path& checkpoint, const std::string& series, int max_to_keep) {
  const fs::path folder = fs::absolute(checkpoint).parent_path();
  const std::string name = checkpoint.filename();
  const proto::CheckpointState before = read_state(folder);
  std::vector<std::string> kept;
  for (const std::string& path : before.all_model_checkpoint_paths()) {
    const std::string earlier = fs::path(path).filename();
    const bool is_numbered =
        earlier.starts_with(series + "-") &&
        earlier.find_first_not_of("0123456789", series.size() + 1) == std::string::npos;
    if (is_numbered && earlier != name) kept.push_back(earlier);
  }
  kept.push_back(name);
  const auto first_kept =
      kept.end() -
      (max_to_keep > 0 ? std::min<int64_t>(max_to_keep, std::ssize(kept)) : std::ssize(kept));

  proto::CheckpointState state;
  state.set_model_checkpoint_path(name);
  state.mutable_all_model_checkpoint_paths()->Add(first_kept, kept.end());
  write_file(folder / kStateFile, to_text_format(state));
  std::for_each(kept.begin(), first_kept,
                [&](const std::string& old) { delete_checkpoint(folder / old); });
}

}  // namespace

NamedVariables SaverAccess::variables(const Saver& saver, const Graph& graph) {
  NamedVariables variables =
      saver.variables_ ? *saver.variables_ : by_name(global_variables(graph));
  std::erase_if(variables, [](const auto& entry) { return Ledger::is_removed(entry.second); });
  return variables;
}

void write_variables(const Session& session, const NamedVariables& variables,
                     const std::string& prefix) {
  std::vector<SavedTensor> tensors;
  for (const auto& [name, variable] : variables)
    tensors.push_back({name, handle_in(session, variable)});
  {
    const Store::VariableLock reading(SessionState::of(session).store(), false);
    for (SavedTensor& tensor : tensors) tensor.value = snapshot(variable_in(tensor.value).read());
  }
  write_checkpoint(prefix, tensors);
}

Saver::Saver(const std::vector<Variable>& variables, const SaverOptions& options)
    : Saver(by_name(variables), options) {}

std::string Saver::save(const Session& session, const std::string& prefix,
                        std::optional<int64_t> step) const {
  const NamedVariables variables = SaverAccess::variables(*this, session.graph());
  require(!variables.empty(), "there are no variables to save");
  const std::string series = fs::path(prefix).filename();
  require(!series.empty() && (step || series != kStateFile),
          "'{}' cannot be the name of a checkpoint", prefix);
  std::string checkpoint = step ? fmt::format("{}-{}", prefix, *step) : prefix;
  write_variables(session, variables, checkpoint);
  note_checkpoint(checkpoint, series, options_.max_to_keep);
  return checkpoint;
}

void Saver::restore(const Session& session, const std::string& checkpoint) const {
  const Checkpoint saved(checkpoint);
  std::vector<std::pair<Tensor, Tensor>> handles_and_values;
  for (const auto& [name, variable] : SaverAccess::variables(*this, session.graph())) {
    const Checkpoint::Entry& entry = saved.entry(name);
    require(entry.dtype == variable.dtype() && compatible(entry.shape, variable.shape()),
            "the variable '{}' is {}{}, but '{}' has it as {}{}", variable.name(), variable.dtype(),
            variable.shape(), checkpoint, entry.dtype, entry.shape);
    handles_and_values.emplace_back(handle_in(session, variable), saved.read(name));
  }
  const Store::VariableLock writing(SessionState::of(session).store(), true);
  for (auto& [handle, value] : handles_and_values) variable_in(handle).assign(std::move(value));
}

std::optional<std::string> latest_checkpoint(const fs::path& folder) {
  const fs::path noted = read_state(folder).model_checkpoint_path();
  if (noted.empty()) return std::nullopt;
  // A folder that was moved still has the absolute paths that TensorFlow wrote.
  for (std::string candidate : {folder / noted, folder / noted.filename()}) {
    if (is_file(candidate + ".index") || !matching_paths(candidate).empty()) return candidate;
  }
  return std::nullopt;
}

}  // namespace tailrace
