#include "graph/import.h"

#include <algorithm>
#include <set>
#include <unordered_set>

#include "graph/linker.h"
#include "tailrace/graph.pb.h"

namespace tailrace {
namespace {

// Rewrites the message into one that GraphState::import takes as it is, and afterwards adds the
// control edges from the graph.
class Import {
 public:
  Import(GraphState& graph, std::shared_ptr<proto::GraphDef> message, ImportRequest request)
      : graph_(graph), message_(std::move(message)), request_(std::move(request)) {}

  Imported run() {
    for (const auto& [key, value] : request_.input_map) graph_.check_owns(*value.node);
    for (const auto& [name, node] : request_.control_map) graph_.check_owns(*node);
    for (const Node* node : request_.control_inputs) graph_.check_owns(*node);
    choose_names();
    for (proto::NodeDef& node : *message_->mutable_node()) rewrite(node);

    const size_t size_before = graph_.nodes().size();
    graph_.import(message_, options_);
    try {
      check_mapped_dtypes();
      add_controls(size_before);
      return results();
    } catch (...) {
      graph_.truncate(size_before);
      throw;
    }
  }

 private:
  void choose_names() {
    std::unordered_set<std::string> used;  // The graph's names, and the scopes that they are in.
    for (const auto& node : graph_.nodes()) {
      if (!request_.uniquify_names && !request_.uniquify_prefix) break;
      std::string_view name = node->name;
      while (used.emplace(name).second) name = name.substr(0, name.rfind('/'));
    }
    const auto unique = [&](const std::string& scope, const std::string& wanted) {
      if (!used.contains(scope + wanted)) return wanted;
      std::string name = wanted;
      for (int n = 1; used.contains(scope + name) || names_.contains(name); ++n) {
        name = fmt::format("{}_{}", wanted, n);
      }
      used.insert(scope + name);
      return name;
    };

    std::string prefix = request_.prefix;
    if (prefix.ends_with('/')) prefix.pop_back();
    if (!prefix.empty()) prefix = (request_.uniquify_prefix ? unique("", prefix) : prefix) + "/";
    options_ = {.prefix = prefix, .default_device = request_.default_device};
    for (const proto::NodeDef& node : message_->node()) names_[node.name()] = node.name();
    if (!request_.uniquify_names) return;
    for (auto& [original, name] : names_) name = unique(prefix, original);
    for (const auto& node : graph_.nodes()) {
      if (node->role() == Role::kEnter)
        frames_.insert(node->attrs().get<std::string>("frame_name"));
    }
  }

  const std::string& renamed(const std::string& name) const {
    const auto found = names_.find(name);
    return found != names_.end() ? found->second : name;
  }

  void rewrite(proto::NodeDef& node) {
    node.set_name(renamed(node.name()));
    const std::vector<std::string> inputs(node.input().begin(), node.input().end());
    node.clear_input();
    for (const std::string& input : inputs) {
      const TensorName parts(input);
      const TensorKey key(parts.node, parts.index.value_or(0));
      Node* existing =
          request_.extends && !names_.contains(key.first) ? graph_.find(key.first) : nullptr;
      if (parts.is_control) {
        const auto mapped = request_.control_map.find(key.first);
        if (mapped != request_.control_map.end()) existing = mapped->second;
        if (existing != nullptr) controls_.emplace_back(node.name(), existing);
        if (existing == nullptr) node.add_input("^" + renamed(key.first));
        continue;
      }
      const std::string name = fmt::format("{}:{}", renamed(key.first), key.second);
      node.add_input(name);
      if (const auto mapped = request_.input_map.find(key); mapped != request_.input_map.end()) {
        options_.input_map[name] = graph_.handle(mapped->second);
        used_keys_.insert(key);
      } else if (existing != nullptr) {
        options_.input_map[name] = graph_.handle(existing->output(key.second));
      }
    }
    if (request_.uniquify_names) rewrite_attrs(node);
  }

  void rewrite_attrs(proto::NodeDef& node) const {
    auto& attrs = *node.mutable_attr();
    if (attrs.contains("frame_name")) {
      std::string& frame = *attrs["frame_name"].mutable_s();
      while (frames_.contains(options_.prefix + frame)) frame += "_1";
    }
    if (!attrs.contains("_class")) return;
    constexpr std::string_view kColocated = "loc:@";
    for (std::string& group : *attrs["_class"].mutable_list()->mutable_s()) {
      if (!group.starts_with(kColocated)) continue;
      group = fmt::format("{}{}", kColocated, renamed(group.substr(kColocated.size())));
    }
  }

  Node& imported(const std::string& name) const {
    require(names_.contains(name), "the GraphDef has no node named '{}'", name);
    return graph_.node_named(options_.prefix + renamed(name));
  }

  Value imported(const TensorKey& key) const {
    return graph_.value_of(graph_.handle(imported(key.first).output(key.second)));
  }

  void check_mapped_dtypes() const {
    for (const auto& [key, value] : request_.input_map) {
      if (!used_keys_.contains(key) || !names_.contains(key.first)) continue;
      const Node& node = imported(key.first);
      if (node.op->type() == nullptr) continue;
      const DType wanted = imported(key).dtype();
      require(wanted == value.dtype(), "'{}:{}' is {}, so it cannot be mapped to '{}', which is {}",
              key.first, key.second, wanted, name_of(value), value.dtype());
    }
  }

  void add_controls(size_t size_before) const {
    const auto add = [](Node& node, Node* control) {
      if (std::ranges::count(node.controls, control) == 0) GraphState::add_control(node, *control);
    };
    for (const auto& [name, control] : controls_) {
      add(graph_.node_named(options_.prefix + name), control);
    }
    // A node that follows another imported one waits for them already.
    const auto is_new = [&](const Node* node) {
      return std::cmp_greater_equal(node->id, size_before);
    };
    for (const auto& node : std::span(graph_.nodes()).subspan(size_before)) {
      if (std::ranges::any_of(node->inputs, is_new, &Value::node) ||
          std::ranges::any_of(node->controls, is_new)) {
        continue;
      }
      for (Node* control : request_.control_inputs) add(*node, control);
    }
  }

  Imported results() const {
    Imported results;
    for (const TensorKey& key : request_.wanted_outputs) {
      const auto mapped = request_.input_map.find(key);
      results.outputs.push_back(mapped != request_.input_map.end() ? mapped->second
                                                                   : imported(key));
    }
    for (const std::string& name : request_.wanted_nodes) results.nodes.push_back(&imported(name));
    for (const auto& [key, value] : request_.input_map) {
      const bool exists =
          names_.contains(key.first) && key.second < std::ssize(imported(key.first).outputs);
      if (!exists && !used_keys_.contains(key)) results.unused_keys.push_back(key);
    }
    return results;
  }

  GraphState& graph_;
  std::shared_ptr<proto::GraphDef> message_;
  ImportRequest request_;
  ImportOptions options_;
  std::map<std::string, std::string> names_;  // What each node is called under the prefix.
  std::set<std::string> frames_;              // Those of the graph's loops.
  std::set<TensorKey> used_keys_;
  std::vector<std::pair<std::string, Node*>> controls_;
};

std::unique_ptr<Node> make_requested_node(const OpType& type, const NodeRequest& request) {
  std::vector<DType> dtypes;
  std::ranges::transform(request.inputs, std::back_inserter(dtypes), &Value::dtype);
  Attrs attrs = request.attrs;
  deduce_attrs(type.signature(), dtypes, request.lengths, attrs);
  auto node = std::make_unique<Node>();
  node->op = std::make_shared<BoundOp>(type, std::move(attrs));
  node->inputs = request.inputs;
  for (const AttrRule& rule : type.signature().attrs) {
    const Attr& value = node->attrs().at(rule.name);
    if (value.kind() != Attr::Kind::kPlaceholder) rule.check(value);
  }
  node->check_inputs();
  try {
    node->infer();
  } catch (const Error& error) {
    if (error.code() != Code::kUnimplemented) throw;
  }
  return node;
}

}  // namespace

Imported import_into(GraphState& graph, std::string_view graph_def, const ImportRequest& request) {
  return Import(graph, parse_graph_def(graph_def), request).run();
}

void add_function(GraphState& graph, const LooseFunction& function, const LooseFunction* gradient) {
  FunctionLibrary library = graph.library();
  function.add_to(library);
  if (gradient != nullptr) {
    gradient->add_to(library);
    graph.note_gradient(function.name(), gradient->name());
  }
  graph.library() = std::move(library);
}

Node& add_node(GraphState& graph, const NodeRequest& request) {
  std::unique_ptr<Node> node;
  try {
    const OpType& type = graph.library().type_named(request.type);
    require(request.lengths.size() == type.signature().inputs.size(),
            "it takes {} inputs, but is given {}", type.signature().inputs.size(),
            request.lengths.size());
    for (const Value& input : request.inputs) graph.check_owns(*input.node);
    for (const Node* control : request.controls) graph.check_owns(*control);
    node = make_requested_node(type, request);
  } catch (const Error&) {
    rethrow_within(fmt::format("node '{}' ({})", request.name, request.type));
  }
  node->name = request.name.empty() ? graph.unused_name(request.type) : request.name;
  node->device = request.device;
  for (Node* control : request.controls) {
    if (std::ranges::count(node->controls, control) == 0) node->controls.push_back(control);
  }
  return graph.add(std::move(node));
}

}  // namespace tailrace
