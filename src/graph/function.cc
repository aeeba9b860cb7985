#include "graph/function.h"

#include <algorithm>

#include "formats/message.h"
#include "graph/attr_proto.h"
#include "graph/attrs.h"
#include "graph/builder.h"
#include "graph/linker.h"
#include "tailrace/graph.pb.h"

namespace tailrace {
namespace {

constexpr OpCode kCallCode{.role = Role::kCall};

// Reading a variable changes nothing, nor does a source such as a handle or a random op.
bool has_effect(const Node& node) {
  return node.op->is_stateful() && !node.op->has(kReadsVariable) && !node.inputs.empty();
}

FunctionBody instantiate(const proto::FunctionDef& definition, const BoundOp& call,
                         const FunctionLibrary& library) {
  const OpSignature& signature = call.type()->signature();
  FunctionBody body;
  Linker linker(library, &call.attrs());
  for (int p = 0; p < std::ssize(signature.inputs); ++p) {
    Values list;
    for (auto [i, end] = call.input_range(p); i < end; ++i) {
      auto argument = make_node(op_named("Placeholder"), {}, {{"dtype", call.inputs()[i].dtype}});
      argument->name = signature.inputs[p].name;
      list.push_back(argument->output());
      body.nodes.push_back(std::move(argument));
    }
    linker.define_argument(signature.inputs[p].name, std::move(list));
  }
  body.num_arguments = static_cast<int>(body.nodes.size());

  for (const proto::NodeDef& node : definition.node_def()) linker.declare(node);
  for (auto& node : linker.link()) body.nodes.push_back(std::move(node));
  for (int i = 0; i < std::ssize(body.nodes); ++i) body.nodes[i]->id = i;

  for (const Parameter& output : signature.outputs) {
    const auto returned = definition.ret().find(output.name);
    require(returned != definition.ret().end(), "nothing is returned for '{}'", output.name);
    std::ranges::copy(linker.values_named(returned->second), std::back_inserter(body.results));
  }
  require(body.results.size() == call.outputs().size(), "it returns {} tensors instead of {}",
          body.results.size(), call.outputs().size());

  for (const auto& [output, name] : definition.control_ret()) {
    body.effects.push_back(&linker.node_named(name));
  }
  // Older functions list no effects. Where a body branches, a node outside the list may not be
  // meant to run, or to be waited for.
  const auto branches = [](const auto& node) { return node->role() == Role::kSwitch; };
  if (std::ranges::none_of(body.nodes, branches)) {
    for (const auto& node : body.nodes) {
      if (has_effect(*node)) body.effects.push_back(node.get());
    }
  }
  std::ranges::sort(body.effects, {}, &Node::id);
  body.effects.erase(std::unique(body.effects.begin(), body.effects.end()), body.effects.end());
  return body;
}

}  // namespace

Function::Function(std::shared_ptr<const proto::FunctionDef> definition)
    : definition_(std::move(definition)), type_(kCallCode, from_proto(definition_->signature())) {}

const FunctionBody& Function::body(const Attrs& attrs, const FunctionLibrary& library) const {
  try {
    Attrs own;
    for (const AttrRule& rule : type_.signature().attrs) {
      if (const Attr* value = attrs.find(rule.name)) own.set(rule.name, *value);
    }
    const std::string key = to_string(own);
    const std::lock_guard lock(mutex_);
    if (const auto known = bodies_.find(key); known != bodies_.end()) return known->second;
    return bodies_.emplace(key, instantiate(*definition_, BoundOp(type_, own), library))
        .first->second;
  } catch (const Error&) {
    rethrow_within(fmt::format("function '{}'", type_.name()));
  }
}

void FunctionLibrary::add(std::shared_ptr<const proto::FunctionDef> definition) {
  const std::string& name = definition->signature().name();
  if (const auto known = by_name_.find(name); known != by_name_.end()) {
    require(serialize(known->second->definition()) == serialize(*definition),
            "the graph already has a different function named '{}'", name);
    return;
  }
  const auto& function = functions_.emplace_back(std::make_shared<Function>(std::move(definition)));
  by_name_[function->type().name()] = function.get();
}

void FunctionLibrary::remove(std::string_view name) {
  const auto found = std::ranges::find_if(
      functions_, [&](const auto& function) { return function->type().name() == name; });
  if (found == functions_.end()) fail(Code::kNotFound, "there is no function named '{}'", name);
  removed_.push_back(*found);
  functions_.erase(found);
  by_name_.erase(name);
}

const Function* FunctionLibrary::find(std::string_view name) const {
  const auto found = by_name_.find(name);
  return found != by_name_.end() ? found->second : nullptr;
}

const OpType* FunctionLibrary::find_type(std::string_view name) const {
  const Function* function = find(name);
  return function != nullptr ? &function->type() : find_op(name);
}

const OpType& FunctionLibrary::type_named(std::string_view name) const {
  const Function* function = find(name);
  return function != nullptr ? function->type() : op_named(name);
}

const FunctionBody& FunctionLibrary::body(const FunctionName& function) const {
  const auto found = by_name_.find(function.name);
  if (found == by_name_.end()) {
    fail(Code::kNotFound, "the graph has no function named '{}'", function.name);
  }
  return found->second->body(function.attrs, *this);
}

FunctionName callee_of(const Node& node) {
  const bool is_direct = find_op(node.type()) != node.op->type();
  return is_direct ? FunctionName{node.type(), node.attrs()} : node.attrs().get<FunctionName>("f");
}

std::vector<FunctionName> functions_used_by(const Node& node) {
  if (node.role() == Role::kCall) return {callee_of(node)};
  std::vector<FunctionName> used;
  for (const auto& [name, value] : node.attrs()) {
    if (value.kind() != Attr::Kind::kFunction || name.starts_with('_')) continue;
    if (value.is_list()) {
      std::ranges::copy(value.as<std::vector<FunctionName>>(), std::back_inserter(used));
    } else {
      used.push_back(value.as<FunctionName>());
    }
  }
  return used;
}

}  // namespace tailrace
