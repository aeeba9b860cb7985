#include <algorithm>
#include <chrono>

#include "base/file.h"
#include "cli/call.h"
#include "cli/files.h"
#include "formats/graphviz.h"
#include "model/drawing.h"
#include "runtime/trace.h"

namespace tailrace::cli {
namespace {

// The least of a few runs, for each node. The first run also plans and packs, and is left out.
std::map<std::string, double> seconds_by_node(FunctionRef<void()> run) {
  constexpr int kMostRuns = 10;
  const auto end = std::chrono::steady_clock::now() + std::chrono::seconds(1);
  run();
  std::map<std::string, double> least;
  for (int i = 0; i == 0 || (i < kMostRuns && std::chrono::steady_clock::now() < end); ++i) {
    Trace trace;  // NOLINT(misc-const-correctness): the run writes to it.
    run();
    std::map<std::string, double> sums;
    for (const Trace::Event& event : trace.events())
      sums[event.node] += static_cast<double>(event.duration) * 1e-9;
    for (const auto& [node, sum] : sums) {
      double& kept = least.try_emplace(node, sum).first->second;
      kept = std::min(kept, sum);
    }
  }
  return least;
}

// Zeros stand in for what is not fed, since they are valid indices too.
void fill_in(const Signature& call, const std::map<std::string, Shape>& shapes,
             NamedTensors& feeds) {
  for (const auto& [name, input] : call.inputs) {
    if (feeds.contains(name)) continue;
    if (shapes.contains(name)) {
      feeds[name] = Tensor(input.dtype(), shapes.at(name));
    } else if (!call.defaults.contains(name) &&
               input.operation.type() != "PlaceholderWithDefault") {
      const Shape shape = input.shape().rank() > 0 && input.shape()[0] == kUnknown
                              ? with_dim(input.shape(), 0, 1)
                              : input.shape();
      require(shape.is_known(), "--time needs --feed or --shape for the input '{}', which is {}{}",
              name, input.dtype(), input.shape());
      feeds[name] = Tensor(input.dtype(), shape);
    }
  }
}

std::string dot_of(const ModelChoice& choice, const DrawOptions& options) {
  DrawingOptions drawing{.depth = options.depth, .shapes = read_shapes(options.shapes)};
  std::vector<std::string> inputs = options.inputs;
  for (const auto& [name, shape] : drawing.shapes) inputs.push_back(name);
  const RunCommandOptions& flags = options.call;
  const FeedOptions& given = flags.feeds;
  const bool is_fed = !given.values.empty() || !given.bundles.empty() || !given.texts.empty() ||
                      !given.contents.empty();
  if (!options.time && !is_fed) {  // Then it needs no checkpoint, and none of its ops need run.
    const ModelFile file(choice.path, choice.options);
    const Signature call = call_of(file.graph(), file.signatures(), choice, inputs, flags.fetches);
    return call.outputs.empty() ? to_dot(file.graph(), options.depth)
                                : to_dot(file.graph(), call, drawing);
  }

  const Model model = Model::load(choice.path, choice.options);
  NamedTensors feeds = read_feeds(model, choice, given);
  for (const auto& [name, value] : feeds) inputs.push_back(name);
  const Signature call = call_of(model.graph(), model.signatures(), choice, inputs, flags.fetches);
  if (options.time) {
    fill_in(call, drawing.shapes, feeds);
    initialize(model, choice, feeds, flags.init);
    drawing.seconds =
        seconds_by_node([&] { model.run(feeds, flags.fetches, {.signature = choice.signature}); });
  }
  for (const auto& [name, value] : feeds) drawing.shapes[name] = value.shape();
  return to_dot(model.graph(), call, drawing);
}

}  // namespace

int draw(const ModelChoice& choice, const DrawOptions& options) {
  const std::string& path = options.call.output_file;
  if (path.empty()) {
    fmt::print("{}", dot_of(choice, options));
    return kSuccess;
  }
  check_is_no_input(path, choice, options.call.feeds);
  const std::string dot = dot_of(choice, options);
  const std::string format = extension_of(path).substr(1);
  write_file(path, format == "dot" ? dot : render_dot(dot, format));
  return kSuccess;
}

}  // namespace tailrace::cli
