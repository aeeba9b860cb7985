#include "cli/report.h"

#include <algorithm>

#include "cli/json.h"
#include "cli/terminal.h"
#include "formats/text.h"
#include "tensor/tensors.h"

namespace tailrace::cli {
namespace {

using Rows = std::vector<std::vector<std::string>>;
using Variables = std::map<std::string, Survey::Variable>;

void print_heading(std::string_view text) {
  fmt::print("\n{}\n", styled(printable(text), Style::kBold));
}

void print_obstacles(const std::vector<Obstacle>& obstacles) {
  for (const Obstacle& obstacle : obstacles) {
    const size_t count = obstacle.nodes.size();
    const std::string where =
        count == 0 ? ""
                   : fmt::format("{} in '{}'{}: ", obstacle.op, obstacle.nodes[0],
                                 count > 1 ? fmt::format(" and {} more", count - 1) : "");
    fmt::print("    {}\n", printable(where + obstacle.reason));
  }
}

void print_call(const Report::Call& call) {
  const CallSurvey& found = call.survey;
  print_signature(call.signature, found.features);
  if (found.flops > 0 || found.uncounted > 0) {
    const std::string count = found.flops == 0 ? "unknown" : abbreviated(found.flops);
    const std::string gap =
        fmt::format("; products left out for want of shapes (see --shape): {}", found.uncounted);
    fmt::print("  FLOPs: {}{}{}\n", count,
               found.flops > 0 && found.has_loops ? ", with each loop counted once" : "",
               found.uncounted > 0 ? gap : "");
  }
  fmt::print("  {}\n", found.obstacles.empty() ? styled("It can run.", Style::kGreen)
                                               : styled("It cannot run:", Style::kRed));
  print_obstacles(found.obstacles);
  if (!found.obstacles_on_branches.empty())
    fmt::print("  A run fails if it takes a branch with:\n");
  print_obstacles(found.obstacles_on_branches);
}

void print_variables(const std::string& title, const Variables& variables, bool is_whole) {
  constexpr size_t kMostListed = 20;
  if (variables.empty()) return;
  print_heading(fmt::format("{} ({}):", title, variables.size()));
  Rows rows;
  for (const auto& [name, variable] : variables) {
    if (rows.size() == kMostListed && !is_whole) break;
    rows.push_back({name, fmt::format("{}{}", variable.dtype, variable.shape)});
  }
  print_table(rows);
  if (rows.size() < variables.size())
    fmt::print("  and {} more, which --all shows\n", variables.size() - rows.size());
}

void print_ops(const Survey& graph) {
  constexpr size_t kWidth = 98;
  std::vector<std::pair<std::string, int64_t>> ops(graph.op_counts.begin(), graph.op_counts.end());
  std::ranges::stable_sort(ops, std::greater(), [](const auto& op) { return op.second; });
  print_heading("ops:");
  std::string line;
  for (const auto& [op, count] : ops) {
    const std::string item = fmt::format("{} {}", count, printable(op));
    if (!line.empty() && line.size() + item.size() + 3 > kWidth)
      fmt::print("  {},\n", std::exchange(line, ""));
    line += (line.empty() ? "" : ", ") + item;
  }
  fmt::print("  {}\n", line);
  if (!graph.obstacles.empty())
    fmt::print("  These cannot run, which matters only to a run that needs them:\n");
  print_obstacles(graph.obstacles);
}

std::string as_json(const std::vector<Obstacle>& obstacles) {
  std::vector<std::string> items;
  for (const Obstacle& obstacle : obstacles) {
    std::vector<std::string> nodes;
    for (const std::string& node : obstacle.nodes) nodes.push_back(json::text(node));
    items.push_back(json::object({{"op", json::text(obstacle.op)},
                                  {"reason", json::text(obstacle.reason)},
                                  {"nodes", json::list(nodes)}}));
  }
  return json::list(items);
}

json::Members typed(const std::string& name, DType dtype, const Shape& shape) {
  return {{"name", json::text(name)},
          {"dtype", json::text(to_string(dtype))},
          {"shape", json::shape(shape)}};
}

std::string as_json(const Variables& variables) {
  std::vector<std::string> items;
  for (const auto& [name, variable] : variables)
    items.push_back(json::object(typed(name, variable.dtype, variable.shape)));
  return json::list(items);
}

std::string as_json(const Report::Call& call) {
  const CallSurvey& found = call.survey;
  json::Members inputs;
  for (const auto& [input, features] : found.features) {
    std::vector<std::string> items;
    for (const auto& [name, feature] : features) {
      json::Members members = typed(name, feature.dtype, feature.shape);
      members.emplace_back("required", fmt::format("{}", feature.is_required));
      items.push_back(json::object(members));
    }
    inputs.emplace_back(input, json::list(items));
  }
  return json::object({{"inputs", json::tensors(call.signature.inputs)},
                       {"outputs", json::tensors(call.signature.outputs)},
                       {"features", json::object(inputs)},
                       {"flops", fmt::format("{:.0f}", found.flops)},
                       {"uncounted_products", std::to_string(found.uncounted)},
                       {"has_loops", fmt::format("{}", found.has_loops)},
                       {"can_run", fmt::format("{}", found.obstacles.empty())},
                       {"unsupported", as_json(found.obstacles)},
                       {"unsupported_on_branches", as_json(found.obstacles_on_branches)}});
}

}  // namespace

void print_signature(const Signature& signature,
                     const std::map<std::string, ExampleFeatures>& features) {
  Rows rows;
  const auto add = [&](const char* side, const std::string& name, const Output& tensor) {
    const bool is_alias = tensor.operation.name() != name && tensor.name() != name;
    rows.push_back({side, name, fmt::format("{}{}", tensor.dtype(), tensor.shape()),
                    is_alias ? "(" + tensor.name() + ")" : ""});
  };
  for (const auto& [name, input] : signature.inputs) {
    add("input", name, input);
    if (!features.contains(name)) continue;
    rows.push_back({"", "tf.train.Example of:"});
    for (const auto& [key, feature] : features.at(name)) {
      rows.push_back({"", "  " + key, fmt::format("{}{}", feature.dtype, feature.shape),
                      feature.is_required ? "" : "optional"});
    }
  }
  for (const auto& [name, output] : signature.outputs) add("output", name, output);
  print_table(rows);
}

void print_text(const Report& report, bool is_whole) {
  fmt::print("format: {}\n", report.format);
  if (!report.meta_file.empty()) fmt::print("graph: {}\n", printable(report.meta_file));
  if (report.graph) {
    const Survey& graph = *report.graph;
    fmt::print("parameters: {} bytes ({} in constants, {} in variables)\n",
               graph.constant_bytes + graph.variable_bytes, graph.constant_bytes,
               graph.variable_bytes);
    for (const auto& [name, call] : report.calls) {
      print_heading(report.is_guess ? "likely inputs and outputs:" : "signature " + name + ":");
      print_call(call);
    }
    print_variables("variables", graph.variables, is_whole);
  }
  if (is_whole || !report.graph) {
    print_variables("checkpoint " + report.checkpoint, report.saved, true);
  } else if (!report.checkpoint.empty()) {
    print_heading("checkpoint " + report.checkpoint + ":");
    fmt::print("  {} tensors, which --all shows\n", report.saved.size());
  }
  if (report.graph) print_ops(*report.graph);
}

void print_json(const Report& report) {
  json::Members members = {{"format", json::text(report.format)}};
  if (report.graph) {
    const Survey& graph = *report.graph;
    json::Members calls;
    for (const auto& [name, call] : report.calls) calls.emplace_back(name, as_json(call));
    json::Members ops;
    for (const auto& [op, count] : graph.op_counts) ops.emplace_back(op, std::to_string(count));
    members.insert(members.end(), {{"signatures", json::object(calls)},
                                   {"parameter_bytes",
                                    std::to_string(graph.constant_bytes + graph.variable_bytes)},
                                   {"constant_bytes", std::to_string(graph.constant_bytes)},
                                   {"variable_bytes", std::to_string(graph.variable_bytes)},
                                   {"variables", as_json(graph.variables)},
                                   {"ops", json::object(ops)},
                                   {"unsupported", as_json(graph.obstacles)}});
  }
  members.emplace_back("checkpoint", report.checkpoint.empty()
                                         ? "null"
                                         : json::object({{"path", json::text(report.checkpoint)},
                                                         {"tensors", as_json(report.saved)}}));
  fmt::print("{}\n", json::object(members));
}

}  // namespace tailrace::cli
