#include "compile/constant_value.h"

#include <algorithm>
#include <unordered_map>

#include "base/thread_pool.h"
#include "compile/draft.h"
#include "graph/stage.h"

namespace tailrace {

Tensor constant_value(Value value) {
  const auto is_settled = [](Value edge) { return edge.index < 0 || edge.fact().value; };
  if (is_settled(value)) return value.fact().value;
  const std::vector<Node*> nodes = needed_by({value.node}, is_settled);
  if (!std::ranges::all_of(nodes, [](const Node* node) { return node->op->is_pure(); })) return {};

  const ThreadPool::Scope as_in_a_run(nullptr);
  std::unordered_map<const Node*, std::vector<Tensor>> results;
  for (const Node* node : nodes) {
    std::vector<Tensor> inputs;
    for (const Value& input : node->inputs) {
      inputs.push_back(is_settled(input) ? input.fact().value
                                         : results[input.node].at(input.index));
    }
    try {
      results[node] = run_once(*node->op, std::move(inputs));
    } catch (const Error&) {
      rethrow_within(node->describe());
    }
  }
  return results[value.node].at(value.index);
}

}  // namespace tailrace
