#include "graph/node.h"

#include <algorithm>

#include "base/thread_pool.h"
#include "graph/stage.h"

namespace tailrace {
namespace {

// Inference computes the values of tensors up to this size. They are the ones that decide shapes
// and branches; larger constants are computed once by the plan that needs them.
constexpr int64_t kLargestInferredValue = 64;

std::vector<const Fact*> facts_of(const Values& values) {
  std::vector<const Fact*> facts;
  facts.reserve(values.size());
  for (const Value& value : values) facts.push_back(&value.fact());
  return facts;
}

bool is_small(const Fact& fact) {
  return fact.shape.is_known() && fact.shape.elements() <= kLargestInferredValue &&
         is_plain(fact.dtype);
}

// An input that is not wholly known can take part with kUnknownValue in its gaps, if the op only
// moves its elements to the output. Those are the elements of the signature's first input.
bool can_be_sketched(const Node& node, const Fact& input, size_t index) {
  const bool is_moved = std::cmp_less(index, node.op->input_range(0).second);
  return node.op->has(kMovesElements) && is_moved && kIndices.has(input.dtype) &&
         kIndices.has(node.outputs[0].dtype);
}

void infer_values(Node& node) {
  if (!node.op->is_pure() || node.inputs.empty() || node.outputs.empty()) return;
  if (node.outputs[0].value || node.outputs[0].sketch) return;
  std::vector<Tensor> inputs;
  bool has_gaps = false;
  for (size_t i = 0; i < node.inputs.size(); ++i) {
    const Fact& input = node.inputs[i].fact();
    if (!is_small(input) || !(input.value || can_be_sketched(node, input, i))) return;
    has_gaps |= !input.value;
    inputs.push_back(
        input.value
            ? input.value
            : from_ints(input.as_partial_ints().value(), input.dtype).reshaped(input.shape));
  }
  if (!std::ranges::all_of(node.outputs, is_small)) return;

  std::vector<Tensor> results;
  try {
    const ThreadPool::Scope as_in_a_run(nullptr);
    results = run_once(*node.op, std::move(inputs));
  } catch (const Error&) {
    return;  // It is an error only for a run that needs the value.
  }
  for (size_t i = 0; i < results.size(); ++i) {
    Ints elements = has_gaps ? to_ints(results[i]) : Ints();
    if (std::ranges::count(elements, kUnknownValue) > 0) {
      node.outputs[i].sketch = std::make_shared<Ints>(std::move(elements));
    } else {
      node.outputs[i].value = std::move(results[i]);
    }
  }
}

}  // namespace

const Fact& Value::fact() const {
  if (node == nullptr) fail(Code::kInternal, "a formula uses a value that does not exist");
  return node->outputs.at(index);
}

std::string name_of(Value value) { return fmt::format("{}:{}", value.node->name, value.index); }

Values Node::all_outputs() {
  Values values;
  for (int i = 0; i < std::ssize(outputs); ++i) values.push_back(output(i));
  return values;
}

std::string Node::describe() const { return fmt::format("node '{}' ({})", name, type()); }

void Node::check_present() const {
  if (is_removed) fail(Code::kFailedPrecondition, "'{}' was removed from its graph", name);
}

void Node::check_inputs() const {
  const std::vector<const Fact*> facts = facts_of(inputs);
  op->check_inputs(Facts(facts.data(), static_cast<int>(facts.size())));
}

void Node::infer() {
  outputs = op->unknown_outputs();
  if (op->defect()) return;
  // What a loop carries may change its shape from one iteration to the next.
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (!inputs[i] || is_back_edge(i)) return;
  }
  const std::vector<const Fact*> facts = facts_of(inputs);
  std::vector<Fact> inferred = outputs;
  op->infer(Site(*op, Facts(facts.data(), static_cast<int>(facts.size())), inferred));
  for (const Fact& output : inferred) output.shape.elements();  // Throws on overflow.
  outputs = std::move(inferred);
  infer_values(*this);
}

void Node::infer_leniently() {
  try {
    infer();
  } catch (const Error&) {
    outputs = op->unknown_outputs();
  }
}

}  // namespace tailrace
