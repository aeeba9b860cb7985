// The command line's flags.

#include <CLI/CLI.hpp>
#include <cstdio>

#include "base/allowance.h"
#include "base/error.h"
#include "cli/commands.h"

namespace tailrace::cli {
namespace {

CLI::App& add_command(CLI::App& app, const char* name, const char* purpose, const char* example,
                      ModelChoice& model) {
  CLI::App& command = *app.add_subcommand(name, purpose);
  command.footer(fmt::format("Example:\n  tailrace {} {}", name, example));
  command.add_option("MODEL", model.path, "A GraphDef, a SavedModel's folder or a .meta file")
      ->required();
  command.add_option("--tag", model.options.tags, "A tag of the SavedModel's graph (repeatable)")
      ->allow_extra_args(false);
  command.add_option("--signature", model.signature, "The signature to use");
  return command;
}

void add_run_flags(CLI::App& command, ModelChoice& model, std::string& checkpoint) {
  command.add_option("--checkpoint", checkpoint, "The checkpoint of a .meta file or GraphDef");
  command.add_option("--threads", model.options.session.threads, "Default: one for each CPU")
      ->check(CLI::NonNegativeNumber);
  SessionOptions& session = model.options.session;
  command.add_flag_callback(
      "--no-files", [&] { session.allow_files = false; },
      "Refuse ops that touch files, once the model is loaded");
  using NamedLimits = std::vector<std::pair<std::string, int64_t>>;
  command
      .add_option_function<NamedLimits>(
          "--limit",
          [&](const NamedLimits& limits) {
            for (const auto& [name, value] : limits) set_limit(session.limits, name, value);
          },
          "memory_bytes, image_values, call_depth or rank (repeatable)")
      ->type_name("NAME=N")
      ->delimiter('=')
      ->allow_extra_args(false);
}

void add_list(CLI::App& command, const char* flag, std::vector<std::string>& values,
              const char* value_name, const char* purpose) {
  command.add_option(flag, values, purpose)->type_name(value_name)->allow_extra_args(false);
}

void add_call_flags(CLI::App& command, RunCommandOptions& call) {
  add_list(command, "--feed", call.feeds, "NAME=VALUE",
           "VALUE is FILE.npy, or a literal such as 3, [[1,2],[3,4]] or some text");
  add_list(command, "--fetch", call.fetches, "NAME", "Default: the signature's outputs");
  add_list(command, "--init", call.init, "OP", "An operation to run beforehand");
  add_list(command, "--target", call.targets, "OP", "An operation to run with the fetches");
}

int parse_and_run(int argc, char** argv) {
  CLI::App app("Runs TensorFlow models without TensorFlow.", "tailrace");
  app.set_version_flag("--version", "tailrace " TAILRACE_VERSION);
  app.require_subcommand(1);
  ModelChoice model;
  std::string checkpoint;

  LabelOptions labelling;
  CLI::App& label_command =
      add_command(app, "label", "Say what an image classifier sees in pictures",
                  "mobilenet.pb cat.jpg --labels labels.txt --mean 127.5 --std 127.5", model);
  label_command.add_option("IMAGE", labelling.images, "JPEG, PNG, GIF or BMP files")->required();
  label_command.add_option("--labels", labelling.labels, "A text file with one class on each line");
  label_command.add_option("--mean", labelling.mean, "Taken from each pixel value, 0 to 255")
      ->capture_default_str();
  label_command.add_option("--std", labelling.std, "Divides each pixel value after that")
      ->capture_default_str();
  label_command.add_option("--size", labelling.size, "The side of the model's input, in pixels")
      ->check(CLI::PositiveNumber);
  label_command.add_option("--top", labelling.top, "How many classes to show")
      ->check(CLI::PositiveNumber)
      ->capture_default_str();
  label_command.add_option("--input", labelling.input, "The tensor that takes the image");
  label_command.add_option("--output", labelling.output, "The tensor that gives the scores");
  add_run_flags(label_command, model, checkpoint);

  InspectOptions inspection;
  CLI::App& inspect_command = add_command(
      app, "inspect", "Show a model's inputs, outputs, ops and size", "--json model.pb", model);
  inspect_command.add_flag("--json", inspection.json, "Write JSON");

  RunCommandOptions running;
  CLI::App& run_command = add_command(app, "run", "Feed tensors to a model and fetch others",
                                      "model.pb --feed x=x.npy --feed k=3 --fetch y", model);
  add_call_flags(run_command, running);
  run_command
      .add_option("-o", running.output_file, "Write the results here, and do not print them")
      ->type_name("FILE.npz");
  add_run_flags(run_command, model, checkpoint);

  BenchOptions timing;
  CLI::App& bench_command = add_command(app, "bench", "Time a model, and show where the time goes",
                                        "model.pb --shape x=8,224,224,3 --trace trace.json", model);
  add_call_flags(bench_command, timing.call);
  add_list(bench_command, "--shape", timing.shapes, "NAME=D0,D1,...",
           "The shape of a made-up input. Default: its own, with 1 for what is unknown");
  bench_command.add_option("--seconds", timing.seconds, "How long to time runs")
      ->check(CLI::PositiveNumber)
      ->capture_default_str();
  bench_command.add_flag("--by-node", timing.by_node, "A row for each node, not for each op");
  bench_command.add_flag("!--no-rewrites", model.options.session.optimize,
                         "Run every op as it is written");
  bench_command.add_option("--trace", timing.trace, "Write one run as a Chrome trace")
      ->type_name("FILE.json");
  add_run_flags(bench_command, model, checkpoint);

  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : kBadUsage;
  }
  model.options.checkpoint = checkpoint;
  if (label_command) return label(model, labelling);
  if (inspect_command) return inspect(model, inspection);
  if (bench_command) return bench(model, timing);
  return run(model, running);
}

}  // namespace

void complain(std::string_view message) {
  std::fflush(stdout);
  std::fputs(fmt::format("tailrace: {}\n", message).c_str(), stderr);
}

}  // namespace tailrace::cli

int main(int argc, char** argv) {
  try {
    const int exit_code = tailrace::cli::parse_and_run(argc, argv);
    tailrace::require(std::fflush(stdout) == 0, "cannot write the results");
    return exit_code;
  } catch (...) {
    tailrace::cli::complain(tailrace::current_error().what());
    return tailrace::cli::kFailure;
  }
}
