#include <algorithm>

#include "base/file.h"
#include "cli/call.h"
#include "cli/files.h"
#include "cli/json.h"
#include "cli/terminal.h"
#include "formats/npy.h"
#include "model/survey.h"
#include "tensor/tensors.h"

namespace tailrace::cli {
namespace {

// A run stops at the first op that cannot run. This throws with all of them, if there are any.
void report_obstacles(const Model& model, const ModelChoice& choice, const NamedTensors& feeds,
                      const std::vector<std::string>& fetches) {
  std::vector<std::string> fed;
  for (const auto& [name, value] : feeds) fed.push_back(name);
  const Signature call = call_of(model.graph(), model.signatures(), choice, fed, fetches);
  std::vector<std::string> lines;
  for (const Obstacle& obstacle : survey(model.graph(), call).obstacles) {
    if (!obstacle.nodes.empty())
      lines.push_back(
          fmt::format("\n  node '{}' ({}): {}", obstacle.nodes[0], obstacle.op, obstacle.reason));
  }
  if (!lines.empty())
    fail(Code::kUnimplemented, "the run needs ops that cannot run:{}", joined(lines, ""));
}

std::string as_json(const NamedArrays& results) {
  json::Members members;
  for (const auto& [name, value] : results) members.emplace_back(name, json::values(value));
  return json::object(members) + "\n";
}

std::string encoded_for(const std::string& path, const NamedArrays& results) {
  const std::string kind = extension_of(path);
  if (kind == ".json") return as_json(results);
  if (kind != ".npy") return encode_npz(results);
  require(results.size() == 1,
          "an .npy file holds one result, not {}; use --fetch, or an .npz file", results.size());
  return encode_npy(results[0].second);
}

}  // namespace

int run(const ModelChoice& choice, const RunCommandOptions& options) {
  if (!options.output_file.empty()) check_is_no_input(options.output_file, choice, options.feeds);
  const Model model = Model::load(choice.path, choice.options);
  const NamedTensors feeds = read_feeds(model, choice, options.feeds);
  initialize(model, choice, feeds, options.init);
  NamedTensors results;
  try {
    results = model.run(feeds, options.fetches,
                        {.signature = choice.signature, .targets = options.targets});
  } catch (const Error& error) {
    const bool may_be_op = error.code() != Code::kInvalidArgument;
    if (may_be_op && options.targets.empty())
      report_obstacles(model, choice, feeds, options.fetches);
    throw;
  }

  NamedArrays ordered(results.begin(), results.end());
  std::ranges::stable_sort(ordered, {}, [&](const auto& result) {
    return std::ranges::find(options.fetches, result.first);
  });
  if (!options.output_file.empty()) {
    write_file(options.output_file, encoded_for(options.output_file, ordered));
  } else if (options.json) {
    fmt::print("{}", as_json(ordered));
  } else {
    for (const auto& [name, value] : ordered) print_tensor(name, value);
  }
  return kSuccess;
}

}  // namespace tailrace::cli
