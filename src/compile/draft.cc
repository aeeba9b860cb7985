#include "compile/draft.h"

#include <algorithm>
#include <unordered_map>

namespace tailrace {

namespace {

enum class Mark : uint8_t { kNew, kOpen, kDone };

std::vector<Node*> depth_first(const std::vector<Node*>& roots, FunctionRef<bool(Value)> is_cut,
                               FunctionRef<Mark&(const Node*)> mark_of) {
  std::vector<Node*> sorted;
  std::vector<Node*> starts = roots;
  std::vector<std::pair<Node*, size_t>> path;  // Each with the number of its edges followed.
  const auto enter = [&](Node* node) {
    Mark& mark = mark_of(node);
    require(mark != Mark::kOpen, "the graph has a cycle through the node '{}'", node->name);
    if (mark == Mark::kDone) return;
    mark = Mark::kOpen;
    path.emplace_back(node, 0);
  };
  for (size_t start = 0; start < starts.size(); ++start) {
    for (enter(starts[start]); !path.empty();) {
      Node* node = path.back().first;
      const size_t edge = path.back().second++;
      if (edge < node->inputs.size()) {
        if (is_cut(node->inputs[edge])) continue;
        if (node->is_back_edge(edge)) {
          starts.push_back(node->inputs[edge].node);
        } else {
          enter(node->inputs[edge].node);
        }
      } else if (edge - node->inputs.size() < node->controls.size()) {
        Node* control = node->controls[edge - node->inputs.size()];
        if (!is_cut({control, -1})) enter(control);
      } else {
        mark_of(node) = Mark::kDone;
        sorted.push_back(node);
        path.pop_back();
      }
    }
  }
  return sorted;
}

}  // namespace

std::vector<Node*> needed_by(const std::vector<Node*>& roots, FunctionRef<bool(Value)> is_cut) {
  std::unordered_map<const Node*, Mark> marks;
  return depth_first(roots, is_cut, [&](const Node* node) -> Mark& { return marks[node]; });
}

Draft::Draft() {
  results = &op_node("NoOp", {});
  results->name = "the run's results";
}

Node& Draft::adopt(std::unique_ptr<Node> node) {
  node->id = static_cast<int>(nodes_.size());
  if (node->name.empty()) node->name = current_name;
  for (int i = 0; i < std::ssize(node->inputs); ++i) {
    if (node->inputs[i]) node->inputs[i].node->uses.push_back({node.get(), i});
  }
  const bool is_derived =
      derives_new_nodes_ && node->op->is_pure() && node->role() != Role::kNoOp &&
      node->role() != Role::kIdentity &&
      std::ranges::all_of(node->inputs, [&](Value input) { return this->is_derived(input); });
  notes_.push_back(
      {.is_derived = is_derived, .position = current_position, .offload = current_offload});
  is_dropped_.push_back(false);
  return *nodes_.emplace_back(std::move(node));
}

Node* Draft::join(std::vector<Node*> nodes) {
  std::erase(nodes, nullptr);
  std::ranges::sort(nodes, {}, &Node::id);
  nodes.erase(std::unique(nodes.begin(), nodes.end()), nodes.end());
  if (nodes.size() <= 1) return nodes.empty() ? nullptr : nodes[0];
  Node& all = op_node("NoOp", {});
  add_controls(all, nodes);
  return &all;
}

Value Draft::identity(Value value, const std::vector<Node*>& controls) {
  // The dtype is unknown after an unknown op. It does not matter, since Identity runs no kernel.
  const DType dtype = value.dtype() == kInvalid ? kFloat32 : value.dtype();
  const Value copy = op(value.fact().is_ref ? "RefIdentity" : "Identity", {value}, {{"T", dtype}});
  add_controls(*copy.node, controls);
  return copy;
}

std::vector<Node*> Draft::sorted() {
  std::vector<Mark> marks(nodes_.size());
  std::vector<Node*> order = depth_first(
      {results}, [](Value) { return false; },
      [&](const Node* node) -> Mark& { return marks[node->id]; });
  for (const auto& node : nodes_) node->uses.clear();
  is_dropped_.assign(nodes_.size(), true);
  for (Node* node : order) {
    is_dropped_[node->id] = false;
    for (int i = 0; i < std::ssize(node->inputs); ++i)
      node->inputs[i].node->uses.push_back({node, i});
    for (Node* control : node->controls) control->uses.push_back({node, Node::Use::kControl});
  }
  return order;
}

void Draft::rewrite(FunctionRef<void(Node&)> change) {
  visit(sorted(), [&](Node& node) {
    // The facts of sources are set by the passes, and never follow from other nodes.
    if (!node.inputs.empty() && &node != results) node.infer_leniently();
    change(node);
  });
}

void Draft::visit(const std::vector<Node*>& nodes, FunctionRef<void(Node&)> change) {
  for (Node* node : nodes) {
    if (is_dropped_[node->id]) continue;
    current_name = node->name;
    current_position = notes(*node).position;
    current_offload = notes(*node).offload;
    change(*node);
  }
}

// Entries of `uses` go stale instead of being erased, which would take time for each one.
bool Draft::is_current(const Node& producer, const Node::Use& use) const {
  return !is_dropped_[use.node->id] &&
         (use.input == Node::Use::kControl || use.node->inputs[use.input].node == &producer);
}

void Draft::set_input(Node& node, int index, Value value) {
  const Value old = std::exchange(node.inputs[index], value);
  if (old.node != value.node) value.node->uses.push_back({&node, index});
}

void Draft::add_controls(Node& node, const std::vector<Node*>& controls) {
  for (Node* control : controls) {
    if (control == nullptr) continue;
    if (notes(node).is_derived) fail(Code::kInternal, "a derived node cannot wait for another");
    node.controls.push_back(control);
    control->uses.push_back({&node, Node::Use::kControl});
  }
}

void Draft::replace(Value old, Value replacement) {
  // By index, since set_input may add to the list.
  for (size_t i = 0; i < old.node->uses.size(); ++i) {
    const Node::Use use = old.node->uses[i];
    if (use.input != Node::Use::kControl && use.node != replacement.node &&
        use.node->inputs[use.input] == old) {
      set_input(*use.node, use.input, replacement);
    }
  }
  drop_if_unused(*old.node);
}

void Draft::replace(Node& old, const Values& replacements) {
  Node& successor = *replacements.at(0).node;
  std::erase_if(old.uses, [&](const Node::Use& use) {
    if (use.input != Node::Use::kControl) return false;
    std::ranges::replace(use.node->controls, &old, &successor);
    successor.uses.push_back(use);
    return true;
  });
  for (int i = 0; i < std::ssize(replacements); ++i) replace(old.output(i), replacements[i]);
}

void Draft::drop_if_unused(Node& node) {
  for (std::vector<Node*> pending = {&node}; !pending.empty();) {
    Node& next = *pending.back();
    pending.pop_back();
    while (!next.uses.empty() && !is_current(next, next.uses.back())) next.uses.pop_back();
    if (!next.uses.empty() || is_dropped_[next.id]) continue;
    is_dropped_[next.id] = true;
    for (const Value& input : next.inputs) pending.push_back(input.node);
  }
}

bool Draft::is_used(Value value) const {
  return std::ranges::any_of(value.node->uses, [&](const Node::Use& use) {
    return use.input != Node::Use::kControl && is_current(*value.node, use) &&
           use.node->inputs[use.input] == value;
  });
}

std::vector<Node::Use> Draft::uses_of(const Node& node) const {
  std::vector<Node::Use> current = node.uses;
  std::erase_if(current, [&](const Node::Use& use) { return !is_current(node, use); });
  return current;
}

Node* Draft::sole_consumer(const Node& node) const {
  Node* only = nullptr;
  for (const Node::Use& use : node.uses) {
    if (!is_current(node, use)) continue;
    if (only != nullptr || use.input == Node::Use::kControl) return nullptr;
    only = use.node;
  }
  return only;
}

}  // namespace tailrace
