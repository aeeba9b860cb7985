#pragma once

#include <atomic>
#include <initializer_list>

#include "base/deadline.h"
#include "graph/fact.h"
#include "graph/store.h"
#include "tensor/buffer_pool.h"

// What an op sees: a Site when it infers shapes or makes its kernel, and a Call when it runs.

namespace tailrace {

class BoundOp;
class Host;
class Watcher;
using Tensors = Indirect<Tensor>;

/// One use of an op, with what is known of its inputs and outputs. Indices count tensors, so a list
/// in the signature takes several.
class Site {
 public:
  Site(const BoundOp& op, Facts inputs, std::span<Fact> outputs, Store* store = nullptr,
       std::string_view node_name = {})
      : op_(&op), inputs_(inputs), outputs_(outputs), store_(store), node_name_(node_name) {}

  Facts inputs() const { return inputs_; }
  const Fact& input(int index) const { return inputs_[index]; }
  /// The inputs that stand for input number `index` of the signature; none if it has no such input.
  Facts argument(int index) const;

  int num_outputs() const { return static_cast<int>(outputs_.size()); }
  /// An output's dtype, and, once the shape rule has run, its shape.
  DType dtype(int index = 0) const { return output(index).dtype; }
  const Shape& shape(int index = 0) const { return output(index).shape; }
  const Fact& output(int index) const;

  // The rest is for kernels, not for shape rules.

  std::string_view node_name() const { return node_name_; }
  Store& store() const;
  /// The name under which this node's object is shared: its `shared_name`, or else its own name.
  std::string shared_name() const;
  /// The object that the node's `container` and shared_name() name, made on first use.
  Handle shared_object(FunctionRef<Handle()> make) const;
  /// State that belongs to this node alone and lasts as long as the Session. Runs share it.
  Handle own_object(FunctionRef<Handle()> make) const;

  /// Takes a shape rule's answer. A single one goes for every output.
  void answer(const Shape& shape) const;
  void answer(const Shapes& shapes) const;
  void answer(const Fact& fact) const;
  void answer(const std::vector<Fact>& facts) const;

  const BoundOp& op() const { return *op_; }

 private:
  const BoundOp* op_;
  Facts inputs_;
  std::span<Fact> outputs_;
  Store* store_;
  std::string_view node_name_;
};

/// What all the steps of one run share.
struct RunContext {
  /// Throws CANCELLED, DEADLINE_EXCEEDED or what the watcher throws, if the run is to stop.
  void check_interrupt() const {
    if ((cancelled != nullptr && *cancelled) || deadline.is_set() || watcher != nullptr) {
      look_for_interrupt();
    }
  }
  void look_for_interrupt() const;
  /// Sleeps until Store::notifications differs from `seen`, or it is time for check_interrupt.
  void wait(uint64_t seen) const;

  BufferPool buffers;
  Store* store = nullptr;
  std::unique_ptr<Store> run_store;  ///< Made on first use.
  const std::atomic<bool>* cancelled = nullptr;
  Deadline deadline;
  Watcher* watcher = nullptr;
  /// Null where an op is evaluated outside any Session.
  Host* host = nullptr;
  bool is_blocked = false;
};

/// One execution of a kernel. The kernel gives every output, through exactly one of output,
/// output_over, allocate, set_output and forward.
class Call {
 public:
  /// The outputs are null on entry. An input whose flag in `expiring` is set has no later reader.
  Call(const Site& site, RunContext& context, Tensor* const* inputs, const bool* expiring,
       Tensor* outputs)
      : site_(&site), context_(&context), inputs_(inputs), expiring_(expiring), outputs_(outputs) {}

  const Site& site() const { return *site_; }
  Tensors inputs() const { return {inputs_, site_->inputs().size()}; }
  const Tensor& input(int index) const { return inputs()[index]; }
  /// As Site::argument.
  Tensors argument(int index) const;
  int num_outputs() const { return site_->num_outputs(); }

  /// An output of the shape that the shape rule gave, uninitialised on the first call.
  Tensor& output(int index = 0);
  /// As output, but it may be the very memory of one of these inputs, if that has the same dtype
  /// and size and no other reader. The input stays readable.
  Tensor& output_over(std::initializer_list<int> inputs, int index = 0);
  /// An uninitialised output whose shape only the data decides.
  Tensor& allocate(int index, const Shape& shape);
  void set_output(int index, Tensor tensor);
  /// Makes an input the output, with no copy, under the shape that the shape rule gave.
  void forward(int input, int index = 0);
  /// An input, moved out if it has no later reader; do not use it through the Call after this.
  /// Storage::is_exclusive then says whether it may be changed in place.
  Tensor take_input(int index);

  /// The elements of an input, and of output(index).
  template <class T>
  const T* in(int index) const {
    return input(index).data<T>();
  }
  template <class T>
  T* out(int index = 0) {
    return output(index).data<T>();
  }

  /// Uninitialised memory, from the run's pool of buffers, that lasts as long as this object.
  class Scratch {
   public:
    Scratch(BufferPool& pool, DType dtype, int64_t size) : pool_(pool) {
      pool.allocate(tensor, dtype, {size}, size);
    }
    Scratch(const Scratch&) = delete;
    Scratch& operator=(const Scratch&) = delete;
    ~Scratch() { pool_.recycle(tensor); }

    Tensor tensor;

   private:
    BufferPool& pool_;
  };
  Scratch scratch(DType dtype, int64_t size) { return {context_->buffers, dtype, size}; }

  /// The Session's state, and state that ends with the run.
  Store& store() const { return site_->store(); }
  Store& run_store();
  RunContext& context() const { return *context_; }
  /// For a kernel that can take long.
  void check_interrupt() const { context_->check_interrupt(); }
  /// For an op with kMayBlock, instead of giving outputs: try again after Store::notify.
  void not_yet() { context_->is_blocked = true; }

 private:
  Tensor& slot(int index);

  const Site* site_;
  RunContext* context_;
  Tensor* const* inputs_;
  const bool* expiring_;
  Tensor* outputs_;
};

/// An op's work for one set of input shapes. One thread uses it at a time, so a closure may be
/// `mutable`. It may refer to its op, but not to the facts from which it was made.
class Kernel {
 public:
  using Function = void (*)(void* state, Call& call);

  Kernel() = default;
  Kernel(Function function, void* borrowed_state) : function_(function), state_(borrowed_state) {}
  template <std::invocable<Call&> Closure>
    requires(!std::is_same_v<Closure, Kernel>)
  Kernel(Closure closure)
      : function_([](void* state, Call& call) { (*static_cast<Closure*>(state))(call); }),
        state_(new Closure(std::move(closure))),
        destroy_([](void* state) { delete static_cast<Closure*>(state); }) {}
  Kernel(Kernel&& other) noexcept { *this = std::move(other); }
  Kernel& operator=(Kernel&& other) noexcept;
  ~Kernel();

  explicit operator bool() const { return function_ != nullptr; }
  void operator()(Call& call) const { function_(state_, call); }

 private:
  Function function_ = nullptr;
  void* state_ = nullptr;
  void (*destroy_)(void*) = nullptr;
};

}  // namespace tailrace
