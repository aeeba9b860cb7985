#include <algorithm>
#include <unordered_set>

#include "model/build_context.h"

namespace tailrace {
namespace {

constexpr size_t kMostUsersNamed = 5;

// A group only waits, so it can go on without one of its members.
bool is_group(const Node& node) { return node.role() == Role::kNoOp; }

bool is_checkpoint_op(const Node& node) {
  return node.op->has(kTouchesFiles) &&
         (node.type().starts_with("Save") || node.type().starts_with("Restore"));
}

// The nodes of an imported Saver that touch a variable: it is read into a save, or assigned what a
// restore gave.
bool is_saving(const Node& node) {
  if (is_checkpoint_op(node)) return true;
  if (node.op->has(kInitializes) && node.inputs.size() == 2) {
    const Node* source = node.inputs[1].node;
    while (source->role() == Role::kIdentity) source = source->inputs[0].node;
    return is_checkpoint_op(*source);
  }
  const bool only_reads = node.role() == Role::kIdentity || node.op->has(kReadsVariable);
  return only_reads && !node.uses.empty() &&
         std::ranges::all_of(node.uses, [](const Node::Use& use) { return is_saving(*use.node); });
}

class Removal {
 public:
  explicit Removal(const Graph& graph) : building_(graph) {}

  void add(Node& node) {
    if (!doomed_.insert(&node).second) return;
    pending_.push_back(&node);
    if (node.role() != Role::kVariable) return;
    // The nodes that belong to a variable are not its users.
    const VariableRecord& record = *building_.ledger.record_of(node);
    if (record.initializer != nullptr) add(*record.initializer);
    if (record.read) add(*record.read.node);
    scopes_.push_back(node.name + "/Regularizer/");
    scopes_.push_back(node.name + "/IsInitialized/");
  }

  void carry_out(Users users) {
    if (building_.is_inside_flow()) {
      fail(Code::kFailedPrecondition,
           "nothing can be removed while a branch or a loop is being built");
    }
    add_users(users);
    add_what_only_served();
    for (const Node* node : doomed_) {
      // A scope under a removed name goes with it.
      for (size_t end = node->name.size(); end != std::string::npos && end > 0;
           end = node->name.rfind('/', end - 1)) {
        const std::string name = node->name.substr(0, end);
        if (end == node->name.size() || is_under_removed(name)) building_.ledger.release_name(name);
      }
    }
    building_.graph.remove({doomed_.begin(), doomed_.end()});
    building_.ledger.forget_removed_nodes();
  }

 private:
  bool is_under_removed(const std::string& name) const {
    for (size_t end = name.find('/'); end != std::string::npos; end = name.find('/', end + 1)) {
      if (doomed_.contains(building_.graph.find(name.substr(0, end)))) return true;
    }
    return false;
  }

  void add_users(Users users) {
    std::vector<std::string> objecting;
    std::unordered_set<const Node*> saver_parts;
    while (!pending_.empty()) {
      const Node& node = *pending_.back();
      pending_.pop_back();
      for (const auto& [user, input] : node.uses) {
        if (doomed_.contains(user) || is_group(*user)) continue;
        const auto is_under = [&](const std::string& scope) {
          return user->name.starts_with(scope);
        };
        if (saver_parts.contains(&node) || is_saving(*user)) {
          saver_parts.insert(user);
        } else if (users == Users::kRefuse && std::ranges::none_of(scopes_, is_under)) {
          objecting.push_back(fmt::format("'{}' (by '{}')", node.name, user->name));
          continue;
        }
        add(*user);
      }
    }
    if (objecting.empty()) return;
    const size_t more = objecting.size() - std::min(objecting.size(), kMostUsersNamed);
    objecting.resize(objecting.size() - more);
    fail(Code::kFailedPrecondition,
         "still in use: {}{}; remove the users first, or pass Users::kRemove", joined(objecting),
         more > 0 ? fmt::format(" and {} more", more) : "");
  }

  // Inputs, state and what a collection holds stay, since they are known by name.
  void add_what_only_served() {
    std::unordered_set<const Node*> kept;
    for (const auto& [key, items] : building_.ledger.collections) {
      for (const Ledger::Item& item : items) {
        if (const auto* value = std::get_if<Value>(&item)) kept.insert(value->node);
        if (const auto* node = std::get_if<Node*>(&item)) kept.insert(*node);
      }
    }
    for (const Variable& variable : all_variables(building_.context.graph)) {
      const VariableRecord& record = Ledger::record_of(variable);
      kept.insert({record.node, record.read.node, record.initializer});
    }
    for (std::vector<Node*> pending(doomed_.begin(), doomed_.end()); !pending.empty();) {
      const Node& node = *pending.back();
      pending.pop_back();
      for (const Value& input : node.inputs) {
        Node& source = *input.node;
        const auto goes = [&](const Node::Use& use) { return doomed_.contains(use.node); };
        if (!kept.contains(&source) && !source.type().starts_with("Placeholder") &&
            std::ranges::all_of(source.uses, goes) && doomed_.insert(&source).second) {
          pending.push_back(&source);
        }
      }
    }
  }

  Building building_;
  std::unordered_set<Node*> doomed_;
  std::vector<Node*> pending_;
  std::vector<std::string> scopes_;
};

}  // namespace

void remove(const std::vector<Operation>& operations, Users users) {
  if (operations.empty()) return;
  Removal removal(operations[0].graph());
  for (const Operation& operation : operations)
    removal.add(GraphState::of(operations[0]).node_of(operation));
  removal.carry_out(users);
}

void remove(const Operation& operation, Users users) { remove(std::vector{operation}, users); }

void remove(const Variable& variable, Users users) {
  remove(std::vector{variable.handle().operation}, users);
}

}  // namespace tailrace
