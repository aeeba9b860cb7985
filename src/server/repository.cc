#include "server/repository.h"

#include <algorithm>
#include <charconv>

#include "base/file.h"
#include "formats/tensor_proto.h"
#include "model/meta_graph.h"
#include "model/survey.h"
#include "runtime/session_state.h"
#include "server/threads.h"
#include "tailrace/serving.pb.h"

namespace tailrace::server {
namespace {

namespace fs = std::filesystem;

bool is_saved_model(const fs::path& folder) {
  return is_file(folder / "saved_model.pb") || is_file(folder / "saved_model.pbtxt");
}

// The highest first.
std::map<int64_t, fs::path, std::greater<>> numbered_folders(const fs::path& base) {
  std::map<int64_t, fs::path, std::greater<>> folders;
  for (const fs::directory_entry& entry : fs::directory_iterator(base)) {
    const std::string name = entry.path().filename();
    int64_t number = 0;
    const auto [end, error] = std::from_chars(name.data(), name.data() + name.size(), number);
    if (error == std::errc() && *end == '\0' && number >= 0 && entry.is_directory()) {
      folders[number] = entry;
    }
  }
  return folders;
}

// Changes while a folder is being copied or repaired.
size_t contents_of(const fs::path& folder) {
  size_t sum = 1;
  std::error_code unreadable;
  for (fs::recursive_directory_iterator entry(folder, unreadable), end; entry != end;
       entry.increment(unreadable)) {
    sum += std::hash<std::string>()(
        fmt::format("{} {} {}", entry->path().native(), entry->file_size(unreadable),
                    entry->last_write_time(unreadable).time_since_epoch().count()));
  }
  return sum;
}

void describe(const std::map<std::string, Output>& side,
              google::protobuf::Map<std::string, proto::TensorInfo>& infos) {
  for (const auto& [name, output] : side) {
    proto::TensorInfo& info = infos[name];
    info.set_name(output.name());
    info.set_dtype(static_cast<proto::DataType>(output.dtype()));
    to_proto(output.shape(), *info.mutable_tensor_shape());
  }
}

// Planning finds the ops that do not run, which loading lets pass.
void check_can_run(const Signature& signature, const Session& session) {
  SessionState& state = SessionState::of(session);
  Request request;
  for (const auto& [name, input] : signature.inputs) {
    const Value feed = state.graph().value_of(input);
    if (std::ranges::count(request.feeds, feed) == 0) request.feeds.push_back(feed);
  }
  for (const auto& [name, output] : signature.outputs) {
    request.fetches.push_back(state.graph().value_of(output));
  }
  state.as_run([&] {
    const auto lock = state.graph().lock();
    const Plan plan = state.plan(request);
    for (const Step& step : plan.steps) {
      if (step.op && calls_python(step.op->name())) {
        fail(Code::kFailedPrecondition,
             "'{}' calls a Python function, which a graph file cannot hold", step.name);
      }
    }
  });
}

std::optional<Error> why_it_cannot_run(const Model& model, const std::string& name) {
  try {
    check_can_run(model.signature(name), model.session());
    return std::nullopt;
  } catch (const Error& error) {
    return Error(error.code(), fmt::format("signature '{}': {}", name, error.what()));
  }
}

std::string default_name(const std::string& model) {
  fs::path path = fs::absolute(model).lexically_normal();
  if (!path.has_filename() || path.filename() == "saved_model.pb") path = path.parent_path();
  return fs::is_directory(path) ? path.filename() : path.stem();
}

}  // namespace

const Output& member(const std::map<std::string, Output>& side, const std::string& name,
                     std::string_view kind) {
  const auto found = side.find(name);
  if (found != side.end()) return found->second;
  std::vector<std::string> names;
  for (const auto& [known, output] : side) names.push_back("'" + known + "'");
  invalid("the signature has no {} '{}'; it has {}", kind, name, joined(names));
}

Version::Version(int64_t number, const fs::path& path, const ServerOptions& options)
    : number_(number),
      model_(Model::load(path, options.load)),
      batcher_(model_, options),
      definitions_(std::make_shared<proto::SignatureDefMap>()) {
  auto& definitions = *definitions_->mutable_signature_def();
  if (is_saved_model(path)) {
    const MetaGraph meta = read_saved_model(path, options.load.tags);
    definitions = meta->signature_def();
    states_signatures_ = definitions.contains(model_.signatures().begin()->first);
    // Loading allows this, for the sake of graphs whose variables are given values in other ways.
    const auto is_variable = [](const proto::NodeDef& node) {
      return node.op() == "VarHandleOp" || node.op() == "VariableV2" || node.op() == "Variable";
    };
    if (meta->has_saver_def() && std::ranges::any_of(meta->graph_def().node(), is_variable) &&
        !is_file(path / "variables/variables.index")) {
      fail(Code::kNotFound, "'{}' lacks variables/variables.index", path.native());
    }
  }
  for (const auto& [name, signature] : model_.signatures()) {
    if (name == "serving_default" || model_.signatures().size() == 1) {
      if (const auto error = why_it_cannot_run(model_, name)) throw Error(*error);
    }
    if (definitions.contains(name)) continue;
    describe(signature.inputs, *definitions[name].mutable_inputs());
    describe(signature.outputs, *definitions[name].mutable_outputs());
    definitions[name].set_method_name("tensorflow/serving/predict");
  }
}

void Version::check_can_replace(const Version* served) const {
  require(states_signatures_, "it was exported with no signatures");
  const auto& signatures = model_.signatures();
  // The constructor has checked the default one.
  bool has_one_that_runs = signatures.size() == 1 || signatures.contains("serving_default");
  std::optional<Error> error;
  for (const auto& [name, signature] : signatures) {
    // Going back to an older version may undo a repair.
    const bool is_kept = served != nullptr && served->number_ < number_ &&
                         served->model_.signatures().contains(name);
    if (has_one_that_runs && !is_kept) continue;
    error = why_it_cannot_run(model_, name);
    if (error && is_kept && !why_it_cannot_run(served->model_, name)) throw Error(*error);
    if (!error) has_one_that_runs = true;
  }
  if (error && !has_one_that_runs) throw Error(*error);
}

const Signature& Version::signature(const std::string& name) const {
  try {
    return model_.signature(name);
  } catch (const Error& error) {
    invalid("{}", error.what());  // To clients, NOT_FOUND speaks of the model.
  }
}

NamedTensors Version::predict(const std::string& signature_name, const NamedTensors& inputs,
                              const std::vector<std::string>& wanted) {
  const Signature& chosen = signature(signature_name);
  for (const auto& [name, tensor] : inputs) member(chosen.inputs, name, "input");
  for (const std::string& name : wanted) member(chosen.outputs, name, "output");
  return batcher_.run(signature_name, inputs, wanted);
}

Repository::Repository(const ServerOptions& options)
    : options_(options), name_(options.name.empty() ? default_name(options.model) : options.name) {
  if (!fs::is_directory(options.model) || is_saved_model(options.model)) {
    serve(std::make_shared<Version>(1, options.model, options));
    return;
  }
  refresh();
  if (!current_ && !failures_.empty()) throw Error(*failures_[0].error);
  if (!current_) {
    fail(Code::kNotFound, "'{}' is not a SavedModel, and has none in a numbered folder such as 1/",
         options.model);
  }
  watcher_ = repeat([this] { refresh(); });
}

void Repository::refresh() {
  const bool is_starting = !current_;
  std::vector<Status> failures;
  for (const auto& [number, folder] : numbered_folders(options_.model)) {
    if (current_ && current_->number() == number) break;
    Candidate& candidate = candidates_[number];
    if (const size_t contents = contents_of(folder); contents != candidate.contents) {
      candidate = {contents};
      if (!is_starting) break;  // It has to stand still first.
    }
    if (!candidate.error && try_to_load(number, folder, candidate)) break;
    failures.push_back({number, candidate.error});
  }
  const std::lock_guard lock(mutex_);
  failures_ = std::move(failures);
}

bool Repository::try_to_load(int64_t number, const fs::path& folder, Candidate& candidate) {
  try {
    auto version = std::make_shared<Version>(number, folder, options_);
    version->check_can_replace(current_.get());
    serve(std::move(version));
    return true;
  } catch (...) {
    candidate.error = current_error();
    if (options_.report) {
      options_.report(fmt::format("version {} does not load: {}", number, candidate.error->what()));
    }
    return false;
  }
}

void Repository::serve(std::shared_ptr<Version> version) {
  const int64_t number = version->number();
  {
    const std::lock_guard lock(mutex_);
    current_.swap(version);
  }
  if (options_.report) options_.report(fmt::format("serving version {} of '{}'", number, name_));
}

std::shared_ptr<Version> Repository::find(const std::string& name,
                                          std::optional<int64_t> version) const {
  if (name != name_) fail(Code::kNotFound, "the model here is '{}', not '{}'", name_, name);
  const std::lock_guard lock(mutex_);
  if (version && *version != current_->number()) {
    fail(Code::kNotFound, "version {} of '{}' is being served, not version {}", current_->number(),
         name, *version);
  }
  return current_;
}

std::vector<Repository::Status> Repository::statuses() const {
  const std::lock_guard lock(mutex_);
  std::vector<Status> all = {{current_->number()}};
  all.insert(all.end(), failures_.begin(), failures_.end());
  return all;
}

std::string Repository::metrics() const {
  const std::lock_guard lock(mutex_);
  return fmt::format(
      "# TYPE tailrace_model_version gauge\ntailrace_model_version {}\n"
      "# TYPE tailrace_broken_versions gauge\ntailrace_broken_versions {}\n"
      "# TYPE tailrace_batched_requests_total counter\ntailrace_batched_requests_total {}\n",
      current_->number(), failures_.size(), current_->batched_calls());
}

}  // namespace tailrace::server
