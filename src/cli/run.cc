#include <algorithm>

#include "base/file.h"
#include "cli/commands.h"
#include "cli/literal.h"
#include "formats/npy.h"
#include "tensor/tensors.h"

namespace tailrace::cli {
namespace {

Tensor read_feed(const std::string& value, DType dtype) {
  if (!value.ends_with(".npy")) return parse_literal(value, dtype);
  const Tensor array = decode_npy(read_file(value));
  // NumPy has no bfloat16 or quantized types, so those come as the type that holds their values.
  const bool stands_in = dtype == kBFloat16
                             ? array.dtype() == kFloat32
                             : kQuantized.has(dtype) && array.dtype() == storage_dtype(dtype);
  return stands_in ? array.cast(dtype) : array;
}

}  // namespace

NamedTensors read_feeds(const Model& model, const ModelChoice& choice,
                        const std::vector<std::string>& feeds) {
  NamedTensors inputs;
  for (const std::string& feed : feeds) {
    const size_t equals = feed.find('=');
    require(equals != std::string::npos, "--feed takes NAME=VALUE, not '{}'", feed);
    const std::string name = feed.substr(0, equals);
    require(!inputs.contains(name), "'{}' is fed twice", name);
    const DType dtype = model.input(name, choice.signature).dtype();
    try {
      inputs[name] = read_feed(feed.substr(equals + 1), dtype);
    } catch (const Error&) {
      rethrow_within(fmt::format("--feed {}", name));
    }
  }
  return inputs;
}

int run(const ModelChoice& choice, const RunCommandOptions& options) {
  const Model model = Model::load(choice.path, choice.options);
  const NamedTensors inputs = read_feeds(model, choice, options.feeds);
  for (const std::string& init : options.init) {
    model.run(inputs, {}, {.signature = choice.signature, .targets = {init}});
  }
  const NamedTensors results = model.run(
      inputs, options.fetches, {.signature = choice.signature, .targets = options.targets});

  NamedArrays ordered(results.begin(), results.end());
  std::ranges::stable_sort(ordered, {}, [&](const auto& result) {
    return std::ranges::find(options.fetches, result.first);
  });
  if (!options.output_file.empty()) {
    require(!is_same_file(options.output_file, choice.path), "-o would overwrite the model");
    write_file(options.output_file, encode_npz(ordered));
    return 0;
  }
  for (const auto& [name, value] : ordered) {
    fmt::print("{}: {}{}\n{}\n", name, value.dtype(), value.shape(), format_values(value));
  }
  return 0;
}

}  // namespace tailrace::cli
