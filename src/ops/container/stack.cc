// Stacks, in which a loop keeps each step's values for its gradient.

#include <mutex>

#include "graph/op.h"
#include "ops/container/elements.h"
#include "ops/state/variable.h"

namespace tailrace {
namespace {

// Only its handle keeps it alive, so each run of its node makes a new one.
class StackState final : public NamedObject {
 public:
  static constexpr auto kKind = "a stack";

  /// A negative capacity is no limit.
  StackState(std::string_view name, DType dtype, int64_t capacity)
      : NamedObject(std::string(name)), dtype_(dtype), capacity_(capacity) {}

  std::string describe() const override { return fmt::format("the stack '{}'", name()); }

  void push(Tensor item) {
    const std::lock_guard lock(mutex_);
    check_use(item.dtype());
    if (std::ssize(items_) == capacity_)
      invalid("{} is full, with {} tensors", describe(), capacity_);
    items_.push_back(snapshot(std::move(item)));
  }
  Tensor pop(DType dtype) {
    const std::lock_guard lock(mutex_);
    check_use(dtype);
    if (items_.empty()) invalid("{} is empty", describe());
    Tensor item = std::move(items_.back());
    items_.pop_back();
    return item;
  }
  void close() {
    const std::lock_guard lock(mutex_);
    items_.clear();
    is_closed_ = true;
  }

 private:
  void check_use(DType dtype) const {
    if (is_closed_) invalid("{} has been closed", describe());
    check_dtype(*this, dtype_, dtype);
  }

  std::mutex mutex_;
  DType dtype_;
  int64_t capacity_;
  bool is_closed_ = false;
  std::vector<Tensor> items_;
};

struct StackOp : Op {
  static Grads gradient() { return {}; }
};

struct StackV2 : StackOp {
  static constexpr auto signature =
      "stateful StackV2(max_size: int32) -> (handle: resource); elem_type: type; "
      "stack_name: string = ''";
  DType dtype = attr<DType>("elem_type");

  static Shape shape(const Fact* max_size) {
    if (max_size != nullptr) check_scalar(*max_size, "max_size");
    return {2};
  }
  void run(Call& c, const Tensor* max_size) const {
    const Handle stack = std::make_shared<StackState>(c.site().node_name(), dtype,
                                                      max_size != nullptr ? to_int(*max_size) : -1);
    c.set_output(0, max_size != nullptr ? paired_handle(stack) : handle_tensor(kResource, stack));
  }
};

struct Stack : StackV2 {
  static constexpr auto signature =
      "stateful Stack() -> (handle: Ref(string)); elem_type: type; stack_name: string = ''";
};

struct StackPushV2 : StackOp {
  static constexpr auto signature =
      "stateful StackPushV2(handle: resource, elem: T) -> (output: T); T: type; "
      "swap_memory: bool = false";

  static Shape shape(const Fact& /*handle*/, const Fact& elem) { return elem.shape; }
  static void run(Call& c) {
    object_behind<StackState>(c.input(0)).push(c.input(1));
    c.set_output(0, c.take_input(1));
  }
};

struct StackPush : StackPushV2 {
  static constexpr auto signature =
      "StackPush(handle: Ref(string), elem: T) -> (output: T); T: type; swap_memory: bool = false";
};

struct StackPopV2 : StackOp {
  static constexpr auto signature =
      "stateful StackPopV2(handle: resource) -> (elem: elem_type); elem_type: type";

  static void run(Call& c) {
    c.set_output(0, object_behind<StackState>(c.input(0)).pop(c.site().dtype()));
  }
};

struct StackPop : StackPopV2 {
  static constexpr auto signature =
      "StackPop(handle: Ref(string)) -> (elem: elem_type); elem_type: type";
};

struct StackCloseV2 : StackOp {
  static constexpr auto signature = "stateful StackCloseV2(handle: resource) -> ()";

  static void run(Call& c) { object_behind<StackState>(c.input(0)).close(); }
};

struct StackClose : StackCloseV2 {
  static constexpr auto signature = "StackClose(handle: Ref(string)) -> ()";
};

}  // namespace

OpTable stack_ops() {
  return table<Stack, StackV2, StackPush, StackPushV2, StackPop, StackPopV2, StackClose,
               StackCloseV2>;
}

}  // namespace tailrace
