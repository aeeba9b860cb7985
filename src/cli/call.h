#pragma once

#include "cli/commands.h"
#include "model/model_file.h"

// From flags to one way of calling a model.

namespace tailrace::cli {

/// The two sides of a flag's NAME=VALUE. `usage` is as in "--feed takes NAME=VALUE".
std::pair<std::string, std::string> split_flag(const std::string& flag, std::string_view usage);

/// The chosen signature, with `fetches` for its outputs if there are any, and with `inputs` beside
/// its own. Those of its inputs that are then no longer needed are left out.
Signature call_of(const Graph& graph, const std::map<std::string, Signature>& signatures,
                  const ModelChoice& choice, const std::vector<std::string>& inputs,
                  const std::vector<std::string>& fetches);

/// The values of `--shape NAME=D0,D1,...` flags.
std::map<std::string, Shape> read_shapes(const std::vector<std::string>& flags);

/// Runs the --init operations, each in a run of its own.
void initialize(const Model& model, const ModelChoice& choice, const NamedTensors& feeds,
                const std::vector<std::string>& operations);

}  // namespace tailrace::cli
