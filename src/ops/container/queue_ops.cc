// The ops that make and use queues.

#include <algorithm>

#include "graph/op.h"
#include "ops/container/elements.h"
#include "ops/container/queue.h"
#include "tensor/strided_copy.h"

namespace tailrace {
namespace {

using Order = QueueState::Order;
using Kind = QueueRequest::Kind;
using Tuples = std::deque<QueueState::Tuple>;

QueueState& queue_of(const Call& c) { return object_behind<QueueState>(c.input(0)); }

// Makes this step's request, or finds the one that it made before it answered "not yet". A waiting
// request is kept in the run's store, and so is withdrawn when the run ends. Null while it waits.
std::shared_ptr<QueueRequest> finished_request(Call& c, Kind kind, int64_t count,
                                               FunctionRef<Tuples()> tuples) {
  constexpr auto kContainer = "queue requests";
  const std::string step = fmt::format("{}", static_cast<const void*>(&c.site()));
  auto request = std::static_pointer_cast<QueueRequest>(c.run_store().find(kContainer, step));
  if (!request) {
    std::shared_ptr<QueueState> queue(*c.in<Handle>(0), &queue_of(c));
    request = std::make_shared<QueueRequest>(std::move(queue), c.store(), kind, count, tuples());
  }
  if (request->is_done()) {
    c.run_store().erase(kContainer, step);
    return request;
  }
  c.run_store().find_or_create(kContainer, step, [&] { return request; });
  c.not_yet();
  return nullptr;
}

constexpr auto kNoTuples = [] { return Tuples(); };

void check_dtypes(const QueueState& queue, const std::vector<DType>& dtypes) {
  if (queue.options().dtypes != dtypes) {
    invalid("{} holds ({}), not ({})", queue.describe(), joined(queue.options().dtypes),
            joined(dtypes));
  }
}

// Component `index` of each tuple, padded with zeros where `each` is not known.
Tensor batch_of(const Tuples& tuples, int index, DType dtype, const Shape& each) {
  Shape widest = each;
  for (int axis = 0; axis < each.rank(); ++axis) {
    int64_t dim = std::max<int64_t>(each[axis], 0);
    for (const auto& tuple : tuples) dim = std::max(dim, tuple[index].dim(axis));
    widest.set(axis, dim);
  }
  Tensor batch = uninitialized(dtype, Shape{std::ssize(tuples)} + widest);
  if (widest != each) fill_zeros(batch);
  int64_t offset = 0;
  for (const auto& tuple : tuples) {
    const Tensor& part = tuple[index];
    if (part.shape() == widest) {
      copy_elements(part, 0, batch, offset, part.size());
    } else {
      StridedCopy(dtype, part.shape().dims(), Layout::dense(part.shape()), Layout::dense(widest))(
          part, batch, 0, offset);
    }
    offset += widest.elements();
  }
  return batch;
}

struct QueueOp : Op {
  void check() const {
    require(attr<int64_t>("timeout_ms", -1) == -1,
            "timeout_ms must be -1; set a timeout on the run");
  }
  static Grads gradient() { return {}; }
};

struct QueueMaker : QueueOp {
  QueueState::Options options(Order order) const {
    QueueState::Options all{.order = order,
                            .dtypes = attr<std::vector<DType>>("component_types"),
                            .shapes = attr<Shapes>("shapes"),
                            .capacity = std::max<int64_t>(attr<int64_t>("capacity"), -1),
                            .reserve = attr<int64_t>("min_after_dequeue", 0),
                            .seed = attr<int64_t>("seed", 0),
                            .seed2 = attr<int64_t>("seed2", 0)};
    const bool pads = order == Order::kFirstInPadded;
    require(all.shapes.size() == all.dtypes.size() || (all.shapes.empty() && !pads),
            "{} shapes are given for {} components", all.shapes.size(), all.dtypes.size());
    for (const Shape& shape : all.shapes) {
      require(pads ? shape.has_rank() : shape.is_known(), "the shape {} is not known well enough",
              shape);
    }
    require(order != Order::kRandom ||
                (all.reserve >= 0 && (all.capacity < 0 || all.reserve < all.capacity)),
            "min_after_dequeue cannot be {} with a capacity of {}", all.reserve, all.capacity);
    if (order == Order::kPriority) {
      all.dtypes.insert(all.dtypes.begin(), kInt64);
      if (!all.shapes.empty()) all.shapes.insert(all.shapes.begin(), Shape());
    }
    return all;
  }
  Fact handle_fact(const Site& site, Order order) const {
    if (site.output(0).is_ref) return Fact(Shape{2});
    const QueueState::Options all = options(order);
    std::vector<Fact> components;
    for (size_t i = 0; i < all.shapes.size(); ++i)
      components.emplace_back(all.shapes[i], all.dtypes[i]);
    return Fact::of_handle(std::move(components));
  }
  Kernel handle_kernel(const Site& site, Order order) const {
    const QueueState::Options wanted = options(order);
    Tensor handle = handle_tensor(kResource, site.shared_object([&] {
      return std::make_shared<QueueState>(site.shared_name(), wanted);
    }));
    const QueueState& found = object_in<QueueState>(handle);
    require(found.options() == wanted, "{} already exists, with other attributes",
            found.describe());
    return [handle](Call& c) { c.set_output(0, handle); };
  }
};

template <Order kOrder>
struct MakerOf : QueueMaker {
  Fact shape(const Site& site) const { return handle_fact(site, kOrder); }
  Kernel kernel(const Site& site) const { return handle_kernel(site, kOrder); }
};

struct FIFOQueueV2 : MakerOf<Order::kFirstIn> {
  static constexpr auto signature =
      "stateful FIFOQueueV2() -> (handle: resource); component_types: list(type) >= 1; shapes: "
      "list(shape) >= 0 = []; capacity: int = -1; container: string = ''; shared_name: string = ''";
};

struct FIFOQueue : MakerOf<Order::kFirstIn> {
  static constexpr auto signature =
      "stateful FIFOQueue() -> (handle: Ref(string)); component_types: list(type) >= 1; shapes: "
      "list(shape) >= 0 = []; capacity: int = -1; container: string = ''; shared_name: string = ''";
};

struct PaddingFIFOQueueV2 : MakerOf<Order::kFirstInPadded> {
  static constexpr auto signature =
      "stateful PaddingFIFOQueueV2() -> (handle: resource); component_types: list(type) >= 1; "
      "shapes: list(shape) >= 0 = []; capacity: int = -1; container: string = ''; shared_name: "
      "string = ''";
};

struct PaddingFIFOQueue : MakerOf<Order::kFirstInPadded> {
  static constexpr auto signature =
      "stateful PaddingFIFOQueue() -> (handle: Ref(string)); component_types: list(type) >= 1; "
      "shapes: list(shape) >= 0 = []; capacity: int = -1; container: string = ''; shared_name: "
      "string = ''";
};

struct RandomShuffleQueueV2 : MakerOf<Order::kRandom> {
  static constexpr auto signature =
      "stateful RandomShuffleQueueV2() -> (handle: resource); component_types: list(type) >= 1; "
      "shapes: list(shape) >= 0 = []; capacity: int = -1; min_after_dequeue: int = 0; seed: int = "
      "0; seed2: int = 0; container: string = ''; shared_name: string = ''";
};

struct RandomShuffleQueue : MakerOf<Order::kRandom> {
  static constexpr auto signature =
      "stateful RandomShuffleQueue() -> (handle: Ref(string)); component_types: list(type) >= 1; "
      "shapes: list(shape) >= 0 = []; capacity: int = -1; min_after_dequeue: int = 0; seed: int = "
      "0; seed2: int = 0; container: string = ''; shared_name: string = ''";
};

struct PriorityQueueV2 : MakerOf<Order::kPriority> {
  static constexpr auto signature =
      "stateful PriorityQueueV2() -> (handle: resource); component_types: list(type) >= 0 = []; "
      "shapes: list(shape) >= 0; capacity: int = -1; container: string = ''; shared_name: string = "
      "''";
};

struct PriorityQueue : MakerOf<Order::kPriority> {
  static constexpr auto signature =
      "stateful PriorityQueue() -> (handle: Ref(string)); component_types: list(type) >= 0 = []; "
      "shapes: list(shape) >= 0; capacity: int = -1; container: string = ''; shared_name: string = "
      "''";
};

struct FakeQueue : QueueOp {
  static constexpr auto signature =
      "stateful FakeQueue(resource: resource) -> (handle: Ref(string))";

  static Shape shape() { return {2}; }
  static void run(Call& c, const Tensor& resource) {
    object_in<QueueState>(resource);
    c.set_output(0, resource.reshaped({}));
  }
};

struct QueueEnqueueV2 : QueueOp {
  static constexpr auto signature =
      "stateful QueueEnqueueV2(handle: resource, components: Tcomponents) -> (); Tcomponents: "
      "list(type) >= 1; timeout_ms: int = -1";
  static constexpr Traits traits = kMayBlock;
  std::vector<DType> dtypes = attr<std::vector<DType>>("Tcomponents");

  // Copies, since whoever fed the tensors may change them after the run.
  Tuples tuples_in(const Call& c, bool are_many) const {
    const QueueState& queue = queue_of(c);
    check_dtypes(queue, dtypes);
    const Tensors components = c.argument(1);
    const Shapes& shapes = queue.options().shapes;
    int64_t count = are_many ? kUnknown : 1;
    for (int i = 0; i < components.size(); ++i) {
      Shape each = components[i].shape();
      if (are_many) {
        count = merge_dims(count, with_rank_at_least(each, 1, "a batch")[0], "the batch sizes");
        each = subshape(each, 1);
      }
      if (!shapes.empty()) check_shape(queue, shapes[i], each);
      if (i == 0 && queue.options().order == Order::kPriority) with_rank(each, 0, "a priority");
    }
    check_count(count);
    Tuples tuples(count);
    for (const Tensor& component : components) {
      for (int64_t i = 0; i < count; ++i) {
        tuples[i].push_back((are_many ? row(component, i) : component).clone());
      }
    }
    return tuples;
  }
  void run(Call& c) const {
    finished_request(c, Kind::kPut, 0, [&] { return tuples_in(c, false); });
  }
};

struct QueueEnqueueManyV2 : QueueEnqueueV2 {
  static constexpr auto signature =
      "stateful QueueEnqueueManyV2(handle: resource, components: Tcomponents) -> (); Tcomponents: "
      "list(type) >= 1; timeout_ms: int = -1";

  // An empty batch is only checked: it neither waits nor minds that the queue is closed.
  void run(Call& c) const {
    if (c.input(1).rank() > 0 && c.input(1).dim(0) == 0) {
      tuples_in(c, true);
    } else {
      finished_request(c, Kind::kPut, 0, [&] { return tuples_in(c, true); });
    }
  }
};

struct QueueDequeueV2 : QueueOp {
  static constexpr auto signature =
      "stateful QueueDequeueV2(handle: resource) -> (components: component_types); component_types:"
      " list(type) >= 1; timeout_ms: int = -1";
  static constexpr Traits traits = kMayBlock;
  std::vector<DType> dtypes = attr<std::vector<DType>>("component_types");

  Shapes shapes_after(const Shape& leading, const Fact& queue) const {
    Shapes shapes;
    for (size_t i = 0; i < dtypes.size(); ++i) shapes.push_back(leading + queue.content(i).shape);
    return shapes;
  }
  Shapes shape(const Fact& queue) const { return shapes_after({}, queue); }
  void run(Call& c) const {
    check_dtypes(queue_of(c), dtypes);
    const auto request = finished_request(c, Kind::kTake, 1, kNoTuples);
    if (!request) return;
    for (int i = 0; i < c.num_outputs(); ++i) c.set_output(i, std::move(request->tuples()[0][i]));
    request->tuples().clear();
  }
};

struct QueueDequeueManyV2 : QueueDequeueV2 {
  static constexpr auto signature =
      "stateful QueueDequeueManyV2(handle: resource, n: int32) -> (components: component_types); "
      "component_types: list(type) >= 1; timeout_ms: int = -1";

  Shapes shape(const Fact& queue, const Fact& n) const {
    check_scalar(n, "n");
    require(n.as_int().value_or(0) >= 0, "cannot dequeue {} elements", n.value);
    return shapes_after({n.as_int().value_or(kUnknown)}, queue);
  }
  void take_batch(Call& c, Kind kind) const {
    const QueueState& queue = queue_of(c);
    check_dtypes(queue, dtypes);
    const Shapes& shapes = queue.options().shapes;
    if (shapes.empty()) invalid("{} needs its `shapes` to give batches", queue.describe());
    const int64_t count = *c.in<int32_t>(1);
    require(count >= 0, "cannot dequeue {} elements", count);
    const auto request = count > 0 ? finished_request(c, kind, count, kNoTuples) : nullptr;
    if (count > 0 && !request) return;
    Tuples none;
    Tuples& tuples = request ? request->tuples() : none;
    for (int i = 0; i < c.num_outputs(); ++i)
      c.set_output(i, batch_of(tuples, i, dtypes[i], shapes[i]));
    tuples.clear();
  }
  void run(Call& c) const { take_batch(c, Kind::kTake); }
};

struct QueueDequeueUpToV2 : QueueDequeueManyV2 {
  static constexpr auto signature =
      "stateful QueueDequeueUpToV2(handle: resource, n: int32) -> (components: component_types); "
      "component_types: list(type) >= 1; timeout_ms: int = -1";

  Shapes shape(const Fact& queue, const Fact& n) const {
    check_scalar(n, "n");
    return shapes_after({kUnknown}, queue);
  }
  void run(Call& c) const { take_batch(c, Kind::kTakeUpTo); }
};

// Unless it cancels them, it waits for the enqueues that came before it.
struct QueueCloseV2 : QueueOp {
  static constexpr auto signature =
      "stateful QueueCloseV2(handle: resource) -> (); cancel_pending_enqueues: bool = false";
  static constexpr Traits traits = kMayBlock;

  void run(Call& c) const {
    if (attr<bool>("cancel_pending_enqueues")) {
      queue_of(c).close_and_cancel();
    } else {
      finished_request(c, Kind::kClose, 0, kNoTuples);
    }
  }
};

struct QueueSizeV2 : QueueOp {
  static constexpr auto signature = "stateful QueueSizeV2(handle: resource) -> (size: int32)";

  static Shape shape() { return {}; }
  static void run(Call& c) { *c.out<int32_t>() = static_cast<int32_t>(queue_of(c).size()); }
};

struct QueueIsClosedV2 : QueueOp {
  static constexpr auto signature =
      "stateful QueueIsClosedV2(handle: resource) -> (is_closed: bool)";

  static Shape shape() { return {}; }
  static void run(Call& c) { *c.out<bool>() = queue_of(c).is_closed(); }
};

struct QueueEnqueue : QueueEnqueueV2 {
  static constexpr auto signature =
      "QueueEnqueue(handle: Ref(string), components: Tcomponents) -> (); Tcomponents: list(type) >="
      " 1; timeout_ms: int = -1";
};

struct QueueEnqueueMany : QueueEnqueueManyV2 {
  static constexpr auto signature =
      "QueueEnqueueMany(handle: Ref(string), components: Tcomponents) -> (); Tcomponents: "
      "list(type) >= 1; timeout_ms: int = -1";
};

struct QueueDequeue : QueueDequeueV2 {
  static constexpr auto signature =
      "QueueDequeue(handle: Ref(string)) -> (components: component_types); component_types: "
      "list(type) >= 1; timeout_ms: int = -1";
};

struct QueueDequeueMany : QueueDequeueManyV2 {
  static constexpr auto signature =
      "QueueDequeueMany(handle: Ref(string), n: int32) -> (components: component_types); "
      "component_types: list(type) >= 1; timeout_ms: int = -1";
};

struct QueueDequeueUpTo : QueueDequeueUpToV2 {
  static constexpr auto signature =
      "QueueDequeueUpTo(handle: Ref(string), n: int32) -> (components: component_types); "
      "component_types: list(type) >= 1; timeout_ms: int = -1";
};

struct QueueClose : QueueCloseV2 {
  static constexpr auto signature =
      "QueueClose(handle: Ref(string)) -> (); cancel_pending_enqueues: bool = false";
};

struct QueueSize : QueueSizeV2 {
  static constexpr auto signature = "QueueSize(handle: Ref(string)) -> (size: int32)";
};

struct QueueIsClosed : QueueIsClosedV2 {
  static constexpr auto signature = "QueueIsClosed(handle: Ref(string)) -> (is_closed: bool)";
};

}  // namespace

OpTable queue_ops() {
  return table<FIFOQueueV2, FIFOQueue, PaddingFIFOQueueV2, PaddingFIFOQueue, RandomShuffleQueueV2,
               RandomShuffleQueue, PriorityQueueV2, PriorityQueue, FakeQueue, QueueEnqueueV2,
               QueueEnqueueManyV2, QueueDequeueV2, QueueDequeueManyV2, QueueDequeueUpToV2,
               QueueCloseV2, QueueSizeV2, QueueIsClosedV2, QueueEnqueue, QueueEnqueueMany,
               QueueDequeue, QueueDequeueMany, QueueDequeueUpTo, QueueClose, QueueSize,
               QueueIsClosed>;
}

}  // namespace tailrace
