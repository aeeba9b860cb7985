#include <algorithm>
#include <nlohmann/json.hpp>

#include "cli/commands.h"
#include "model/model_file.h"
#include "model/survey.h"
#include "tensor/tensors.h"

namespace tailrace::cli {
namespace {

using Json = nlohmann::json;
using Signatures = std::map<std::string, Signature>;

constexpr auto kFormatNames = std::to_array({"GraphDef", "SavedModel", "MetaGraph"});

Json tensors_as_json(const std::map<std::string, Output>& tensors) {
  Json list = Json::array();
  for (const auto& [name, tensor] : tensors) {
    const Shape shape = tensor.shape();
    Json dims = shape.has_rank() ? Json::array() : Json();
    for (const int64_t dim : shape) dims.push_back(dim == kUnknown ? Json() : Json(dim));
    Json& entry = list.emplace_back();
    entry["name"] = name;
    entry["tensor"] = tensor.name();
    entry["dtype"] = to_string(tensor.dtype());
    entry["shape"] = dims;
  }
  return list;
}

void print_json(std::string_view format, const Signatures& signatures, const Survey& found) {
  Json report;
  report["format"] = format;
  for (const auto& [name, signature] : signatures) {
    report["signatures"][name]["inputs"] = tensors_as_json(signature.inputs);
    report["signatures"][name]["outputs"] = tensors_as_json(signature.outputs);
  }
  report["ops"] = found.op_counts;
  report["parameter_bytes"] = found.constant_bytes + found.variable_bytes;
  report["constant_bytes"] = found.constant_bytes;
  report["variable_bytes"] = found.variable_bytes;
  report["unsupported"] = Json::array();
  for (const Survey::Obstacle& obstacle : found.obstacles) {
    Json& entry = report["unsupported"].emplace_back();
    entry["op"] = obstacle.op;
    entry["reason"] = obstacle.reason;
    entry["nodes"] = obstacle.nodes;
  }
  fmt::print("{}\n", report.dump(2, ' ', false, Json::error_handler_t::replace));
}

void print_tensors(std::string_view side, const std::map<std::string, Output>& tensors) {
  for (const auto& [name, tensor] : tensors) {
    const bool is_alias = tensor.operation.name() != name;
    fmt::print("  {:<6}  {}  {}{}{}\n", side, name, tensor.dtype(), tensor.shape(),
               is_alias ? "  (" + tensor.name() + ")" : "");
  }
}

void print_text(std::string_view format, const Signatures& signatures, const Survey& found) {
  fmt::print("format: {}\nparameters: {} bytes ({} in constants, {} in variables)\n", format,
             found.constant_bytes + found.variable_bytes, found.constant_bytes,
             found.variable_bytes);
  for (const auto& [name, signature] : signatures) {
    fmt::print("\nsignature {}:\n", name);
    print_tensors("input", signature.inputs);
    print_tensors("output", signature.outputs);
  }
  std::vector<std::pair<std::string, int64_t>> ops(found.op_counts.begin(), found.op_counts.end());
  std::ranges::stable_sort(ops, std::greater(), [](const auto& op) { return op.second; });
  fmt::print("\nops:\n");
  for (const auto& [op, count] : ops) fmt::print("  {:>6}  {}\n", count, op);

  fmt::print(fmt::runtime(found.obstacles.empty()
                              ? "\nEvery op can run.\n"
                              : "\ncannot run, which matters only to a run that needs them:\n"));
  for (const Survey::Obstacle& obstacle : found.obstacles) {
    fmt::print("  {:>6}  {}, such as '{}': {}\n", obstacle.nodes.size(), obstacle.op,
               obstacle.nodes[0], obstacle.reason);
  }
}

}  // namespace

int inspect(const ModelChoice& choice, const InspectOptions& options) {
  const ModelFile file(choice.path, choice.options);
  Signatures signatures = file.signatures();
  if (!choice.signature.empty()) {
    signatures = {{choice.signature, signature_named(signatures, choice.signature)}};
  }
  const auto print = options.json ? print_json : print_text;
  print(kFormatNames.at(static_cast<size_t>(file.kind())), signatures, survey(file.graph()));
  return 0;
}

}  // namespace tailrace::cli
