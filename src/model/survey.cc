#include "model/survey.h"

#include <set>

#include "base/arithmetic.h"
#include "graph/graph_state.h"

namespace tailrace {
namespace {

int64_t bytes_in(const Fact& fact) {
  if (fact.dtype == kString && fact.value) {
    int64_t bytes = 0;
    for (const String& text : fact.value.values<String>()) bytes += std::ssize(text.view());
    return bytes;
  }
  return fact.shape.is_known() && fact.dtype != kInvalid
             ? static_cast<int64_t>(byte_size(fact.dtype, fact.shape))
             : 0;
}

class Surveyor {
 public:
  explicit Surveyor(const GraphState& graph) : library_(graph.library()) {
    for (const auto& node : graph.nodes()) visit(*node);
    while (!pending_.empty()) {
      const FunctionBody& body = *pending_.back();
      pending_.pop_back();
      for (const auto& node : std::span(body.nodes).subspan(body.num_arguments)) visit(*node);
    }
    for (auto& [kind, nodes] : obstacles_) {
      result.obstacles.push_back({kind.first, kind.second, std::move(nodes)});
    }
  }

  Survey result;

 private:
  void visit(const Node& node) {
    ++result.op_counts[node.type()];
    try {
      if (const auto& defect = node.op->defect()) throw Error(*defect);
      count_bytes(node);
      for (const FunctionName& function : functions_used_by(node)) {
        const FunctionBody& body = library_.body(function);
        if (seen_.insert(&body).second) pending_.push_back(&body);
      }
    } catch (const Error& error) {
      obstacles_[{node.type(), error.what()}].push_back(node.name);
    }
  }

  void count_bytes(const Node& node) {
    if (node.role() == Role::kConstant) {
      result.constant_bytes = checked_add(result.constant_bytes, bytes_in(node.outputs[0]));
    } else if (node.role() == Role::kVariable &&
               variables_.insert(node.op->shared_name(node.name)).second) {
      const Fact& output = node.outputs[0];
      result.variable_bytes =
          checked_add(result.variable_bytes, bytes_in(output.is_ref ? output : output.content()));
    }
  }

  const FunctionLibrary& library_;
  std::set<const FunctionBody*> seen_;
  std::vector<const FunctionBody*> pending_;
  std::set<std::string> variables_;
  std::map<std::pair<std::string, std::string>, std::vector<std::string>> obstacles_;
};

}  // namespace

Survey survey(const Graph& graph) {
  const GraphState& state = GraphState::of(graph);
  const auto lock = state.lock();
  return Surveyor(state).result;
}

}  // namespace tailrace
