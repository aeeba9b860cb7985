#pragma once

// Op tests as data. docs/testing.md describes the format of a .cases file.

#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "tailrace/attr.h"
#include "tailrace/error.h"

namespace tailrace::cases {

/// A literal, or the name that an earlier statement gave to one of its outputs.
using Operand = std::variant<Tensor, std::string>;

struct Input {
  std::vector<Operand> operands;
  bool is_list = false;
};

struct Expected {
  /// No tensor for an output that is not fetched.
  Tensor tensor;
  /// If false, only the dtype and the shape count.
  bool has_values = true;
};

struct Statement {
  int line = 0;
  std::vector<std::string> names;
  std::string op;
  std::vector<Input> inputs;
  Attrs attrs;
  /// One for each output, or none at all.
  std::vector<Expected> results;
  Code code = Code::kOk;
  double tolerance = 0;
};

struct Case {
  std::vector<Statement> statements;
  /// A block may have state, so no Session runs it twice.
  bool is_block = false;
  /// That of the last statement, with respect to the float literals of all.
  bool checks_gradient = false;
};

/// Throws INVALID_ARGUMENT, with the line, at the first mistake.
std::vector<Case> parse(std::string_view text);

/// Why `actual` is not what was expected, if it is not.
std::optional<std::string> mismatch(const Tensor& actual, const Expected& expected,
                                    double tolerance);

struct Failure {
  int line = 0;
  std::string message;
};

/// The first way in which the engine disagrees with the case. Calls `before_run` before each run.
std::optional<Failure> check(const Case& test, void (*before_run)() = nullptr);

}  // namespace tailrace::cases
