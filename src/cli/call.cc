#include "cli/call.h"

#include <algorithm>

#include "cli/literal.h"
#include "model/likely_signature.h"
#include "tensor/tensors.h"

namespace tailrace::cli {

std::pair<std::string, std::string> split_flag(const std::string& flag, std::string_view usage) {
  const size_t equals = flag.find('=');
  require(equals != std::string::npos, "{}, not '{}'", usage, flag);
  return {flag.substr(0, equals), flag.substr(equals + 1)};
}

Signature call_of(const Graph& graph, const std::map<std::string, Signature>& signatures,
                  const ModelChoice& choice, const std::vector<std::string>& inputs,
                  const std::vector<std::string>& fetches) {
  const bool needs_none = !fetches.empty() && choice.signature.empty() && signatures.size() > 1 &&
                          !signatures.contains("serving_default");
  Signature call = needs_none ? Signature() : signature_named(signatures, choice.signature);
  if (inputs.empty() && fetches.empty()) return call;
  for (const std::string& name : inputs) {
    const Output input = find_tensor(graph, signatures, name, choice.signature, &Signature::inputs);
    std::erase_if(call.inputs, [&](const auto& other) { return other.second == input; });
    call.inputs[name] = input;
  }
  if (!fetches.empty()) call.outputs.clear();
  for (const std::string& name : fetches) {
    call.outputs[name] =
        find_tensor(graph, signatures, name, choice.signature, &Signature::outputs);
  }
  settle_inputs(graph, call);
  return call;
}

std::map<std::string, Shape> read_shapes(const std::vector<std::string>& flags) {
  std::map<std::string, Shape> shapes;
  for (const std::string& flag : flags) {
    const auto [name, text] = split_flag(flag, "--shape takes NAME=D0,D1,...");
    const Ints dims = to_ints(parse_literal("[" + text + "]", kInt64));
    require(std::ranges::all_of(dims, [](int64_t dim) { return dim >= 0; }),
            "--shape {} has a negative dimension", flag);
    shapes[name] = Shape(dims);
  }
  return shapes;
}

void initialize(const Model& model, const ModelChoice& choice, const NamedTensors& feeds,
                const std::vector<std::string>& operations) {
  for (const std::string& operation : operations) {
    model.run(feeds, {}, {.signature = choice.signature, .targets = {operation}});
  }
}

}  // namespace tailrace::cli
