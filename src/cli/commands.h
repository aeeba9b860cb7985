#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "tailrace/model.h"

// The commands. Each prints its results on stdout, throws an Error if it cannot go on, and
// otherwise returns the exit code.

namespace tailrace::cli {

/// These are promised in docs/command-line.md.
enum ExitCode : std::uint8_t {
  kSuccess = 0,
  kFailure = 1,
  kBadUsage = 2,
  kMissing = 3,
  kBadInput = 4,
  kCannotRun = 5,
  kSomeSkipped = 6,
};

struct ModelChoice {
  std::string path;
  std::string signature;
  LoadOptions options;
};

/// How a picture becomes a tensor.
struct ImageOptions {
  float mean = 0;
  float std = 1;
  int size = 0;
};

struct LabelOptions {
  std::vector<std::string> images;
  std::string labels;
  ImageOptions image;
  int top = 5;
  int batch = 16;
  std::string input;
  std::string output;
  bool json = false;
  bool csv = false;
};

struct InspectOptions {
  std::vector<std::string> tensors;
  std::vector<std::string> shapes;
  bool all = false;
  bool json = false;
};

struct FeedOptions {
  /// NAME=VALUE, NAME=TEXT and NAME=FILE.
  std::vector<std::string> values;
  std::vector<std::string> texts;
  std::vector<std::string> contents;
  /// Files that hold several inputs under their names.
  std::vector<std::string> bundles;
  ImageOptions image;
};

struct RunCommandOptions {
  FeedOptions feeds;
  std::vector<std::string> fetches;
  std::vector<std::string> init;
  std::vector<std::string> targets;
  std::string output_file;
  bool json = false;
};

struct DrawOptions {
  RunCommandOptions call;
  std::vector<std::string> inputs;
  std::vector<std::string> shapes;
  int depth = 0;
  bool time = false;
};

struct FreezeOptions {
  std::vector<std::string> inputs;
  std::vector<std::string> fetches;
  std::vector<std::string> init;
  std::string output_file;
  bool json = false;
};

struct BenchOptions {
  RunCommandOptions call;
  std::vector<std::string> shapes;
  double seconds = 2;
  bool by_node = false;
  std::string trace;
};

int bench(const ModelChoice& choice, const BenchOptions& options);
int draw(const ModelChoice& choice, const DrawOptions& options);
int freeze(const ModelChoice& choice, const FreezeOptions& options);
int inspect(const ModelChoice& choice, const InspectOptions& options);
int label(const ModelChoice& choice, const LabelOptions& options);
int run(const ModelChoice& choice, const RunCommandOptions& options);

/// The tensors that the flags give, each under its name there.
NamedTensors read_feeds(const Model& model, const ModelChoice& choice, const FeedOptions& feeds);

}  // namespace tailrace::cli
