#pragma once

#include "tensor/dtypes.h"

namespace tailrace {

/// The content of a variant that can be a gradient, such as a tensor list. AddN and ZerosLike work
/// on these. Both functions make a new object.
class Summable : public Object {
 public:
  static constexpr auto kKind = "a variant that can be summed, such as a tensor list";

  /// Throws INVALID_ARGUMENT if `other` is of another kind or shape.
  virtual Handle plus(const Summable& other) const = 0;
  virtual Handle zeros_like() const = 0;
};

}  // namespace tailrace
