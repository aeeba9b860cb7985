#include "graph/graph_state.h"

#include <algorithm>

#include "base/suggest.h"

namespace tailrace {

GraphState& GraphState::of(const Operation& operation) {
  require(static_cast<bool>(operation), "the operation is null");
  return *operation.graph_;
}

Node& GraphState::node_of(const Operation& operation) const {
  const GraphState& owner = of(operation);
  require(&owner == this, "the operation '{}' belongs to another graph", operation.node_->name);
  return *operation.node_;
}

Value GraphState::value_of(const Output& output) const {
  Node& node = node_of(output.operation);
  if (output.index < 0 || output.index >= std::ssize(node.outputs)) {
    invalid("{} has {} outputs, so none is number {}", node.describe(), node.outputs.size(),
            output.index);
  }
  return node.output(output.index);
}

Operation GraphState::handle(Node& node) {
  Operation operation;
  operation.graph_ = shared_from_this();
  operation.node_ = &node;
  return operation;
}

void GraphState::check_owns(const Node& node) const {
  require(find(node.name) == &node, "the operation '{}' belongs to another graph", node.name);
}

Node* GraphState::find(std::string_view name) const {
  const auto found = by_name_.find(name);
  return found != by_name_.end() ? found->second : nullptr;
}

Node& GraphState::node_named(std::string_view name) const {
  if (Node* node = find(name)) return *node;
  std::vector<std::string_view> names;
  for (const auto& node : nodes_) names.emplace_back(node->name);
  fail(Code::kNotFound, "the graph has no operation named '{}'{}", name, did_you_mean(name, names));
}

std::string GraphState::unused_name(const std::string& name) {
  std::string candidate = name;
  while (find(candidate) != nullptr) candidate = fmt::format("{}_{}", name, ++last_suffix_[name]);
  return candidate;
}

bool GraphState::is_scope_used(const std::string& scope) const {
  const std::string prefix = scope + "/";
  return find(scope) != nullptr || std::ranges::any_of(nodes_, [&](const auto& node) {
           return node->name.starts_with(prefix);
         });
}

void GraphState::add(Nodes nodes) {
  for (const auto& node : nodes) {
    require(find(node->name) == nullptr, "the graph already has an operation named '{}'",
            node->name);
  }
  for (auto& node : nodes) {
    node->id = static_cast<int>(nodes_.size());
    by_name_[node->name] = node.get();
    for (int i = 0; i < std::ssize(node->inputs); ++i) {
      node->inputs[i].node->uses.push_back({node.get(), i});
    }
    for (Node* control : node->controls) control->uses.push_back({node.get(), Node::Use::kControl});
    nodes_.push_back(std::move(node));
  }
}

Node& GraphState::add(std::unique_ptr<Node> node) {
  Nodes one;
  one.push_back(std::move(node));
  add(std::move(one));
  return *nodes_.back();
}

void GraphState::reconnect(Node& node, int input, Value value) {
  std::erase_if(node.inputs[input].node->uses,
                [&](const Node::Use& use) { return use.node == &node && use.input == input; });
  node.inputs[input] = value;
  value.node->uses.push_back({&node, input});
}

void GraphState::truncate(size_t count) {
  const auto goes = [&](const Node::Use& use) {
    return std::cmp_greater_equal(use.node->id, count);
  };
  for (size_t i = 0; i < count; ++i) std::erase_if(nodes_[i]->uses, goes);
  for (size_t i = count; i < nodes_.size(); ++i) by_name_.erase(nodes_[i]->name);
  nodes_.resize(count);
  last_suffix_.clear();
}

}  // namespace tailrace
