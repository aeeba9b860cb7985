#include "runtime/function_host.h"

#include <algorithm>

#include "graph/attrs.h"
#include "graph/builder.h"
#include "graph/graph_state.h"
#include "ops/state/variable.h"

namespace tailrace {
namespace {

// A function may reach itself through a dataset, and each call takes some of the thread's stack.
class Nesting {
 public:
  Nesting() {
    constexpr int kDeepest = 32;
    if (depth() >= kDeepest) {
      fail(Code::kResourceExhausted, "kernels call functions more than {} deep", kDeepest);
    }
    ++depth();
  }
  Nesting(const Nesting&) = delete;
  Nesting& operator=(const Nesting&) = delete;
  ~Nesting() { --depth(); }

 private:
  static int& depth() {
    thread_local int calls = 0;
    return calls;
  }
};

std::string instance_name(const FunctionName& function) {
  const auto is_hint = [](const Attrs::Entry& entry) { return entry.first.starts_with('_'); };
  return std::ranges::all_of(function.attrs, is_hint)
             ? function.name
             : fmt::format("{}[{}]", function.name, to_string(function.attrs));
}

bool is_seeded(const Step& step) {
  if (step.kind != Step::Kind::kKernel || !step.op->is_stateful()) return false;
  return std::ranges::any_of(step.op->attrs(), [](const Attrs::Entry& entry) {
    const auto& [name, value] = entry;
    return (name == "seed" || name == "seed2") && value.kind() == Attr::Kind::kInt &&
           !value.is_list() && value.as<int64_t>() != 0;
  });
}

// A graph of one call, whose inputs are fed.
Request request_for(const FunctionName& function, const FunctionBody& body, const std::string& name,
                    Nodes& nodes) {
  const auto add = [&](const char* type, const Values& inputs, Attrs attrs) {
    auto& node = nodes.emplace_back(std::make_unique<Node>());
    node->id = static_cast<int>(nodes.size()) - 1;
    node->name = name;
    node->op = std::make_shared<BoundOp>(op_named(type), std::move(attrs));
    node->inputs = inputs;
    node->infer();
    return node.get();
  };
  Request request;
  std::vector<DType> taken;
  std::vector<DType> given;
  for (int i = 0; i < body.num_arguments; ++i) {
    taken.push_back(body.nodes[i]->outputs[0].dtype);
    request.feeds.push_back(add("Placeholder", {}, {{"dtype", taken.back()}})->output());
  }
  for (const Value& result : body.results) {
    if (const auto& defect = result.node->op->defect(); defect && result.dtype() == kInvalid) {
      throw Error(*defect);
    }
    given.push_back(result.dtype());
  }
  Node* call = add("StatefulPartitionedCall", request.feeds,
                   {{"f", function}, {"Tin", taken}, {"Tout", given}});
  request.fetches = call->all_outputs();
  request.targets = {call};
  return request;
}

}  // namespace

struct FunctionHost::Prepared {
  Plan plan;
  std::vector<DType> argument_dtypes;
  uint64_t reshaped_variables = VariableState::reshapings();
  bool has_seeded_ops = false;
  std::optional<std::weak_ptr<Object>> owner;
  std::vector<std::unique_ptr<Execution>> idle;  // Under the host's mutex.
};

// The nodes are named after `name`, and so is their state.
std::shared_ptr<FunctionHost::Prepared> FunctionHost::prepared(const FunctionName& function,
                                                               const std::string& name,
                                                               const Handle& owner) {
  {
    const std::lock_guard lock(mutex_);
    if (owner) forget_orphans();
    const auto known = by_name_.find(name);
    if (known != by_name_.end() &&
        known->second->reshaped_variables == VariableState::reshapings()) {
      return known->second;
    }
  }
  auto made = std::make_shared<Prepared>();
  {
    const auto graph_lock = graph_.lock();
    Nodes nodes;
    const Request request = request_for(function, graph_.library().body(function), name, nodes);
    made->plan = make_plan(request, graph_.library(), store_, derived_, optimize_);
    for (const Value& feed : request.feeds) made->argument_dtypes.push_back(feed.dtype());
  }
  made->has_seeded_ops = std::ranges::any_of(made->plan.steps, is_seeded);
  if (owner) made->owner = owner;
  const std::lock_guard lock(mutex_);
  return by_name_[name] = made;
}

void FunctionHost::forget_orphans() {
  std::erase_if(by_name_, [&](const auto& entry) {
    const Prepared& known = *entry.second;
    if (!known.owner || !known.owner->expired()) return false;
    for (const Step& step : known.plan.steps) store_.erase(kNodeStateContainer, step.name);
    return true;
  });
}

std::vector<Tensor> FunctionHost::call(const FunctionName& function, Tensors arguments,
                                       const Handle& owner, const RunContext& caller) {
  const Nesting nesting;
  const std::string name = instance_name(function);
  std::shared_ptr<Prepared> callee = prepared(function, name, nullptr);
  if (callee->has_seeded_ops && owner) {
    const void* address = owner.get();
    callee = prepared(function, fmt::format("{}@{}", name, address), owner);
  }
  const std::vector<DType>& dtypes = callee->argument_dtypes;
  require(arguments.size() == std::ssize(dtypes), "the function '{}' takes {} tensors, not {}",
          name, dtypes.size(), arguments.size());
  for (int i = 0; i < arguments.size(); ++i) {
    require(arguments[i].dtype() == dtypes[i], "argument {} of the function '{}' is {}, not {}", i,
            name, dtypes[i], arguments[i].dtype());
  }

  std::unique_ptr<Execution> execution;
  if (const std::lock_guard lock(mutex_); !callee->idle.empty()) {
    execution = std::move(callee->idle.back());
    callee->idle.pop_back();
  }
  if (!execution) {
    execution =
        std::make_unique<Execution>(callee->plan, store_, derived_, *caller.cancelled, *this);
  }
  std::vector<Tensor> results(callee->plan.fetches.size());
  execution->run(arguments, results, caller.deadline);
  const std::lock_guard lock(mutex_);
  callee->idle.push_back(std::move(execution));
  return results;
}

void FunctionHost::clear() {
  const std::lock_guard lock(mutex_);
  by_name_.clear();
}

}  // namespace tailrace
