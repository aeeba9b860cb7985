#include "model/differentiation.h"

#include <algorithm>
#include <set>
#include <unordered_set>

#include "compile/draft.h"
#include "model/backward_flow.h"
#include "ops/formulas.h"

namespace tailrace {
namespace {

bool is_differentiable(Value value) {
  return (kHalves | kFloats | kComplex | kHandles).has(value.dtype());
}

// For a variable's handle, zeros like the variable.
Value zeros_for(Value value, DType dtype) {
  if (value.dtype() != kResource) return zeros_like(value);
  return op("Fill", {op("VariableShape", {value}), constant(0, dtype)});
}

Gradient total(const Grads& parts) {
  if (parts.size() <= 1) return parts.empty() ? Gradient() : parts[0];
  Values values;
  Values indices;
  if (!std::ranges::all_of(parts, [](const Gradient& part) { return !!part.indices; })) {
    for (const Gradient& part : parts) values.push_back(part.dense());
    return op("AddN", {values});
  }
  for (const Gradient& part : parts) {
    values.push_back(part.values);
    indices.push_back(cast(part.indices, kInt64));
  }
  return {concat(values), concat(indices), parts[0].dense_shape};
}

class Differentiation final : public Backprop {
 public:
  Differentiation(Building& building, const Values& ys, const Values& xs, const Values& stops)
      : building_(building), flows_(building.ledger.flows), scope_(building.context.name_scope) {
    for (const auto& node : building.graph.nodes()) flows_.of(*node);
    for (const Value& stop : stops) stops_.insert(key_of(stop));
    for (const Value& x : xs) xs_.insert(key_of(x));
    const std::vector<Node*> between = nodes_between(ys, xs, stops);
    between_.insert(between.begin(), between.end());
    sort_by_loop(between);
    building.context.recall = &recall_;
  }

  Grads run(const Values& ys, const Values& dys, const Values& xs) {
    Flow* loop = loop_of_ys_ = loop_around(flows_.of(ys[0]));
    for (size_t i = 0; i < ys.size(); ++i) {
      require(loop_around(flows_.of(ys[i])) == loop, "'{}' and '{}' are not in the same loop",
              name_of(ys[0]), name_of(ys[i]));
      if (!matters(ys[i])) continue;
      building_.context.flow = flows_.of(ys[i]);
      arrived_[key_of(ys[i])].emplace_back(dys[i] ? building_.bring(dys[i], flows_.of(ys[i]))
                                                  : ones_like(ys[i]));
    }
    propagate_within(loop);
    building_.context.name_scope = scope_;
    Grads results;
    for (const Value& x : xs) {
      require(encloses(loop_around(flows_.of(x)), flows_.of(ys[0])),
              "'{}' is inside a loop, so it has no gradient outside it", name_of(x));
      results.push_back(summed(x));
    }
    return results;
  }

  int num_inputs() const override { return static_cast<int>(node_->inputs.size()); }
  int num_outputs() const override { return static_cast<int>(node_->outputs.size()); }
  Value x(int index) override { return node_->inputs.at(index); }
  Value y(int index) override { return node_->output(index); }
  Gradient incoming(int index) override {
    return stops_.contains(key_of(y(index))) ? Gradient() : summed(y(index));
  }
  Value dy(int index) override {
    const auto [known, is_new] = dense_.try_emplace(index);
    if (is_new) {
      const Gradient gradient = incoming(index);
      known->second = gradient ? gradient.dense() : zeros_like(y(index));
    }
    return known->second;
  }
  bool wants(int index) const override { return matters(node_->inputs.at(index)); }
  std::string source() const override { return scope_; }

 private:
  bool matters(Value value) const {
    return is_differentiable(value) &&
           (between_.contains(value.node) || xs_.contains(key_of(value)));
  }

  // Each node goes in the list of its loop, after its inputs. A loop is one step of the list around
  // it, at its first Exit, so that comes after all of the loop.
  void sort_by_loop(const std::vector<Node*>& nodes) {
    std::map<const Flow*, std::vector<Node*>> members;
    for (Node* node : nodes) {
      if (node->role() == Role::kEnter) members[flows_.of(node->output())].push_back(node);
      if (node->role() == Role::kNextIteration)
        members[loop_around(flows_.of(*node))].push_back(node);
    }
    std::unordered_set<const Node*> seen;
    std::vector<std::pair<Node*, bool>> pending;  // With whether its inputs have been listed.
    for (Node* node : nodes) pending.emplace_back(node, false);
    while (!pending.empty()) {
      const auto [node, is_ready] = pending.back();
      pending.pop_back();
      if (is_ready) {
        order_[loop_around(flows_.after(*node))].push_back(node);
      } else if (between_.contains(node) && seen.insert(node).second) {
        pending.emplace_back(node, true);
        for (size_t i = 0; i < node->inputs.size(); ++i) {
          if (!node->is_back_edge(i)) pending.emplace_back(node->inputs[i].node, false);
        }
        if (node->role() != Role::kExit) continue;
        for (Node* member : members[loop_around(flows_.of(*node))])
          pending.emplace_back(member, false);
      }
    }
  }

  Gradient summed(Value value) {
    Grads& parts = arrived_[key_of(value)];
    if (parts.size() > 1) {
      // Differentiating inside a loop gives what is outside it a gradient for each iteration.
      Flow* home = flows_.of(value);
      const bool is_outside =
          loop_around(home) != loop_of_ys_ && encloses(loop_around(home), loop_of_ys_);
      const Building where(building_.context.graph, is_outside || home == loop_of_ys_
                                                        ? flows_.of(parts[0].values)
                                                        : backward_.mirror_of(home));
      parts = {total(parts)};
    }
    return total(parts);
  }

  // Gives `value` a gradient that was computed where `user` runs. On the ways of a branch that do
  // not use the value, its gradient is zero.
  void send(Gradient gradient, Value value, Flow* user) {
    if (!gradient || !matters(value)) return;
    const Flow* home = flows_.of(value);
    for (; user != home && encloses(home, user) && !user->is_loop() && !user->is_loop_body();
         user = user->parent) {
      Building on_way(building_.context.graph, backward_.mirror_of(user));
      const Value dense = gradient.dense();
      gradient = on_way.leave_branch(dense, *on_way.context.flow,
                                     [&] { return zeros_for(value, dense.dtype()); });
    }
    arrived_[key_of(value)].push_back(gradient);
  }

  void propagate_within(const Flow* loop) {
    const std::vector<Node*>& order = order_[loop];
    std::map<const Flow*, const Node*> first_exit;
    for (Node* node : order) {
      if (node->role() == Role::kExit) first_exit.emplace(loop_around(flows_.of(*node)), node);
    }
    for (size_t left = order.size(); left > 0; --left) {
      Node& node = *order[left - 1];
      building_.context.name_scope = scope_ + node.name + "_grad/";
      try {
        if (node.role() != Role::kExit) {
          propagate(node);
        } else if (Flow* inner = loop_around(flows_.of(node)); first_exit[inner] == &node) {
          propagate_loop(*inner);
        }
      } catch (const Error&) {
        if (std::exchange(error_is_named_, true)) throw;
        rethrow_within(fmt::format("the gradient of {}", node.describe()));
      }
    }
  }

  void propagate(Node& node) {
    node_ = &node;
    dense_.clear();
    bool has_gradient = false;
    for (int i = 0; i < num_outputs(); ++i) has_gradient |= !!incoming(i);
    if (!has_gradient || node.role() == Role::kNextIteration) return;
    Flow* flow = flows_.of(node);

    if (node.role() == Role::kEnter) {
      if (flows_.of(y(0)) == loop_of_ys_) leave_iteration(node);
    } else if (node.role() == Role::kSwitch) {
      for (int i = 0; i < num_outputs(); ++i) send(incoming(i), x(0), flows_.of(y(i)));
    } else if (node.role() == Role::kMerge) {
      if (node.is_back_edge(0) || node.is_back_edge(node.inputs.size() - 1)) return;
      building_.context.flow = backward_.mirror_of(flow);
      const Value dense = dy(0);
      for (const Value& input : node.inputs) {
        if (!matters(input)) continue;
        arrived_[key_of(input)].emplace_back(
            building_.bring(dense, backward_.mirror_of(flows_.of(input))));
      }
    } else {
      building_.context.flow = backward_.mirror_of(flow);
      const Grads grads = apply_rule(node);
      for (size_t i = 0; i < std::min(grads.size(), node.inputs.size()); ++i) {
        send(grads[i], node.inputs[i], flow);
      }
    }
  }

  // Inside a loop, one iteration is differentiated. Of what is outside, only the xs that it uses
  // directly, or as a variable's read, get a gradient.
  void leave_iteration(Node& enter) {
    const Gradient gradient = incoming(0);
    Value source = enter.inputs[0];
    while (!xs_.contains(key_of(source))) {
      const Role role = source.node->role();
      if (role != Role::kEnter && role != Role::kSwitch && source.node->type() != "Identity") {
        if (!between_.contains(source.node)) return;
        fail(Code::kUnimplemented,
             "a gradient taken inside a loop cannot go on through {} outside it",
             source.node->describe());
      }
      source = source.node->inputs[0];
    }
    arrived_[key_of(source)].push_back(gradient);
  }

  // A node may ask for the rule of another op, as a straight-through estimator does.
  Grads apply_op_rule(Node& node) {
    const auto name = node.attrs().get_or<std::string>("_gradient_op_type", node.type());
    // TensorFlow 2 marks every call, with a name that stands for its function's own gradient.
    if (name == node.type() || name.starts_with("PartitionedCall")) return node.op->gradient(*this);
    const OpType* other = find_op(name);
    if (other == nullptr)
      fail(Code::kNotFound, "it asks for the gradient '{}', which is not defined", name);
    return BoundOp(*other, node.attrs()).gradient(*this);
  }

  Grads apply_rule(Node& node) {
    if (const GradientOverride* other = building_.context.gradient_override) {
      if (auto grads = (*other)(node, *this)) return *grads;
    }
    const auto custom = building_.ledger.custom_gradients.find(&node);
    if (custom == building_.ledger.custom_gradients.end()) return apply_op_rule(node);

    // The node is an IdentityN of the ys and then the xs.
    GraphState& graph = building_.graph;
    const auto count = static_cast<int>(node.attrs().get<int64_t>("_results"));
    std::vector<Output> ys;
    std::vector<Output> xs;
    std::vector<Output> dys;
    for (int i = 0; i < num_inputs(); ++i) (i < count ? ys : xs).push_back(graph.handle(x(i)));
    for (int i = 0; i < count; ++i) dys.push_back(graph.handle(dy(i)));
    const std::vector<Output> dxs = custom->second(xs, ys, dys);
    require(dxs.size() == xs.size(), "its rule gives {} gradients for {} tensors", dxs.size(),
            xs.size());
    Grads grads(count);
    for (const Output& dx : dxs) grads.push_back(dx ? Gradient(graph.value_of(dx)) : Gradient());
    return grads;
  }

  // A carried variable as the forward loop has it. It may lack an Exit.
  struct Carried {
    Node* enter;
    Node* head;
    Value next;
    Values exits;
    LoopVariable gradient = {};
  };

  std::vector<Carried> carried_by(Flow& loop) {
    std::vector<Carried> all;
    for (Node* head : order_[&loop]) {
      const size_t last = head->inputs.size() - 1;
      if (head->role() != Role::kMerge || !(head->is_back_edge(0) || head->is_back_edge(last)))
        continue;
      const size_t back = head->is_back_edge(0) ? 0 : last;
      if (last != 1 || head->inputs[1 - back].node->role() != Role::kEnter ||
          head->output().dtype() == kResource) {
        fail(Code::kUnimplemented, "the loop variable '{}' is not of the usual form", head->name);
      }
      Carried& variable =
          all.emplace_back(head->inputs[1 - back].node, head, head->inputs[back].node->inputs[0]);
      for (const Node::Use& fork : head->uses) {
        if (fork.input != 0 || fork.node->role() != Role::kSwitch) continue;
        for (const Node::Use& exit : fork.node->uses) {
          if (exit.input == 0 && exit.node->role() == Role::kExit)
            variable.exits.push_back(exit.node->output());
        }
      }
    }
    return all;
  }

  Value final_gradient(Flow& loop, Carried& variable) {
    if (variable.exits.empty()) {
      Node& fork = building_.add_plain("Switch", {variable.head->output(), loop.body->predicate});
      variable.exits.push_back(building_.add_plain("Exit", {fork.output(0)}).output());
    }
    Grads parts;
    for (const Value& exit : variable.exits) {
      if (const Gradient part = summed(exit); part && !stops_.contains(key_of(exit)))
        parts.push_back(part);
    }
    building_.context.flow = backward_.mirror_of(loop.parent);
    return parts.empty() ? zeros_like(variable.exits[0]) : total(parts).dense();
  }

  void propagate_loop(Flow& loop) {
    if (loop.body == nullptr) fail(Code::kUnimplemented, "its loop is not of the usual form");
    std::vector<Carried> carried = carried_by(loop);
    const auto has_gradient = [&](const Carried& variable) {
      return std::ranges::any_of(variable.exits, [&](Value exit) { return !!summed(exit); });
    };
    if (std::ranges::none_of(carried, has_gradient)) return;

    const std::string scope = building_.context.name_scope;
    Flow& backward = backward_.reverse(loop);
    for (Carried& variable : carried) {
      variable.gradient = building_.add_variable(backward, final_gradient(loop, variable),
                                                 variable.head->output().shape());
      send(variable.gradient.inside(), variable.next, loop.body);
    }
    propagate_within(&loop);

    building_.context.name_scope = scope;
    for (const Carried& variable : carried) {
      const Gradient earlier = summed(variable.head->output());
      building_.context.flow = backward.body;
      const Value next = earlier ? earlier.dense() : zeros_like(variable.head->output());
      send(building_.end_variable(backward, variable.gradient, next), variable.enter->inputs[0],
           loop.parent);
    }
    for (Node* enter : order_[&loop]) {
      if (enter->role() == Role::kEnter && enter->attrs().get<bool>("is_constant"))
        accumulate(*enter, loop, backward);
    }
  }

  // The gradient of a loop's constant is the sum of those from all iterations.
  void accumulate(Node& enter, Flow& loop, Flow& backward) {
    const Gradient each = summed(enter.output());
    if (!each) return;
    building_.context.flow = backward.parent;
    const Value zeros = zeros_for(enter.inputs[0], each.values.dtype());
    const LoopVariable sum = building_.add_variable(backward, zeros, zeros.shape());
    building_.context.flow = backward.body;
    const Value next = each.indices
                           ? op("TensorScatterAdd",
                                {sum.inside(), op("ExpandDims", {each.indices, -1}), each.values})
                           : op("AddN", {Values{sum.inside(), each.values}});
    send(building_.end_variable(backward, sum, next), enter.inputs[0], loop.parent);
  }

  Building& building_;
  FlowMap& flows_;
  std::string scope_;
  BackwardFlow backward_{building_};
  std::function<Value(Value)> recall_ = [this](Value value) { return backward_.recall(value); };
  std::set<ValueKey> xs_;
  std::set<ValueKey> stops_;
  std::unordered_set<const Node*> between_;
  std::map<const Flow*, std::vector<Node*>> order_;
  std::map<ValueKey, Grads> arrived_;
  Flow* loop_of_ys_ = nullptr;
  bool error_is_named_ = false;

  // The node whose rule is being applied.
  Node* node_ = nullptr;
  std::map<int, Value> dense_;
};

}  // namespace

std::vector<Node*> nodes_between(const Values& ys, const Values& xs, const Values& stops) {
  const auto is_cut = [&](Value edge) {
    return edge.index < 0 || !is_differentiable(edge) || std::ranges::count(stops, edge) > 0;
  };
  std::vector<Node*> roots;
  for (const Value& y : ys) {
    if (!is_cut(y)) roots.push_back(y.node);
  }
  std::vector<Node*> nodes = needed_by(roots, is_cut);
  const std::unordered_set<const Node*> reaches_ys(nodes.begin(), nodes.end());

  std::unordered_set<const Node*> between;
  for (Values pending = xs; !pending.empty();) {
    const Value value = pending.back();
    pending.pop_back();
    if (!is_differentiable(value) || (is_cut(value) && std::ranges::count(xs, value) == 0))
      continue;
    for (const auto& [user, input] : value.node->uses) {
      if (input != Node::Use::kControl && user->inputs[input] == value &&
          reaches_ys.contains(user) && between.insert(user).second) {
        std::ranges::copy(user->all_outputs(), std::back_inserter(pending));
      }
    }
  }
  std::erase_if(nodes, [&](const Node* node) { return !between.contains(node); });
  return nodes;
}

Grads differentiate(Building& building, const Values& ys, const Values& dys, const Values& xs,
                    const Values& stops) {
  Building backward(building.context.graph);
  return Differentiation(backward, ys, xs, stops).run(ys, dys, xs);
}

}  // namespace tailrace
