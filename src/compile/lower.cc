#include <algorithm>
#include <map>
#include <unordered_map>

#include "base/allowance.h"
#include "compile/passes.h"

namespace tailrace {
namespace {

// Calls are inlined, so a function that calls itself has no finite plan.
constexpr size_t kMostNodes = 4'000'000;

// What stands in the draft for a node of the source.
struct Lowered {
  Values outputs;
  Node* done = nullptr;  // What a control edge waits for. Null if there is nothing to wait for.
};

// Where a body is being inlined.
struct Context {
  std::string prefix;
  Node* gate = nullptr;  // Every node of the body must run after it, and only if it is live.
  int depth = 0;
};

struct Argument {
  Value value;
  bool implies_gate = false;
};

// Whether a loop's body returns its argument number `index` as it got it.
bool is_invariant(const FunctionBody& body, int index) {
  Value value = body.results[index];
  while (value.node->role() == Role::kIdentity && value.node->type() == "Identity")
    value = value.node->inputs[0];
  return value.node == body.nodes[index].get();
}

class Lowering {
 public:
  Lowering(const FunctionLibrary& library, Draft& draft, bool is_for_graph)
      : library_(library), draft_(draft), is_for_graph_(is_for_graph) {}

  void lower_request(const Request& request) {
    Scope scope;
    for (const Value& feed : request.feeds) {
      const Value slot = feed_for(feed);
      if (!scope.given.try_emplace({feed.node, feed.index}, Argument{slot}).second) {
        invalid("the tensor '{}' is fed twice", name_of(feed));
      }
      draft_.feeds.push_back(slot);
    }
    const Lowered all = splice(scope, request.fetches, request.targets);
    Node& results = *draft_.results;
    results.inputs.resize(all.outputs.size());
    for (int i = 0; i < std::ssize(all.outputs); ++i) {
      draft_.current_name = request.fetches[i].node->name;
      draft_.set_input(results, i, as_tensor(all.outputs[i], {}));
    }
    for (Node* target : request.targets) draft_.add_controls(results, {scope.done(target)});
  }

  void lower_alone(const Node& node, const Values& arguments) {
    Node alone{.name = node.name, .op = node.op, .outputs = node.outputs};
    Scope scope;
    for (const Value& argument : arguments) {
      const Value slot = feed_for(argument);
      slot.node->outputs[0] = argument.fact();
      draft_.feeds.push_back(slot);
      alone.inputs.push_back(slot);
      scope.given[{slot.node, 0}] = {slot};
    }
    const Lowered lowered = lower_node(scope, alone);
    draft_.results->inputs = lowered.outputs;
    draft_.add_controls(*draft_.results, {lowered.done});
  }

 private:
  struct Scope {
    bool is_cut(Value edge) const {
      // A control edge from a fed placeholder is met by the feed.
      if (edge.index < 0) return edge.node->inputs.empty() && given.contains({edge.node, 0});
      return given.contains({edge.node, edge.index});
    }
    Argument value(Value source) const {
      const auto found = given.find({source.node, source.index});
      if (found != given.end()) return found->second;
      return {nodes.at(source.node).outputs.at(source.index), true};
    }
    Node* done(Node* source) const {
      const auto found = nodes.find(source);
      return found != nodes.end() ? found->second.done : nullptr;
    }

    Context context;
    std::map<std::pair<const Node*, int>, Argument> given;
    std::unordered_map<const Node*, Lowered> nodes;
  };

  // A feed need not have the shape that the graph gives the tensor, so only its dtype is known.
  Value feed_for(Value fed) {
    draft_.current_name = fed.node->name;
    const Value slot =
        op("Placeholder", {}, {{"dtype", fed.dtype() == kInvalid ? kFloat32 : fed.dtype()}});
    slot.node->outputs[0].dtype = fed.dtype();
    return slot;
  }

  // Lowers what `results` and `effects` need. `done` waits for the effects.
  Lowered splice(Scope& scope, const Values& results, const std::vector<Node*>& effects) {
    std::vector<Node*> roots;
    for (const Value& result : results) {
      if (!scope.is_cut(result)) roots.push_back(result.node);
    }
    for (Node* effect : effects) {
      if (!scope.is_cut({effect, -1})) roots.push_back(effect);
    }
    const auto order = needed_by(roots, [&](Value edge) { return scope.is_cut(edge); });
    for (Node* source : order) scope.nodes[source] = lower_node(scope, *source);
    for (Node* source : order) close_loop(scope, *source);

    Lowered all;
    for (const Value& result : results) all.outputs.push_back(scope.value(result).value);
    std::vector<Node*> finished;
    for (Node* effect : effects) finished.push_back(scope.done(effect));
    all.done = draft_.join(finished);
    return all;
  }

  void close_loop(const Scope& scope, Node& source) {
    for (int i = 0; i < std::ssize(source.inputs); ++i) {
      if (!source.is_back_edge(i)) continue;
      Value back = scope.value(source.inputs[i]).value;
      // A body may return a reference for a variable that is a plain tensor.
      if (back.fact().is_ref && back.node->role() == Role::kNextIteration &&
          !source.outputs.empty() && !source.outputs[0].is_ref) {
        back = op("NextIteration", {as_tensor(back.node->inputs[0], back.node->controls)});
      }
      draft_.set_input(*scope.done(&source), i, back);
    }
  }

  Lowered lower_node(const Scope& scope, const Node& source) {
    if (++nodes_lowered_ > kMostNodes) {
      fail(Code::kResourceExhausted, "inlining gives more than {} nodes", kMostNodes);
    }
    const std::string name = scope.context.prefix + source.name;
    draft_.current_name = name;
    if (scope.context.depth == 0) draft_.current_position = source.id;
    Values inputs;
    std::vector<Node*> controls;
    for (Node* control : source.controls) controls.push_back(scope.done(control));
    std::erase(controls, nullptr);
    bool is_gated = !controls.empty();
    for (size_t i = 0; i < source.inputs.size(); ++i) {
      const Argument input = source.is_back_edge(i) ? Argument() : scope.value(source.inputs[i]);
      inputs.push_back(input.value);
      is_gated |= input.implies_gate;
    }
    if (!is_gated && scope.context.gate != nullptr) controls.push_back(scope.context.gate);

    try {
      read_references(source, inputs, controls);
      const Context inner{name + "/", nullptr, scope.context.depth + 1};
      Lowered lowered;
      switch (source.role()) {
        case Role::kIdentity:
          return is_for_graph_ ? copy_node(source, inputs, controls)
                               : lower_identity(inputs, controls);
        case Role::kCall:
          lowered = lower_call(callee_of(source), inputs, inner, gate_for(inputs, controls));
          break;
        case Role::kIf:
        case Role::kCase:
          lowered = lower_branches(source, inputs, inner, gate_for(inputs, controls));
          break;
        case Role::kWhile:
          lowered = lower_while(source, inputs, inner, gate_for(inputs, controls));
          break;
        case Role::kEnter:
          return copy_node(in_own_frame(source, scope.context), std::move(inputs), controls);
        default:
          return copy_node(source, std::move(inputs), controls);
      }
      check_results(source, lowered.outputs);
      return lowered;
    } catch (const Error&) {
      // The innermost name is a path through all the calls.
      if (std::exchange(error_is_named_, true)) throw;
      rethrow_within(fmt::format("node '{}' ({})", name, source.type()));
    }
  }

  // Each inlined copy of a function's loop is a loop of its own.
  static Node in_own_frame(const Node& enter, const Context& context) {
    Attrs attrs = enter.attrs();
    attrs.set("frame_name", context.prefix + attrs.get<std::string>("frame_name"));
    return {.op = std::make_shared<BoundOp>(*enter.op->type(), std::move(attrs))};
  }

  static void check_results(const Node& source, const Values& results) {
    require(results.size() == source.outputs.size(), "its function returns {} tensors, not {}",
            results.size(), source.outputs.size());
  }

  Value as_tensor(Value value, const std::vector<Node*>& after) {
    if (!value || !value.fact().is_ref) return value;
    const Value read = op("_ReadReference", {value});
    draft_.add_controls(*read.node, after);
    return read;
  }

  // A reference is read when its consumer runs, so after all else that the consumer waits for.
  void read_references(const Node& source, Values& inputs, const std::vector<Node*>& controls) {
    if (source.op->defect()) return;
    std::optional<Node*> gate;
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (!inputs[i]) continue;
      if (source.op->inputs()[i].is_ref) {
        require(inputs[i].fact().is_ref, "input {} must be a reference, so it cannot be fed", i);
      } else if (inputs[i].fact().is_ref) {
        if (!gate) gate = source.role() == Role::kMerge ? nullptr : gate_for(inputs, controls);
        inputs[i] = as_tensor(inputs[i], {*gate});
      }
    }
  }

  Lowered copy_node(const Node& source, Values inputs, const std::vector<Node*>& controls) {
    auto copy = std::make_unique<Node>();
    copy->op = source.op;
    copy->inputs = std::move(inputs);
    copy->infer_leniently();
    // Until it is known whether the plan writes a variable, its shape may change.
    if (source.role() == Role::kVariable) copy->outputs = source.op->unknown_outputs();
    Node& node = draft_.adopt(std::move(copy));
    draft_.add_controls(node, controls);
    // On a branch, such as one written for a GPU, it matters only if the branch is taken.
    const auto& defect = source.op->defect();
    if (defect && !is_for_graph_ && !is_ordered(node)) throw Error(*defect);
    return {node.all_outputs(), &node};
  }

  // Only a Switch's outputs can be dead while the node itself is live.
  Node* node_for(Value value) {
    return value.node->role() == Role::kSwitch ? draft_.identity(value).node : value.node;
  }

  Lowered lower_identity(Values values, const std::vector<Node*>& controls) {
    if (values.size() == 1 && controls.empty()) return {values, node_for(values[0])};
    Node* gate = values.size() == 1 ? draft_.join(controls) : gate_for(values, controls);
    std::vector<Node*> nodes;
    for (Value& value : values) {
      if (gate != nullptr) value = draft_.identity(value, {gate});
      nodes.push_back(node_for(value));
    }
    return {values, draft_.join(nodes)};
  }

  // Whether it matters that something runs after this node: it may be dead, or follow a change.
  bool is_ordered(const Node& node) {
    while (ordered_.size() <= static_cast<size_t>(node.id)) {
      const Node& next = draft_.node(ordered_.size());
      const auto follows = [&](const Node* earlier) {
        return earlier != nullptr && (earlier->id >= next.id || ordered_[earlier->id]);
      };
      const bool is_source = next.inputs.empty() || next.op->has(kReadsVariable);
      ordered_.push_back(
          (!next.op->is_pure() && !is_source && !next.op->defect()) ||
          std::ranges::any_of(next.controls, follows) ||
          std::ranges::any_of(next.inputs, [&](Value input) { return follows(input.node); }));
    }
    return ordered_[node.id];
  }

  // What must have run before a node with these inputs may start, leaving out what is pure.
  Node* gate_for(const Values& inputs, std::vector<Node*> controls) {
    for (const Value& input : inputs) {
      if (input && is_ordered(*input.node)) controls.push_back(node_for(input));
    }
    return draft_.join(std::move(controls));
  }

  Lowered inline_body(const FunctionBody& body, const std::vector<Argument>& arguments,
                      const Context& context) {
    if (const int limit = Allowance::current_limits().call_depth; context.depth > limit) {
      fail(
          Code::kUnimplemented,
          "calls nest more than {} deep, which is the limit call_depth; recursion is not supported",
          limit);
    }
    require(std::ssize(arguments) == body.num_arguments, "its function takes {} tensors, not {}",
            body.num_arguments, arguments.size());
    Scope scope{context};
    for (int i = 0; i < body.num_arguments; ++i) {
      const DType wanted = body.nodes[i]->outputs[0].dtype;
      const DType given = arguments[i].value.dtype();
      require(given == wanted || given == kInvalid, "its function's argument '{}' is {}, not {}",
              body.nodes[i]->name, wanted, given);
      scope.given[{body.nodes[i].get(), 0}] = arguments[i];
    }
    Lowered lowered = splice(scope, body.results, body.effects);
    draft_.current_name = context.prefix;
    for (size_t i = 0; i < body.results.size(); ++i) {
      Value& result = lowered.outputs[i];
      result = as_tensor(result, {lowered.done});
      Node* gate = scope.value(body.results[i]).implies_gate ? nullptr : context.gate;
      if (gate != nullptr || lowered.done != nullptr) {
        result = draft_.identity(result, {gate, lowered.done});
      }
    }
    lowered.done = draft_.join({lowered.done, context.gate});
    return lowered;
  }

  Lowered lower_call(const FunctionName& function, const Values& inputs, Context context,
                     Node* gate) {
    std::vector<Argument> arguments;
    for (const Value& input : inputs) arguments.push_back({input});
    context.gate = gate;
    Lowered lowered = inline_body(library_.body(function), arguments, context);
    std::vector<Node*> all = {lowered.done};
    for (const Value& output : lowered.outputs) all.push_back(node_for(output));
    lowered.done = draft_.join(all);
    return lowered;
  }

  Value truth_of(Value condition) {
    const bool is_plain = condition.dtype() == kBool && condition.shape().rank() == 0;
    return is_plain ? condition : op("ToBool", {condition});
  }

  Value token(Node* after) {
    const Value value = constant(Tensor::scalar(true));
    draft_.add_controls(*value.node, {after});
    return value;
  }

  Lowered lower_branches(const Node& source, const Values& inputs, Context context, Node* gate) {
    const Attrs& attrs = source.attrs();
    const bool is_if = source.role() == Role::kIf;
    const std::vector<FunctionName> branches =
        is_if ? std::vector{attrs.get<FunctionName>("else_branch"),
                            attrs.get<FunctionName>("then_branch")}
              : attrs.get<std::vector<FunctionName>>("branches");
    const Value choice = is_if ? truth_of(inputs[0]) : inputs[0];
    const auto split = [&](Value data) {
      const Values ways =
          is_if ? multi_op("Switch", {data, choice})
                : multi_op("_SwitchN", {data, choice}, {{"num_outs", std::ssize(branches)}});
      draft_.add_controls(*ways[0].node, {gate});
      return ways;
    };
    // The pivot alone decides what runs. Only a list is switched as well, so that the branch which
    // is taken owns it and can change it in place.
    const Values pivots = split(choice);
    std::vector<Values> switched;
    for (const Value& input : std::span(inputs).subspan(1)) {
      switched.push_back(input.dtype() == kVariant ? split(input) : Values());
    }

    std::vector<Values> results(source.outputs.size() + 1);
    const std::string prefix = context.prefix;
    for (size_t b = 0; b < branches.size(); ++b) {
      std::vector<Argument> arguments;
      for (size_t i = 0; i < switched.size(); ++i) {
        arguments.push_back(switched[i].empty() ? Argument{inputs[i + 1]}
                                                : Argument{switched[i][b], true});
      }
      context.prefix = fmt::format("{}branch_{}/", prefix, b);
      context.gate = node_for(pivots[b]);
      const Lowered branch = inline_body(library_.body(branches[b]), arguments, context);
      check_results(source, branch.outputs);
      for (size_t i = 0; i < branch.outputs.size(); ++i) results[i].push_back(branch.outputs[i]);
      results.back().push_back(token(branch.done));
    }
    Lowered merged;
    for (const Values& ways : results) merged.outputs.push_back(op("Merge", {ways}));
    merged.done = merged.outputs.back().node;
    merged.outputs.pop_back();
    return merged;
  }

  Lowered lower_while(const Node& source, Values inputs, Context context, Node* gate) {
    const FunctionBody& condition = library_.body(source.attrs().get<FunctionName>("cond"));
    const FunctionBody& body = library_.body(source.attrs().get<FunctionName>("body"));
    const int count = static_cast<int>(inputs.size());
    require(body.num_arguments == count && std::ssize(body.results) == count &&
                condition.results.size() == 1,
            "its functions do not suit its {} loop variables", count);
    const std::string prefix = context.prefix;

    std::vector<int> carried;
    for (int i = 0; i < count; ++i) {
      if (!is_invariant(body, i)) carried.push_back(i);
    }
    // The first carried variable paces the loop and bears its side effects, so there must be one.
    if (carried.empty()) {
      carried.push_back(count);
      inputs.push_back(token(nullptr));
    }
    std::vector<Argument> state;
    for (int i = 0; i < std::ssize(inputs); ++i) {
      const bool is_carried = std::ranges::binary_search(carried, i);
      const Value entered =
          op("Enter", {inputs[i]}, {{"frame_name", prefix}, {"is_constant", !is_carried}});
      draft_.add_controls(*entered.node, {gate});
      state.push_back({is_carried ? open_loop(entered) : entered, is_carried});
    }
    const std::vector<Argument> heads = state;
    Node* pacer = heads[carried[0]].value.node;
    const auto arguments = [&] { return std::vector(state.begin(), state.begin() + count); };

    context.prefix = prefix + "cond/";
    context.gate = pacer;
    const Value goes_on = truth_of(inline_body(condition, arguments(), context).outputs[0]);
    Lowered lowered{inputs};
    for (const int i : carried) {
      const Values ways = multi_op("Switch", {heads[i].value, goes_on});
      state[i].value = ways[1];
      lowered.outputs[i] = op("Exit", {ways[0]});
      if (i != carried[0]) draft_.add_controls(*lowered.outputs[i].node, {pacer});
    }
    lowered.done = lowered.outputs[carried[0]].node;

    context.prefix = prefix + "body/";
    context.gate = node_for(state[carried[0]].value);
    const Lowered next = inline_body(body, arguments(), context);
    for (const int i : carried) {
      const Value again = op("NextIteration", {i < count ? next.outputs[i] : state[i].value});
      if (i == carried[0]) draft_.add_controls(*again.node, {next.done});
      draft_.set_input(*heads[i].value.node, 1, again);
      heads[i].value.node->check_inputs();
    }
    lowered.outputs.resize(count);
    for (int i = 0; i < count; ++i) {
      if (!heads[i].implies_gate) lowered.outputs[i] = draft_.identity(inputs[i], {lowered.done});
    }
    return lowered;
  }

  // A Merge whose second input is yet to be set to its back edge.
  Value open_loop(Value entered) const {
    const Value head = op("Merge", {Values{entered, entered}});
    head.node->outputs = head.node->op->unknown_outputs();
    // A graph's facts, unlike a plan's, assume that a loop keeps the rank.
    if (is_for_graph_) head.node->outputs[0].shape = Shape::unknown(entered.shape().rank());
    return head;
  }

  const FunctionLibrary& library_;
  Draft& draft_;
  bool is_for_graph_;  // Then identities stay: they have names, and some of them stop gradients.
  size_t nodes_lowered_ = 0;
  std::vector<bool> ordered_;
  bool error_is_named_ = false;
};

}  // namespace

void lower(const Request& request, const FunctionLibrary& library, Draft& draft) {
  Lowering(library, draft, false).lower_request(request);
}

void lower_for_graph(const Request& request, const FunctionLibrary& library, Draft& draft) {
  Lowering(library, draft, true).lower_request(request);
}

void lower_alone(const Node& node, const Values& arguments, const FunctionLibrary& library,
                 Draft& draft) {
  Lowering(library, draft, true).lower_alone(node, arguments);
}

}  // namespace tailrace
