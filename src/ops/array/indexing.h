#pragma once

#include "ops/array/movement.h"

// Gathering and scattering by index, for tensors and for variables. A "row" here is a run of
// `width` elements, and row i starts at element i * width.

namespace tailrace {

/// Reads indices, and throws unless each is in [0, limit).
void read_rows(const Tensor& indices, int64_t limit, Ints& rows);

/// Reads indices whose last axis holds coordinates along the first axes of `shape`, and returns the
/// width of the rows that they name. One that is out of range throws or, if `tolerant`, becomes -1.
int64_t read_coordinates(const Tensor& indices, const Shape& shape, bool tolerant, Ints& rows);
/// Whether the attribute `bad_indices_policy` asks for that tolerance.
bool tolerates_bad_indices(const Attrs& attrs);

/// Row i of `to` becomes row rows[i] of `from`, or zeros if that is -1. The caller checks bounds.
void gather_rows(const Tensor& from, std::span<const int64_t> rows, int64_t width, Tensor& to);
/// The same into a new tensor, for whole rows of the first axis.
Tensor gathered(const Tensor& from, std::span<const int64_t> rows);

/// Numbers `count` rows of equal width from 0, in the order in which they first occur. Equal rows
/// get the same number, and NaN equals nothing.
Ints identify_rows(const Tensor& tensor, int64_t count);

enum class Combine : uint8_t { kAssign, kAdd, kSubtract, kMultiply, kDivide, kMin, kMax };

/// Combines row i of `updates` into row rows[i] of `target`, in order, skipping those that are -1.
/// `updates` may also be a scalar. The caller checks bounds. If it throws, it has changed nothing.
void scatter_rows(Combine how, const Tensor& updates, std::span<const int64_t> rows, int64_t width,
                  Tensor& target);

/// GatherV2 for one axis and one number of batch dimensions, both of which may be negative.
class Gathering {
 public:
  static Shape shape(const Shape& params, const Shape& indices, int64_t axis, int64_t batch_dims);
  /// `params_shape` is an int32 vector, and `axis` an int32 scalar.
  static Gradient gradient(Value dy, Value params_shape, Value indices, Value axis,
                           int64_t batch_dims);

  /// shape() must have accepted the arguments.
  Gathering(const Shape& params, const Shape& indices, int64_t axis, int64_t batch_dims);
  void operator()(const Tensor& params, const Tensor& indices, Tensor& output);

 private:
  int64_t batches_;
  int64_t outer_;
  int64_t limit_;
  int64_t width_;
  Ints indices_;
  Ints rows_;
};

/// The shape that GatherNd gives, and that the updates of the ScatterNd family have.
Shape gathered_nd_shape(const Shape& params, const Shape& indices);
/// Throws unless the ScatterNd family can take tensors of these shapes.
void check_scatter_nd(const Shape& target, const Shape& indices, const Shape& updates);
/// Checks everything, and then applies the updates to `target()`, which has this shape.
void scatter_nd(Combine how, const Shape& shape, const Tensor& indices, const Tensor& updates,
                bool tolerant, FunctionRef<Tensor&()> target);
/// `params_shape` is an integer vector.
Gradient gather_nd_gradient(Value dy, Value params_shape, Value indices, const Attrs& policy);

}  // namespace tailrace
