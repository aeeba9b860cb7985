#include "tailrace/gradients.h"

#include <algorithm>

#include "compile/draft.h"
#include "model/differentiation.h"

namespace tailrace {
namespace {

void open_gradient_scope(Building& building, const std::string& prefix) {
  const std::string outer = building.context.name_scope;
  if (!prefix.empty()) {
    require(!building.graph.is_scope_used(outer + prefix),
            "the graph already has operations under '{}'", outer + prefix);
    building.open_scope(outer + prefix + "/");
    return;
  }
  // The ledger does not know the scopes of imported nodes.
  while (building.graph.is_scope_used(building.open_scope("gradients"))) {
    building.context.name_scope = outer;
  }
}

void expand_functions(Building& building, const std::vector<Node*>& nodes) {
  for (Node* node : nodes) {
    const Role role = node->role();
    if (role == Role::kCall || role == Role::kIf || role == Role::kCase || role == Role::kWhile) {
      expand_in_place(building, *node);
    }
  }
}

std::vector<SparseGradient> add_gradients(const std::vector<Output>& ys,
                                          const std::vector<Output>& xs,
                                          const GradientOptions& options, bool densifies) {
  require(!ys.empty(), "there is nothing to differentiate");
  require(options.initial.empty() || options.initial.size() == ys.size(),
          "{} initial gradients are given for {} tensors", options.initial.size(), ys.size());
  Building building(ys[0].operation.graph());
  GraphState& graph = building.graph;
  const Values y_values = graph.values_of(ys);
  const Values x_values = graph.values_of(xs);
  const Values stops = graph.values_of(options.stop);
  Values dys(ys.size());
  for (size_t i = 0; i < options.initial.size(); ++i) {
    const Output& dy = options.initial[i];
    if (!dy) continue;
    require(dy.dtype() == ys[i].dtype() && compatible(dy.shape(), ys[i].shape()),
            "'{}' is {}{}, so its initial gradient cannot be {}{}", ys[i].name(), ys[i].dtype(),
            ys[i].shape(), dy.dtype(), dy.shape());
    dys[i] = graph.value_of(dy);
  }
  expand_functions(building, nodes_between(y_values, x_values, stops));
  open_gradient_scope(building, options.prefix);
  // Whatever the caller's operations wait for, the forward ones have waited for already.
  building.context.controls.clear();

  const size_t size_before = graph.nodes().size();
  const auto handle = [&](Value value) { return value ? graph.handle(value) : Output(); };
  try {
    std::vector<SparseGradient> results;
    for (Gradient gradient : differentiate(building, y_values, dys, x_values, stops)) {
      if (densifies) gradient = gradient.dense();
      results.push_back(
          {handle(gradient.values), handle(gradient.indices), handle(gradient.dense_shape)});
    }
    return results;
  } catch (...) {
    building.undo_since(size_before);
    if (options.prefix.empty()) {
      const std::string& scope = building.context.name_scope;
      building.ledger.release_name(scope.substr(0, scope.size() - 1));
    }
    throw;
  }
}

}  // namespace

void refuse_integers_without_rule(const Values& ys, const Values& xs) {
  for (const Value& y : ys) {
    const Node& node = *y.node;
    if (!kIntegers.has(y.dtype()) || node.role() != Role::kOrdinary ||
        node.op->code().gradient != nullptr)
      continue;
    bool follows = false;
    needed_by({y.node}, [&](Value edge) { return follows |= std::ranges::count(xs, edge) > 0; });
    if (follows) fail(Code::kNotFound, "{} has no gradient", node.describe());
  }
}

Output SparseGradient::dense() const {
  if (!indices) return values;
  Building building(values.operation.graph());
  const Values parts = building.graph.values_of({values, indices, dense_shape});
  return building.graph.handle(Gradient(parts[0], parts[1], parts[2]).dense());
}

std::vector<SparseGradient> sparse_gradients(const std::vector<Output>& ys,
                                             const std::vector<Output>& xs,
                                             const GradientOptions& options) {
  return add_gradients(ys, xs, options, false);
}

std::vector<Output> gradients(const std::vector<Output>& ys, const std::vector<Output>& xs,
                              const GradientOptions& options) {
  std::vector<Output> results;
  for (const SparseGradient& gradient : add_gradients(ys, xs, options, true))
    results.push_back(gradient.values);
  return results;
}

std::vector<Output> custom_gradient(const std::vector<Output>& xs, const std::vector<Output>& ys,
                                    GradientRule rule) {
  require(!ys.empty() && rule != nullptr, "a custom gradient needs a result and a rule");
  std::vector<Output> all = ys;
  all.insert(all.end(), xs.begin(), xs.end());
  Building building(ys[0].operation.graph());
  const Operation copy =
      build("IdentityN", {all}, {{"_results", std::ssize(ys)}}, "CustomGradient");
  building.ledger.custom_gradients[&building.graph.node_of(copy)] = std::move(rule);
  all = copy.outputs();
  all.resize(ys.size());
  return all;
}

}  // namespace tailrace
