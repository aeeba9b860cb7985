#include "model/ledger.h"

#include <algorithm>
#include <cctype>

namespace tailrace {
namespace {

std::string lower_case(std::string text) {
  for (char& c : text) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return text;
}

bool names_removed_node(const Ledger::Item& item) {
  if (const auto* record = std::get_if<0>(&item)) return (*record)->node->is_removed;
  if (const auto* value = std::get_if<Value>(&item)) return value->node->is_removed;
  const auto* node = std::get_if<Node*>(&item);
  return node != nullptr && (*node)->is_removed;
}

}  // namespace

Ledger& Ledger::of(GraphState& graph) {
  if (!graph.ledger) graph.ledger = std::make_unique<Ledger>(graph);
  return static_cast<Ledger&>(*graph.ledger);
}

std::string Ledger::claim_name(const std::string& name) {
  const std::string key = lower_case(name);
  int suffix = name_counts_[key]++;
  if (suffix == 0 && graph_.find(name) == nullptr) return name;
  for (suffix = std::max(suffix, 1);; ++suffix) {
    std::string candidate = fmt::format("{}_{}", name, suffix);
    if (graph_.find(candidate) == nullptr &&
        name_counts_.emplace(lower_case(candidate), 1).second) {
      return candidate;
    }
  }
}

void Ledger::release_name(const std::string& name) { name_counts_.erase(lower_case(name)); }

const std::shared_ptr<VariableRecord>& Ledger::record_of(Node& variable) {
  std::shared_ptr<VariableRecord>& record = records_[&variable];
  if (record) return record;
  record = std::make_shared<VariableRecord>(VariableRecord{&variable});
  for (const auto& [user, input] : variable.uses) {
    if (input != 0 || !user->name.starts_with(variable.name + "/")) continue;
    const std::string_view role = std::string_view(user->name).substr(variable.name.size() + 1);
    if (role == "Assign" && user->op->has(kInitializes)) record->initializer = user;
    if ((role == "read" || role == "Read/ReadVariableOp") && !user->outputs.empty()) {
      record->read = user->output();
    }
  }
  return record;
}

VariableRecord& Ledger::record_of(const Variable& variable) {
  variable.record_->node->check_present();
  return *variable.record_;
}

std::optional<std::pair<int64_t, int64_t>> Ledger::next_seeds(std::optional<int64_t> op_seed) {
  if (!seed && !op_seed) return std::nullopt;
  constexpr int64_t kDefaultGraphSeed = 87'654'321;
  constexpr int64_t kLargest = std::numeric_limits<int32_t>::max();
  const auto reduced = [](int64_t value) { return ((value % kLargest) + kLargest) % kLargest; };
  const int64_t first = reduced(seed.value_or(kDefaultGraphSeed));
  const int64_t second = reduced(op_seed ? *op_seed : seeded_ops_++);
  // Two zeros would mean no seed.
  return std::pair(first, first == 0 && second == 0 ? kLargest : second);
}

void Ledger::forget_removed_nodes() {
  flows = {};
  for (auto& [key, items] : collections) std::erase_if(items, names_removed_node);
  std::erase_if(shared_variables, [](const auto& entry) { return entry.second->node->is_removed; });
  std::erase_if(custom_gradients, [](const auto& entry) { return entry.first->is_removed; });
  std::erase_if(records_, [](const auto& entry) { return entry.first->is_removed; });
  for (const auto& [node, record] : records_) {
    if (record->read && record->read.node->is_removed) record->read = {};
    if (record->initializer != nullptr && record->initializer->is_removed) {
      record->initializer = nullptr;
    }
  }
}

}  // namespace tailrace
