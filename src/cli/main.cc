// The command line's flags.

#include <CLI/CLI.hpp>
#include <cstdio>

#include "base/allowance.h"
#include "base/error.h"
#include "cli/commands.h"
#include "cli/files.h"
#include "cli/serve.h"
#include "cli/terminal.h"

namespace tailrace::cli {
namespace {

constexpr auto kFooter = R"(Examples:
  tailrace inspect saved_model/
  tailrace run saved_model/ --feed images=batch.npy -o scores.npz
  tailrace draw model.pb -o model.svg
  tailrace run --help

Exit codes: 0 done, 1 failed, 2 bad flags, 3 a file or name was not found, 4 bad input,
5 the model needs an op that cannot run, 6 some pictures were skipped.)";

CLI::App& add_command(CLI::App& app, const char* name, const char* purpose,
                      std::initializer_list<const char*> examples, ModelChoice& model) {
  CLI::App& command = *app.add_subcommand(name, purpose);
  std::string footer = "Examples:";
  for (const char* example : examples) footer += fmt::format("\n  tailrace {} {}", name, example);
  command.footer(footer);
  command.add_option("MODEL", model.path, "A GraphDef, a SavedModel, a .meta file or a checkpoint")
      ->required();
  command.add_option("--tag", model.options.tags, "A tag of the SavedModel's graph (repeatable)")
      ->allow_extra_args(false);
  command.add_option("--signature", model.signature, "The signature to use");
  return command;
}

void add_checkpoint_flag(CLI::App& command, std::string& checkpoint) {
  command.add_option("--checkpoint", checkpoint, "The checkpoint of a .meta file or GraphDef");
}

void add_run_flags(CLI::App& command, ModelChoice& model, std::string& checkpoint) {
  add_checkpoint_flag(command, checkpoint);
  command.add_option("--device", model.options.session.default_device,
                     "For the ops that ask for none, such as GPU");
  command.add_flag("--tf32", model.options.session.allow_tf32,
                   "Let a GPU round the operands of float32 products");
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
            try {
              for (const auto& [name, value] : limits) set_limit(session.limits, name, value);
            } catch (const Error& error) {
              throw CLI::ValidationError("--limit", error.what());
            }
          },
          "memory_bytes, image_values, call_depth or rank (repeatable)")
      ->type_name("NAME=N")
      ->delimiter('=')
      ->allow_extra_args(false);
}

CLI::Option& add_list(CLI::App& command, const char* flag, std::vector<std::string>& values,
                      std::string_view value_name, const char* purpose) {
  CLI::Option& option = *command.add_option(flag, values, purpose);
  option.type_name(std::string(value_name))->allow_extra_args(false);
  if (value_name.starts_with("NAME=")) {
    option.check([=](const std::string& value) {
      return value.find('=') == std::string::npos
                 ? fmt::format("it takes {}, not '{}'", value_name, value)
                 : "";
    });
  }
  return option;
}

void add_image_flags(CLI::App& command, ImageOptions& image) {
  command.add_option("--mean", image.mean, "Taken from each pixel value, 0 to 255")
      ->capture_default_str();
  command.add_option("--std", image.std, "Divides each pixel value after that")
      ->capture_default_str();
  command.add_option("--size", image.size, "The side of the model's input, in pixels")
      ->check(CLI::PositiveNumber);
}

void add_feed_flags(CLI::App& command, RunCommandOptions& call) {
  add_list(command, "--feed", call.feeds.values, "NAME=VALUE",
           "A file (.npy, .npz, .json, .txt, .csv, .tsv, .wav, a picture), or a literal such as 3, "
           "[[1,2],[3,4]] or some text");
  add_list(command, "--feeds", call.feeds.bundles, "FILE",
           "An .npz or JSON file with inputs by name");
  add_list(command, "--text", call.feeds.texts, "NAME=TEXT", "Feed this very string");
  add_list(command, "--bytes", call.feeds.contents, "NAME=FILE", "Feed a whole file as one string");
  add_image_flags(command, call.feeds.image);
  add_list(command, "--fetch", call.fetches, "NAME", "Default: the signature's outputs");
  add_list(command, "--init", call.init, "OP", "An operation to run beforehand");
}

void add_call_flags(CLI::App& command, RunCommandOptions& call) {
  add_feed_flags(command, call);
  add_list(command, "--target", call.targets, "OP", "An operation to run with the fetches");
}

void add_flags(CLI::App& command, InspectOptions& options) {
  add_list(command, "--tensor", options.tensors, "NAME",
           "Print a checkpoint's tensor, a variable or a constant");
  add_list(command, "--shape", options.shapes, "NAME=D0,D1,...",
           "Count FLOPs for this shape of an input");
  command.add_flag("--all", options.all, "Leave out no variable or value");
  command.add_flag("--json", options.json, "Write JSON");
}

void add_flags(CLI::App& command, RunCommandOptions& options) {
  add_call_flags(command, options);
  command.add_option("-o", options.output_file, "Write the results to an .npz, .npy or .json file")
      ->type_name("FILE")
      ->excludes(command.add_flag("--json", options.json, "Write JSON"));
}

void add_flags(CLI::App& command, LabelOptions& options) {
  command.add_option("IMAGE", options.images, "JPEG, PNG, GIF or BMP files, or folders of them")
      ->required();
  command.add_option("--labels", options.labels, "A text file with one class on each line");
  add_image_flags(command, options.image);
  command.add_option("--top", options.top, "How many classes to show")
      ->check(CLI::PositiveNumber)
      ->capture_default_str();
  command.add_option("--batch", options.batch, "How many pictures go into one run")
      ->check(CLI::PositiveNumber)
      ->capture_default_str();
  command.add_option("--input", options.input, "The tensor that takes the image");
  command.add_option("--output", options.output, "The tensor that gives the scores");
  command.add_flag("--csv", options.csv, "Write CSV")
      ->excludes(command.add_flag("--json", options.json, "Write JSON"));
}

void add_flags(CLI::App& command, DrawOptions& options) {
  command
      .add_option("-o", options.call.output_file,
                  "An .svg, .png or .dot file. Default: DOT on stdout")
      ->type_name("FILE")
      ->check([](const std::string& path) {
        const std::string kind = extension_of(path);
        return kind == ".svg" || kind == ".png" || kind == ".dot"
                   ? ""
                   : "it must end in .svg, .png or .dot";
      });
  command
      .add_option("--depth", options.depth, "Levels of name scopes. Default: as many as read well")
      ->check(CLI::PositiveNumber);
  add_list(command, "--input", options.inputs, "NAME", "A tensor at which to start");
  add_list(command, "--shape", options.shapes, "NAME=D0,D1,...", "The shape of an input");
  command.add_flag("--time", options.time, "Run the model, and shade each box by its time");
  add_feed_flags(command, options.call);
}

void add_flags(CLI::App& command, FreezeOptions& options) {
  command
      .add_option("-o", options.output_file, "The GraphDef to write; as text if it ends in .pbtxt")
      ->type_name("FILE.pb")
      ->required();
  add_list(command, "--input", options.inputs, "NAME", "A tensor that becomes a placeholder");
  add_list(command, "--fetch", options.fetches, "NAME", "Default: the signature's outputs");
  add_list(command, "--init", options.init, "OP", "An operation to run beforehand");
  command.add_flag("--json", options.json, "Write JSON");
}

void add_flags(CLI::App& command, ServeOptions& options) {
  ServerOptions& server = options.server;
  const auto add_text = [&](const char* flag, std::string& value, const char* value_name,
                            const char* purpose) {
    command.add_option(flag, value, purpose)->type_name(value_name);
  };
  const auto add_number = [&](const char* flag, auto& value, const char* purpose) {
    return command.add_option(flag, value, purpose)->check(CLI::Range(1e-6, 2147483647.0, " "));
  };
  command.get_option("MODEL")->required(false)->description(
      "A model, or a folder of numbered versions of one. With none, it hosts remote Sessions");
  command.remove_option(command.get_option("--signature"));
  command.remove_option(command.get_option("--no-files"));
  add_text("--name", server.name, "NAME", "What requests call the model. Default: its file's name");
  add_text("--http", server.http, "[HOST:]PORT", "Default, with a model and no --grpc: 8501");
  add_text("--grpc", server.grpc, "[HOST:]PORT",
           "Default: 2222, or with a model and no --http, 8500");
  add_text("--token-file", options.token_file, "FILE",
           "Holds the token that clients must send. Default: $TAILRACE_TOKEN");
  add_text("--tls-cert", server.certificate, "PEM", "The server's certificate");
  add_text("--tls-key", server.key, "PEM", "Its key");
  add_text("--client-ca", server.client_ca, "PEM", "Clients need a certificate that this signed");
  command.add_flag("--open-to-anyone", server.open_to_anyone,
                   "Listen beyond loopback with no token and no client certificates");
  add_text("--files", server.files, "FOLDER", "The only place where remote graphs may touch files");
  add_number("--max-request-size", server.max_request_bytes, "In bytes")->capture_default_str();
  add_number("--max-requests", server.max_requests, "In progress at once")->capture_default_str();
  add_number("--max-sessions", server.max_sessions, "Open at once")->capture_default_str();
  add_number("--timeout", options.timeout, "Seconds for one run. Default: 60, or 600 in a Session");
  add_number("--idle-timeout", server.idle_seconds, "Seconds until an unused Session is closed")
      ->capture_default_str();
  add_number("--batch", server.batch_rows, "Join requests into runs of up to this many rows");
  add_number("--batch-wait", server.batch_wait_milliseconds, "Milliseconds to wait for others")
      ->capture_default_str();
}

int parse_and_run(int argc, char** argv) {
  CLI::App app("Runs TensorFlow models without TensorFlow.", "tailrace");
  app.set_version_flag("--version", "tailrace " TAILRACE_VERSION);
  app.footer(kFooter);
  app.require_subcommand(0, 1);
  ModelChoice model;
  std::string checkpoint;

  InspectOptions inspection;
  CLI::App& inspect_command = add_command(
      app, "inspect", "Show a model's inputs, outputs, variables and ops, and whether it can run",
      {"saved_model/", "model.pb --json", "model.ckpt-1000 --tensor dense/kernel"}, model);
  add_flags(inspect_command, inspection);
  add_checkpoint_flag(inspect_command, checkpoint);

  RunCommandOptions running;
  CLI::App& run_command =
      add_command(app, "run", "Feed tensors to a model and fetch others",
                  {"model.pb --feed x=x.npy --feed k=3 --fetch y",
                   "saved_model/ --feeds inputs.json -o results.npz",
                   R"(saved_model/ --signature predict --feed 'examples=[{"age": 30}]' --json)"},
                  model);
  add_flags(run_command, running);
  add_run_flags(run_command, model, checkpoint);

  LabelOptions labelling;
  CLI::App& label_command =
      add_command(app, "label", "Say what an image classifier sees in pictures",
                  {"mobilenet.pb cat.jpg --labels labels.txt --mean 127.5 --std 127.5",
                   "saved_model/ photos/ --top 1 --csv >photos.csv"},
                  model);
  add_flags(label_command, labelling);
  add_run_flags(label_command, model, checkpoint);

  DrawOptions drawing;
  CLI::App& draw_command = add_command(
      app, "draw", "Make a picture of a model",
      {"model.pb -o model.svg", "saved_model/ -o times.png --depth 2 --time --shape x=8,224,224,3"},
      model);
  add_flags(draw_command, drawing);
  add_run_flags(draw_command, model, checkpoint);

  FreezeOptions freezing;
  CLI::App& freeze_command = add_command(
      app, "freeze", "Make one GraphDef of a model and its variables",
      {"saved_model/ -o frozen.pb", "model.ckpt.meta --fetch logits -o frozen.pb"}, model);
  add_flags(freeze_command, freezing);
  add_run_flags(freeze_command, model, checkpoint);

  BenchOptions timing;
  CLI::App& bench_command =
      add_command(app, "bench", "Time a model, and show where the time goes",
                  {"model.pb --shape x=8,224,224,3 --trace trace.json"}, model);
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

  ServeOptions serving;
  CLI::App& serve_command =
      add_command(app, "serve", "Offer a model over REST and gRPC, or host remote Sessions",
                  {"saved_model/ --http 8501", "versions/ --grpc 0.0.0.0:8500 --token-file token",
                   "--grpc 2222"},
                  model);
  add_run_flags(serve_command, model, checkpoint);
  add_flags(serve_command, serving);

  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? kSuccess : kBadUsage;
  }
  if (app.get_subcommands().empty()) {
    std::fputs(app.help().c_str(), stderr);
    return kBadUsage;
  }
  model.options.checkpoint = checkpoint;
  if (inspect_command) return inspect(model, inspection);
  if (serve_command) return serve(model, serving);
  model = resolved(model);
  if (label_command) return label(model, labelling);
  if (draw_command) return draw(model, drawing);
  if (freeze_command) return freeze(model, freezing);
  if (bench_command) return bench(model, timing);
  return run(model, running);
}

ExitCode exit_code_for(Code code) {
  switch (code) {
    case Code::kNotFound:
      return kMissing;
    case Code::kInvalidArgument:
    case Code::kOutOfRange:
    case Code::kDataLoss:
      return kBadInput;
    case Code::kUnimplemented:
      return kCannotRun;
    default:
      return kFailure;
  }
}

}  // namespace
}  // namespace tailrace::cli

int main(int argc, char** argv) {
  using namespace tailrace;
  try {
    const int exit_code = cli::parse_and_run(argc, argv);
    if (std::fflush(stdout) != 0) fail(Code::kUnavailable, "cannot write the results");
    return exit_code;
  } catch (...) {
    const Error error = current_error();
    cli::complain(error.what());
    return cli::exit_code_for(error.code());
  }
}
