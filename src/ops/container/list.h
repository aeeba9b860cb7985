#pragma once

#include "graph/formula.h"
#include "ops/container/slots.h"
#include "ops/container/variant.h"

namespace tailrace {

/// The value of the TensorList ops. An element that has not been set is null, and reads as zeros.
class TensorList final : public Composite {
 public:
  static constexpr auto kKind = "a tensor list";
  static constexpr int64_t kUnlimited = -1;

  TensorList(DType dtype, Shape element_shape, int64_t size, int64_t capacity = kUnlimited);

  std::string describe() const override { return kKind; }
  Handle zeros_like() const override;
  int64_t weight() const override { return std::ssize(items_.stored()); }
  std::shared_ptr<Summable> copy() const override { return std::make_shared<TensorList>(*this); }
  void add(const Summable& other) override;

  DType dtype() const { return dtype_; }
  /// Admits every element.
  const Shape& element_shape() const { return element_shape_; }
  int64_t size() const { return items_.size(); }
  void expect(DType dtype) const { check_dtype(*this, dtype_, dtype); }

  /// These check the index, and the item's dtype and shape.
  const Tensor& at(int64_t index) const;
  void set(int64_t index, Tensor item);
  void push_back(Tensor item);
  Tensor pop_back();
  void resize(int64_t size);

  /// `hint` merged with element_shape() and, if that leaves it partial, with an element's shape.
  Shape shape_of_unset(const Shape& hint) const;

 private:
  void check_index(int64_t index) const;

  DType dtype_;
  Shape element_shape_;
  int64_t capacity_;
  Slots<Tensor> items_;
};

inline const TensorList& list_in(const Tensor& handle) { return object_in<TensorList>(handle); }

// For shape rules.

/// What is known of the elements of a list that an op takes to hold `dtype`.
Shape element_shape_in(const Fact& list, DType dtype);
/// The same, together with what an `element_shape` input says.
Shape element_shape_in(const Fact& list, DType dtype, const Fact& hint);

// For gradient rules.

Value element_shape_of(Value list);
/// A list like `list` in which nothing is set.
Value blank_like(Value list, DType dtype);

}  // namespace tailrace
