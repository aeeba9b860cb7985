#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tailrace/model.h"

// The commands. Each prints its results on stdout, throws an Error if it cannot go on, and
// otherwise returns the exit code.

namespace tailrace::cli {

inline constexpr int kFailure = 1;
inline constexpr int kBadUsage = 2;

struct ModelChoice {
  std::string path;
  std::string signature;
  LoadOptions options;
};

struct LabelOptions {
  std::vector<std::string> images;
  std::string labels;
  float mean = 0;
  float std = 1;
  int size = 0;
  int top = 5;
  std::string input;
  std::string output;
};

struct InspectOptions {
  bool json = false;
};

struct RunCommandOptions {
  std::vector<std::string> feeds;
  std::vector<std::string> fetches;
  std::vector<std::string> init;
  std::vector<std::string> targets;
  std::string output_file;
};

struct BenchOptions {
  RunCommandOptions call;
  std::vector<std::string> shapes;
  double seconds = 2;
  bool by_node = false;
  std::string trace;
};

int bench(const ModelChoice& choice, const BenchOptions& options);
int label(const ModelChoice& choice, const LabelOptions& options);
int inspect(const ModelChoice& choice, const InspectOptions& options);
int run(const ModelChoice& choice, const RunCommandOptions& options);

/// The values of `--feed NAME=VALUE` flags.
NamedTensors read_feeds(const Model& model, const ModelChoice& choice,
                        const std::vector<std::string>& feeds);

/// Writes one line on stderr.
void complain(std::string_view message);

}  // namespace tailrace::cli
