#include "compile/derived.h"

#include <algorithm>

#include "compile/placed_stage.h"
#include "graph/attrs.h"
#include "ops/state/variable.h"

namespace tailrace {
namespace {

// An intermediate result up to this many elements is worth keeping for the next value that needs
// it.
constexpr int64_t kSmall = 1024;

void append_tensor(std::string& key, const Tensor& tensor) {
  key += fmt::format("{}{}", tensor.dtype(), tensor.shape());
  // A small constant may be one that the planner made afresh. A large one is known by its address.
  if (tensor.size() <= kSmall && is_plain(tensor.dtype())) {
    key.append(static_cast<const char*>(tensor.raw()), tensor.bytes().size());
  } else {
    key += fmt::format("{}", tensor.raw());
  }
}

std::string key_of_op(const Node& node, const VariableState* variable) {
  if (node.role() == Role::kVariable) return fmt::format("{}", static_cast<const void*>(variable));
  std::string key = node.type();
  for (const auto& [name, value] : node.attrs()) {
    if (name.starts_with('_')) continue;
    key += ' ';
    if (value.kind() == Attr::Kind::kTensor && !value.is_list()) {
      append_tensor(key, value.as<Tensor>());
    } else {
      key += to_string(value);
    }
  }
  return key;
}

}  // namespace

uint64_t Derived::stamp() const {
  uint64_t sum = 0;
  for (const VariableState* variable : variables_) sum += variable->version();
  return sum;
}

Tensor Derived::copy_on(DeviceMemory& device, int output, const Tensor& value) {
  const std::lock_guard lock(copies_mutex_);
  auto& [source, copy] = copies_[output];
  if (!copy || source.raw() != value.raw() || source.shape() != value.shape()) {
    copy = device.copy_of(value);
    source = value;
  }
  return copy;
}

std::shared_ptr<Derived> DerivedValues::share(const Node& node, std::vector<Derived::Input> inputs,
                                              const VariableState* variable,
                                              std::optional<Offload> offload) {
  const auto is_constant = [](const Derived::Input& input) {
    return !input.source->depends_on_variables() && input.source->handle_of_ == nullptr;
  };
  if (std::ranges::all_of(inputs, is_constant)) offload.reset();
  std::string key = key_of_op(node, variable);
  if (offload) key += *offload ? " on the device" : " beside a device";
  for (const auto& [source, output] : inputs) key += fmt::format(" {}:{}", source->serial_, output);

  const std::lock_guard lock(mutex_);
  if (by_key_.size() > sweep_at_) {
    std::erase_if(by_key_, [](const auto& entry) { return entry.second.expired(); });
    sweep_at_ = 2 * by_key_.size();
  }
  std::weak_ptr<Derived>& known = by_key_[key];
  if (auto existing = known.lock()) return existing;

  auto derived = std::make_shared<Derived>();
  derived->serial_ = ++last_serial_;
  derived->op_ = node.op;
  derived->name_ = node.name;
  derived->handle_of_ = variable;
  derived->offload_ = offload;
  if (node.role() == Role::kVariable) {
    derived->variable_ = store_.find(node.op->container(), node.op->shared_name(node.name));
  }
  auto& variables = derived->variables_;
  for (const auto& [source, output] : inputs) {
    variables.insert(variables.end(), source->variables_.begin(), source->variables_.end());
    if (source->handle_of_ != nullptr) variables.push_back(source->handle_of_);
  }
  std::ranges::sort(variables);
  variables.erase(std::unique(variables.begin(), variables.end()), variables.end());
  derived->inputs_ = std::move(inputs);
  known = derived;
  return derived;
}

std::pair<Tensor, uint64_t> DerivedValues::get(Derived& wanted, int output, const RunContext& run) {
  const std::lock_guard lock(mutex_);
  const Store::VariableLock no_writes(store_, false);

  // What has to be computed, inputs first, and how many of those read each one.
  std::vector<Derived*> order;
  std::unordered_map<Derived*, int> readers;
  std::vector<std::pair<Derived*, size_t>> path;
  if (!wanted.is_fresh()) path.emplace_back(&wanted, 0);
  while (!path.empty()) {
    auto& [derived, visited] = path.back();
    if (visited == derived->inputs_.size()) {
      order.push_back(derived);
      path.pop_back();
    } else if (Derived* source = derived->inputs_[visited++].source;
               !source->is_fresh() && readers[source]++ == 0) {
      path.emplace_back(source, 0);
    }
  }

  const auto is_small = [](const Tensor& tensor) { return tensor.size() <= kSmall; };
  for (Derived* derived : order) {
    run.check_interrupt();
    std::vector<Tensor> inputs;
    for (const auto& [source, index] : derived->inputs_) {
      inputs.push_back(source->outputs_[index]);
      const auto computed = readers.find(source);
      if (computed != readers.end() && --computed->second == 0 &&
          !std::ranges::all_of(source->outputs_, is_small)) {
        source->has_outputs_ = false;
        source->outputs_.clear();
      }
    }
    try {
      const BoundOp& op = *derived->op_;
      const std::optional<Offload>& offload = derived->offload_;
      derived->outputs_ = offload
                              ? run_placed(op, std::move(inputs), *offload, store_, derived->name_)
                              : run_once(op, std::move(inputs), &store_, derived->name_);
    } catch (...) {
      rethrow_within(fmt::format("node '{}' ({})", derived->name_, derived->op_->name()));
    }
    derived->has_outputs_ = true;
    derived->stamp_ = derived->stamp();
  }
  return {wanted.outputs_[output], wanted.stamp_};
}

}  // namespace tailrace
