// Writes tailrace/ops.h, with a typed function for each op that runs: generate OUTPUT_FILE

#include <algorithm>
#include <set>

#include "base/file.h"
#include "graph/attrs.h"
#include "graph/registry.h"
#include "tensor/tensors.h"

namespace tailrace {
namespace {

constexpr auto kPreamble = R"(// Generated from the op table when Tailrace is built.
//
// A function takes the op's inputs, then the attributes that have no default and do not follow from
// the inputs, then a struct with the other attributes and the operation's name:
//
//     auto y = ops::MatMul(x, w, {.transpose_b = true, .name = "product"});
//
// It returns the op's output, a struct of them if there are several, or the operation if none.

#pragma once

#include "tailrace/building.h"

namespace tailrace::ops {
)";

// Indexed by Attr::Kind.
constexpr auto kTypes =
    std::to_array<std::string_view>({"std::string", "std::int64_t", "float", "bool", "DType",
                                     "tailrace::Shape", "Tensor", "", "FunctionName"});

std::string identifier(const std::string& name) {
  static const std::set<std::string_view> kTaken = {
      "name",   "options", "operation", "template", "default", "signed", "unsigned",
      "delete", "new",     "class",     "operator", "switch",  "case"};
  return kTaken.contains(name) ? name + "_" : name;
}

std::string type_of(const AttrRule& rule) {
  const std::string_view item = kTypes.at(static_cast<size_t>(rule.kind));
  return rule.is_list ? fmt::format("std::vector<{}>", item) : std::string(item);
}

bool follows_from_inputs(const AttrRule& rule, const OpSignature& signature) {
  return std::ranges::any_of(signature.inputs, [&](const Parameter& input) {
    // A list that may be empty cannot give its type.
    const AttrRule* length = signature.find_attr(input.length_attr);
    const bool may_be_empty = length != nullptr && length->minimum.value_or(1) == 0;
    return (input.type_attr == rule.name && !may_be_empty) || input.length_attr == rule.name ||
           input.types_attr == rule.name;
  });
}

std::string result_for(const Parameter& output, int index) {
  return fmt::format("detail::results(operation, {}){}", index, output.is_list() ? "" : "[0]");
}

std::string wrapper_for(const OpSignature& op) {
  std::vector<std::string> parameters;
  std::vector<std::string> inputs;
  for (const Parameter& input : op.inputs) {
    inputs.push_back(identifier(input.name));
    parameters.push_back("const Input& " + inputs.back());
  }
  std::string fields;
  std::string settings;
  for (const AttrRule& rule : op.attrs) {
    if (follows_from_inputs(rule, op)) continue;
    std::string name = identifier(rule.name);
    if (std::ranges::count(inputs, name) > 0) name += "_attr";
    if (rule.default_value) {
      fields += fmt::format("  std::optional<{}> {} = {{}};  ///< By default {:?}\n", type_of(rule),
                            name, to_string(*rule.default_value));
      settings += fmt::format("  detail::set(attributes, \"{}\", options.{});\n", rule.name, name);
    } else {
      parameters.push_back(fmt::format("const {}& {}", type_of(rule), name));
      settings += fmt::format("  attributes.set(\"{}\", {});\n", rule.name, name);
    }
  }
  parameters.push_back(fmt::format("const {}Options& options = {{}}", op.name));
  std::string text =
      fmt::format("\nstruct {}Options {{\n{}  std::string name = {{}};\n}};\n", op.name, fields);

  const auto result_type = [](const Parameter& output) {
    return output.is_list() ? "std::vector<Output>" : "Output";
  };
  std::string type = "Operation";
  std::string result = "operation";
  if (op.outputs.size() == 1) {
    type = result_type(op.outputs[0]);
    result = result_for(op.outputs[0], 0);
  } else if (op.outputs.size() > 1) {
    type = op.name + "Outputs";
    text += fmt::format("struct {} {{\n", type);
    std::vector<std::string> results;
    for (const Parameter& output : op.outputs) {
      text += fmt::format("  {} {};\n", result_type(output), identifier(output.name));
      results.push_back(result_for(output, static_cast<int>(results.size())));
    }
    text += "};\n";
    result = "{" + joined(results) + "}";
  }
  return text + fmt::format(
                    "inline {} {}({}) {{\n  Attrs attributes;\n{}"
                    "  const Operation operation = detail::call(\"{}\", {{{}}}, attributes, "
                    "options.name);\n"
                    "  return {};\n}}\n",
                    type, op.name, joined(parameters), settings, op.name,
                    inputs.empty() ? "" : "&" + joined(inputs, ", &"), result);
}

}  // namespace
}  // namespace tailrace

int main(int argc, char** argv) try {
  using namespace tailrace;
  require(argc == 2, "usage: generate OUTPUT_FILE");
  std::string header = kPreamble;
  for (const OpType* type : public_ops()) {
    if (type->runs()) header += wrapper_for(type->signature());
  }
  header += "\n}  // namespace tailrace::ops\n";
  // An unchanged header keeps its time, so that what includes it is not compiled again.
  if (!is_file(argv[1]) || read_file(argv[1]) != header) write_file(argv[1], header);
} catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  return 1;
}
