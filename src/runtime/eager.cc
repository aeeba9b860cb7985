#include "tailrace/eager.h"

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
    HandleState result{kInvalid, place(SessionState::of(session_).devices(), device).name};
    std::vector<Tensor> tensors;
    if (worker_.joinable()) {
      // The future keeps the job, so the job must not keep its inputs, and theirs, for good.
      Job job([this, op, held = inputs]() mutable {
        return run_noting_error(*op, std::exchange(held, {}));
      });
      result.later = job.get_future();
      enqueue(std::move(job));
    } else {
      tensors = run(*op, inputs);
    }
    std::vector<TensorHandle> handles;
    for (; result.index < op->outputs().size(); ++result.index) {
      result.dtype = op->outputs()[result.index].dtype;
      if (!tensors.empty()) result.tensor = std::move(tensors[result.index]);
      handles.push_back(TensorHandle(std::make_shared<HandleState>(result)));
    }
    return handles;
  }

  // CPU devices share one memory, so a copy has only a name of its own.
  TensorHandle copy_to_device(const TensorHandle& handle, std::string_view device) const {
    const Device* found = find_device(SessionState::of(session_).devices(), device);
    if (found == nullptr) fail(Code::kNotFound, "there is no device '{}'", device);
    auto copy = std::make_shared<HandleState>(*handle.state_);
    copy->device = found->name;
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
    if (!worker_.joinable()) return;
    Job job([this]() -> std::vector<Tensor> {
      if (first_error_) std::rethrow_exception(std::exchange(first_error_, nullptr));
      return {};
    });
    auto done = job.get_future();
    enqueue(std::move(job));
    done.get();
  }

 private:
  using Job = std::packaged_task<std::vector<Tensor>()>;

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

  std::vector<Tensor> run(const BoundOp& op, const std::vector<TensorHandle>& handles) {
    std::vector<Tensor> inputs;
    for (const TensorHandle& handle : handles) inputs.push_back(handle.state_->wait());
    SessionState& session = SessionState::of(session_);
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
    if (needs_plan) return run_planned(op, name, inputs);
    try {
      return session.run_alone(op, std::move(inputs), name);
    } catch (...) {
      rethrow_within(op.name());
    }
  }

  std::vector<Tensor> run_planned(const BoundOp& op, const std::string& name,
                                  const std::vector<Tensor>& inputs) {
    const Operation node = node_for(op, name);
    Feeds feeds;
    for (const Output& input : node.inputs()) feeds.emplace_back(input, inputs[feeds.size()]);
    return session_.run(feeds, node.outputs(), {node});
  }

  Operation node_for(const BoundOp& op, const std::string& name) {
    const auto lock = GraphState::of(graph_).lock();
    if (auto known = graph_.find(name)) return *known;
    OperationSpec spec{op.name(), name, {}, op.attrs()};
    for (const Parameter& parameter : op.type()->signature().inputs) {
      std::vector<Output> list;
      for (auto [i, end] = op.input_range(parameter.name); i < end; ++i) {
        list.push_back(graph_.placeholder(op.inputs()[i].dtype));
      }
      spec.inputs.push_back(parameter.is_list() ? Argument(list) : Argument(list.at(0)));
    }
    return graph_.add(spec);
  }

  std::vector<Tensor> run_noting_error(const BoundOp& op, const std::vector<TensorHandle>& inputs) {
    try {
      return run(op, inputs);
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
const std::string& TensorHandle::backing_device() const { return state_->device; }
Shape TensorHandle::shape() const { return state_->wait().shape(); }
Tensor TensorHandle::resolve() const { return state_->wait().clone(); }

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

const Tensor& shared_tensor(const TensorHandle& handle) {
  return ContextState::state_of(handle).wait();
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
