// Inlining the functions of calls, branches and loops.

#include <algorithm>

#include "base/allowance.h"
#include "compile/lowering.h"

namespace tailrace::lowering {
namespace {

// Whether a loop's body returns its argument number `index` as it got it.
bool is_invariant(const FunctionBody& body, int index) {
  Value value = body.results[index];
  while (value.node->role() == Role::kIdentity && value.node->type() == "Identity")
    value = value.node->inputs[0];
  return value.node == body.nodes[index].get();
}

}  // namespace

void Lowering::check_results(const Node& source, const Values& results) {
  require(results.size() == source.outputs.size(), "its function returns {} tensors, not {}",
          results.size(), source.outputs.size());
}

Lowered Lowering::inline_body(const FunctionBody& body, const std::vector<Argument>& arguments,
                              const Context& context) {
  // Calls are inlined, so a function that calls itself has no finite plan.
  if (const int limit = Allowance::current_limits().call_depth; context.depth > limit) {
    fail(Code::kUnimplemented,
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

Lowered Lowering::lower_call(const FunctionName& function, const Values& inputs, Context context,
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

Value Lowering::truth_of(Value condition) {
  const bool is_plain = condition.dtype() == kBool && condition.shape().rank() == 0;
  return is_plain ? condition : op("ToBool", {condition});
}

Value Lowering::token(Node* after) {
  const Value value = constant(Tensor::scalar(true));
  draft_.add_controls(*value.node, {after});
  return value;
}

Lowered Lowering::lower_branches(const Node& source, const Values& inputs, Context context,
                                 Node* gate) {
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

Lowered Lowering::lower_while(const Node& source, Values inputs, Context context, Node* gate) {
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
Value Lowering::open_loop(Value entered) const {
  const Value head = op("Merge", {Values{entered, entered}});
  head.node->outputs = head.node->op->unknown_outputs();
  // A graph's facts, unlike a plan's, assume that a loop keeps the rank.
  if (is_for_graph_) head.node->outputs[0].shape = Shape::unknown(entered.shape().rank());
  return head;
}

}  // namespace tailrace::lowering
