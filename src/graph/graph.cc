// The public Graph, Operation and Output.

#include "tailrace/graph.h"

#include "graph/builder.h"
#include "graph/graph_state.h"
#include "graph/linker.h"

namespace tailrace {
namespace {

Node& node_of(const Operation& operation) { return GraphState::of(operation).node_of(operation); }
Value value_of(const Output& output) { return GraphState::of(output.operation).value_of(output); }

}  // namespace

std::unique_ptr<Node> make_node_in(const GraphState& graph, const OperationSpec& spec) {
  const OpType& type = graph.library().type_named(spec.type);
  const OpSignature& signature = type.signature();
  require(spec.inputs.size() == signature.inputs.size(), "it takes {} inputs, but is given {}",
          signature.inputs.size(), spec.inputs.size());
  Values inputs;
  std::vector<int> lengths;
  for (const Argument& argument : spec.inputs) {
    const Parameter& parameter = signature.inputs[lengths.size()];
    require(parameter.is_list() || !argument.is_list, "the input '{}' is one tensor, not a list",
            parameter.name);
    lengths.push_back(static_cast<int>(argument.outputs.size()));
    for (const Output& output : argument.outputs) inputs.push_back(graph.value_of(output));
  }
  for (const auto& [name, value] : spec.attrs) {
    require(name.starts_with('_') || signature.find_attr(name) != nullptr,
            "it has no attribute named '{}'", name);
  }
  auto node = make_node(type, std::move(inputs), spec.attrs, lengths);
  for (const Operation& control : spec.control_inputs) {
    node->controls.push_back(&graph.node_of(control));
  }
  node->device = spec.device;
  return node;
}

Graph Operation::graph() const { return GraphState::of(*this).handle(); }
const std::string& Operation::name() const { return node_of(*this).name; }
const std::string& Operation::type() const { return node_of(*this).type(); }
const std::string& Operation::device() const { return node_of(*this).device; }
const Attrs& Operation::attrs() const { return node_of(*this).attrs(); }
int Operation::num_outputs() const { return static_cast<int>(node_of(*this).outputs.size()); }

std::vector<Output> Operation::inputs() const {
  std::vector<Output> list;
  for (const Value& input : node_of(*this).inputs) list.push_back(graph_->handle(input));
  return list;
}

std::vector<Operation> Operation::control_inputs() const {
  std::vector<Operation> list;
  for (Node* control : node_of(*this).controls) list.push_back(graph_->handle(*control));
  return list;
}

std::vector<Operation> Operation::control_outputs() const {
  const auto lock = GraphState::of(*this).lock();
  std::vector<Operation> list;
  for (const Node::Use& use : node_of(*this).uses) {
    if (use.input == Node::Use::kControl) list.push_back(graph_->handle(*use.node));
  }
  return list;
}

Output Operation::output(int index) const {
  Output output{*this, index};
  value_of(output);  // Checks the index.
  return output;
}

std::vector<Output> Operation::outputs() const {
  std::vector<Output> list;
  for (const Value& output : node_of(*this).all_outputs()) list.push_back(graph_->handle(output));
  return list;
}

int Operation::input_list_size(std::string_view name) const {
  const auto [begin, end] = node_of(*this).op->input_range(name);
  return end - begin;
}

int Operation::output_list_size(std::string_view name) const {
  const auto [begin, end] = node_of(*this).op->output_range(name);
  return end - begin;
}

std::string Operation::defect() const {
  const auto& defect = node_of(*this).op->defect();
  return defect ? defect->what() : "";
}

std::string Output::name() const { return name_of(value_of(*this)); }
DType Output::dtype() const { return value_of(*this).dtype(); }
bool Output::is_reference() const { return value_of(*this).fact().is_ref; }
Shape Output::shape() const { return value_of(*this).shape(); }

std::vector<Consumer> Output::consumers() const {
  GraphState& graph = GraphState::of(operation);
  const Value value = graph.value_of(*this);
  const auto lock = graph.lock();
  std::vector<Consumer> list;
  for (const Node::Use& use : value.node->uses) {
    if (use.input != Node::Use::kControl && use.node->inputs[use.input] == value) {
      list.push_back({graph.handle(*use.node), use.input});
    }
  }
  return list;
}

Graph::Graph() : state_(std::make_shared<GraphState>()) {}
Graph::Graph(std::shared_ptr<GraphState> state) : state_(std::move(state)) {}

Operation Graph::add(const OperationSpec& spec) {
  const auto lock = state_->lock();
  std::unique_ptr<Node> node;
  try {
    node = make_node_in(*state_, spec);
  } catch (const Error&) {
    rethrow_within(
        fmt::format("node '{}' ({})", spec.name.empty() ? spec.type : spec.name, spec.type));
  }
  node->name = spec.name.empty() ? state_->unused_name(spec.type) : spec.name;
  return state_->handle(state_->add(std::move(node)));
}

Output Graph::constant(Tensor value, std::string name) {
  const DType dtype = value.dtype();
  // A copy, since the caller may go on changing the elements.
  if (!Storage::is_exclusive(value)) value = value.clone();
  return add({"Const", std::move(name), {}, {{"value", std::move(value)}, {"dtype", dtype}}})
      .output();
}

Output Graph::placeholder(DType dtype, Shape shape, std::string name) {
  return add({"Placeholder", std::move(name), {}, {{"dtype", dtype}, {"shape", std::move(shape)}}})
      .output();
}

std::optional<Operation> Graph::find(std::string_view name) const {
  const auto lock = state_->lock();
  Node* node = state_->find(name);
  return node != nullptr ? std::optional(state_->handle(*node)) : std::nullopt;
}

Operation Graph::operation(std::string_view name) const {
  const auto lock = state_->lock();
  return state_->handle(state_->node_named(name));
}

Output Graph::output(std::string_view name) const {
  const std::optional<int> index = TensorName(name).index;
  return operation(index ? name.substr(0, name.rfind(':')) : name).output(index.value_or(0));
}

std::vector<Operation> Graph::operations() const {
  const auto lock = state_->lock();
  std::vector<Operation> list;
  for (const auto& node : state_->nodes()) list.push_back(state_->handle(*node));
  return list;
}

}  // namespace tailrace
