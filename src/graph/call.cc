#include "graph/call.h"

#include "graph/bound_op.h"
#include "graph/shared_store.h"
#include "graph/watcher.h"

namespace tailrace {

Facts Site::argument(int index) const {
  const auto [begin, end] = op_->input_range(index);
  return inputs_.slice(begin, end);
}

const Fact& Site::output(int index) const {
  if (index < 0 || index >= num_outputs()) fail(Code::kInternal, "there is no output {}", index);
  return outputs_[index];
}

Store& Site::store() const {
  if (store_ == nullptr) fail(Code::kFailedPrecondition, "an op with state needs a Session");
  return *store_;
}

std::string Site::shared_name() const { return op_->shared_name(node_name_); }

Handle Site::shared_object(FunctionRef<Handle()> make) const {
  Store* own = PrivateStore::before(store());
  const bool is_private = own != nullptr && op_->role() != Role::kVariable &&
                          op_->shared_name("").empty() &&
                          !op_->attrs().get_or("use_node_name_sharing", false);
  return (is_private ? *own : store()).find_or_create(op_->container(), shared_name(), make);
}

Handle Site::own_object(FunctionRef<Handle()> make) const {
  Store* own = PrivateStore::before(store());
  return (own != nullptr ? *own : store()).find_or_create(kNodeStateContainer, node_name_, make);
}

void Site::answer(const Shape& shape) const {
  for (Fact& output : outputs_) output.shape = shape;
}

void Site::answer(const Shapes& shapes) const {
  require(shapes.size() >= outputs_.size(), "{} shapes are given for {} outputs", shapes.size(),
          outputs_.size());
  for (size_t i = 0; i < outputs_.size(); ++i) outputs_[i].shape = shapes[i];
}

void Site::answer(const Fact& fact) const { answer(std::vector(outputs_.size(), fact)); }

void Site::answer(const std::vector<Fact>& facts) const {
  require(facts.size() >= outputs_.size(), "{} shapes are given for {} outputs", facts.size(),
          outputs_.size());
  for (size_t i = 0; i < outputs_.size(); ++i) {
    outputs_[i].shape = facts[i].shape;
    outputs_[i].value = facts[i].value;
    outputs_[i].sketch = facts[i].sketch;
    outputs_[i].contents = facts[i].contents;
  }
}

void RunContext::look_for_interrupt() const {
  if (cancelled != nullptr && *cancelled) fail(Code::kCancelled, "the session was closed");
  if (deadline.has_passed()) {
    fail(Code::kDeadlineExceeded, "the run took longer than its limit of {} ms",
         deadline.milliseconds());
  }
  if (watcher != nullptr) watcher->poll_if_due();
}

void RunContext::wait(uint64_t seen) const {
  store->wait(seen, watcher != nullptr ? Deadline(Watcher::kIntervalMilliseconds) : deadline);
}

Tensors Call::argument(int index) const {
  const auto [begin, end] = site_->op().input_range(index);
  return inputs().slice(begin, end);
}

Tensor& Call::slot(int index) {
  site_->output(index);
  return outputs_[index];
}

Tensor& Call::output(int index) {
  const Fact& fact = site_->output(index);
  return outputs_[index] ? outputs_[index] : allocate(index, fact.shape);
}

Tensor& Call::output_over(std::initializer_list<int> inputs, int index) {
  const Fact& fact = site_->output(index);
  Tensor& result = outputs_[index];
  if (result) return result;
  for (const int candidate : inputs) {
    const Tensor& tensor = input(candidate);
    if (expiring_[candidate] && tensor.dtype() == fact.dtype && Storage::is_exclusive(tensor) &&
        !Storage::is_volatile(tensor) && tensor.size() == fact.shape.elements()) {
      Storage::share(tensor, fact.shape, result);
      return result;
    }
  }
  return allocate(index, fact.shape);
}

Tensor& Call::allocate(int index, const Shape& shape) {
  const int64_t size = shape.elements();
  if (size == kUnknown) fail(Code::kInternal, "output {} has the partial shape {}", index, shape);
  Tensor& result = slot(index);
  context_->buffers.recycle(result);
  context_->buffers.allocate(result, site_->dtype(index), shape, size);
  return result;
}

void Call::set_output(int index, Tensor tensor) { slot(index) = std::move(tensor); }

void Call::forward(int input, int index) {
  const Tensor& tensor = this->input(input);
  const Shape& shape = site_->shape(index);
  if (shape.elements() != tensor.size()) {
    fail(Code::kInternal, "cannot view shape {} as {}", tensor.shape(), shape);
  }
  context_->buffers.recycle(outputs_[index]);
  Storage::share(tensor, shape, outputs_[index]);
}

Tensor Call::take_input(int index) {
  const Tensor& tensor = input(index);
  if (expiring_[index]) return std::move(*inputs_[index]);
  return tensor;
}

Store& Call::run_store() {
  if (!context_->run_store) context_->run_store = std::make_unique<Store>();
  return *context_->run_store;
}

Kernel& Kernel::operator=(Kernel&& other) noexcept {
  std::swap(function_, other.function_);
  std::swap(state_, other.state_);
  std::swap(destroy_, other.destroy_);
  return *this;
}

Kernel::~Kernel() {
  if (destroy_ != nullptr) destroy_(state_);
}

}  // namespace tailrace
