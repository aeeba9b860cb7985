#include "model/flow.h"

#include "compile/draft.h"

namespace tailrace {
namespace {

int depth_of(const Flow* flow) { return flow != nullptr ? flow->depth : 0; }

Flow* common_ancestor(Flow* a, Flow* b) {
  while (a != b) {
    Flow*& deeper = depth_of(a) > depth_of(b) ? a : b;
    deeper = deeper->parent;
  }
  return a;
}

// The Switch nodes of one branch often take their predicate through different copies.
Value origin_of(Value value) {
  for (;;) {
    const Node& node = *value.node;
    if (node.role() == Role::kIdentity && !node.op->has(kNeverFolded)) {
      value = node.inputs[value.index];
    } else if (node.role() == Role::kSwitch ||
               (node.role() == Role::kEnter && node.attrs().get<bool>("is_constant"))) {
      value = node.inputs[0];
    } else {
      return value;
    }
  }
}

}  // namespace

bool encloses(const Flow* outer, const Flow* inner) {
  while (depth_of(inner) > depth_of(outer)) inner = inner->parent;
  return inner == outer;
}

Flow* loop_around(Flow* flow) {
  while (flow != nullptr && !flow->is_loop()) flow = flow->parent;
  return flow;
}

Flow* FlowMap::add(Flow* parent) {
  return &flows_.emplace_back(Flow{.parent = parent, .depth = depth_of(parent) + 1});
}

Flow* FlowMap::branch(Flow* parent, Value predicate, int way, int ways) {
  Flow*& flow = branches_[{parent, key_of(origin_of(predicate)), way}];
  if (flow == nullptr) {
    flow = add(parent);
    flow->predicate = predicate;
    flow->way = way;
    flow->ways = ways;
  }
  return flow;
}

Flow* FlowMap::loop(Flow* parent, const std::string& frame_name) {
  // A loop's constants may enter from outside the branches that it is in.
  Flow*& flow = loops_[{loop_around(parent), frame_name}];
  if (flow == nullptr) {
    flow = add(parent);
    flow->frame_name = frame_name;
  }
  return flow;
}

Flow* FlowMap::of(Node& node) {
  if (const auto known = flow_of_.find(&node); known != flow_of_.end()) return known->second;
  const auto is_settled = [&](Value edge) {
    return flow_of_.contains(edge.node) || edge.node->role() == Role::kNextIteration;
  };
  for (Node* earlier : needed_by({&node}, is_settled)) classify(*earlier);
  return flow_of_.at(&node);
}

Flow* FlowMap::of(Value value) {
  Node& node = *value.node;
  Flow* flow = of(node);
  switch (node.role()) {
    case Role::kSwitch:
      return branch(flow, node.inputs[1], value.index, static_cast<int>(node.outputs.size()));
    case Role::kEnter:
      return loop(flow, node.attrs().get<std::string>("frame_name"));
    case Role::kExit:
      return loop_around(flow) != nullptr ? loop_around(flow)->parent : flow;
    default:
      return flow;
  }
}

void FlowMap::classify(Node& node) {
  Flow* flow = nullptr;
  if (node.role() == Role::kMerge) {
    bool is_first = true;
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      if (node.is_back_edge(i)) continue;
      Flow* way = of(node.inputs[i]);
      flow = std::exchange(is_first, false) ? way : common_ancestor(flow, way);
    }
  } else {
    const auto deepen = [&](Flow* other) {
      flow = depth_of(other) > depth_of(flow) ? other : flow;
    };
    for (const Value& input : node.inputs) {
      if (input.node->role() != Role::kNextIteration) deepen(of(input));
    }
    for (Node* control : node.controls) deepen(after(*control));
    if (node.role() == Role::kControlTrigger) flow = loop_around(flow);
  }
  flow_of_[&node] = flow;

  if (node.role() == Role::kEnter) of(node.output())->enters.push_back(&node);
  if (node.role() == Role::kExit && flow != nullptr && !flow->is_loop() &&
      flow->parent != nullptr && flow->parent->is_loop()) {
    flow->parent->body = branch(flow->parent, flow->predicate, 1);
  }
}

}  // namespace tailrace
