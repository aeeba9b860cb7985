#pragma once

#include "ops/array/movement.h"

namespace tailrace {

/// Applies NumPy's slicing, as the StridedSlice family of ops spells it, to one shape. The bounds
/// are read on each run, since in a loop they change on every one.
class Slicing {
 public:
  /// Takes the five masks from `attrs`.
  explicit Slicing(const Attrs& attrs);

  /// What is known of the slice's shape.
  Shape infer(const Shape& input, const Fact& begin, const Fact& end, const Fact& strides);
  /// Sets shape() and region(), from a call's inputs 1 to 3.
  void locate(const Shape& input, const Call& c);
  /// Copies `value`, broadcast to shape(), over the region of `target`.
  void write(const Tensor& value, Tensor& target) const;

  const Shape& shape() const { return shape_; }
  const Region& region() const { return region_; }

 private:
  void resolve(const Shape& input);
  void take(const Shape& input, int entry);
  void keep(int64_t first, int64_t count, int64_t stride);

  uint64_t begin_mask_;
  uint64_t end_mask_;
  uint64_t ellipsis_mask_;
  uint64_t new_axis_mask_;
  uint64_t shrink_mask_;
  Ints begin_;
  Ints end_;
  Ints strides_;
  Ints firsts_;  // For each axis of the input.
  Shape shape_;
  Region region_;
};

}  // namespace tailrace
