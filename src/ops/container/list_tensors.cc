// Turning tensors into lists and back. A list's elements are views of the tensor that it came from.

#include "base/arithmetic.h"
#include "graph/op.h"
#include "ops/container/list.h"
#include "ops/formulas.h"

namespace tailrace {
namespace {

constexpr auto kRowShapes = "the list's element shape and that of the tensor's rows";

Shape stated_element_shape(const Call& c) { return c.site().output(0).content().shape; }

// Like shape_of(x)[1:], but known to shape inference even where the first dimension is not.
Value row_shape_of(Value x) {
  const Shape each = subshape(x.shape(), 1);
  return each.is_known() ? constant(from_ints(each.dims(), kInt32)) : dims_of(x, 1);
}

void stack_items(Call& c, const TensorList& list, int64_t count,
                 FunctionRef<const Tensor&(int64_t)> item) {
  list.expect(c.site().dtype());
  check_count(count);
  Shape each = merge(list.element_shape(), subshape(c.site().shape(), 1),
                     "the list's element shape and the one asked for");
  for (int64_t i = 0; i < count && !each.is_known(); ++i) {
    if (item(i)) each = merge(each, item(i).shape(), "the shapes of the list's elements");
  }
  require(each.is_known(), "no element has been set, and their shape {} is not fully known", each);
  Tensor& result = c.allocate(0, Shape{count} + each);
  const int64_t size = each.elements();
  for (int64_t i = 0; i < count; ++i) {
    const Tensor& part = item(i);
    if (part && part.shape() != each) invalid("cannot stack shapes {} and {}", each, part.shape());
    place(part, size, result, i * size);
  }
}

void scatter_rows(TensorList& list, const Tensor& tensor, const Tensor& indices, bool grows) {
  list.expect(tensor.dtype());
  const Tensor kept = snapshot(tensor);
  for (int64_t i = 0; i < indices.size(); ++i) {
    const int64_t index = indices.data<int32_t>()[i];
    if (grows && index >= list.size()) list.resize(index + 1);
    list.set(index, row(kept, i));
  }
}

struct ListOp : Op {
  DType dtype = attr<DType>("element_dtype");
};

struct TensorListFromTensor : ListOp {
  static constexpr auto signature =
      "TensorListFromTensor(tensor: element_dtype, const element_shape: shape_type) -> "
      "(output_handle: variant); element_dtype: type; shape_type: type in [int32, int64]";

  Fact shape(const Fact& tensor, const Fact& element_shape) const {
    const Shape each = element_shape.as_partial_shape();
    merge(each, subshape(with_rank_at_least(tensor.shape, 1, "tensor"), 1), kRowShapes);
    return holder_of(each, dtype);
  }
  void run(Call& c, const Tensor& tensor) const {
    check_count(tensor.dim(0));
    const Tensor kept = snapshot(tensor);
    auto list = std::make_shared<TensorList>(dtype, stated_element_shape(c), kept.dim(0));
    for (int64_t i = 0; i < list->size(); ++i) list->set(i, row(kept, i));
    c.set_output(0, handle_tensor(kVariant, std::move(list)));
  }
  Grads gradient(Backprop& b) const {
    return {op("TensorListStack", {b.dy(), row_shape_of(b.x())},
               {{"element_dtype", dtype}, {"num_elements", b.x().shape()[0]}})};
  }
};

struct TensorListStack : ListOp {
  static constexpr auto signature =
      "TensorListStack(input_handle: variant, const element_shape: int32) -> "
      "(tensor: element_dtype); element_dtype: type; num_elements: int = -1";
  int64_t count = attr<int64_t>("num_elements");

  Shape shape(const Fact& list, const Fact& hint) const {
    return Shape{count} + element_shape_in(list, dtype, hint);
  }
  void run(Call& c, const Tensor& handle) const {
    const TensorList& list = list_in(handle);
    require(count == kUnknown || count == list.size(),
            "expected a list of {} tensors, but it has {}", count, list.size());
    stack_items(c, list, list.size(), [&](int64_t i) -> const Tensor& { return list.at(i); });
  }
  static Grads gradient(Backprop& b) {
    return {op("TensorListFromTensor", {b.dy(), row_shape_of(b.dy())})};
  }
};

struct TensorListGather : ListOp {
  static constexpr auto signature =
      "TensorListGather(input_handle: variant, indices: int32, const element_shape: int32) -> "
      "(values: element_dtype); element_dtype: type";

  Shape shape(const Fact& list, const Fact& indices, const Fact& hint) const {
    return Shape{indices.shape.elements()} + element_shape_in(list, dtype, hint);
  }
  static void run(Call& c, const Tensor& handle, const Tensor& indices) {
    const TensorList& list = list_in(handle);
    stack_items(c, list, indices.size(),
                [&](int64_t i) -> const Tensor& { return list.at(indices.data<int32_t>()[i]); });
  }
  Grads gradient(Backprop& b) const {
    Value rows = b.dy();
    Value indices = b.x(1);
    // An item that was taken several times gets the sum. Nested lists have no segment sum.
    if (dtype != kVariant) {
      const Values distinct = multi_op("Unique", {indices});
      indices = distinct[0];
      rows = op("UnsortedSegmentSum", {rows, distinct[1], dim_of(indices, 0)});
    }
    return {op("TensorListScatterIntoExistingList", {blank_like(b.x(), dtype), rows, indices})};
  }
};

struct TensorListScatter : ListOp {
  static constexpr auto signature =
      "TensorListScatter(tensor: element_dtype, indices: int32, const element_shape: shape_type) "
      "-> (output_handle: variant); element_dtype: type; shape_type: type in [int32, int64]";

  Fact shape(const Fact& tensor, const Fact& indices, const Fact& element_shape,
             const Fact* count) const {
    if (count != nullptr) check_scalar(*count, "num_elements");
    const Shape each = element_shape.as_partial_shape();
    merge(each, scattered_row_shape(tensor, indices), kRowShapes);
    return holder_of(each, dtype);
  }
  void run(Call& c, const Tensor& tensor, const Tensor& indices, const Tensor& /*element_shape*/,
           const Tensor* count) const {
    const int64_t size = count != nullptr ? to_int(*count) : kUnknown;
    auto list =
        std::make_shared<TensorList>(dtype, stated_element_shape(c), size == kUnknown ? 0 : size);
    scatter_rows(*list, tensor, indices, size == kUnknown);
    c.set_output(0, handle_tensor(kVariant, std::move(list)));
  }
  Grads gradient(Backprop& b) const {
    return {
        op("TensorListGather", {b.dy(), b.x(1), row_shape_of(b.x())}, {{"element_dtype", dtype}})};
  }
};

struct TensorListScatterV2 : TensorListScatter {
  static constexpr auto signature =
      "TensorListScatterV2(tensor: element_dtype, indices: int32, const element_shape: shape_type, "
      "num_elements: int32) -> (output_handle: variant); element_dtype: type; "
      "shape_type: type in [int32, int64]";
};

struct TensorListScatterIntoExistingList : ListOp {
  static constexpr auto signature =
      "TensorListScatterIntoExistingList(input_handle: variant, tensor: element_dtype, "
      "indices: int32) -> (output_handle: variant); element_dtype: type";

  Fact shape(const Fact& list, const Fact& tensor, const Fact& indices) const {
    const Shape each = element_shape_in(list, dtype);
    merge(each, scattered_row_shape(tensor, indices), kRowShapes);
    return holder_of(each, dtype);
  }
  static void run(Call& c) {
    scatter_rows(changed_input<TensorList>(c), c.input(1), c.input(2), true);
  }
  Grads gradient(Backprop& b) const {
    const Value taken =
        op("TensorListGather", {b.dy(), b.x(2), row_shape_of(b.x(1))}, {{"element_dtype", dtype}});
    const Value rest = op("TensorListScatterIntoExistingList", {b.dy(), zeros_like(taken), b.x(2)});
    return {op("TensorListResize", {rest, op("TensorListLength", {b.x()})}), taken};
  }
};

struct TensorListSplit : ListOp {
  static constexpr auto signature =
      "TensorListSplit(tensor: element_dtype, const element_shape: shape_type, lengths: int64) -> "
      "(output_handle: variant); element_dtype: type; shape_type: type in [int32, int64]";

  Fact shape(const Fact& tensor, const Fact& element_shape, const Fact& lengths) const {
    length_of(lengths, "lengths");
    const Shape each = element_shape.as_partial_shape();
    merge(each, with_dim(with_rank_at_least(tensor.shape, 1, "tensor"), 0, kUnknown),
          "the list's element shape and that of the tensor's parts");
    return holder_of(each, dtype);
  }
  void run(Call& c, const Tensor& tensor, const Tensor& /*element_shape*/,
           const Tensor& lengths) const {
    auto list = std::make_shared<TensorList>(dtype, stated_element_shape(c), lengths.size());
    split_rows(snapshot(tensor), lengths,
               [&](int64_t i, Tensor part) { list->set(i, std::move(part)); });
    c.set_output(0, handle_tensor(kVariant, std::move(list)));
  }
  Grads gradient(Backprop& b) const {
    const Value each = concat({constant(from_ints(Ints{kUnknown}, kInt32)), row_shape_of(b.x())});
    return {op("TensorListConcatV2", {b.dy(), each, b.x(2)}, {{"element_dtype", dtype}})};
  }
};

struct TensorListConcat : ListOp {
  static constexpr auto signature =
      "TensorListConcat(input_handle: variant) -> (tensor: element_dtype, lengths: int64); "
      "element_dtype: type; element_shape: shape = {unknown_rank: true}";
  Shape declared = attr<Shape>("element_shape", Shape::unknown());

  Shape asked(const Fact* hint) const {
    return with_rank_at_least(hint != nullptr ? hint->as_partial_shape() : declared, 1,
                              "an element to concatenate");
  }
  Shapes shape(const Fact& list, const Fact* hint) const {
    const Shape each = merge(element_shape_in(list, dtype), asked(hint),
                             "the list's element shape and the one asked for");
    return {with_dim(with_rank_at_least(each, 1, "an element to concatenate"), 0, kUnknown),
            {kUnknown}};
  }

  // An unset element takes its length from the element shape, or else from `leading_dims`.
  void run(Call& c, const Tensor& handle, const Tensor* hint, const Tensor* leading_dims) const {
    const TensorList& list = list_in(handle);
    list.expect(dtype);
    check_count(list.size());
    const Shape each = merge(list.element_shape(), asked(hint ? &c.site().input(1) : nullptr),
                             "the list's element shape and the one asked for");
    Shape whole = with_dim(with_rank_at_least(each, 1, "an element to concatenate"), 0, kUnknown);
    int64_t usual_length = each[0];
    const bool learns_length = usual_length == kUnknown && !subshape(each, 1).is_known();
    bool is_first = true;
    for (int64_t i = 0; i < list.size(); ++i) {
      if (!list.at(i)) continue;
      const Shape& part = with_rank_at_least(list.at(i).shape(), 1, "an element to concatenate");
      whole = merge(whole, with_dim(part, 0, kUnknown), "the shapes of the list's elements");
      if (learns_length) {
        usual_length =
            std::exchange(is_first, false) || usual_length == part[0] ? part[0] : kUnknown;
      }
    }
    require(subshape(whole, 1).is_known(),
            "no element has been set, and their shape {} is not fully known", each);

    auto* lengths = c.allocate(1, {list.size()}).data<int64_t>();
    int64_t total = 0;
    for (int64_t i = 0; i < list.size(); ++i) {
      lengths[i] = list.at(i) ? list.at(i).dim(0) : usual_length;
      if (lengths[i] == kUnknown && leading_dims != nullptr && i < leading_dims->size()) {
        lengths[i] = leading_dims->data<int64_t>()[i];
      }
      require(lengths[i] >= 0, "element {} has not been set, and its length is not known", i);
      total = checked_add(total, lengths[i]);
    }
    Tensor& result = c.allocate(0, with_dim(whole, 0, total));
    const int64_t row_size = product(result.shape(), 1);
    for (int64_t i = 0, offset = 0; i < list.size(); offset += lengths[i++] * row_size) {
      place(list.at(i), lengths[i] * row_size, result, offset);
    }
  }
  static Grads gradient(Backprop& b) {
    return {op("TensorListSplit", {b.dy(), element_shape_of(b.x()), b.y(1)})};
  }
};

struct TensorListConcatV2 : TensorListConcat {
  static constexpr auto signature =
      "TensorListConcatV2(input_handle: variant, const element_shape: shape_type, "
      "leading_dims: int64) -> (tensor: element_dtype, lengths: int64); element_dtype: type; "
      "shape_type: type in [int32, int64]";
};

}  // namespace

OpTable list_tensor_ops() {
  return table<TensorListFromTensor, TensorListStack, TensorListGather, TensorListScatter,
               TensorListScatterV2, TensorListScatterIntoExistingList, TensorListSplit,
               TensorListConcat, TensorListConcatV2>;
}

}  // namespace tailrace
