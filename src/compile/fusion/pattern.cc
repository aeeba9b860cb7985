#include "compile/fusion/pattern.h"

#include <cmath>

namespace tailrace {
namespace {

/// Constants such as the square root of 2 are often written with six or seven digits.
constexpr double kNumberTolerance = 1e-6;

}  // namespace

struct Pattern::Part {
  enum class Kind : uint8_t { kCapture, kNumber, kOp, kEither };

  Kind kind;
  Capture* capture = nullptr;
  double number = 0;
  std::string_view type = {};
  std::vector<Pattern> parts = {};
  Condition condition = nullptr;
};

// Each step calls `rest` for every way in which it matches, until that succeeds, and undoes its
// own choices if it never does.
class Pattern::Search {
 public:
  using Rest = FunctionRef<bool()>;

  explicit Search(const Fusion& fusion) : fusion_(fusion) {}

  bool match(const Pattern& pattern, Value value, Rest rest) {
    const Part& part = *pattern.part_;
    switch (part.kind) {
      case Part::Kind::kCapture:
        return bind(*part.capture, value, rest);
      case Part::Kind::kNumber:
        return is_number(value, part.number) && rest();
      case Part::Kind::kOp:
        return match_op(part, value, rest);
      case Part::Kind::kEither:
        return match(part.parts[0], value, rest) || match(part.parts[1], value, rest);
    }
    return false;
  }

  Group group;

 private:
  static bool bind(Capture& capture, Value value, Rest rest) {
    if (capture.value) return capture.value == value && rest();
    capture.value = value;
    if (rest()) return true;
    capture.value = {};
    return false;
  }

  bool is_number(Value value, double number) const {
    const Tensor known = fusion_.known(value);
    return known.dtype() == kFloat32 && known.rank() == 0 &&
           std::abs(known.item<float>() - number) <= kNumberTolerance * std::abs(number);
  }

  bool match_op(const Part& part, Value value, Rest rest) {
    Node& node = *value.node;
    const std::string_view type = node.type() == "AddV2" ? "Add" : std::string_view(node.type());
    if (type != part.type || node.op->defect() || node.inputs.size() != part.parts.size() ||
        (part.condition != nullptr && !part.condition(node))) {
      return false;
    }
    const bool commutes = type == "Add" || type == "Mul" || type == "SquaredDifference";
    group.push_back(&node);
    if (match_inputs(part, node.inputs, 0, rest) ||
        (commutes && match_inputs(part, {node.inputs[1], node.inputs[0]}, 0, rest))) {
      return true;
    }
    group.pop_back();
    return false;
  }

  bool match_inputs(const Part& part, const Values& inputs, size_t index, Rest rest) {
    if (index == inputs.size()) return rest();
    return match(part.parts[index], inputs[index],
                 [&] { return match_inputs(part, inputs, index + 1, rest); });
  }

  const Fusion& fusion_;
};

Pattern::Pattern(Part part) : part_(std::make_shared<Part>(std::move(part))) {}
Pattern::Pattern(Capture& capture) : Pattern({.kind = Part::Kind::kCapture, .capture = &capture}) {}
Pattern::Pattern(double number) : Pattern({.kind = Part::Kind::kNumber, .number = number}) {}

std::optional<Group> Pattern::match(const Fusion& fusion, Node& root) const {
  Search search(fusion);
  if (!search.match(*this, root.output(), [&] { return fusion.can_merge(search.group); }))
    return {};
  return search.group;
}

Pattern is(std::string_view type, std::vector<Pattern> inputs, Pattern::Condition condition) {
  return Pattern({.kind = Pattern::Part::Kind::kOp,
                  .type = type,
                  .parts = std::move(inputs),
                  .condition = condition});
}

Pattern operator|(const Pattern& a, const Pattern& b) {
  return Pattern({.kind = Pattern::Part::Kind::kEither, .parts = {a, b}});
}
Pattern operator+(const Pattern& a, const Pattern& b) { return is("Add", {a, b}); }
Pattern operator-(const Pattern& a, const Pattern& b) { return is("Sub", {a, b}); }
Pattern operator*(const Pattern& a, const Pattern& b) { return is("Mul", {a, b}); }

Pattern over(const Pattern& a, double divisor) {
  return is("RealDiv", {a, divisor}) | (a * (1 / divisor));
}

Pattern product_of(const Pattern& a, const Pattern& b, const Pattern& c) {
  return ((a * b) * c) | ((a * c) * b) | (a * (b * c));
}

}  // namespace tailrace
