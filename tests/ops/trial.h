#pragma once

#include <map>
#include <span>

#include "ops/case.h"
#include "tailrace/session.h"

namespace tailrace::cases {

/// How a case's literals enter its graph. tools/oracle/graphs.py has the same ways.
enum class Feeding : std::uint8_t {
  kConstants,
  kUnknownRanks,
  /// Every other dimension is unknown. Indices and sizes, the integers after the first literal,
  /// stay constants.
  kPartlyKnown,
  /// The remaining dimensions are unknown, and nothing is constant.
  kOtherwiseKnown,
  /// For gradients: floats are fed, and the rest are constants.
  kFloatsOfKnownShape,
  kFloatsOfKnownRank,
};

std::string_view to_string(Feeding feeding);

/// Real or complex.
bool is_float(DType dtype);

/// A graph in which some statements run once each, in order.
class Trial {
 public:
  Trial(std::span<const Statement> statements, Feeding feeding);

  Graph graph;
  Feeds feeds;
  /// By the index of a feed, the handle or reference of the variable that it is assigned to.
  std::map<size_t, Output> variables;
  /// The last statement, and those of its outputs that it has expectations of.
  Operation last;
  std::vector<Output> fetches;

 private:
  void add(const Statement& statement);
  Output resolve(const Operand& operand);
  std::optional<Shape> placeholder_shape(const Tensor& literal) const;

  Feeding feeding_;
  int literals_ = 0;
  std::map<std::string, Output> named_;
};

/// Where the last statement's gradient differs from central finite differences, if it does.
std::optional<std::string> gradient_mismatch(std::span<const Statement> statements,
                                             Feeding feeding);

}  // namespace tailrace::cases
