#include "model/meta_collections.h"

#include <algorithm>

#include "formats/message.h"
#include "graph/linker.h"
#include "model/build_context.h"
#include "tailrace/meta_graph.pb.h"

namespace tailrace {
namespace {

bool holds_variables(std::string_view key) {
  return key.ends_with("variables") || key == collections::kGlobalStep;
}

Value find_value(const GraphState& graph, std::string_view name) {
  const TensorName parts(name);
  Node* node = graph.find(parts.node);
  const int index = parts.index.value_or(0);
  return node != nullptr && index < std::ssize(node->outputs) ? node->output(index) : Value();
}

std::optional<Ledger::Item> variable_from(Building& building, const std::string& bytes,
                                          std::string_view key) {
  proto::VariableDef definition;
  parse_binary(bytes, definition, "VariableDef");
  Node* node = find_value(building.graph, definition.variable_name()).node;
  if (node == nullptr || node->role() != Role::kVariable) return std::nullopt;
  const auto& record = building.ledger.record_of(*node);
  record->trainable |= key == collections::kTrainableVariables;
  if (const Value read = find_value(building.graph, definition.snapshot_name()))
    record->read = read;
  Node* initializer = building.graph.find(TensorName(definition.initializer_name()).node);
  if (initializer != nullptr && initializer->inputs.size() == 2) record->initializer = initializer;
  return record;
}

std::optional<Ledger::Item> node_from(Building& building, std::string_view name,
                                      std::string_view key) {
  if (!TensorName(name).index) {
    Node* node = building.graph.find(name);
    return node != nullptr ? std::optional<Ledger::Item>(node) : std::nullopt;
  }
  const Value value = find_value(building.graph, name);
  if (!value) return std::nullopt;
  if (holds_variables(key) && value.node->role() == Role::kVariable)
    return building.ledger.record_of(*value.node);
  return value;
}

// TensorFlow 2 writes no collections, and its variables' names need not be unique. It does say
// which object each argument of a signature's function stands for.
void collect_from_objects(Building& building, const proto::SavedObjectGraph& objects) {
  for (const auto& call : building.graph.nodes()) {
    if (call->role() != Role::kCall) continue;
    const auto function = objects.concrete_functions().find(callee_of(*call).name);
    if (function == objects.concrete_functions().end()) continue;
    const auto& bound = function->second.bound_inputs();
    for (int i = 1; i <= std::min<int64_t>(bound.size(), std::ssize(call->inputs)); ++i) {
      const int object = bound[bound.size() - i];
      Node& argument = *call->inputs[call->inputs.size() - i].node;
      if (argument.role() == Role::kVariable && object >= 0 && object < objects.nodes_size()) {
        building.ledger.record_of(argument)->trainable =
            objects.nodes(object).variable().trainable();
      }
    }
  }
  auto& collected = building.ledger.collections;
  for (const auto& node : building.graph.nodes()) {
    if (node->role() != Role::kVariable) continue;
    const auto& record = building.ledger.record_of(*node);
    collected[collections::kGlobalVariables].emplace_back(record);
    if (record->trainable) collected[collections::kTrainableVariables].emplace_back(record);
  }
}

std::string serialized(const VariableRecord& record) {
  proto::VariableDef definition;
  definition.set_variable_name(name_of(record.node->output()));
  definition.set_snapshot_name(name_of(record.read ? record.read : record.node->output()));
  definition.set_is_resource(!record.node->outputs[0].is_ref);
  definition.set_trainable(record.trainable);
  if (record.initializer != nullptr) {
    definition.set_initializer_name(record.initializer->name);
    definition.set_initial_value_name(name_of(record.initializer->inputs[1]));
  }
  return serialize(definition);
}

}  // namespace

void put_under(const std::string& prefix, proto::MetaGraphDef& meta) {
  const auto rename = [&](std::string* name) {
    if (!name->empty()) name->insert(0, prefix);
  };
  for (auto& [key, collection] : *meta.mutable_collection_def()) {
    if (collection.has_node_list()) {
      for (std::string& name : *collection.mutable_node_list()->mutable_value()) rename(&name);
    } else if (collection.has_bytes_list() && holds_variables(key)) {
      for (std::string& bytes : *collection.mutable_bytes_list()->mutable_value()) {
        proto::VariableDef variable;
        parse_binary(bytes, variable, "VariableDef");
        rename(variable.mutable_variable_name());
        rename(variable.mutable_initializer_name());
        rename(variable.mutable_snapshot_name());
        bytes = serialize(variable);
      }
    } else if (collection.has_any_list() && key == "saved_model_assets") {
      for (auto& packed : *collection.mutable_any_list()->mutable_value()) {
        proto::AssetFileDef asset;
        parse_binary(packed.value(), asset, "AssetFileDef");
        rename(asset.mutable_tensor_info()->mutable_name());
        packed.set_value(serialize(asset));
      }
    }
  }
  for (auto& asset : *meta.mutable_asset_file_def())
    rename(asset.mutable_tensor_info()->mutable_name());
  for (auto& [key, signature] : *meta.mutable_signature_def()) {
    for (auto* side : {signature.mutable_inputs(), signature.mutable_outputs()}) {
      for (auto& [name, info] : *side) {
        if (info.has_name()) rename(info.mutable_name());
      }
    }
  }
  if (!meta.has_saver_def()) return;
  rename(meta.mutable_saver_def()->mutable_filename_tensor_name());
  rename(meta.mutable_saver_def()->mutable_save_tensor_name());
  rename(meta.mutable_saver_def()->mutable_restore_op_name());
}

void import_collections(const proto::MetaGraphDef& meta, const Graph& graph) {
  Building building(graph);
  for (const auto& [key, collection] : meta.collection_def()) {
    std::vector<Ledger::Item>& items = building.ledger.collections[key];
    const auto add = [&](std::optional<Ledger::Item> item) {
      if (item) items.push_back(std::move(*item));
    };
    for (const std::string& name : collection.node_list().value())
      add(node_from(building, name, key));
    for (const std::string& bytes : collection.bytes_list().value()) {
      add(holds_variables(key) ? variable_from(building, bytes, key) : bytes);
    }
  }
  if (building.ledger.collections[collections::kGlobalVariables].empty()) {
    collect_from_objects(building, meta.object_graph_def());
  }
}

void export_collections(const Graph& graph, proto::MetaGraphDef& meta) {
  const Building building(graph);
  for (const auto& [key, items] : building.ledger.collections) {
    for (const Ledger::Item& item : items) {
      proto::CollectionDef& collection = (*meta.mutable_collection_def())[key];
      const auto* record = std::get_if<0>(&item);
      if (const auto* text = std::get_if<std::string>(&item)) {
        collection.mutable_bytes_list()->add_value(*text);
      } else if (record != nullptr && holds_variables(key)) {
        // TensorFlow cannot make a Variable of one that has no initializer.
        if ((*record)->initializer != nullptr)
          collection.mutable_bytes_list()->add_value(serialized(**record));
      } else if (const auto* node = std::get_if<Node*>(&item)) {
        collection.mutable_node_list()->add_value((*node)->name);
      } else {
        collection.mutable_node_list()->add_value(
            name_of(record != nullptr ? (*record)->node->output() : std::get<Value>(item)));
      }
    }
  }
}

}  // namespace tailrace
