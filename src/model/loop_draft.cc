#include "model/loop_draft.h"

#include "graph/to_function.h"
#include "model/build_context.h"

namespace tailrace {
namespace {

LooseFunction function_of(const LoopDraft::Part& part, const Outputs& results, std::string name) {
  const GraphState& graph = GraphState::of(part.graph);
  const auto lock = graph.lock();
  return to_function(graph, {.name = std::move(name),
                             .append_hash = true,
                             .inputs = graph.values_of(part.variables),
                             .outputs = graph.values_of(results)});
}

}  // namespace

LoopDraft::LoopDraft(Outputs initial_values) : initial(std::move(initial_values)) {
  require(!initial.empty(), "a loop needs at least one variable");
  for (Part* part : {&condition, &body}) {
    for (const Output& value : initial) {
      const std::string name =
          fmt::format("{}_input{}", part == &body ? "body" : "cond", part->variables.size());
      part->variables.push_back(part->graph.placeholder(value.dtype(), value.shape(), name));
    }
  }
}

Outputs LoopDraft::finish(const Output& goes_on, const Outputs& next,
                          const std::string& name) const {
  require(goes_on.dtype() == kBool && compatible(goes_on.shape(), {}),
          "a loop's condition must be a scalar bool, but is {}{}", goes_on.dtype(),
          goes_on.shape());
  for (size_t i = 0; i < initial.size(); ++i) {
    require(next.at(i).dtype() == initial[i].dtype(),
            "loop variable {} is {}, but the body gives {}", i, initial[i].dtype(),
            next[i].dtype());
  }
  const LooseFunction test = function_of(condition, {goes_on}, "while_condition");
  const LooseFunction step = function_of(body, next, "while_body");

  Building building(initial[0].operation.graph());
  building.graph.values_of(initial);  // Checks that they are all of one graph.
  test.add_to(building.graph.library());
  step.add_to(building.graph.library());
  const auto call = [](const LooseFunction& function, const Outputs& state, const char* as) {
    return build(function.name(), {state.begin(), state.end()}, {}, as).outputs();
  };
  return while_loop([&](const Outputs& state) { return call(test, state, "cond")[0]; },
                    [&](const Outputs& state) { return call(step, state, "body"); },
                    {initial.begin(), initial.end()}, {.name = name});
}

}  // namespace tailrace
