#include "model/draft_copy.h"

#include <algorithm>

namespace tailrace {

CopiedResults copy_draft(Draft& draft, Building& building, const Values& arguments,
                         const std::vector<Node*>& gate) {
  std::unordered_map<const Node*, Value> given;
  for (size_t i = 0; i < arguments.size(); ++i) given[draft.feeds[i].node] = arguments[i];
  const auto is_given = [&](Value value) { return given.contains(value.node); };

  Nodes added;
  std::vector<std::pair<const Node*, Node*>> pairs;
  for (const Node* part : draft.sorted()) {
    if (part == draft.results || given.contains(part)) continue;
    pairs.emplace_back(part, added.emplace_back(std::make_unique<Node>()).get());
    added.back()->op = part->op;
    added.back()->outputs = part->outputs;
  }
  // The nodes that the planner adds have the name of the one that they serve, which comes last.
  std::unordered_map<std::string_view, const Node*> owners;
  for (const auto& [part, copy] : pairs) owners[part->name] = part;
  for (const auto& [part, copy] : pairs) {
    const bool is_owner = owners[part->name] == part && !part->name.ends_with('/');
    if (is_owner && building.graph.find(part->name) == nullptr) {
      building.ledger.claim_name(part->name);
      copy->name = part->name;
    }
  }
  for (const auto& [part, copy] : pairs) {
    if (!copy->name.empty()) continue;
    copy->name = building.ledger.claim_name(part->name + (part->name.ends_with('/') ? "" : "/") +
                                            part->type());
  }

  const std::unordered_map<const Node*, Node*> copies(pairs.begin(), pairs.end());
  const auto edges_of = [&](const Node& part) {
    CopiedResults edges;
    for (const Value& input : part.inputs) {
      edges.values.push_back(is_given(input) ? given[input.node]
                                             : copies.at(input.node)->output(input.index));
    }
    for (Node* control : part.controls) {
      if (!given.contains(control)) edges.effects.push_back(copies.at(control));
    }
    if (edges.effects.empty() && std::ranges::all_of(part.inputs, is_given)) edges.effects = gate;
    return edges;
  };
  for (const auto& [part, copy] : pairs) {
    CopiedResults edges = edges_of(*part);
    copy->inputs = std::move(edges.values);
    copy->controls = std::move(edges.effects);
  }
  CopiedResults results = edges_of(*draft.results);
  building.graph.add(std::move(added));
  return results;
}

}  // namespace tailrace
