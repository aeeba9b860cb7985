#include "model/survey.h"

#include <set>

#include "base/arithmetic.h"
#include "model/excerpt.h"
#include "model/flow.h"

namespace tailrace {
namespace {

int64_t bytes_in(const Fact& fact) {
  if (fact.dtype == kString && fact.value) {
    int64_t bytes = 0;
    for (const String& text : fact.value.values<String>()) bytes += std::ssize(text.view());
    return bytes;
  }
  return fact.shape.is_known() && fact.dtype != kInvalid
             ? static_cast<int64_t>(byte_size(fact.dtype, fact.shape))
             : 0;
}

class Surveyor {
 public:
  Surveyor(const FunctionLibrary& library, const std::vector<Node*>& nodes) : library_(library) {
    for (const Node* node : nodes) visit(*node);
    while (!pending_.empty()) {
      const FunctionBody& body = *pending_.back();
      pending_.pop_back();
      for (const auto& node : std::span(body.nodes).subspan(body.num_arguments)) visit(*node);
    }
    for (auto& [kind, nodes] : obstacles_) {
      result.obstacles.push_back({kind.first, kind.second, std::move(nodes)});
    }
  }

  Survey result;

 private:
  void visit(const Node& node) {
    ++result.op_counts[node.type()];
    try {
      if (const auto& defect = node.op->defect()) throw Error(*defect);
      require(!calls_python(node.type()),
              "it calls a Python function, which a graph file cannot hold");
      count_bytes(node);
      for (const FunctionName& function : functions_used_by(node)) {
        const FunctionBody& body = library_.body(function);
        if (seen_.insert(&body).second) pending_.push_back(&body);
      }
    } catch (const Error& error) {
      obstacles_[{node.type(), error.what()}].push_back(node.name);
    }
  }

  void count_bytes(const Node& node) {
    if (node.role() == Role::kConstant) {
      result.constant_bytes = checked_add(result.constant_bytes, bytes_in(node.outputs[0]));
    } else if (node.role() == Role::kVariable) {
      const Fact held = node.outputs[0].is_ref ? node.outputs[0] : node.outputs[0].content();
      const Survey::Variable variable{held.dtype, held.shape};
      if (result.variables.emplace(node.op->shared_name(node.name), variable).second) {
        result.variable_bytes = checked_add(result.variable_bytes, bytes_in(held));
      }
    }
  }

  const FunctionLibrary& library_;
  std::set<const FunctionBody*> seen_;
  std::vector<const FunctionBody*> pending_;
  std::map<std::pair<std::string, std::string>, std::vector<std::string>> obstacles_;
};

// The tensor of which this one has all the elements.
Value origin_of(Value value) {
  for (;;) {
    const Node& node = *value.node;
    if (node.role() == Role::kIdentity) {
      value = node.inputs[value.index];
    } else if (node.type() == "Reshape" || node.type() == "ExpandDims" ||
               node.type() == "Squeeze") {
      if (node.op->defect()) return value;
      value = node.inputs[0];
    } else {
      return value;
    }
  }
}

// Some versions of the op have their keys as attributes, and the others as constant inputs.
std::vector<std::string> keys_of(const Node& parser, const char* kind) {
  if (parser.attrs().find(kind) != nullptr)
    return parser.attrs().get<std::vector<std::string>>(kind);
  std::vector<std::string> keys;
  for (auto [i, end] = parser.op->input_range(kind); i < end; ++i) {
    const Tensor& names = origin_of(parser.inputs[i]).fact().value;
    if (!names) return {};
    for (const String& name : names.values<String>()) keys.emplace_back(name.view());
  }
  return keys;
}

void add_features(const Node& parser, ExampleFeatures& features) {
  const auto add = [&](const char* kind, const char* types) {
    std::vector<std::string> keys = keys_of(parser, kind);
    const auto& dtypes = parser.attrs().get<std::vector<DType>>(types);
    if (keys.size() != dtypes.size()) return std::vector<std::string>();
    for (size_t i = 0; i < keys.size(); ++i) features[keys[i]] = {dtypes[i], Shape::unknown(1)};
    return keys;
  };
  add("sparse_keys", "sparse_types");
  if (parser.type() == "ParseExampleV2") add("ragged_keys", "ragged_value_types");
  const std::vector<std::string> dense = add("dense_keys", "Tdense");
  const auto& shapes = parser.attrs().get<Shapes>("dense_shapes");
  const int first_default = parser.op->input_range("dense_defaults").first;
  for (size_t i = 0; i < std::min(dense.size(), shapes.size()); ++i) {
    const Shape& fallback = parser.inputs[first_default + i].shape();
    features[dense[i]].shape = shapes[i];
    features[dense[i]].is_required = fallback.is_known() && fallback.elements() == 0;
  }
}

void survey_node(const Node& node, const Excerpt& excerpt, CallSurvey& found) {
  found.has_loops |= is_loop_head(node);
  const std::optional<double> flops = flops_of(node);
  found.flops += flops.value_or(0);
  found.uncounted += flops ? 0 : 1;
  const bool parses = node.type() == "ParseExample" || node.type() == "ParseExampleV2" ||
                      node.type() == "ParseSingleExample";
  if (!parses || node.op->defect()) return;
  for (const auto& [name, input] : excerpt.inputs()) {
    if (origin_of(node.inputs[0]) == input) add_features(node, found.features[name]);
  }
}

void find_obstacles(const Excerpt& excerpt, CallSurvey& found) {
  FlowMap flows;
  std::vector<Node*> certain;
  std::vector<Node*> on_branches;
  for (Node* node : excerpt.all_nodes()) {
    if (!node->op->defect() && !calls_python(node->type()) && functions_used_by(*node).empty())
      continue;
    // Only once a loop's Exit has been seen is its body told from a branch.
    if (certain.empty() && on_branches.empty()) {
      for (Node* other : excerpt.nodes()) flows.of(*other);
    }
    const Flow* flow = flows.of(*node);
    while (flow != nullptr && (flow->is_loop() || flow->is_loop_body())) flow = flow->parent;
    (flow == nullptr ? certain : on_branches).push_back(node);
  }
  found.obstacles = Surveyor(excerpt.library(), certain).result.obstacles;
  found.obstacles_on_branches = Surveyor(excerpt.library(), on_branches).result.obstacles;
}

}  // namespace

bool calls_python(std::string_view op) {
  return op == "PyFunc" || op == "PyFuncStateless" || op == "EagerPyFunc";
}

Survey survey(const Graph& graph) {
  const GraphState& state = GraphState::of(graph);
  const auto lock = state.lock();
  std::vector<Node*> nodes;
  for (const auto& node : state.nodes()) nodes.push_back(node.get());
  return Surveyor(state.library(), nodes).result;
}

CallSurvey survey(const Graph& graph, const Signature& signature, InputShapes shapes,
                  const std::vector<Operation>& targets) {
  for (const auto& [name, input] : signature.inputs) {
    const Shape shape = input.shape();
    if (shape.rank() > 0 && shape[0] == kUnknown) shapes.emplace(name, with_dim(shape, 0, 1));
  }
  CallSurvey found;
  try {
    const Excerpt excerpt(graph, signature, shapes, targets);
    find_obstacles(excerpt, found);
    for (const Node* node : excerpt.nodes()) survey_node(*node, excerpt, found);
  } catch (const Error& error) {
    found.obstacles.push_back({.op = "", .reason = error.what(), .nodes = {}});
  }
  return found;
}

}  // namespace tailrace
