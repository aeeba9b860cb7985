#pragma once

#include "graph/call.h"

namespace tailrace {

/// The parts of a tensor that have ranges of their own: its slices along an axis, or all of it.
class Channels {
 public:
  /// The `axis` attribute's value for one range that covers the whole tensor.
  static constexpr int64_t kWhole = -1;

  /// For shape rules: checks `min` and `max` against the tensor, and returns their shape.
  static Shape range_shape(const Shape& tensor, int64_t axis, const Shape& min, const Shape& max);

  Channels(const Shape& shape, int64_t axis);

  int64_t count() const { return count_; }
  /// The elements of each.
  int64_t size() const { return size_; }
  /// `tensor` with one channel after another.
  Tensor gathered(const Tensor& tensor) const;
  /// Has `fill` write the call's first output, as `dtype`, in that order.
  void write_output(Call& c, DType dtype, FunctionRef<void(Tensor&)> fill) const;

 private:
  int64_t outer_ = 1;
  int64_t count_ = 1;
  int64_t inner_;
  int64_t size_;
};

}  // namespace tailrace
