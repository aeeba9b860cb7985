// Collections, and finding variables.

#include <re2/re2.h>

#include "model/build_context.h"

namespace tailrace {
namespace {

std::vector<Variable> variables_in(const Graph& graph, const char* key, std::string_view scope) {
  std::vector<Variable> variables;
  for (const CollectionItem& item : get_collection(graph, key, scope)) {
    if (const auto* variable = std::get_if<Variable>(&item)) variables.push_back(*variable);
  }
  return variables;
}

// The item, and the name that a scope is matched against.
std::pair<CollectionItem, std::optional<std::string>> unpack(Building& building,
                                                             const Ledger::Item& item) {
  if (const auto* record = std::get_if<0>(&item)) {
    return {building.ledger.handle(*record), name_of((*record)->node->output())};
  }
  if (const auto* value = std::get_if<Value>(&item))
    return {building.graph.handle(*value), name_of(*value)};
  if (const auto* node = std::get_if<Node*>(&item))
    return {building.graph.handle(**node), (*node)->name};
  return {std::get<std::string>(item), std::nullopt};
}

}  // namespace

void add_to_collection(const Graph& graph, const std::string& key, const CollectionItem& item) {
  Building building(graph);
  std::vector<Ledger::Item>& items = building.ledger.collections[key];
  if (const auto* variable = std::get_if<Variable>(&item)) {
    items.emplace_back(
        building.ledger.record_of(building.graph.node_of(variable->handle().operation)));
  } else if (const auto* output = std::get_if<Output>(&item)) {
    items.emplace_back(building.graph.value_of(*output));
  } else if (const auto* operation = std::get_if<Operation>(&item)) {
    items.emplace_back(&building.graph.node_of(*operation));
  } else {
    items.emplace_back(std::get<std::string>(item));
  }
}

std::vector<CollectionItem> get_collection(const Graph& graph, const std::string& key,
                                           std::string_view scope) {
  const RE2 pattern(std::string(scope), RE2::Quiet);
  require(pattern.ok(), "the scope '{}' is not a regular expression: {}", scope, pattern.error());
  Building building(graph);
  std::vector<CollectionItem> items;
  const auto found = building.ledger.collections.find(key);
  if (found == building.ledger.collections.end()) return items;
  for (const Ledger::Item& stored : found->second) {
    auto [item, name] = unpack(building, stored);
    if (scope.empty() ||
        (name && pattern.Match(*name, 0, name->size(), RE2::ANCHOR_START, nullptr, 0))) {
      items.push_back(std::move(item));
    }
  }
  return items;
}

std::vector<Variable> global_variables(const Graph& graph, std::string_view scope) {
  return variables_in(graph, collections::kGlobalVariables, scope);
}

std::vector<Variable> trainable_variables(const Graph& graph, std::string_view scope) {
  return variables_in(graph, collections::kTrainableVariables, scope);
}

std::vector<Variable> all_variables(const Graph& graph) {
  Building building(graph);
  std::vector<Variable> variables;
  for (const auto& node : building.graph.nodes()) {
    if (node->role() == Role::kVariable)
      variables.push_back(building.ledger.handle(building.ledger.record_of(*node)));
  }
  return variables;
}

std::optional<Variable> find_variable(const Graph& graph, std::string_view name) {
  if (name.ends_with(":0")) name.remove_suffix(2);
  Building building(graph);
  if (Node* node = building.graph.find(name); node != nullptr && node->role() == Role::kVariable) {
    return building.ledger.handle(building.ledger.record_of(*node));
  }
  for (const Variable& variable : all_variables(graph)) {
    if (Ledger::record_of(variable).node->op->shared_name(variable.name()) == name) return variable;
  }
  return std::nullopt;
}

}  // namespace tailrace
