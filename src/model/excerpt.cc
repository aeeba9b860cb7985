#include "model/excerpt.h"

#include <algorithm>

#include "compile/passes.h"
#include "runtime/trace.h"

namespace tailrace {
namespace {

// A loop reads its sequence from a list that states less of its elements' shape than the tensor
// that it was cut from.
void sharpen_list_read(Node& node) {
  const bool is_array = node.type() == "TensorArrayReadV3";
  if (node.op->defect() || (!is_array && node.type() != "TensorListGetItem")) return;
  Value list = node.inputs[is_array ? 2 : 0];
  while (list.node->role() == Role::kIdentity || list.node->role() == Role::kEnter) {
    list = list.node->inputs[list.index];
  }
  const Node& maker = *list.node;
  if (maker.op->defect() ||
      maker.type() != (is_array ? "TensorArrayScatterV3" : "TensorListFromTensor"))
    return;
  const Shape& sequence = maker.inputs[is_array ? 2 : 0].shape();
  Shape& item = node.outputs[0].shape;
  if (sequence.rank() > 0 && compatible(item, subshape(sequence, 1)))
    item = merge(item, subshape(sequence, 1));
}

}  // namespace

Excerpt::Excerpt(const Graph& graph, const Signature& signature, const InputShapes& shapes,
                 const std::vector<Operation>& targets)
    : graph_(GraphState::of(graph)), lock_(graph_.lock()) {
  Request request;
  for (const auto& [name, input] : signature.inputs) {
    const Value value = graph_.value_of(input);
    if (std::ranges::count(request.feeds, value) == 0) request.feeds.push_back(value);
  }
  for (const auto& [name, output] : signature.outputs) {
    request.fetches.push_back(graph_.value_of(output));
  }
  for (const Operation& target : targets) request.targets.push_back(&graph_.node_of(target));
  lower_for_graph(request, graph_.library(), draft_);

  for (const auto& [name, input] : signature.inputs) {
    const auto place = std::ranges::find(request.feeds, graph_.value_of(input));
    const Value feed = inputs_[name] = draft_.feeds[place - request.feeds.begin()];
    feed.node->outputs[0].shape = shapes.contains(name) ? shapes.at(name) : input.shape();
  }
  for (size_t i = 0; const auto& [name, output] : signature.outputs) {
    outputs_[name] = draft_.results->inputs[i++];
  }
  nodes_ = draft_.sorted();
  std::erase(nodes_, draft_.results);
  infer_shapes();
}

std::vector<Node*> Excerpt::all_nodes() const {
  std::vector<Node*> all;
  for (size_t id = 0; id < draft_.size(); ++id) all.push_back(&draft_.node(id));
  return all;
}

// A loop's variable is taken to keep the shape that it enters with, until the body shows otherwise.
void Excerpt::infer_shapes() {
  constexpr int kMostPasses = 8;
  std::unordered_map<const Node*, Shape> returned;
  for (int pass = 1; pass <= kMostPasses; ++pass) {
    for (Node* node : nodes_) {
      if (is_loop_head(*node) && pass < kMostPasses) {
        const Fact& entering = node->inputs[node->is_back_edge(0) ? 1 : 0].fact();
        Fact& carried = node->outputs[0];
        carried.shape =
            returned.contains(node) ? relax(entering.shape, returned.at(node)) : entering.shape;
        carried.contents = entering.contents;
      } else if (!node->inputs.empty() || node->role() == Role::kVariable) {
        node->infer_leniently();
        sharpen_list_read(*node);
      }
    }
    bool is_settled = true;
    for (Node* node : nodes_) {
      if (!is_loop_head(*node)) continue;
      const Shape& assumed = node->outputs[0].shape;
      returned[node] = relax(assumed, node->inputs[node->is_back_edge(0) ? 0 : 1].shape());
      is_settled &= returned[node] == assumed;
    }
    if (is_settled) return;
  }
}

bool is_loop_head(const Node& node) {
  return node.role() == Role::kMerge && node.inputs.size() == 2 &&
         node.is_back_edge(0) != node.is_back_edge(1);
}

std::optional<double> flops_of(const Node& node) {
  const auto is = [&](const char* part) { return node.type().find(part) != std::string::npos; };
  const bool multiplies =
      is("MatMul") || is("Conv2D") || is("Conv3D") || is("Conv2d") || is("Einsum");
  if (!multiplies || node.outputs.empty()) return 0;
  Shapes inputs;
  for (const Value& input : node.inputs) inputs.push_back(input.shape());
  const Shape& output = node.outputs[0].shape;
  if (node.op->defect() || !output.is_known() || !std::ranges::all_of(inputs, &Shape::is_known)) {
    return std::nullopt;
  }
  return 2 * multiply_adds(*node.op, inputs, output);
}

}  // namespace tailrace
