#include "model/saver.h"

#include <algorithm>

#include "base/file.h"
#include "base/file_policy.h"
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

// Only checkpoints of the same series are ever deleted, and only once the state file has let go.
void note_checkpoint(const fs::path& checkpoint, const std::string& series, int max_to_keep) {
  const fs::path folder = fs::absolute(checkpoint).parent_path();
  const std::string name = checkpoint.filename();
  std::vector<std::string> kept;
  for (const std::string& path : read_checkpoint_list(folder / kStateFile).all) {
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

  write_checkpoint_list(folder / kStateFile, {name, {first_kept, kept.end()}});
  std::for_each(kept.begin(), first_kept,
                [&](const std::string& old) { delete_checkpoint(folder / old); });
}

}  // namespace

CheckpointList read_checkpoint_list(const fs::path& file) {
  proto::CheckpointState state;
  try {
    if (is_file(file)) parse_binary_or_text(read_file(file), state, "CheckpointState");
  } catch (const Error&) {
    rethrow_within(file.native());
  }
  const auto& all = state.all_model_checkpoint_paths();
  return {state.model_checkpoint_path(), {all.begin(), all.end()}};
}

void write_checkpoint_list(const fs::path& file, const CheckpointList& list) {
  proto::CheckpointState state;
  state.set_model_checkpoint_path(list.latest);
  state.mutable_all_model_checkpoint_paths()->Add(list.all.begin(), list.all.end());
  write_file(file, to_text_format(state));
}

bool checkpoint_exists(const std::string& prefix) {
  return is_file(prefix + ".index") || !matching_paths(prefix).empty();
}

void delete_checkpoint(const fs::path& prefix) {
  const std::string name = prefix.filename();
  std::error_code ignored;
  try_remove(prefix.native() + ".index");  // First, so that no part of one is left to be found.
  for (const fs::directory_entry& file :
       fs::directory_iterator(fs::absolute(prefix).parent_path(), ignored)) {
    const std::string found = file.path().filename();
    if (found.starts_with(name + ".data-") || found == name + ".meta") try_remove(file.path());
  }
}

NamedVariables SaverAccess::variables(const Saver& saver, const Graph& graph) {
  NamedVariables variables =
      saver.variables_ ? *saver.variables_ : by_name(global_variables(graph));
  std::erase_if(variables, [](const auto& entry) { return Ledger::is_removed(entry.second); });
  return variables;
}

void write_variables(const Session& session, const NamedVariables& variables,
                     const std::string& prefix) {
  std::vector<SavedTensor> tensors;
  if (SessionState::of(session).remote() != nullptr) {
    for (const auto& [name, variable] : variables)
      tensors.push_back({name, variable.eval(session)});
  } else {
    for (const auto& [name, variable] : variables) {
      tensors.push_back({name, handle_in(session, variable)});
    }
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
  const FileGrant own_files(FileUse::kRead, {stem_of_checkpoint(checkpoint)});
  if (SessionState::of(session).remote() != nullptr) {
    for (const auto& [name, variable] : SaverAccess::variables(*this, session.graph())) {
      variable.load(session, saved.read(name));
    }
    return;
  }
  std::vector<std::pair<Tensor, Tensor>> handles_and_values;
  for (const auto& [name, variable] : SaverAccess::variables(*this, session.graph())) {
    const Checkpoint::Entry& entry = saved.entry(name);
    require(entry.dtype == variable.dtype() && compatible(entry.shape, variable.shape()),
            "the variable '{}' is {} of shape {}, but '{}' has it as {} of shape {}",
            variable.name(), variable.dtype(), variable.shape(), checkpoint, entry.dtype,
            entry.shape);
    Tensor& value = handles_and_values.emplace_back(handle_in(session, variable), Tensor()).second;
    SessionState::of(session).as_run([&, &key = name] { value = saved.read(key); });
  }
  const Store::VariableLock writing(SessionState::of(session).store(), true);
  for (auto& [handle, value] : handles_and_values) variable_in(handle).assign(std::move(value));
}

std::optional<std::string> latest_checkpoint_in(const fs::path& list_file) {
  const fs::path folder = list_file.parent_path();
  const fs::path noted = read_checkpoint_list(list_file).latest;
  if (noted.empty()) return std::nullopt;
  // A folder that was moved still has the absolute paths that TensorFlow wrote.
  for (std::string candidate : {folder / noted, folder / noted.filename()}) {
    if (checkpoint_exists(candidate)) return candidate;
  }
  return std::nullopt;
}

std::optional<std::string> latest_checkpoint(const fs::path& folder) {
  return latest_checkpoint_in(folder / kStateFile);
}

}  // namespace tailrace
