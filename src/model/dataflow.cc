#include "model/dataflow.h"

#include <algorithm>
#include <set>

#include "model/flow.h"

namespace tailrace {
namespace {

using Step = Dataflow::Step;
using Edge = Dataflow::Edge;

// Up to this many nodes, there is room for the constants and variables too.
constexpr int kFewNodes = 12;

bool passes_on(const Node& node) {
  switch (node.role()) {
    case Role::kIdentity:
    case Role::kSwitch:
    case Role::kEnter:
    case Role::kExit:
    case Role::kNextIteration:
    case Role::kNoOp:
      return true;
    default:
      return !node.op->defect() &&
             (is_loop_head(node) || node.type() == "LoopCond" || node.type() == "ToBool" ||
              node.type() == "_ReadReference" || node.type() == "ReadVariableOp");
  }
}

// The inputs whose values may go into an output.
std::span<const Value> behind(Value value) {
  const Node& node = *value.node;
  const std::span all(node.inputs);
  if (node.role() == Role::kIdentity) return all.subspan(value.index, 1);
  if (node.role() == Role::kSwitch) return all.first(1);
  return all;
}

bool reads_only_shapes(const Node& node) {
  return std::ranges::count(std::to_array({"Shape", "ShapeN", "Size", "Rank", "TensorArraySizeV3",
                                           "TensorListLength"}),
                            node.type()) > 0;
}

// Whether it matters although no input reaches it.
bool is_origin(const Node& node) {
  return node.op->defect() || node.type().starts_with("Placeholder") ||
         node.op->has(kWritesVariable | kMayBlock) || node.type().starts_with("IteratorGetNext");
}

double parameters_in(const Node& node) {
  if (node.role() != Role::kConstant && node.role() != Role::kVariable) return 0;
  const Fact held =
      node.outputs[0].dtype == kResource ? node.outputs[0].content() : node.outputs[0];
  const bool counts = (kFloats | kHalves | kQuantized).has(held.dtype) && held.shape.is_known() &&
                      held.shape.rank() > 0;
  return counts ? static_cast<double>(held.shape.elements()) : 0;
}

class Simplifier {
 public:
  explicit Simplifier(const Excerpt& excerpt) : excerpt_(excerpt) {
    for (Node* node : excerpt.nodes()) flows_.of(*node);
    mark_live();
    mark_wanted();
    for (const auto& [name, value] : excerpt.inputs()) {
      step_of_[value.node] = add_end(Step::Kind::kInput, name, value);
    }
    std::vector<Node*> shown;
    for (Node* node : excerpt.nodes()) {
      if (passes_on(*node) || !is_live(*node) || !wanted_.contains(node)) continue;
      if (!step_of_.emplace(node, std::ssize(result.steps)).second) continue;
      shown.push_back(node);
      result.steps.push_back(step_for(*node));
    }
    for (Node* node : shown) connect(*node);
    for (Node* node : excerpt.nodes()) {
      if (node->role() != Role::kSwitch) continue;
      for (const auto& [step, kind] : sources_of(node->inputs[1]))
        result.steps[step].decides = true;
    }
    for (const auto& [name, value] : excerpt.outputs()) {
      add_edges(value, add_end(Step::Kind::kOutput, name, value));
    }
  }

  Dataflow result;

 private:
  bool is_live(const Node& node) const { return shows_all_ || live_.contains(&node); }

  void mark_live() {
    std::vector<const Node*> pending;
    int count = 0;
    for (const Node* node : excerpt_.nodes()) {
      if (is_origin(*node)) pending.push_back(node);
      count += passes_on(*node) ? 0 : 1;
    }
    shows_all_ = count <= kFewNodes;
    if (pending.empty()) {  // Then all is constant, and what is computed is what there is to see.
      std::ranges::copy_if(excerpt_.nodes(), std::back_inserter(pending), [](const Node* node) {
        return !node->inputs.empty() && !passes_on(*node);
      });
    }
    while (!pending.empty()) {
      const Node& node = *pending.back();
      pending.pop_back();
      if (!live_.insert(&node).second) continue;
      for (const Node::Use& use : node.uses) {
        const bool is_predicate = use.node->role() == Role::kSwitch && use.input == 1;
        if (use.input == Node::Use::kControl || reads_only_shapes(*use.node)) continue;
        if (!is_predicate) pending.push_back(use.node);
      }
      // Which of a branch's results comes out depends on the input, even if none of them does.
      for (const Node::Use& use : node.uses) {
        if (use.node->role() != Role::kSwitch || use.input != 1) continue;
        for (const Node* merge : merges_after(*use.node)) pending.push_back(merge);
      }
    }
  }

  // The Merge nodes that end the branch, or carry the variables of the loop, that `fork` is part
  // of.
  std::vector<const Node*> merges_after(Node& fork) {
    if (merges_.empty()) {
      for (Node* node : excerpt_.nodes()) {
        if (node->role() != Role::kMerge) continue;
        if (!is_loop_head(*node)) merges_[branch_into(*node)].push_back(node);
      }
    }
    std::vector<const Node*> all;
    if (is_loop_head(*fork.inputs[0].node)) all.push_back(fork.inputs[0].node);
    for (const Value& way : fork.all_outputs()) {
      const auto found = merges_.find(flows_.of(way));
      if (found == merges_.end()) continue;
      all.insert(all.end(), found->second.begin(), found->second.end());
      found->second.clear();
    }
    return all;
  }

  // The way by which a Merge's first input comes, or null.
  const Flow* branch_into(Node& merge) {
    const Flow* flow = flows_.of(merge.inputs[0]);
    while (flow != nullptr && flow->parent != flows_.of(merge)) flow = flow->parent;
    return flow != nullptr && !flow->is_loop() ? flow : nullptr;
  }

  // That leaves out assertions, summaries and the like, which only control edges lead to.
  void mark_wanted() {
    std::vector<Node*> pending;
    for (const auto& [name, value] : excerpt_.outputs()) pending.push_back(value.node);
    for (Node* node : excerpt_.nodes()) {
      if (node->op->has(kWritesVariable) || node->op->defect()) pending.push_back(node);
    }
    while (!pending.empty()) {
      Node& node = *pending.back();
      pending.pop_back();
      if (!wanted_.insert(&node).second || !is_live(node)) continue;
      for (const Value& input : node.inputs) pending.push_back(input.node);
      if (node.role() != Role::kMerge || is_loop_head(node)) continue;
      if (const Flow* branch = branch_into(node)) pending.push_back(branch->predicate.node);
    }
  }

  int add_end(Step::Kind kind, const std::string& name, Value value) {
    result.steps.push_back({kind, name, fmt::format("{}{}", value.dtype(), value.shape())});
    return static_cast<int>(result.steps.size()) - 1;
  }

  Step step_for(Node& node) {
    Step step{.name = node.name, .op = node.type()};
    step.multiplies = flops_of(node) != 0;
    step.cannot_run = node.op->defect().has_value();
    if (const Flow* loop = loop_around(flows_.of(node))) {
      step.loop = loops_.emplace(loop, loops_.size() + 1).first->second;
    }
    // Its weights are the constants behind it, as far as they are not shown themselves.
    step.parameters = parameters_in(node);
    for (Values pending = node.inputs; !pending.empty();) {
      const Value value = pending.back();
      pending.pop_back();
      const Node& source = *value.node;
      if ((is_live(source) && !passes_on(source)) || reads_only_shapes(source)) continue;
      if (!charged_.insert(key_of(value)).second) continue;
      step.parameters += parameters_in(source);
      std::ranges::copy(behind(value), std::back_inserter(pending));
    }
    return step;
  }

  // The steps that a value comes from, as it is or round a loop.
  std::set<std::pair<int, Edge::Kind>> sources_of(Value start) const {
    struct Way {
      Value value;
      Edge::Kind kind;
      int loops_left;  // Seen from after a loop, a variable is what the last iteration made of it.
    };
    std::set<std::pair<int, Edge::Kind>> sources;
    std::set<ValueKey> seen;
    for (std::vector<Way> pending = {{start, Edge::Kind::kData, 0}}; !pending.empty();) {
      const auto [value, kind, loops_left] = pending.back();
      pending.pop_back();
      const Node& node = *value.node;
      if (!seen.insert(key_of(value)).second || !is_live(node)) continue;
      if (const auto step = step_of_.find(&node); step != step_of_.end()) {
        sources.emplace(step->second, kind);
      } else if (is_loop_head(node)) {
        const int back = node.is_back_edge(0) ? 0 : 1;
        const bool is_over = loops_left > 0 && !is_invariant(node, node.inputs[back]);
        if (!is_over) pending.push_back({node.inputs[1 - back], kind, 0});
        pending.push_back({node.inputs[back], is_over ? kind : Edge::Kind::kNextIteration, 0});
      } else if (passes_on(node)) {
        const int left = loops_left + (node.role() == Role::kExit ? 1 : 0);
        for (const Value& input : behind(value)) pending.push_back({input, kind, left});
      }
    }
    return sources;
  }

  // Whether a loop hands `returned` on as it came from `head`.
  static bool is_invariant(const Node& head, Value returned) {
    while (passes_on(*returned.node) && !is_loop_head(*returned.node) &&
           !behind(returned).empty()) {
      returned = behind(returned)[0];
    }
    return returned.node == &head;
  }

  void add_edges(Value value, int to) {
    const Shape shape = kHandles.has(value.dtype()) ? Shape::unknown() : value.shape();
    for (const auto& [from, kind] : sources_of(value))
      result.edges.push_back({from, to, kind, shape});
  }

  void connect(Node& node) {
    const int step = step_of_.at(&node);
    for (const Value& input : node.inputs) add_edges(input, step);
    const Flow* branch = node.role() == Role::kMerge ? branch_into(node) : nullptr;
    if (branch == nullptr) return;
    for (const auto& [from, kind] : sources_of(branch->predicate)) {
      result.edges.push_back({from, step, Edge::Kind::kCondition, Shape::unknown()});
    }
  }

  const Excerpt& excerpt_;
  FlowMap flows_;
  bool shows_all_ = false;
  std::set<const Node*> live_;    // Those whose values depend on an input.
  std::set<const Node*> wanted_;  // Those on whose values an output depends.
  std::set<ValueKey> charged_;
  std::map<const Flow*, std::vector<const Node*>> merges_;
  std::map<const Flow*, int> loops_;
  std::unordered_map<const Node*, int> step_of_;
};

}  // namespace

Dataflow dataflow_of(const Excerpt& excerpt) { return Simplifier(excerpt).result; }

}  // namespace tailrace
