#pragma once

#include "tensor/dtypes.h"

namespace tailrace {

/// The content of a variant that can be a gradient, such as a tensor list. AddN and ZerosLike work
/// on these, and take a null handle for zeros.
class Summable : public Object {
 public:
  static constexpr auto kKind = "a variant that can be summed, such as a tensor list";

  virtual std::shared_ptr<Summable> copy() const = 0;
  virtual Handle zeros_like() const = 0;
  /// In place. Throws INVALID_ARGUMENT if `other` is of another kind or shape.
  virtual void add(const Summable& other) = 0;
  /// Roughly how many tensors it stores, which is what it costs to copy or to add to another.
  virtual int64_t weight() const = 0;
};

}  // namespace tailrace
