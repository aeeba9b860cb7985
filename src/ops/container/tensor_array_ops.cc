// The TensorArray ops. Their `flow` is a float that orders them and carries their gradients.

#include <atomic>

#include "graph/op.h"
#include "ops/container/tensor_array.h"
#include "tensor/strided_copy.h"

namespace tailrace {
namespace {

void give_flow(Call& c, int input, int output = 0) { c.set_output(output, c.take_input(input)); }

// The array of gradients that goes with a node's array, and ops of the node's version on it.
class GradientArray {
 public:
  /// It is looked up once `flow` has a value.
  GradientArray(Backprop& b, Value flow)
      : suffix_(b.x().dtype() == kResource ? "V3"
                : b.x().fact().is_ref      ? ""
                                           : "V2"),
        handle_(op(named("Grad"), {b.x(), flow}, {{"source", b.source()}})) {}

  std::string named(std::string_view action) const {
    return fmt::format("TensorArray{}{}", action, suffix_);
  }
  Value handle() const { return handle_; }

 private:
  std::string_view suffix_;
  Value handle_;
};

// TensorFlow does not call the versions whose handle is a pair of strings stateful, but they are.
struct ArrayOp : Op {
  static constexpr Traits traits = kNeverFolded;

  static Grads gradient() { return {}; }
};

struct TensorArrayV3 : ArrayOp {
  static constexpr auto signature =
      "stateful TensorArrayV3(size: int32) -> (handle: resource, flow: float32); dtype: type; "
      "element_shape: shape = {unknown_rank: true}; dynamic_size: bool = false; clear_after_read: "
      "bool = true; identical_element_shapes: bool = false; tensor_array_name: string = ''";
  TensorArrayState::Options options{
      .dtype = attr<DType>("dtype"),
      .element_shape = attr<Shape>("element_shape"),
      .grows = attr<bool>("dynamic_size"),
      .clears_after_read = attr<bool>("clear_after_read"),
      .has_identical_shapes = attr<bool>("identical_element_shapes", false)};

  std::vector<Fact> shape(const Fact& size) const {
    check_scalar(size, "size");
    Fact handle = holder_of(options.element_shape, options.dtype);
    handle.shape = {2};
    return {handle, Fact(Shape())};
  }
  void run(Call& c, const Tensor& size) const {
    static std::atomic<uint64_t> serial;
    std::string name(c.site().node_name());
    if (c.site().dtype() == kString) name += fmt::format("_{}", serial++);
    give_array(c, std::make_shared<TensorArrayState>(std::move(name), options, to_int(size)));
    if (c.num_outputs() > 1) *c.out<float>(1) = 0;
  }
};

struct TensorArrayGradV3 : ArrayOp {
  static constexpr auto signature =
      "stateful TensorArrayGradV3(handle: resource, flow_in: float32) -> (grad_handle: resource, "
      "flow_out: float32); source: string";
  std::string source = attr<std::string>("source");

  static std::vector<Fact> shape(const Fact& array, const Fact& flow, const Fact* leading) {
    const Fact element = array.content();
    Fact handle =
        holder_of((leading ? leading->as_shape() : Shape()) + element.shape, element.dtype);
    handle.shape = {2};
    return {handle, Fact(with_rank(flow.shape, 0, "flow_in"))};
  }
  void run(Call& c) const {
    const Shape leading = c.inputs().size() > 2 ? c.site().input(2).as_shape() : Shape();
    give_array(c, OpenArray(c)->gradients(source, leading));
    if (c.num_outputs() > 1) give_flow(c, 1, 1);
  }
};

struct TensorArraySizeV3 : ArrayOp {
  static constexpr auto signature =
      "stateful TensorArraySizeV3(handle: resource, flow_in: float32) -> (size: int32)";

  static Shape shape() { return {}; }
  static void run(Call& c) { *c.out<int32_t>() = static_cast<int32_t>(OpenArray(c)->size()); }
};

struct TensorArrayCloseV3 : ArrayOp {
  static constexpr auto signature = "stateful TensorArrayCloseV3(handle: resource) -> ()";

  static void run(Call& c) { OpenArray(c)->close(); }
};

struct TensorArrayReadV3 : ArrayOp {
  static constexpr auto signature =
      "stateful TensorArrayReadV3(handle: resource, index: int32, flow_in: float32) -> (value: "
      "dtype); dtype: type";

  static Shape shape(const Fact& array, const Fact& index, const Fact& flow) {
    check_scalar(index, "index");
    check_scalar(flow, "flow_in");
    return array.content().shape;
  }
  static void run(Call& c) {
    const OpenArray array(c);
    array->expect(c.site().dtype());
    c.set_output(0, array->read(*c.in<int32_t>(1)));
  }
  static Grads gradient(Backprop& b) {
    const GradientArray g(b, b.x(2));
    return {{}, {}, op(g.named("Write"), {g.handle(), b.x(1), b.dy(), b.x(2)})};
  }
};

struct TensorArrayWriteV3 : ArrayOp {
  static constexpr auto signature =
      "stateful TensorArrayWriteV3(handle: resource, index: int32, value: T, flow_in: float32) -> "
      "(flow_out: float32); T: type";

  static Shape shape(const Fact& array, const Fact& index, const Fact& value, const Fact& flow) {
    check_scalar(index, "index");
    merge(array.content().shape, value.shape, "the shapes of the array's elements and the new one");
    return with_rank(flow.shape, 0, "flow_in");
  }
  static void run(Call& c) {
    OpenArray(c)->write(*c.in<int32_t>(1), c.take_input(2));
    give_flow(c, 3);
  }
  // The array may have grown by this write, so its gradients are made after it.
  static Grads gradient(Backprop& b) {
    const GradientArray g(b, b.y());
    return {{},
            {},
            op(g.named("Read"), {g.handle(), b.x(1), b.dy()}, {{"dtype", b.x(2).dtype()}}),
            b.dy()};
  }
};

struct TensorArrayGatherV3 : ArrayOp {
  static constexpr auto signature =
      "stateful TensorArrayGatherV3(handle: resource, indices: int32, flow_in: float32) -> (value: "
      "dtype); dtype: type; element_shape: shape = {unknown_rank: true}";
  Shape declared = attr<Shape>("element_shape");

  Shape stacked_shape(const Fact& array, int64_t count) const {
    return Shape{count} + merge(array.content().shape, declared,
                                "the array's element shape and the one asked for");
  }
  Shape shape(const Fact& array, const Fact& indices, const Fact& flow) const {
    check_scalar(flow, "flow_in");
    return stacked_shape(array, length_of(indices, "indices"));
  }
  // With no indices, all elements.
  void gather(Call& c, const Tensor* indices) const {
    const OpenArray array(c);
    array->expect(c.site().dtype());
    array->refine(declared);
    const int64_t count = indices != nullptr ? indices->size() : array->size();
    check_count(count);
    if (count == 0) {
      if (!declared.is_known()) {
        fail(Code::kUnimplemented,
             "gathering no elements needs a fully known element_shape, not {}", declared);
      }
      c.allocate(0, Shape{0} + declared);
    }
    Shape each;
    Tensor* result = nullptr;
    for (int64_t i = 0; i < count; ++i) {
      const Tensor item = array->read(indices != nullptr ? indices->data<int32_t>()[i] : i);
      if (i == 0) {
        each = merge(declared, item.shape(), "the shape asked for and an element's");
        result = &c.allocate(0, Shape{count} + each);
      }
      require(item.shape() == each, "cannot stack shapes {} and {}", each, item.shape());
      copy_elements(item, 0, *result, i * item.size(), item.size());
    }
  }
  void run(Call& c) const { gather(c, &c.input(1)); }
  static Grads gradient(Backprop& b) {
    const GradientArray g(b, b.x(2));
    return {{}, {}, op(g.named("Scatter"), {g.handle(), b.x(1), b.dy(), b.x(2)})};
  }
};

struct TensorArrayPack : TensorArrayGatherV3 {
  static constexpr auto signature =
      "TensorArrayPack(handle: Ref(string), flow_in: float32) -> (value: dtype); dtype: type; "
      "element_shape: shape = {unknown_rank: true}";

  Shape shape(const Fact& array) const { return stacked_shape(array, kUnknown); }
  void run(Call& c) const { gather(c, nullptr); }
  static Grads gradient(Backprop& b) {
    return {{}, op("TensorArrayUnpack", {GradientArray(b, b.x(1)).handle(), b.dy(), b.x(1)})};
  }
};

struct TensorArrayScatterV3 : ArrayOp {
  static constexpr auto signature =
      "stateful TensorArrayScatterV3(handle: resource, indices: int32, value: T, flow_in: float32) "
      "-> (flow_out: float32); T: type";

  static Shape shape(const Fact& array, const Fact& indices, const Fact& value, const Fact& flow) {
    merge(array.content().shape, scattered_row_shape(value, indices),
          "the shapes of the array's elements and the tensor's rows");
    return with_rank(flow.shape, 0, "flow_in");
  }
  static void run(Call& c, const Tensor& /*handle*/, const Tensor& indices, const Tensor& value) {
    const OpenArray array(c);
    array->expect(value.dtype());
    const Tensor kept = snapshot(value);
    for (int64_t i = 0; i < indices.size(); ++i) {
      array->write(indices.data<int32_t>()[i], row(kept, i));
    }
    give_flow(c, 3);
  }
  static Grads gradient(Backprop& b) {
    const GradientArray g(b, b.y());
    const Attrs like{{"dtype", b.x(2).dtype()}, {"element_shape", subshape(b.x(2).shape(), 1)}};
    return {{}, {}, op(g.named("Gather"), {g.handle(), b.x(1), b.dy()}, like), b.dy()};
  }
};

struct TensorArrayUnpack : ArrayOp {
  static constexpr auto signature =
      "TensorArrayUnpack(handle: Ref(string), value: T, flow_in: float32) -> (flow_out: float32); "
      "T: type";

  static Shape shape(const Fact& /*array*/, const Fact& value, const Fact& flow) {
    with_rank_at_least(value.shape, 1, "value");
    return with_rank(flow.shape, 0, "flow_in");
  }
  static void run(Call& c, const Tensor& /*handle*/, const Tensor& value) {
    const OpenArray array(c);
    array->expect(value.dtype());
    check_count(value.dim(0));
    array->fit(value.dim(0));
    const Tensor kept = snapshot(value);
    for (int64_t i = 0; i < kept.dim(0); ++i) array->write(i, row(kept, i));
    give_flow(c, 2);
  }
  static Grads gradient(Backprop& b) {
    const Attrs like{{"dtype", b.x(1).dtype()}, {"element_shape", subshape(b.x(1).shape(), 1)}};
    return {{}, op("TensorArrayPack", {GradientArray(b, b.y()).handle(), b.dy()}, like), b.dy()};
  }
};

struct TensorArrayConcatV3 : ArrayOp {
  static constexpr auto signature =
      "stateful TensorArrayConcatV3(handle: resource, flow_in: float32) -> (value: dtype, lengths: "
      "int64); dtype: type; element_shape_except0: shape = {unknown_rank: true}";
  Shape row_shape = attr<Shape>("element_shape_except0");

  Shapes shape(const Fact& /*array*/, const Fact& flow) const {
    check_scalar(flow, "flow_in");
    return {Shape{kUnknown} + row_shape, {kUnknown}};
  }
  void run(Call& c) const {
    const OpenArray array(c);
    array->expect(c.site().dtype());
    check_count(array->size());
    std::vector<Tensor> parts;
    Ints lengths;
    for (int64_t i = 0; i < array->size(); ++i) {
      const Shape& part = parts.emplace_back(array->read(i)).shape();
      lengths.push_back(with_rank_at_least(part, 1, "an element to concatenate")[0]);
      check_shape(*array, part, c.site().shape());
    }
    if (parts.empty() && !row_shape.is_known()) {
      fail(Code::kUnimplemented,
           "concatenating no elements needs a fully known element_shape_except0, not {}",
           row_shape);
    }
    c.set_output(
        0, parts.empty() ? Tensor(c.site().dtype(), Shape{0} + row_shape) : concatenated(parts, 0));
    c.set_output(1, from_ints(lengths));
  }
  static Grads gradient(Backprop& b) {
    const GradientArray g(b, b.x(1));
    return {{}, op(g.named("Split"), {g.handle(), b.dy(), b.y(1), b.x(1)})};
  }
};

struct TensorArraySplitV3 : ArrayOp {
  static constexpr auto signature =
      "stateful TensorArraySplitV3(handle: resource, value: T, lengths: int64, flow_in: float32) ->"
      " (flow_out: float32); T: type";

  static Shape shape(const Fact& /*array*/, const Fact& value, const Fact& lengths,
                     const Fact& flow) {
    with_rank_at_least(value.shape, 1, "value");
    length_of(lengths, "lengths");
    return with_rank(flow.shape, 0, "flow_in");
  }
  static void run(Call& c, const Tensor& /*handle*/, const Tensor& value, const Tensor& lengths) {
    const OpenArray array(c);
    array->expect(value.dtype());
    array->fit(lengths.size());
    split_rows(snapshot(value), lengths,
               [&](int64_t i, Tensor part) { array->write(i, std::move(part)); });
    give_flow(c, 3);
  }
  static Grads gradient(Backprop& b) {
    const GradientArray g(b, b.y());
    const Attrs like{{"dtype", b.x(1).dtype()},
                     {"element_shape_except0", subshape(b.x(1).shape(), 1)}};
    return {{}, op(g.named("Concat"), {g.handle(), b.dy()}, like), {}, b.dy()};
  }
};

struct TensorArrayGradWithShape : TensorArrayGradV3 {
  static constexpr auto signature =
      "stateful TensorArrayGradWithShape(handle: resource, flow_in: float32, const "
      "shape_to_prepend: int32) -> (grad_handle: resource, flow_out: float32); source: string";
};

struct TensorArrayV2 : TensorArrayV3 {
  static constexpr auto signature =
      "stateful TensorArrayV2(size: int32) -> (handle: string); dtype: type; element_shape: shape ="
      " {unknown_rank: true}; dynamic_size: bool = false; clear_after_read: bool = true; "
      "tensor_array_name: string = ''";
};

struct TensorArray : TensorArrayV3 {
  static constexpr auto signature =
      "stateful TensorArray(size: int32) -> (handle: Ref(string)); dtype: type; dynamic_size: bool "
      "= false; clear_after_read: bool = true; tensor_array_name: string = ''; element_shape: shape"
      " = {unknown_rank: true}";
};

struct TensorArrayGradV2 : TensorArrayGradV3 {
  static constexpr auto signature =
      "stateful TensorArrayGradV2(handle: string, flow_in: float32) -> (grad_handle: string); "
      "source: string";
};

struct TensorArrayGrad : TensorArrayGradV3 {
  static constexpr auto signature =
      "stateful TensorArrayGrad(handle: string, flow_in: float32) -> (grad_handle: Ref(string)); "
      "source: string";
};

struct TensorArraySizeV2 : TensorArraySizeV3 {
  static constexpr auto signature =
      "TensorArraySizeV2(handle: string, flow_in: float32) -> (size: int32)";
};

struct TensorArraySize : TensorArraySizeV3 {
  static constexpr auto signature =
      "TensorArraySize(handle: Ref(string), flow_in: float32) -> (size: int32)";
};

struct TensorArrayCloseV2 : TensorArrayCloseV3 {
  static constexpr auto signature = "TensorArrayCloseV2(handle: string) -> ()";
};

struct TensorArrayClose : TensorArrayCloseV3 {
  static constexpr auto signature = "TensorArrayClose(handle: Ref(string)) -> ()";
};

struct TensorArrayReadV2 : TensorArrayReadV3 {
  static constexpr auto signature =
      "TensorArrayReadV2(handle: string, index: int32, flow_in: float32) -> (value: dtype); dtype: "
      "type";
};

struct TensorArrayRead : TensorArrayReadV3 {
  static constexpr auto signature =
      "TensorArrayRead(handle: Ref(string), index: int32, flow_in: float32) -> (value: dtype); "
      "dtype: type";
};

struct TensorArrayWriteV2 : TensorArrayWriteV3 {
  static constexpr auto signature =
      "TensorArrayWriteV2(handle: string, index: int32, value: T, flow_in: float32) -> (flow_out: "
      "float32); T: type";
};

struct TensorArrayWrite : TensorArrayWriteV3 {
  static constexpr auto signature =
      "TensorArrayWrite(handle: Ref(string), index: int32, value: T, flow_in: float32) -> "
      "(flow_out: float32); T: type";
};

struct TensorArrayGatherV2 : TensorArrayGatherV3 {
  static constexpr auto signature =
      "TensorArrayGatherV2(handle: string, indices: int32, flow_in: float32) -> (value: dtype); "
      "dtype: type; element_shape: shape = {unknown_rank: true}";
};

struct TensorArrayGather : TensorArrayGatherV3 {
  static constexpr auto signature =
      "TensorArrayGather(handle: Ref(string), indices: int32, flow_in: float32) -> (value: dtype); "
      "dtype: type; element_shape: shape = {unknown_rank: true}";
};

struct TensorArrayScatterV2 : TensorArrayScatterV3 {
  static constexpr auto signature =
      "TensorArrayScatterV2(handle: string, indices: int32, value: T, flow_in: float32) -> "
      "(flow_out: float32); T: type";
};

struct TensorArrayScatter : TensorArrayScatterV3 {
  static constexpr auto signature =
      "TensorArrayScatter(handle: Ref(string), indices: int32, value: T, flow_in: float32) -> "
      "(flow_out: float32); T: type";
};

struct TensorArrayConcatV2 : TensorArrayConcatV3 {
  static constexpr auto signature =
      "TensorArrayConcatV2(handle: string, flow_in: float32) -> (value: dtype, lengths: int64); "
      "dtype: type; element_shape_except0: shape = {unknown_rank: true}";
};

struct TensorArrayConcat : TensorArrayConcatV3 {
  static constexpr auto signature =
      "TensorArrayConcat(handle: Ref(string), flow_in: float32) -> (value: dtype, lengths: int64); "
      "dtype: type; element_shape_except0: shape = {unknown_rank: true}";
};

struct TensorArraySplitV2 : TensorArraySplitV3 {
  static constexpr auto signature =
      "TensorArraySplitV2(handle: string, value: T, lengths: int64, flow_in: float32) -> (flow_out:"
      " float32); T: type";
};

struct TensorArraySplit : TensorArraySplitV3 {
  static constexpr auto signature =
      "TensorArraySplit(handle: Ref(string), value: T, lengths: int64, flow_in: float32) -> "
      "(flow_out: float32); T: type";
};

}  // namespace

OpTable tensor_array_ops() {
  return table<TensorArray, TensorArrayClose, TensorArrayCloseV2, TensorArrayCloseV3,
               TensorArrayConcat, TensorArrayConcatV2, TensorArrayConcatV3, TensorArrayGather,
               TensorArrayGatherV2, TensorArrayGatherV3, TensorArrayGrad, TensorArrayGradV2,
               TensorArrayGradV3, TensorArrayGradWithShape, TensorArrayPack, TensorArrayRead,
               TensorArrayReadV2, TensorArrayReadV3, TensorArrayScatter, TensorArrayScatterV2,
               TensorArrayScatterV3, TensorArraySize, TensorArraySizeV2, TensorArraySizeV3,
               TensorArraySplit, TensorArraySplitV2, TensorArraySplitV3, TensorArrayUnpack,
               TensorArrayV2, TensorArrayV3, TensorArrayWrite, TensorArrayWriteV2,
               TensorArrayWriteV3>;
}

}  // namespace tailrace
