#pragma once

#include "compile/fusion/fusion.h"

// Patterns over the draft, written as expressions:
//
//     Capture x;
//     const Pattern swish = x * is("Sigmoid", {x});

namespace tailrace {

/// Matches any value, but the same one wherever it stands, and holds it after a match.
struct Capture {
  Value value;
};

class Pattern {
 public:
  using Condition = bool (*)(const Node& node);

  /// The capture must outlive the pattern.
  Pattern(Capture& capture);
  /// A float32 scalar constant that is this number, but for rounding.
  Pattern(double number);

  /// The nodes that the pattern covers from `root` down, if it matches and they may be merged.
  std::optional<Group> match(const Fusion& fusion, Node& root) const;

  /// An op of that type with these inputs. "Add" stands for AddV2 too, and the inputs of an op that
  /// commutes match in either order.
  friend Pattern is(std::string_view type, std::vector<Pattern> inputs, Condition condition);
  friend Pattern operator|(const Pattern& a, const Pattern& b);

 private:
  struct Part;
  class Search;

  explicit Pattern(Part part);

  std::shared_ptr<const Part> part_;
};

Pattern is(std::string_view type, std::vector<Pattern> inputs,
           Pattern::Condition condition = nullptr);
/// Either of the two.
Pattern operator|(const Pattern& a, const Pattern& b);
Pattern operator+(const Pattern& a, const Pattern& b);
Pattern operator-(const Pattern& a, const Pattern& b);
Pattern operator*(const Pattern& a, const Pattern& b);
/// A division, or a multiplication by the reciprocal.
Pattern over(const Pattern& a, double divisor);
/// The three multiplied in any order.
Pattern product_of(const Pattern& a, const Pattern& b, const Pattern& c);

}  // namespace tailrace
