#pragma once

#include <array>

#include "base/function_ref.h"
#include "tensor/shapes.h"

namespace tailrace {

/// The walk over a result and up to three operands that are broadcast to it. It cuts the result
/// into runs, along each of which an operand either advances by one element or stands still.
class Broadcast {
 public:
  using Offsets = std::array<int64_t, 3>;
  struct Axis {
    int64_t count = 1;
    Offsets strides = {};
  };

  /// The shapes are known, and the operands broadcast to `result`.
  Broadcast(const Shape& result, std::initializer_list<Shape> operands);

  int64_t size() const { return size_; }
  /// Innermost first, merged where possible. There is at least one.
  const std::vector<Axis>& axes() const { return axes_; }
  /// Each operand's step along a run: 0 or 1.
  const Offsets& steps() const { return axes_[0].strides; }

  /// Calls run(operand offsets, result offset, length) for every run, on several threads.
  void for_each_run(int64_t cycles_each,
                    FunctionRef<void(const Offsets&, int64_t, int64_t)> run) const;

 private:
  int64_t size_;
  std::vector<Axis> axes_;
};

}  // namespace tailrace
