#include "ops/container/list.h"

namespace tailrace {

TensorList::TensorList(DType dtype, Shape element_shape, int64_t size, int64_t capacity)
    : dtype_(dtype), element_shape_(std::move(element_shape)), capacity_(capacity) {
  resize(size);
}

Handle TensorList::zeros_like() const {
  auto result = std::make_shared<TensorList>(dtype_, element_shape_, size());
  int64_t index = items_.first_stored();
  Tensor zeros;
  for (const Tensor& item : items_.stored()) {
    if (item) {
      if (!zeros || zeros.shape() != item.shape() || dtype_ == kVariant) zeros = zeros_for(item);
      result->set(index, zeros);
    }
    ++index;
  }
  return result;
}

void TensorList::add(const Summable& other) {
  const auto& list = same_kind<TensorList>(other);
  expect(list.dtype_);
  require(size() == list.size(), "cannot add lists of {} and {} tensors", size(), list.size());
  element_shape_ = merge(element_shape_, list.element_shape_, "the lists' element shapes");
  int64_t index = list.items_.first_stored();
  for (const Tensor& item : list.items_.stored()) {
    if (item) {
      Tensor& ours = items_.touch(index);
      if (ours) accumulate(ours, item);
      set(index, ours ? ours : item);
    }
    ++index;
  }
}

void TensorList::check_index(int64_t index) const {
  require(index >= 0 && index < size(), "there is no element {} in a list of {}", index, size());
}

const Tensor& TensorList::at(int64_t index) const {
  static const Tensor unset;
  check_index(index);
  const Tensor* item = items_.find(index);
  return item != nullptr ? *item : unset;
}

void TensorList::set(int64_t index, Tensor item) {
  check_index(index);
  expect(item.dtype());
  check_shape(*this, element_shape_, item.shape());
  items_.touch(index) = keep(std::move(item));
}

void TensorList::push_back(Tensor item) {
  require(capacity_ == kUnlimited || size() < capacity_, "the list is full: it takes {} tensors",
          capacity_);
  resize(size() + 1);
  set(size() - 1, std::move(item));
}

Tensor TensorList::pop_back() {
  require(size() > 0, "cannot pop from an empty list");
  const int64_t last = size() - 1;
  Tensor item = items_.find(last) != nullptr ? std::move(items_.touch(last)) : Tensor();
  items_.resize(last);
  return item;
}

void TensorList::resize(int64_t size) {
  require(size >= 0 && size <= std::numeric_limits<int32_t>::max(),
          "a list cannot have {} elements", size);
  items_.resize(size);
}

Shape TensorList::shape_of_unset(const Shape& hint) const {
  Shape shape = merge(element_shape_, hint, "the list's element shape and the one asked for");
  if (shape.is_known()) return shape;
  for (const Tensor& item : items_.stored()) {
    if (item) return merge(shape, item.shape(), "the shapes of the list's elements");
  }
  return shape;
}

Shape element_shape_in(const Fact& list, DType dtype) {
  const Fact element = list.content();
  require(element.dtype == kInvalid || element.dtype == dtype, "the list holds {}, not {}",
          element.dtype, dtype);
  return element.shape;
}

Shape element_shape_in(const Fact& list, DType dtype, const Fact& hint) {
  return merge(element_shape_in(list, dtype), hint.as_partial_shape(),
               "the list's element shape and the one asked for");
}

// Where the shape is known, a loop's gradient need not keep the list of every step.
Value element_shape_of(Value list) {
  const Shape shape = list.fact().content().shape;
  if (shape.is_known()) return constant(from_ints(shape.dims(), kInt32));
  return op("TensorListElementShape", {list}, {{"shape_type", kInt32}});
}

Value blank_like(Value list, DType dtype) {
  return op("TensorListReserve", {element_shape_of(list), op("TensorListLength", {list})},
            {{"element_dtype", dtype}});
}

}  // namespace tailrace
