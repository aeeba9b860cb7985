#include "tailrace/model.h"

#include <algorithm>

#include "model/model_file.h"
#include "tensor/tensors.h"

namespace tailrace {
namespace {

template <class Map>
std::string quoted_keys(const Map& map) {
  std::vector<std::string> keys;
  for (const auto& [key, value] : map) keys.push_back("'" + key + "'");
  return keys.empty() ? "none" : joined(keys);
}

using Signatures = std::map<std::string, Signature>;

// With several signatures and none chosen, names are still found in the graph.
const Signature* signature_if_any(const Signatures& all, std::string_view name) {
  const bool is_open = name.empty() && all.size() != 1 && !all.contains("serving_default");
  return is_open ? nullptr : &signature_named(all, name);
}

void check_feed(const std::string& name, const Output& input, const Tensor& value,
                DeclaredShapes shapes) {
  const bool is_declared =
      shapes == DeclaredShapes::kEnforced && input.operation.type().starts_with("Placeholder");
  if ((input.dtype() != value.dtype() && input.dtype() != kInvalid) ||
      (is_declared && !compatible(input.shape(), value.shape()))) {
    invalid("the input '{}' takes {}{}, but is given {}{}", name, input.dtype(), input.shape(),
            value.dtype(), value.shape());
  }
}

void add_defaults(const Signature& signature, Feeds& feeds) {
  for (const auto& [name, value] : signature.defaults) {
    const Output& input = signature.inputs.at(name);
    if (std::ranges::count(feeds, input, &Feeds::value_type::first) == 0) {
      feeds.emplace_back(input, value);
    }
  }
}

// Otherwise the run would name a placeholder, which the caller may never have heard of.
void check_nothing_is_missing(const Signature& signature, const Feeds& feeds) {
  const auto is_input = [&](const auto& feed) {
    return std::ranges::any_of(signature.inputs,
                               [&](const auto& input) { return input.second == feed.first; });
  };
  if (!std::ranges::all_of(feeds, is_input)) return;
  for (const auto& [name, input] : signature.inputs) {
    const std::string& type = input.operation.type();
    if (type != "PlaceholderWithDefault" && type != "Const" &&
        std::ranges::count(feeds, input, &Feeds::value_type::first) == 0) {
      invalid("the input '{}' is missing; it takes {}{}", name, input.dtype(), input.shape());
    }
  }
}

}  // namespace

const Signature& signature_named(const std::map<std::string, Signature>& signatures,
                                 std::string_view name) {
  if (name.empty() && signatures.size() == 1) return signatures.begin()->second;
  const std::string wanted(name.empty() ? "serving_default" : name);
  const auto found = signatures.find(wanted);
  if (found == signatures.end()) {
    fail(Code::kNotFound, "the model has no signature named '{}'; it has {}", wanted,
         quoted_keys(signatures));
  }
  return found->second;
}

Output find_tensor(const Graph& graph, const Signatures& signatures, std::string_view name,
                   std::string_view signature_name,
                   std::map<std::string, Output> Signature::* side) {
  const Signature* signature = signature_if_any(signatures, signature_name);
  if (signature != nullptr) {
    const auto found = (signature->*side).find(std::string(name));
    if (found != (signature->*side).end()) return found->second;
  }
  try {
    return graph.output(name);
  } catch (const Error& error) {
    if (error.code() != Code::kNotFound) throw;
    if (signature == nullptr) {
      fail(error.code(), "{} (or choose a signature: {})", error.what(), quoted_keys(signatures));
    }
    fail(error.code(), "{} (the model's {} are {})", error.what(),
         side == &Signature::inputs ? "inputs" : "outputs", quoted_keys(signature->*side));
  }
}

Model::Model(std::shared_ptr<const ModelFile> file)
    : file_(std::move(file)), session_(file_->start()) {}

Model Model::load(const std::filesystem::path& path, const LoadOptions& options) {
  return Model(std::make_shared<ModelFile>(path, options));
}

void Model::save(const std::filesystem::path& folder) const {
  try {
    file_->save(session_, folder);
  } catch (const std::filesystem::filesystem_error& error) {
    fail(Code::kFailedPrecondition, "{}", error.what());
  }
}

const std::map<std::string, Signature>& Model::signatures() const { return file_->signatures(); }

const Signature& Model::signature(std::string_view name) const {
  return signature_named(signatures(), name);
}

Output Model::input(std::string_view name, std::string_view signature) const {
  return find_tensor(graph(), signatures(), name, signature, &Signature::inputs);
}

Output Model::output(std::string_view name, std::string_view signature) const {
  return find_tensor(graph(), signatures(), name, signature, &Signature::outputs);
}

NamedTensors Model::run(const NamedTensors& inputs, const std::vector<std::string>& outputs,
                        const CallOptions& options) const {
  return run_by_name(session_, signatures(), inputs, outputs, options);
}

NamedTensors run_by_name(Session session, const Signatures& signatures, const NamedTensors& inputs,
                         const std::vector<std::string>& outputs, const CallOptions& options,
                         DeclaredShapes shapes) {
  const Graph graph = session.graph();
  const auto find = [&](std::string_view name, auto side) {
    return find_tensor(graph, signatures, name, options.signature, side);
  };
  Feeds feeds;
  for (const auto& [name, value] : inputs) {
    feeds.emplace_back(find(name, &Signature::inputs), value);
    check_feed(name, feeds.back().first, value, shapes);
  }
  if (const Signature* signature = signature_if_any(signatures, options.signature)) {
    add_defaults(*signature, feeds);
  }
  std::vector<std::string> names = outputs;
  if (names.empty() && options.targets.empty()) {
    const Signature& signature = signature_named(signatures, options.signature);
    check_nothing_is_missing(signature, feeds);
    for (const auto& [name, tensor] : signature.outputs) names.push_back(name);
  }
  std::vector<Output> fetches;
  for (const std::string& name : names) fetches.push_back(find(name, &Signature::outputs));
  std::vector<Operation> targets;
  for (const std::string& name : options.targets) targets.push_back(graph.operation(name));

  std::vector<Tensor> values = session.run(feeds, fetches, targets, options.run);
  NamedTensors results;
  for (size_t i = 0; i < names.size(); ++i) results[names[i]] = std::move(values[i]);
  return results;
}

Graph Model::graph() const { return session_.graph(); }
Session Model::session() const { return session_; }

}  // namespace tailrace
