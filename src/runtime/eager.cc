#include "tailrace/eager.h"

#include <algorithm>
#include <deque>
#include <future>
#include <thread>

#include "graph/attrs.h"
#include "ops/state/variable.h"
#include "runtime/devices.h"
#include "runtime/eager_access.h"
#include "runtime/session_state.h"

namespace tailrace {

struct HandleState {
  const Tensor& wait() const { return later.valid() ? later.get().at(index) : tensor; }

  DType dtype;
  std::string device;
  Tensor tensor = {};
  /// Or else: one of the outputs of an op that was queued.
  std::shared_future<std::vector<Tensor>> later = {};
  size_t index = 0;
};

class ContextState {
 public:
  explicit ContextState(const ContextOptions& options) : session_(graph_, options.session) {
    if (options.async) worker_ = std::thread([this] { serve(); });
  }
  ContextState(const ContextState&) = delete;
  ContextState& operator=(const ContextState&) = delete;

  // Handles may outlive the context, so what is queued is finished first.
  ~ContextState() {
    if (!worker_.joinable()) return;
    enqueue({});
    worker_.join();
  }

  static GraphState& graph_of(const Context& context) {
    return GraphState::of(context.state_->graph_);
  }
  static const HandleState& state_of(const TensorHandle& handle) { return *handle.state_; }
  const Session& session() const { return session_; }

  std::vector<TensorHandle> execute(std::string_view type, const std::vector<TensorHandle>& inputs,
                                    const Attrs& attrs, std::string_view device) {
    std::shared_ptr<const BoundOp> op;
    try {
      op = bind(type, inputs, attrs);
    } catch (const Error&) {
      rethrow_within(type);
    }
    const Device& chosen = place(*op, inputs, device);
    HandleState result{kInvalid, chosen.name};
    std::vector<Tensor> tensors;
    if (worker_.joinable()) {
      // The future keeps the job, so the job must not keep its inputs, and theirs, for good.
      Job job([this, op, held = inputs, &chosen]() mutable {
        return run_noting_error(*op, std::exchange(held, {}), chosen);
      });
      result.later = job.get_future();
      enqueue(std::move(job));
    } else {
      tensors = run(*op, inputs, chosen);
    }
    std::vector<TensorHandle> handles;
    for (; result.index < op->outputs().size(); ++result.index) {
      result.dtype = op->outputs()[result.index].dtype;
      if (!tensors.empty()) result.tensor = std::move(tensors[result.index]);
      handles.push_back(TensorHandle(std::make_shared<HandleState>(result)));
    }
    return handles;
  }

  TensorHandle copy_to_device(const TensorHandle& handle, std::string_view name) const {
    const Device& device = devices().named(name);
    auto copy = std::make_shared<HandleState>(*handle.state_);
    copy->device = device.name;
    // CPU devices share one memory, so a copy between them has only a name of its own.
    if (device.name == kFirstGpu || handle.device() == kFirstGpu) {
      copy->tensor = moved(handle.state_->wait(), devices().offload_to(device));
      copy->later = {};
    }
    return TensorHandle(std::move(copy));
  }

  void add_functions(const Graph& graph) {
    const FunctionLibrary theirs = [&] {
      const auto lock = GraphState::of(graph).lock();
      return GraphState::of(graph).library();
    }();
    const auto lock = GraphState::of(graph_).lock();
    for (const auto& function : theirs.functions()) {
      GraphState::of(graph_).library().add({function, &function->definition()});
    }
  }

  void sync() {
    if (worker_.joinable()) wait_for_worker();
    if (Accelerator* accelerator = Devices::accelerator_in_use()) accelerator->bring_back({});
  }

 private:
  using Job = std::packaged_task<std::vector<Tensor>()>;

  const Devices& devices() const { return SessionState::of(session_).devices(); }

  // An op on a variable goes where the variable is, and one that asks for no device, where an input
  // is.
  const Device& place(const BoundOp& op, const std::vector<TensorHandle>& inputs,
                      std::string_view request) const {
    const bool follows = op.has(kReadsVariable | kWritesVariable) && !inputs.empty() &&
                         (inputs[0].device() == kFirstGpu || request.empty());
    if (follows) return devices().place(op, inputs[0].device());
    const auto is_there = [](const TensorHandle& input) { return input.device() == kFirstGpu; };
    const bool is_drawn = request.empty() && std::ranges::any_of(inputs, is_there);
    return devices().place(op, is_drawn ? kFirstGpu : request);
  }

  // Strings and handles are always on the host.
  static Tensor moved(const Tensor& tensor, const Offload& offload) {
    if (!offload) return on_host(tensor);
    const bool stays = is_on_device(tensor) || !is_plain(tensor.dtype());
    return stays ? tensor : offload.accelerator->copy_of(tensor);
  }

  void wait_for_worker() {
    Job job([this]() -> std::vector<Tensor> {
      if (first_error_) std::rethrow_exception(std::exchange(first_error_, nullptr));
      return {};
    });
    auto done = job.get_future();
    enqueue(std::move(job));
    done.get();
  }

  std::shared_ptr<const BoundOp> bind(std::string_view name,
                                      const std::vector<TensorHandle>& inputs, Attrs attrs) const {
    const auto lock = GraphState::of(graph_).lock();
    const OpType& type = GraphState::of(graph_).library().type_named(name);
    std::vector<DType> dtypes;
    std::vector<Fact> facts;
    for (const TensorHandle& input : inputs)
      facts.emplace_back(Shape::unknown(), dtypes.emplace_back(input.dtype()));
    std::vector<const Fact*> pointers;
    for (const Fact& fact : facts) pointers.push_back(&fact);
    deduce_attrs(type.signature(), dtypes, {}, attrs);
    auto op = std::make_shared<BoundOp>(type, std::move(attrs));
    if (const auto& defect = op->defect()) throw Error(*defect);
    op->check_inputs(Facts(pointers.data(), static_cast<int>(pointers.size())));
    for (const BoundOp::Slot& output : op->outputs()) {
      if (output.is_ref)
        fail(Code::kUnimplemented, "references exist only in graphs; use resource variables");
    }
    return op;
  }

  std::vector<Tensor> run(const BoundOp& op, const std::vector<TensorHandle>& handles,
                          const Device& device) {
    std::vector<Tensor> inputs;
    for (const TensorHandle& handle : handles) inputs.push_back(handle.state_->wait());
    const Offload offload = devices().offload_to(device);
    if (op.role() == Role::kIdentity) {
      for (Tensor& input : inputs) input = moved(input, offload);
      return inputs;
    }
    std::vector<Tensor> outputs = compute(op, std::move(inputs), device);
    if (offload && op.role() == Role::kVariable) {
      variable_in(outputs[0]).place_on(*offload.accelerator);
    }
    return outputs;
  }

  std::vector<Tensor> compute(const BoundOp& op, std::vector<Tensor> inputs, const Device& device) {
    if (op.role() == Role::kVariable && op.shared_name("").empty()) {
      // It has no name to be shared by, so it lives as long as its handles.
      return {handle_tensor(
          kResource, std::make_shared<VariableState>(op.attrs().get<std::string>("debug_name"),
                                                     op.attrs().get<DType>("dtype"),
                                                     op.attrs().get<Shape>("shape"), false))};
    }
    // Calls with the same attributes are one node, as far as state goes.
    const bool needs_plan = op.code().kernel == nullptr || op.has(kMayBlock);
    const std::string name = op.is_stateful() || needs_plan
                                 ? fmt::format("{}[{}]", op.name(), to_string(op.attrs()))
                                 : op.name();
    if (needs_plan) return run_planned(op, name, inputs, device);
    try {
      return SessionState::of(session_).run_alone(op, std::move(inputs), name,
                                                  devices().offload_to(device));
    } catch (...) {
      rethrow_within(op.name());
    }
  }

  std::vector<Tensor> run_planned(const BoundOp& op, const std::string& name,
                                  const std::vector<Tensor>& inputs, const Device& device) {
    const bool is_gpu = device.name == kFirstGpu;
    const Operation node = node_for(op, is_gpu ? name + " on the GPU" : name, device);
    Feeds feeds;
    for (const Output& input : node.inputs()) {
      feeds.emplace_back(input, on_host(inputs[feeds.size()]));
    }
    return session_.run(feeds, node.outputs(), {node});
  }

  Operation node_for(const BoundOp& op, const std::string& name, const Device& device) {
    const auto lock = GraphState::of(graph_).lock();
    if (auto known = graph_.find(name)) return *known;
    OperationSpec spec{op.name(), name, {}, op.attrs()};
    spec.device = device.name;
    for (const Parameter& parameter : op.type()->signature().inputs) {
      std::vector<Output> list;
      for (auto [i, end] = op.input_range(parameter.name); i < end; ++i) {
        list.push_back(graph_.placeholder(op.inputs()[i].dtype));
      }
      spec.inputs.push_back(parameter.is_list() ? Argument(list) : Argument(list.at(0)));
    }
    return graph_.add(spec);
  }

  std::vector<Tensor> run_noting_error(const BoundOp& op, const std::vector<TensorHandle>& inputs,
                                       const Device& device) {
    try {
      return run(op, inputs, device);
    } catch (...) {
      if (!first_error_) first_error_ = std::current_exception();
      throw;
    }
  }

  // An empty job ends the worker.
  void enqueue(Job job) {
    const std::lock_guard lock(mutex_);
    queue_.push_back(std::move(job));
    queued_.notify_one();
  }

  void serve() {
    for (;;) {
      std::unique_lock lock(mutex_);
      queued_.wait(lock, [&] { return !queue_.empty(); });
      Job job = std::move(queue_.front());
      queue_.pop_front();
      lock.unlock();
      if (!job.valid()) return;
      job();
    }
  }

  Graph graph_;
  Session session_;
  std::mutex mutex_;
  std::condition_variable queued_;
  std::deque<Job> queue_;
  std::exception_ptr first_error_;  // The worker's alone.
  std::thread worker_;
};

TensorHandle::TensorHandle(Tensor tensor) {
  require(static_cast<bool>(tensor), "a handle needs a tensor");
  state_ = std::make_shared<HandleState>(HandleState{tensor.dtype(), kFirstCpu, std::move(tensor)});
}

DType TensorHandle::dtype() const { return state_->dtype; }
const std::string& TensorHandle::device() const { return state_->device; }
Shape TensorHandle::shape() const { return state_->wait().shape(); }

const std::string& TensorHandle::backing_device() const {
  static const std::string host = kFirstCpu;
  return state_->device != kFirstGpu || is_on_device(state_->wait()) ? state_->device : host;
}

Tensor TensorHandle::resolve() const {
  const Tensor& tensor = state_->wait();
  return is_on_device(tensor) ? on_host(tensor) : tensor.clone();
}

Context::Context(const ContextOptions& options) : state_(std::make_shared<ContextState>(options)) {}

std::vector<TensorHandle> Context::execute(std::string_view type,
                                           const std::vector<TensorHandle>& inputs,
                                           const Attrs& attrs, std::string_view device) {
  return state_->execute(type, inputs, attrs, device);
}

void Context::add_functions(const Graph& graph) { state_->add_functions(graph); }
std::vector<Device> Context::devices() const { return state_->session().devices(); }
void Context::sync() { state_->sync(); }

TensorHandle Context::copy_to_device(const TensorHandle& handle, std::string_view device) {
  return state_->copy_to_device(handle, device);
}

Tensor shared_tensor(const TensorHandle& handle) {
  return on_host(ContextState::state_of(handle).wait());
}

void add_function(const Context& context, const LooseFunction& function) {
  GraphState& graph = ContextState::graph_of(context);
  const auto lock = graph.lock();
  function.add_to(graph.library());
}

bool has_function(const Context& context, std::string_view name) {
  const GraphState& graph = ContextState::graph_of(context);
  const auto lock = graph.lock();
  return graph.library().find(name) != nullptr;
}

void remove_function(const Context& context, std::string_view name) {
  GraphState& graph = ContextState::graph_of(context);
  const auto lock = graph.lock();
  graph.library().remove(name);
  std::vector<Node*> calls;
  for (const auto& node : graph.nodes()) {
    if (node->type() == name) calls.push_back(node.get());
  }
  graph.remove(calls);  // Every plan goes too, since any may have the function inlined.
}

const OpType& type_named(const Context& context, std::string_view name) {
  const GraphState& graph = ContextState::graph_of(context);
  const auto lock = graph.lock();
  return graph.library().type_named(name);
}

}  // namespace tailrace
