#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "tensor/shapes.h"

namespace tailrace {

/// A box inside a tensor, such as one part of a partitioned variable. It lies inside `whole`.
struct SliceSpec {
  /// As a length: all of the axis. Files tell this apart from a length that equals the dimension.
  static constexpr int64_t kAll = -1;

  /// Throws INVALID_ARGUMENT unless the box lies inside the known shape.
  SliceSpec(Shape whole_shape, Ints box_starts, Ints box_lengths);
  static SliceSpec all_of(const Shape& shape);

  /// The shape of the box.
  Shape shape() const;

  Shape whole;
  Ints starts;
  Ints lengths;
};

/// Parses one of an op's "shape_and_slices": "4 6 0,2:-" is the first two rows of a 4 by 6 tensor.
/// The empty string, which means a whole tensor of any shape, gives nothing.
std::optional<SliceSpec> parse_slice_spec(std::string_view text);

/// The key under which checkpoints keep that slice of the tensor `name`. It starts with a NUL.
std::string slice_key(std::string_view name, const SliceSpec& slice);

}  // namespace tailrace
