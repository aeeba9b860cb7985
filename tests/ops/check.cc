#include "base/error.h"
#include "ops/trial.h"

namespace tailrace::cases {
namespace {

bool admits(const Shape& inferred, const Shape& actual) {
  if (!inferred.has_rank()) return true;
  if (inferred.rank() != actual.rank()) return false;
  for (int axis = 0; axis < actual.rank(); ++axis) {
    if (inferred[axis] != kUnknown && inferred[axis] != actual[axis]) return false;
  }
  return true;
}

std::optional<std::string> wrong_result(const Statement& statement, const Trial& trial,
                                        const std::vector<Tensor>& results) {
  for (size_t i = 0; i < results.size(); ++i) {
    const Output& output = trial.fetches[i];
    if (auto why = mismatch(results[i], statement.results[output.index], statement.tolerance)) {
      return fmt::format("in output {}, {}", output.index, *why);
    }
    if (output.dtype() != results[i].dtype() || !admits(output.shape(), results[i].shape())) {
      return fmt::format("output {} was inferred to be {}{} but is {}{}", output.index,
                         to_string(output.dtype()), to_string(output.shape()),
                         to_string(results[i].dtype()), to_string(results[i].shape()));
    }
  }
  return std::nullopt;
}

// Runs the statements on a new Session, and judges the last one.
std::optional<std::string> wrong_outcome(std::span<const Statement> statements, Feeding feeding,
                                         int runs) {
  constexpr std::chrono::seconds kLimit(20);
  const Statement& statement = statements.back();
  try {
    const Trial trial(statements, feeding);
    Session session(trial.graph, {.timeout = kLimit});
    for (int run = 0; run < runs; ++run) {
      const std::vector<Tensor> results = session.run(trial.feeds, trial.fetches, {trial.last});
      if (statement.code != Code::kOk) {
        return fmt::format("expected {}, but it succeeded", to_string(statement.code));
      }
      if (auto why = wrong_result(statement, trial, results)) {
        return run == 0 ? *why : "on the second run, " + *why;
      }
    }
  } catch (const Error& error) {
    if (error.code() != statement.code) {
      return fmt::format("failed with {}: {}", to_string(error.code()), error.what());
    }
  }
  return std::nullopt;
}

Failure failure(const Statement& statement, Feeding feeding, std::string_view why) {
  return {statement.line, fmt::format("{} with {}: {}", statement.op, to_string(feeding), why)};
}

}  // namespace

std::optional<Failure> check(const Case& test, void (*before_run)()) {
  using enum Feeding;
  // Each statement is judged in a run that ends with it, because a fetched reference variable
  // would show the writes that come later.
  for (size_t count = 1; count <= test.statements.size(); ++count) {
    const auto statements = std::span(test.statements).first(count);
    for (const Feeding feeding : {kConstants, kUnknownRanks, kPartlyKnown, kOtherwiseKnown}) {
      if (before_run != nullptr) before_run();
      if (auto why = wrong_outcome(statements, feeding, test.is_block ? 1 : 2)) {
        return failure(statements.back(), feeding, *why);
      }
    }
  }
  if (!test.checks_gradient) return std::nullopt;
  const Statement& statement = test.statements.back();
  for (const Feeding feeding : {kFloatsOfKnownShape, kFloatsOfKnownRank}) {
    try {
      if (auto why = gradient_mismatch(test.statements, feeding))
        return failure(statement, feeding, *why);
    } catch (const Error& error) {
      return failure(statement, feeding, fmt::format("its gradient failed: {}", error.what()));
    }
  }
  return std::nullopt;
}

}  // namespace tailrace::cases
