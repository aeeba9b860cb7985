#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/file.h"
#include "cli/commands.h"
#include "cli/image_input.h"
#include "tensor/tensors.h"

namespace tailrace::cli {
namespace {

// Line i names class i, so blank lines count.
std::vector<std::string> read_labels(const std::string& path) {
  const std::string contents = read_file(path);
  std::string_view text = contents;
  require(text.find('\0') == std::string_view::npos,
          "the labels in '{}' are not UTF-8 text; save the file as UTF-8", path);
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
  require(!text.empty(), "the labels file '{}' is empty", path);

  std::vector<std::string> labels;
  while (!text.empty()) {
    std::string_view line = text.substr(0, text.find_first_of("\r\n"));
    text.remove_prefix(line.size());
    text.remove_prefix(text.starts_with("\r\n") ? 2 : std::min<size_t>(text.size(), 1));
    line = line.substr(0, line.find_last_not_of(" \t") + 1);
    labels.emplace_back(line.substr(std::min(line.find_first_not_of(" \t"), line.size())));
  }
  return labels;
}

// The only tensor, or else the only one that suits.
std::string choose(const std::map<std::string, Output>& tensors, std::string_view flag,
                   bool (*suits)(const Output&)) {
  std::vector<std::string> suitable;
  std::vector<std::string> candidates;
  for (const auto& [name, tensor] : tensors) {
    if (suits(tensor) || tensors.size() == 1) suitable.push_back(name);
    candidates.push_back(fmt::format("\n  {}  {}{}", name, tensor.dtype(), tensor.shape()));
  }
  require(suitable.size() == 1, "name the model's {0} with --{0}{1}{2}", flag,
          candidates.empty() ? "" : "; the candidates are:", joined(candidates, ""));
  return suitable[0];
}

bool could_be_scores(const Output& tensor) {
  const Shape shape = tensor.shape();
  return (kFloats | kHalves).has(tensor.dtype()) && shape.rank() != 0 && shape[-1] != 1;
}

// Scores outside [0, 1] are logits.
std::vector<double> probabilities_from(const Tensor& scores) {
  require(scores.size() > 0 &&
              (scores.rank() == 0 || scores.size() == scores.dim(-1) || scores.rank() == 2),
          "the output has shape {}, which is not one score for each class", scores.shape());
  const Tensor wide = scores.cast(kFloat64);
  const auto first_row = wide.values<double>().first(scores.rank() == 0 ? 1 : scores.dim(-1));
  std::vector<double> values(first_row.begin(), first_row.end());
  require(std::ranges::all_of(values, [](double value) { return std::isfinite(value); }),
          "the model's scores are not all finite; check --mean and --std");
  const auto [lowest, highest] = std::ranges::minmax(values);
  double total = storage_dtype(scores.dtype()) == kUInt8 ? 255 : 1;
  if (lowest < 0 || highest > total) {
    for (double& value : values) value = std::exp(value - highest);
    total = std::reduce(values.begin(), values.end());
  }
  for (double& value : values) value /= total;
  return values;
}

void print_ranking(const std::vector<double>& probabilities, const std::vector<std::string>& labels,
                   int top) {
  std::vector<size_t> classes(probabilities.size());
  std::iota(classes.begin(), classes.end(), 0);
  std::ranges::stable_sort(classes, std::greater(), [&](size_t i) { return probabilities[i]; });
  classes.resize(std::min<size_t>(classes.size(), top));
  for (const size_t i : classes) {
    const bool is_named = i < labels.size() && !labels[i].empty();
    fmt::print("  {:.4f}  {}\n", probabilities[i],
               is_named ? labels[i] : fmt::format("class {}", i));
  }
}

}  // namespace

int label(const ModelChoice& choice, const LabelOptions& options) {
  const auto labels =
      options.labels.empty() ? std::vector<std::string>() : read_labels(options.labels);
  const Model model = Model::load(choice.path, choice.options);
  const std::string input = options.input.empty() ? choose(model.signature(choice.signature).inputs,
                                                           "input", ImageInput::could_take_images)
                                                  : options.input;
  const std::string output =
      options.output.empty()
          ? choose(model.signature(choice.signature).outputs, "output", could_be_scores)
          : options.output;
  ImageInput preparation(model.input(input, choice.signature), options, choice.options.session);

  int exit_code = 0;
  for (const std::string& path : options.images) {
    Tensor image;
    try {
      image = preparation.prepare(path);
    } catch (const Error& error) {
      complain(error.what());
      exit_code = kFailure;
      continue;
    }
    const auto probabilities = probabilities_from(
        model.run({{input, image}}, {output}, {.signature = choice.signature}).at(output));
    fmt::print("{}\n", path);
    print_ranking(probabilities, labels, options.top);
  }
  return exit_code;
}

}  // namespace tailrace::cli
