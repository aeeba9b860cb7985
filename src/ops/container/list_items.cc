// Making tensor lists, and using them one element at a time.

#include "graph/op.h"
#include "ops/container/list.h"
#include "ops/formulas.h"

namespace tailrace {
namespace {

// The output for an element, which may be unset.
void give_item(Call& c, int output, const TensorList& list, Tensor item) {
  const Shape& wanted = c.site().shape(output);
  if (item) {
    check_shape(list, item.shape(), wanted);
    c.set_output(output, std::move(item));
    return;
  }
  const Shape shape = list.shape_of_unset(wanted);
  require(shape.is_known(), "the element has not been set, and its shape {} is not fully known",
          shape);
  fill_zeros(c.allocate(output, shape));
}

struct ListOp : Op {
  DType dtype = attr<DType>("element_dtype");
};

struct EmptyTensorList : ListOp {
  static constexpr auto signature =
      "EmptyTensorList(const element_shape: shape_type, max_num_elements: int32) -> "
      "(handle: variant); element_dtype: type; shape_type: type in [int32, int64]";

  Fact shape(const Fact& element_shape, const Fact& count) const {
    check_scalar(count, "the number of elements");
    return holder_of(element_shape.as_partial_shape(), dtype);
  }
  void run(Call& c) const {
    c.set_output(0, new_variant<TensorList>(dtype, c.site().output(0).content().shape, 0,
                                            *c.in<int32_t>(1)));
  }
};

struct TensorListReserve : EmptyTensorList {
  static constexpr auto signature =
      "TensorListReserve(const element_shape: shape_type, num_elements: int32) -> "
      "(handle: variant); element_dtype: type; shape_type: type in [int32, int64]";

  void run(Call& c) const {
    c.set_output(
        0, new_variant<TensorList>(dtype, c.site().output(0).content().shape, *c.in<int32_t>(1)));
  }
};

struct TensorListLength : Op {
  static constexpr auto signature = "TensorListLength(input_handle: variant) -> (length: int32)";

  static Shape shape() { return {}; }
  static void run(Call& c, const Tensor& list) {
    *c.out<int32_t>() = static_cast<int32_t>(list_in(list).size());
  }
  static Grads gradient() { return {}; }
};

struct TensorListElementShape : Op {
  static constexpr auto signature =
      "TensorListElementShape(input_handle: variant) -> (element_shape: shape_type); "
      "shape_type: type in [int32, int64]";

  static void run(Call& c, const Tensor& list) {
    const Shape& shape = list_in(list).element_shape();
    const DType dtype = c.site().dtype();
    c.set_output(0, shape.has_rank() ? from_ints(shape.dims(), dtype) : from_double(-1, dtype));
  }
  static Grads gradient() { return {}; }
};

struct TensorListResize : Op {
  static constexpr auto signature =
      "TensorListResize(input_handle: variant, size: int32) -> (output_handle: variant)";

  static Fact shape(const Fact& list, const Fact& size) {
    check_scalar(size, "size");
    return Fact::of_handle({list.content()});
  }
  static void run(Call& c) { changed_input<TensorList>(c).resize(*c.in<int32_t>(1)); }
  static Grads gradient(Backprop& b) {
    return {op("TensorListResize", {b.dy(), op("TensorListLength", {b.x()})})};
  }
};

struct TensorListPushBack : ListOp {
  static constexpr auto signature =
      "TensorListPushBack(input_handle: variant, tensor: element_dtype) -> "
      "(output_handle: variant); element_dtype: type";

  Fact shape(const Fact& list, const Fact& item) const {
    const Shape each = element_shape_in(list, dtype);
    merge(each, item.shape, "the shapes of the list's elements and of the new one");
    return holder_of(each, dtype);
  }
  static void run(Call& c) { changed_input<TensorList>(c).push_back(c.take_input(1)); }
  Grads gradient(Backprop& b) const {
    const Values popped =
        multi_op("TensorListPopBack", {b.dy(), shape_of(b.x(1))}, {{"element_dtype", dtype}});
    return {popped[0], popped[1]};
  }
};

struct TensorListPushBackBatch : ListOp {
  static constexpr auto signature =
      "TensorListPushBackBatch(input_handles: variant, tensor: element_dtype) -> "
      "(output_handles: variant); element_dtype: type";

  Fact shape(const Fact& lists, const Fact& items) const {
    with_rank_at_least(items.shape, 1, "tensor");
    Fact result = holder_of(element_shape_in(lists, dtype), dtype);
    result.shape = {merge_dims(length_of(lists, "input_handles"), items.shape[0],
                               "the numbers of lists and of rows")};
    return result;
  }
  static void run(Call& c) {
    Tensor lists = c.take_input(0);
    if (!Storage::is_exclusive(lists) || Storage::is_volatile(lists)) lists = lists.clone();
    const Tensor items = snapshot(c.input(1));
    for (int64_t i = 0; i < lists.size(); ++i) {
      Handle& handle = lists.data<Handle>()[i];
      const TensorList& list = list_in(row(lists, i));
      if (handle.use_count() != 1) handle = list.copy();
      object_in<TensorList>(row(lists, i)).push_back(row(items, i));
    }
    c.set_output(0, std::move(lists));
  }
  static Grads gradient() { return {}; }
};

struct TensorListPopBack : ListOp {
  static constexpr auto signature =
      "TensorListPopBack(input_handle: variant, const element_shape: int32) -> "
      "(output_handle: variant, tensor: element_dtype); element_dtype: type";

  std::vector<Fact> shape(const Fact& list, const Fact& hint) const {
    return {holder_of(element_shape_in(list, dtype), dtype),
            Fact(element_shape_in(list, dtype, hint))};
  }
  void run(Call& c) const {
    auto& list = changed_input<TensorList>(c);
    list.expect(dtype);
    give_item(c, 1, list, list.pop_back());
  }
  Grads gradient(Backprop& b) const {
    const Value rest = b.incoming(0) ? b.dy(0) : blank_like(b.y(0), dtype);
    return {op("TensorListPushBack", {rest, b.dy(1)})};
  }
};

struct TensorListGetItem : ListOp {
  static constexpr auto signature =
      "TensorListGetItem(input_handle: variant, index: int32, const element_shape: int32) -> "
      "(item: element_dtype); element_dtype: type";

  Shape shape(const Fact& list, const Fact& index, const Fact& hint) const {
    check_scalar(index, "index");
    return element_shape_in(list, dtype, hint);
  }
  void run(Call& c) const {
    const TensorList& list = list_in(c.input(0));
    list.expect(dtype);
    give_item(c, 0, list, list.at(*c.in<int32_t>(1)));
  }
  Grads gradient(Backprop& b) const {
    return {op("TensorListSetItem", {blank_like(b.x(), dtype), b.x(1), b.dy()})};
  }
};

struct TensorListSetItem : TensorListPushBack {
  static constexpr auto signature =
      "TensorListSetItem(input_handle: variant, index: int32, item: element_dtype) -> "
      "(output_handle: variant); element_dtype: type; resize_if_index_out_of_bounds: bool = false";
  bool grows = attr<bool>("resize_if_index_out_of_bounds");

  Fact shape(const Fact& list, const Fact& index, const Fact& item) const {
    check_scalar(index, "index");
    return TensorListPushBack::shape(list, item);
  }
  void run(Call& c) const {
    auto& list = changed_input<TensorList>(c);
    const int64_t index = *c.in<int32_t>(1);
    if (grows && index >= list.size()) list.resize(index + 1);
    list.set(index, c.take_input(2));
  }
  // The read comes first, so that the write is the list's last user and works in place.
  Grads gradient(Backprop& b) const {
    const Value item =
        op("TensorListGetItem", {b.dy(), b.x(1), shape_of(b.x(2))}, {{"element_dtype", dtype}});
    Value rest = op("TensorListSetItem", {b.dy(), b.x(1), zeros_like(item)});
    if (grows) rest = op("TensorListResize", {rest, op("TensorListLength", {b.x()})});
    return {rest, {}, item};
  }
};

struct TensorListConcatLists : ListOp {
  static constexpr auto signature =
      "TensorListConcatLists(input_a: variant, input_b: variant) -> (output: variant); "
      "element_dtype: type";

  Fact shape(const Fact& a, const Fact& b) const {
    Fact result = holder_of(
        merge(element_shape_in(a, dtype), element_shape_in(b, dtype), "the lists' element shapes"),
        dtype);
    result.shape = merge(a.shape, b.shape, "the shapes of the two tensors of lists");
    return result;
  }
  void run(Call& c, const Tensor& a, const Tensor& b) const {
    for (int64_t i = 0; i < a.size(); ++i) {
      auto both = std::make_shared<TensorList>(list_in(row(a.reshaped({a.size()}), i)));
      const TensorList& back = list_in(row(b.reshaped({b.size()}), i));
      both->expect(dtype);
      back.expect(dtype);
      require(both->element_shape() == back.element_shape(),
              "the lists' element shapes differ: {} and {}", both->element_shape(),
              back.element_shape());
      const int64_t offset = both->size();
      check_count(back.size());
      both->resize(offset + back.size());
      for (int64_t j = 0; j < back.size(); ++j) {
        if (back.at(j)) both->set(offset + j, back.at(j));
      }
      c.output().data<Handle>()[i] = std::move(both);
    }
    c.output();
  }
  static Grads gradient() { return {}; }
};

}  // namespace

OpTable list_item_ops() {
  return table<EmptyTensorList, TensorListReserve, TensorListLength, TensorListElementShape,
               TensorListResize, TensorListPushBack, TensorListPushBackBatch, TensorListPopBack,
               TensorListGetItem, TensorListSetItem, TensorListConcatLists>;
}

}  // namespace tailrace
