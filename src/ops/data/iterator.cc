// Iterators, which keep a place in a dataset from one run to the next.

#include "graph/bound_op.h"
#include "ops/data/dataset.h"
#include "ops/data/turns.h"

namespace tailrace::data {
namespace {

class IteratorState final : public Object {
 public:
  static constexpr auto kKind = "an iterator";

  IteratorState(std::string container, std::string name, Spec spec)
      : container_(std::move(container)), name_(std::move(name)), spec_(std::move(spec)) {}

  std::string describe() const override { return fmt::format("the iterator '{}'", name_); }
  const std::string& container() const { return container_; }
  const std::string& name() const { return name_; }
  const Spec& spec() const { return spec_; }

  void start(const RunContext& context, const Dataset& dataset) {
    const Turns::Turn turn(turns_, *this, context);
    restart(context, dataset);
  }
  void start_once(const RunContext& context, const FunctionName& factory) {
    if (is_started_) return;
    const Turns::Turn turn(turns_, *this, context);
    if (!is_started_) restart(context, *Closure{factory, {}}.dataset(Pull(context), {}));
  }
  void stop(const RunContext& context) {
    const Turns::Turn turn(turns_, *this, context);
    const Pull pull(context, pass_);
    cursor_ = {};
    is_started_ = false;
  }
  bool next(const RunContext& context, Element& element) {
    const Turns::Turn turn(turns_, *this, context);
    if (!is_started_) {
      fail(Code::kFailedPrecondition, "{} has not been initialized; run its initializer first",
           describe());
    }
    return cursor_.next(Pull(context, pass_), element);
  }

 private:
  void restart(const RunContext& context, const Dataset& dataset) {
    spec_.check(dataset.spec);
    const Pull pull(context, std::exchange(pass_, Pull::new_pass()));
    cursor_ = dataset.begin();
    is_started_ = true;
  }

  const std::string container_;
  const std::string name_;
  const Spec spec_;
  Turns turns_;
  std::atomic<bool> is_started_ = false;
  Handle pass_;
  Cursor cursor_;
};

struct IteratorOp : Op {
  static Shape shape() { return {}; }
};

struct Iterator : IteratorOp {
  static constexpr auto signature =
      "stateful Iterator() -> (handle: resource); shared_name: string; container: string; "
      "output_types: list(type) >= 1; output_shapes: list(shape) >= 1";
  Spec spec = Spec::of(attrs);

  Tensor handle(const Site& site) const {
    Tensor found = handle_tensor(kResource, site.shared_object([&] {
      return std::make_shared<IteratorState>(site.op().container(), site.shared_name(), spec);
    }));
    object_in<IteratorState>(found).spec().check(spec);
    return found;
  }
  Kernel kernel(const Site& site) const {
    return [iterator = handle(site)](Call& c) { c.set_output(0, iterator); };
  }
};

struct IteratorV2 : Iterator {
  static constexpr auto signature =
      "stateful IteratorV2() -> (handle: resource); shared_name: string; container: string; "
      "output_types: list(type) >= 1; output_shapes: list(shape) >= 1";
};

struct OneShotIterator : Iterator {
  static constexpr auto signature =
      "stateful OneShotIterator() -> (handle: resource); dataset_factory: func; output_types: "
      "list(type) >= 1; output_shapes: list(shape) >= 1; container: string = ''; shared_name: "
      "string = ''";
  static constexpr Traits traits = kMayBlock;

  Kernel kernel(const Site& site) const {
    return [iterator = handle(site), &factory = attr<FunctionName>("dataset_factory")](Call& c) {
      object_in<IteratorState>(iterator).start_once(c.context(), factory);
      c.set_output(0, iterator);
    };
  }
};

struct AnonymousIterator : IteratorOp {
  static constexpr auto signature =
      "stateful AnonymousIterator() -> (handle: resource); output_types: list(type) >= 1; "
      "output_shapes: list(shape) >= 1";
  Spec spec = Spec::of(attrs);

  void run(Call& c) const {
    static std::atomic<uint64_t> serial = 0;
    const std::string name = fmt::format("anonymous {}", ++serial);
    c.set_output(0, handle_tensor(kResource, std::make_shared<IteratorState>("", name, spec)));
    if (c.num_outputs() > 1) c.set_output(1, Tensor(kVariant, {}));
  }
};

struct AnonymousIteratorV2 : AnonymousIterator {
  static constexpr auto signature =
      "stateful AnonymousIteratorV2() -> (handle: resource, deleter: variant); output_types: "
      "list(type) >= 1; output_shapes: list(shape) >= 1";
};

struct AnonymousIteratorV3 : AnonymousIterator {
  static constexpr auto signature =
      "stateful AnonymousIteratorV3() -> (handle: resource); output_types: list(type) >= 1; "
      "output_shapes: list(shape) >= 1";
};

struct MakeIterator : IteratorOp {
  static constexpr auto signature =
      "stateful MakeIterator(dataset: variant, iterator: resource) -> ()";
  static constexpr Traits traits = kMayBlock;

  static void run(Call& c, const Tensor& dataset, const Tensor& iterator) {
    object_in<IteratorState>(iterator).start(c.context(), *dataset_in(dataset));
  }
};

struct DeleteIterator : IteratorOp {
  static constexpr auto signature =
      "stateful DeleteIterator(handle: resource, deleter: variant) -> ()";
  static constexpr Traits traits = kMayBlock;

  static void run(Call& c, const Tensor& handle) {
    auto& iterator = object_in<IteratorState>(handle);
    iterator.stop(c.context());
    c.store().erase(iterator.container(), iterator.name());
  }
};

struct IteratorGetNext : IteratorOp {
  static constexpr auto signature =
      "stateful IteratorGetNext(iterator: resource) -> (components: output_types); output_types: "
      "list(type) >= 1; output_shapes: list(shape) >= 1";
  static constexpr Traits traits = kMayBlock;
  Spec spec = Spec::of(attrs);

  Shapes shape(const Fact& iterator) const {
    with_rank(iterator.shape, 0, "iterator");
    return spec.shapes;
  }
  void run(Call& c, const Tensor& iterator) const {
    Element element;
    if (!object_in<IteratorState>(iterator).next(c.context(), element)) {
      fail(Code::kOutOfRange, "End of sequence");  // Programs look for these very words.
    }
    spec.check(element);
    for (int i = 0; i < c.num_outputs(); ++i) c.set_output(i, std::move(element[i]));
  }
};

struct IteratorGetNextSync : IteratorGetNext {
  static constexpr auto signature =
      "stateful IteratorGetNextSync(iterator: resource) -> (components: output_types); "
      "output_types: list(type) >= 1; output_shapes: list(shape) >= 1";
};

struct IteratorGetNextAsOptional : IteratorOp {
  static constexpr auto signature =
      "stateful IteratorGetNextAsOptional(iterator: resource) -> (optional: variant); "
      "output_types: list(type) >= 1; output_shapes: list(shape) >= 1";
  static constexpr Traits traits = kMayBlock;
  Spec spec = Spec::of(attrs);

  void run(Call& c, const Tensor& iterator) const {
    Element element;
    if (object_in<IteratorState>(iterator).next(c.context(), element)) {
      spec.check(element);
      c.set_output(0, evaluate("OptionalFromValue", std::move(element)));
    } else {
      c.set_output(0, evaluate("OptionalNone", {}));
    }
  }
};

// A string handle is the iterator's container and name, with a line break between them.
struct IteratorToStringHandle : IteratorOp {
  static constexpr auto signature =
      "stateful IteratorToStringHandle(resource_handle: resource) -> (string_handle: string)";

  static void run(Call& c, const Tensor& handle) {
    const auto& iterator = object_in<IteratorState>(handle);
    c.store().find_or_create(iterator.container(), iterator.name(),
                             [&] { return handle.item<Handle>(); });
    *c.out<String>() = fmt::format("{}\n{}", iterator.container(), iterator.name());
  }
};

struct IteratorFromStringHandle : IteratorOp {
  static constexpr auto signature =
      "stateful IteratorFromStringHandle(string_handle: string) -> (resource_handle: resource); "
      "output_types: list(type) >= 0 = []; output_shapes: list(shape) >= 0 = []";

  void run(Call& c, const Tensor& string_handle) const {
    with_rank(string_handle.shape(), 0, "string_handle");
    const std::string_view text = string_handle.item<String>();
    const size_t cut = text.find('\n');
    require(cut != std::string_view::npos, "{:?} is not the string handle of an iterator", text);
    Handle found = c.store().find(text.substr(0, cut), text.substr(cut + 1));
    if (!found) fail(Code::kNotFound, "the Session has no iterator '{}'", text.substr(cut + 1));
    Tensor handle = handle_tensor(kResource, std::move(found));
    const Spec& actual = object_in<IteratorState>(handle).spec();

    Spec wanted{attr<std::vector<DType>>("output_types"), attr<Shapes>("output_shapes")};
    if (wanted.dtypes.empty()) wanted.dtypes = actual.dtypes;
    wanted.shapes.resize(wanted.dtypes.size(), Shape::unknown());
    wanted.check(actual);
    c.set_output(0, std::move(handle));
  }
};

struct IteratorFromStringHandleV2 : IteratorFromStringHandle {
  static constexpr auto signature =
      "stateful IteratorFromStringHandleV2(string_handle: string) -> (resource_handle: resource); "
      "output_types: list(type) >= 0 = []; output_shapes: list(shape) >= 0 = []";
};

}  // namespace

OpTable iterator_ops() {
  return table<Iterator, IteratorV2, OneShotIterator, AnonymousIterator, AnonymousIteratorV2,
               AnonymousIteratorV3, MakeIterator, DeleteIterator, IteratorGetNext,
               IteratorGetNextSync, IteratorGetNextAsOptional, IteratorToStringHandle,
               IteratorFromStringHandle, IteratorFromStringHandleV2>;
}

}  // namespace tailrace::data
