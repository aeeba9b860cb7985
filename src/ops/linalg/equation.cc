#include "ops/linalg/equation.h"

#include <algorithm>

namespace tailrace {
namespace {

constexpr std::string_view kDots = "...";

bool has(const std::string& subscripts, char label) {
  return subscripts.find(label) != std::string::npos;
}

std::string subscripts_in(std::string_view text) {
  std::string subscripts(text);
  std::erase(subscripts, ' ');
  const size_t dots = subscripts.find(kDots);
  if (dots != std::string::npos) subscripts.erase(dots, kDots.size() - 1);
  require(
      std::ranges::count(subscripts, Equation::kEllipsis) == (dots == std::string::npos ? 0 : 1) &&
          subscripts.size() <= Shape::kMaxRank,
      "'{}' must be up to {} labels and at most one ellipsis", text, Shape::kMaxRank);
  return subscripts;
}

}  // namespace

Equation::Equation(std::string_view text, int64_t operands) {
  const size_t arrow = text.find("->");
  require(arrow != std::string_view::npos && arrow == text.rfind("->"),
          "the equation '{}' must have one '->'", text);
  output = subscripts_in(text.substr(arrow + 2));
  const std::string_view left = text.substr(0, arrow);
  const size_t comma = left.find(',');
  require(operands <= 2 && std::ranges::count(left, ',') == operands - 1,
          "there must be one or two operands, as many as in '{}', but there are {}", text,
          operands);
  inputs.push_back(subscripts_in(left.substr(0, comma)));
  if (operands == 2) inputs.push_back(subscripts_in(left.substr(comma + 1)));
  for (const char label : output) {
    require(label == kEllipsis || has(inputs.front(), label) || has(inputs.back(), label),
            "the output label '{}' of '{}' is in no input", label, text);
  }
}

std::string Equation::spelled(const std::vector<std::string>& inputs, const std::string& output) {
  std::string text;
  for (const char label : joined(inputs, ",") + "->" + output) {
    text.append(label == kEllipsis ? kDots.size() : 1, label);
  }
  return text;
}

Equation::Labels Equation::labels(const std::string& subscripts, int rank) {
  const int named = static_cast<int>(subscripts.size()) - (has(subscripts, kEllipsis) ? 1 : 0);
  require(has(subscripts, kEllipsis) ? rank >= named : rank == named,
          "an operand with {} labels cannot have rank {}", named, rank);
  Labels all;
  for (const char label : subscripts) {
    if (label != kEllipsis) all.push_back(static_cast<unsigned char>(label));
    for (int i = named - rank; label == kEllipsis && i < 0; ++i) all.push_back(i);
  }
  return all;
}

Equation::Sizes Equation::sizes(const Shapes& operands) const {
  Sizes all;
  for (size_t i = 0; i < operands.size(); ++i) {
    const Shape& shape = operands[i];
    if (!shape.has_rank()) continue;
    int axis = 0;
    for (const int64_t label : labels(inputs[i], shape.rank())) {
      const int64_t dim = shape[axis++];
      int64_t& size = all.try_emplace(label, dim).first->second;
      size = label < 0 ? broadcast({size}, {dim})[0]
                       : merge_dims(size, dim, "the dimensions with one label");
      require(label >= 0 || has(output, kEllipsis), "the output needs an ellipsis too");
    }
  }
  return all;
}

Shape Equation::output_shape(const Shapes& operands) const {
  const Sizes known = sizes(operands);
  int rank = static_cast<int>(output.size());
  if (has(output, kEllipsis)) {
    for (size_t i = 0; i < operands.size(); ++i) {
      if (!operands[i].has_rank() && has(inputs[i], kEllipsis)) return Shape::unknown();
    }
    rank += static_cast<int>(std::distance(known.begin(), known.lower_bound(0))) - 1;
  }
  Shape shape;
  for (const int64_t label : labels(output, rank)) {
    shape.push_back(known.contains(label) ? known.at(label) : kUnknown);
  }
  return shape;
}

}  // namespace tailrace
