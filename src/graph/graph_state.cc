#include "graph/graph_state.h"

#include <algorithm>

#include "base/suggest.h"

namespace tailrace {
namespace {

void connect(Node& node) {
  for (int i = 0; i < std::ssize(node.inputs); ++i) node.inputs[i].node->uses.push_back({&node, i});
  for (Node* control : node.controls) control->uses.push_back({&node, Node::Use::kControl});
}

void disconnect(const Node& node) {
  const auto is_own = [&](const Node::Use& use) { return use.node == &node; };
  for (const Value& input : node.inputs) std::erase_if(input.node->uses, is_own);
  for (Node* control : node.controls) std::erase_if(control->uses, is_own);
}

}  // namespace

GraphState& GraphState::of(const Operation& operation) {
  require(static_cast<bool>(operation), "the operation is null");
  return *operation.graph_;
}

Node& GraphState::node_of(const Operation& operation) const {
  const GraphState& owner = of(operation);
  require(&owner == this, "the operation '{}' belongs to another graph", operation.node_->name);
  operation.node_->check_present();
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

Values GraphState::values_of(const std::vector<Output>& outputs) const {
  Values values;
  for (const Output& output : outputs) values.push_back(value_of(output));
  return values;
}

Operation GraphState::handle(Node& node) {
  Operation operation;
  operation.graph_ = shared_from_this();
  operation.node_ = &node;
  return operation;
}

void GraphState::check_owns(const Node& node) const {
  node.check_present();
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
    connect(*node);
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

void GraphState::add_control(Node& node, Node& control) {
  node.controls.push_back(&control);
  control.uses.push_back({&node, Node::Use::kControl});
}

void GraphState::redefine(Node& node, std::shared_ptr<const BoundOp> op, Values inputs,
                          std::vector<Node*> controls) {
  disconnect(node);
  // References to its type and attributes that callers hold stay good.
  retired_ops_.push_back(std::exchange(node.op, std::move(op)));
  node.inputs = std::move(inputs);
  node.controls = std::move(controls);
  node.source.reset();
  connect(node);
}

void GraphState::remove(const std::vector<Node*>& doomed) {
  for (Node* node : doomed) node->is_removed = true;
  for (const auto& [owner, observer] : removal_observers) observer(doomed);

  const auto stand_in = std::make_shared<BoundOp>(
      "NoOp", Attrs(), Error(Code::kFailedPrecondition, "it was removed from its graph"), 0);
  for (auto& node : nodes_) {
    if (!node->is_removed) {
      std::erase_if(node->uses, [](const Node::Use& use) { return use.node->is_removed; });
      std::erase_if(node->controls, [](const Node* control) { return control->is_removed; });
      continue;
    }
    by_name_.erase(node->name);
    *node = {.is_removed = true, .name = std::move(node->name), .op = stand_in};
    removed_.push_back(std::move(node));
  }
  std::erase(nodes_, nullptr);
  for (int id = 0; id < std::ssize(nodes_); ++id) nodes_[id]->id = id;
  last_suffix_.clear();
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
