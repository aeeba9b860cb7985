#include "tailrace/gradients.h"

#include <algorithm>
#include <map>

#include "graph/builder.h"
#include "graph/graph_state.h"
#include "ops/formulas.h"

namespace tailrace {
namespace {

bool is_differentiable(DType dtype) { return (kHalves | kFloats | kComplex | kHandles).has(dtype); }

// Adds nodes to a graph under a scope.
class ScopedBuilder : public Builder {
 public:
  explicit ScopedBuilder(GraphState& graph) : graph_(graph) {}

  Node& adopt(std::unique_ptr<Node> node) override {
    node->name = graph_.unused_name(scope + "/" + node->type());
    return graph_.add(std::move(node));
  }

  std::string scope;

 private:
  GraphState& graph_;
  Scope current_{*this};
};

Gradient total(const Grads& parts) {
  if (parts.size() <= 1) return parts.empty() ? Gradient() : parts[0];
  Values dense;
  for (const Gradient& part : parts) dense.push_back(part.dense());
  return op("AddN", {dense});
}

class Differentiation final : public Backprop {
 public:
  Differentiation(GraphState& graph, std::string prefix)
      : graph_(graph), prefix_(std::move(prefix)), builder_(graph) {}

  Values run(const Values& ys, const Values& dys, const Values& xs, const Values& stops) {
    mark_dependents(xs);
    const int count = static_cast<int>(depends_.size());
    builder_.scope = prefix_;
    for (size_t i = 0; i < ys.size(); ++i) {
      if (is_differentiable(ys[i].dtype()))
        arrived(ys[i]).push_back(dys[i] ? dys[i] : ones_like(ys[i]));
    }
    stops_ = stops;
    for (int id = count - 1; id >= 0; --id) propagate(*graph_.nodes()[id]);
    Values results;
    for (const Value& x : xs) {
      const Gradient gradient = summed(x);
      results.push_back(gradient ? gradient.dense() : Value());
    }
    return results;
  }

  int num_inputs() const override { return static_cast<int>(node_->inputs.size()); }
  int num_outputs() const override { return static_cast<int>(node_->outputs.size()); }
  Value x(int index) override { return node_->inputs.at(index); }
  Value y(int index) override { return node_->output(index); }
  Gradient incoming(int index) override { return summed(y(index)); }
  Value dy(int index) override {
    const Gradient gradient = incoming(index);
    arrived(y(index)) = {gradient ? gradient.dense() : zeros_like(y(index))};
    return arrived(y(index))[0].values;
  }
  bool wants(int index) const override {
    const Value input = node_->inputs.at(index);
    return depends_[input.node->id] && is_differentiable(input.dtype());
  }
  std::string source() const override { return prefix_; }

 private:
  void mark_dependents(const Values& xs) {
    depends_.assign(graph_.nodes().size(), false);
    for (const Value& x : xs) depends_[x.node->id] = true;
    for (const auto& node : graph_.nodes()) {
      for (const Value& input : node->inputs) {
        if (depends_[input.node->id] && is_differentiable(input.dtype())) depends_[node->id] = true;
      }
    }
  }

  Grads& arrived(Value value) { return arrived_[{value.node->id, value.index}]; }

  Gradient summed(Value value) {
    Grads& parts = arrived(value);
    if (parts.size() > 1) parts = {total(parts)};
    return total(parts);
  }

  void propagate(Node& node) {
    node_ = &node;
    const auto flows = [&](Value y) {
      return !arrived(y).empty() && std::ranges::count(stops_, y) == 0;
    };
    bool is_wanted = false;
    for (int i = 0; i < num_inputs(); ++i) is_wanted |= wants(i);
    if (!is_wanted || std::ranges::none_of(node.all_outputs(), flows)) return;
    builder_.scope = fmt::format("{}/{}_grad", prefix_, node.name);
    try {
      const Grads grads = node.op->gradient(*this);
      for (int i = 0; i < std::min<int64_t>(std::ssize(grads), num_inputs()); ++i) {
        if (grads[i] && wants(i)) arrived(node.inputs[i]).push_back(grads[i]);
      }
    } catch (const Error&) {
      rethrow_within(fmt::format("the gradient of {}", node.describe()));
    }
  }

  GraphState& graph_;
  std::string prefix_;
  ScopedBuilder builder_;
  Values stops_;
  std::vector<bool> depends_;
  std::map<std::pair<int, int>, Grads> arrived_;
  Node* node_ = nullptr;
};

}  // namespace

std::vector<Output> gradients(const std::vector<Output>& ys, const std::vector<Output>& xs,
                              const GradientOptions& options) {
  require(!ys.empty(), "there is nothing to differentiate");
  require(options.initial.empty() || options.initial.size() == ys.size(),
          "{} initial gradients are given for {} tensors", options.initial.size(), ys.size());
  GraphState& graph = GraphState::of(ys[0].operation);
  const auto lock = graph.lock();
  const auto values_of = [&](const std::vector<Output>& outputs) {
    Values values;
    for (const Output& output : outputs) values.push_back(graph.value_of(output));
    return values;
  };
  Values dys(ys.size());
  for (size_t i = 0; i < options.initial.size(); ++i) {
    if (options.initial[i]) dys[i] = graph.value_of(options.initial[i]);
  }
  std::string prefix = options.prefix.empty() ? "gradients" : options.prefix;
  for (int suffix = 1; graph.is_scope_used(prefix); ++suffix) {
    require(options.prefix.empty(), "the graph already has operations under '{}'", prefix);
    prefix = fmt::format("gradients_{}", suffix);
  }

  const size_t size_before = graph.nodes().size();
  std::vector<Output> results;
  try {
    for (const Value& gradient :
         Differentiation(graph, prefix)
             .run(values_of(ys), dys, values_of(xs), values_of(options.stop))) {
      results.push_back(gradient ? graph.handle(gradient) : Output());
    }
  } catch (...) {
    graph.truncate(size_before);
    throw;
  }
  return results;
}

}  // namespace tailrace
