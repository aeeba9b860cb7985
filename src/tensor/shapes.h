#pragma once

#include <vector>

#include "base/error.h"
#include "tailrace/shape.h"

// Arithmetic on partly known shapes. Unknown parts stay unknown, and parts that are known to
// disagree throw INVALID_ARGUMENT with `what` in the message.

namespace tailrace {

using Ints = std::vector<int64_t>;
using Shapes = std::vector<Shape>;

int64_t add_dims(int64_t a, int64_t b);
int64_t mul_dims(int64_t a, int64_t b);
/// The better known of two dimensions that must be equal.
int64_t merge_dims(int64_t a, int64_t b, std::string_view what = "dimensions");

/// Whether one tensor could have both shapes.
bool compatible(const Shape& a, const Shape& b);
/// All that is known of a tensor that has both shapes.
Shape merge(const Shape& a, const Shape& b, std::string_view what = "shapes");
/// All that is known of a tensor that has either shape.
Shape relax(const Shape& a, const Shape& b);
/// The shape that both broadcast to, by NumPy's rule.
Shape broadcast(const Shape& a, const Shape& b);

/// `shape`, given that it has this rank.
Shape with_rank(const Shape& shape, int rank, std::string_view what);
const Shape& with_rank_at_least(const Shape& shape, int rank, std::string_view what);
const Shape& with_rank_at_most(const Shape& shape, int rank, std::string_view what);

/// The dimensions [begin, end). Negative bounds count from the end.
Shape subshape(const Shape& shape, int begin, int end = Shape::kMaxRank);
/// The dimensions of `a`, then those of `b`.
Shape operator+(const Shape& a, const Shape& b);
Shape with_dim(Shape shape, int axis, int64_t dim);
Shape without_dim(const Shape& shape, int axis);
/// With a new dimension at `axis`, which lies in [-rank - 1, rank].
Shape with_new_dim(const Shape& shape, int axis, int64_t dim);

/// An axis in [-rank, rank) as one in [0, rank).
int normalize_axis(int64_t axis, int rank);

/// The product of the dimensions [begin, end) of a known shape.
int64_t product(const Shape& shape, int begin, int end = Shape::kMaxRank);
/// The row-major strides of a known shape, in elements.
Ints strides_of(const Shape& shape);

}  // namespace tailrace

template <>
struct fmt::formatter<tailrace::Shape> : tailrace::FormatByToString {};
