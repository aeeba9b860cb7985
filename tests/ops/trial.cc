#include "ops/trial.h"

#include "base/error.h"

namespace tailrace::cases {

std::string_view to_string(Feeding feeding) {
  constexpr std::array<std::string_view, 6> kNames{
      "constants",          "feeds of unknown rank", "partly known feeds and constant integers",
      "partly known feeds", "feeds of known shape",  "feeds of known rank"};
  return kNames.at(static_cast<size_t>(feeding));
}

bool is_float(DType dtype) {
  return dtype == DType::kFloat32 || dtype == DType::kFloat64 || dtype == DType::kFloat16 ||
         dtype == DType::kBFloat16 || dtype == DType::kComplex64 || dtype == DType::kComplex128;
}

Trial::Trial(std::span<const Statement> statements, Feeding feeding) : feeding_(feeding) {
  for (const Statement& statement : statements) add(statement);
  const std::vector<Expected>& results = statements.back().results;
  require(results.empty() || std::ssize(results) == last.num_outputs(),
          "the case lists {} results for {} outputs", results.size(), last.num_outputs());
  for (int i = 0; i < std::ssize(results); ++i) {
    if (results[i].tensor) fetches.push_back(last.output(i));
  }
}

void Trial::add(const Statement& statement) {
  OperationSpec spec{.type = statement.op, .attrs = statement.attrs};
  const size_t next_feed = feeds.size();
  for (const Input& input : statement.inputs) {
    std::vector<Output> outputs;
    outputs.reserve(input.operands.size());
    for (const Operand& operand : input.operands) outputs.push_back(resolve(operand));
    spec.inputs.push_back(input.is_list ? Argument(outputs) : Argument(outputs[0]));
  }
  if (last) spec.control_inputs.push_back(last);
  last = graph.add(spec);
  if ((statement.op == "AssignVariableOp" || statement.op == "Assign") &&
      feeds.size() > next_feed) {
    variables[next_feed] = resolve(statement.inputs[0].operands[0]);
  }
  for (int i = 0; i < std::ssize(statement.names); ++i) named_[statement.names[i]] = last.output(i);
}

Output Trial::resolve(const Operand& operand) {
  if (const auto* name = std::get_if<std::string>(&operand)) {
    // Not INVALID_ARGUMENT, which the case might expect.
    if (!named_.contains(*name)) fail(Code::kUnknown, "no statement binds the name {}", *name);
    return named_.at(*name);
  }
  // A copy, so that an op that wrongly writes to its input cannot change the case.
  const Tensor literal = std::get<Tensor>(operand).clone();
  const std::optional<Shape> shape = placeholder_shape(literal);
  ++literals_;
  if (!shape) return graph.constant(literal);
  return feeds.emplace_back(graph.placeholder(literal.dtype(), *shape), literal).first;
}

std::optional<Shape> Trial::placeholder_shape(const Tensor& literal) const {
  const auto hiding_every_other = [&](int first_axis) {
    Shape shape = literal.shape();
    for (int axis = first_axis % 2; axis < shape.rank(); axis += 2) shape.set(axis, kUnknown);
    return shape;
  };
  const bool is_index = literal.dtype() == DType::kInt32 || literal.dtype() == DType::kInt64;
  if (feeding_ == Feeding::kUnknownRanks) return Shape::unknown();
  if (feeding_ == Feeding::kPartlyKnown && !(is_index && literals_ > 0)) {
    return hiding_every_other(literals_);
  }
  if (feeding_ == Feeding::kOtherwiseKnown) return hiding_every_other(literals_ + 1);
  if (feeding_ == Feeding::kFloatsOfKnownShape && is_float(literal.dtype())) return literal.shape();
  if (feeding_ == Feeding::kFloatsOfKnownRank && is_float(literal.dtype()))
    return Shape::unknown(literal.rank());
  return std::nullopt;
}

}  // namespace tailrace::cases
