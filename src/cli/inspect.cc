#include <algorithm>

#include "base/file.h"
#include "cli/call.h"
#include "cli/files.h"
#include "cli/json.h"
#include "cli/report.h"
#include "cli/terminal.h"
#include "formats/checkpoint.h"
#include "formats/object_graph.h"
#include "model/checkpoint_path.h"
#include "tensor/tensors.h"

namespace tailrace::cli {
namespace {

constexpr auto kFormatNames = std::to_array({"GraphDef", "SavedModel", "MetaGraph"});

std::optional<std::string> checkpoint_of(const ModelChoice& choice, const ModelFile& file) {
  const std::filesystem::path& named = choice.options.checkpoint;
  if (!named.empty()) return find_checkpoint(named).value_or(named);
  if (file.kind() == ModelFile::Kind::kGraphDef) return std::nullopt;
  if (file.kind() == ModelFile::Kind::kMetaGraph) return find_checkpoint(choice.path);
  const std::filesystem::path path = choice.path;
  return find_checkpoint((is_file(path) ? path.parent_path() : path) / "variables" / "variables");
}

// Nothing is run, so a variable's value comes from the checkpoint.
Tensor tensor_named(const std::string& name, const Checkpoint* checkpoint, const ModelFile* file) {
  if (checkpoint != nullptr) {
    if (checkpoint->entries().contains(name)) return checkpoint->read(name);
    if (const auto key = key_of_variable(*checkpoint, name)) return checkpoint->read(*key);
  }
  if (file == nullptr) {
    fail(Code::kNotFound, "the checkpoint has no tensor '{}'; without --tensor, all are listed",
         name);
  }
  const Operation node = file->graph().output(name).operation;
  if (node.type() == "Const" && node.defect().empty()) return node.attrs().get<Tensor>("value");
  fail(Code::kNotFound,
       "'{}' ({}) is neither a constant nor in a checkpoint; `tailrace run --fetch` computes a "
       "tensor",
       name, node.type());
}

void print_tensors(const InspectOptions& options, const Checkpoint* checkpoint,
                   const ModelFile* file) {
  json::Members members;
  for (const std::string& name : options.tensors) {
    const Tensor value = tensor_named(name, checkpoint, file);
    if (options.json) {
      members.emplace_back(name, json::values(value));
    } else {
      print_tensor(name, value, options.all);
    }
  }
  if (options.json) fmt::print("{}\n", json::object(members));
}

void survey_model(const ModelFile& file, const ModelChoice& choice, const InspectOptions& options,
                  Report& report) {
  report.format = kFormatNames.at(static_cast<size_t>(file.kind()));
  report.is_guess = !file.states_signatures();
  report.graph = survey(file.graph());
  if (!choice.signature.empty()) signature_named(file.signatures(), choice.signature);
  const std::map<std::string, Shape> shapes = read_shapes(options.shapes);
  for (const auto& [name, signature] : file.signatures()) {
    if (!choice.signature.empty() && name != choice.signature) continue;
    report.calls[name] = {signature,
                          survey(file.graph(), signature, shapes, file.init_operations())};
  }
  for (const auto& [name, shape] : shapes) {
    const auto has_it = [&, &input = name](const auto& call) {
      return call.second.signature.inputs.contains(input);
    };
    if (std::ranges::none_of(report.calls, has_it))
      fail(Code::kNotFound, "--shape: no signature has an input '{}'", name);
  }
}

}  // namespace

int inspect(const ModelChoice& choice, const InspectOptions& options) {
  std::optional<std::string> path = bare_checkpoint(choice.path);
  std::unique_ptr<ModelFile> file;
  if (!path) {
    file = std::make_unique<ModelFile>(choice.path, choice.options);
    path = checkpoint_of(choice, *file);
  }
  std::unique_ptr<Checkpoint> checkpoint;
  ExitCode exit_code = kSuccess;
  try {
    if (path) checkpoint = std::make_unique<Checkpoint>(*path);
  } catch (const Error& error) {
    if (!file || !options.tensors.empty() || error.code() != Code::kDataLoss) throw;
    complain(error.what());  // The graph can still be shown.
    exit_code = kBadInput;
  }
  if (!options.tensors.empty()) {
    print_tensors(options, checkpoint.get(), file.get());
    return kSuccess;
  }

  Report report;
  if (file) survey_model(*file, choice, options, report);
  if (path && checkpoint) {
    report.checkpoint = *path;
    for (const auto& [name, entry] : checkpoint->entries())
      report.saved[name] = {entry.dtype, entry.shape};
    if (!file) {
      report.format = is_file(*path + ".index") ? "V2 checkpoint" : "V1 checkpoint";
      report.meta_file = meta_file_of(*path).value_or("");
    }
  }
  options.json ? print_json(report) : print_text(report, options.all);
  return exit_code;
}

}  // namespace tailrace::cli
