#include "model/backward_flow.h"

namespace tailrace {

Flow* BackwardFlow::mirror_of(Flow* forward) {
  if (const auto known = mirrors_.find(forward); known != mirrors_.end()) return known->second;
  if (forward == nullptr || forward->is_loop()) return forward;
  Flow* parent = mirror_of(forward->parent);
  if (parent == forward->parent) return forward;
  const Building around(building_.context.graph, parent);
  const Value predicate = op("Identity", {forward->predicate});
  return mirrors_[forward] =
             building_.ledger.flows.branch(parent, predicate, forward->way, forward->ways);
}

Flow& BackwardFlow::reverse(Flow& loop) {
  Building building(building_.context.graph, loop.parent);
  const LoopVariable counter = building.add_variable(loop, constant(0, kInt32), {});
  building.context.flow = loop.body;
  const Value iterations = building.end_variable(loop, counter, counter.inside() + 1);

  building.context.flow = mirror_of(loop.parent);
  Flow& backward = building.open_loop();
  LoopVariable left = building.begin_variable(backward, iterations, {});
  building.context.flow = &backward;
  building.set_condition(backward, op("Greater", {left.tested(), 0}));
  building.fork_variable(backward, left);
  building.context.flow = backward.body;
  building.end_variable(backward, left, left.inside() - 1);
  mirrors_[&loop] = mirrors_[loop.body] = backward.body;
  return backward;
}

Value BackwardFlow::recall(Value value) {
  Flow* home = building_.ledger.flows.of(value);
  if (!mirrors_.contains(loop_around(home))) return value;
  if (const auto known = recalled_.find(key_of(value)); known != recalled_.end())
    return known->second;
  return recalled_[key_of(value)] = recall_anew(value, *home);
}

Value BackwardFlow::recall_anew(Value value, Flow& home) {
  // What is the same in every iteration need not be saved in each.
  Node& node = *value.node;
  if (node.role() == Role::kIdentity && !node.op->has(kNeverFolded))
    return recall(node.inputs[value.index]);
  if (node.role() == Role::kSwitch) return recall(node.inputs[0]);
  if (node.role() == Role::kEnter && node.attrs().get<bool>("is_constant"))
    return recall(node.inputs[0]);
  if (node.role() == Role::kConstant) {
    const Building backward(building_.context.graph, mirror_of(&home));
    return constant(value.fact().value);
  }

  // A list takes an element in every iteration, so a branch that was not taken gives a dummy.
  Building forward(building_.context.graph, &home);
  Value everywhere = value;
  Flow* flow = &home;
  for (; !flow->is_loop() && !flow->is_loop_body(); flow = flow->parent) {
    everywhere = forward.leave_branch(everywhere, *flow, [&] {
      return op("FakeParam", {}, {{"dtype", value.dtype()}, {"shape", Shape()}});
    });
  }
  const Value popped = through_list(everywhere, *loop_around(flow));
  const Building backward(building_.context.graph, mirror_of(&home));
  const Value recalled = op("Identity", {popped});
  Fact& fact = recalled.node->outputs[0];
  fact = value.fact();
  fact.is_ref = false;
  return recalled;
}

Value BackwardFlow::through_list(Value value, Flow& loop) {
  const Attrs of_dtype = {{"element_dtype", value.dtype()}};
  Building building(building_.context.graph, loop.parent);
  const LoopVariable filling =
      building.add_variable(loop, op("EmptyTensorList", {-1, -1}, of_dtype), {});
  building.context.flow = loop.body;
  const Value full =
      building.end_variable(loop, filling, op("TensorListPushBack", {filling.inside(), value}));

  Flow& backward = *mirror_of(&loop)->parent;
  const LoopVariable emptying = building.add_variable(backward, full, {});
  building.context.flow = backward.body;
  const Values popped = multi_op("TensorListPopBack", {emptying.inside(), -1}, of_dtype);
  building.end_variable(backward, emptying, popped[0]);
  return popped[1];
}

}  // namespace tailrace
