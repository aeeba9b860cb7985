#pragma once

#include "ops/array/indexing.h"

// A sparse tensor travels as three: its entries' coordinates, their values and its dense shape.

namespace tailrace {

/// The shape [entries, rank] of the coordinates, from all that the three say of it.
Shape entries_shape(const Fact& indices, const Fact& values, const Fact& dense_shape);
/// The shapes of the three, for any number of entries.
Shapes sparse_shapes(int64_t rank);

using Position = std::span<const int64_t>;
/// Whether `a` comes before `b` in row-major order.
bool precedes(Position a, Position b);

/// A list of positions of one rank.
struct Positions {
  explicit Positions(int64_t their_rank) : rank(their_rank) {}
  /// From an integer matrix.
  explicit Positions(const Tensor& indices);

  Position operator[](int64_t entry) const { return Position(flat).subspan(entry * rank, rank); }
  /// Returns the copy.
  std::span<int64_t> push_back(Position position);
  Positions picked(const Ints& entries) const;
  /// Each position with only these of its coordinates.
  Positions projected(const Ints& axes) const;
  Positions without_last_axis() const;
  /// The entries in row-major order; equal ones keep theirs.
  Ints order() const;
  Tensor tensor() const { return from_ints(flat).reshaped({count, rank}); }

  /// These throw unless each position lies within `dims`, or comes after the one before it.
  void check_inside(const Ints& dims) const;
  void check_ordered() const;

  int64_t rank;
  int64_t count = 0;
  Ints flat;
};

/// The distinct positions of a list, in row-major order.
struct Groups {
  explicit Groups(const Positions& all);

  Ints firsts;    ///< For each group, its first entry.
  Ints group_of;  ///< For each entry.
};

struct SparseTensor {
  /// From inputs number `first` to `first + 2`, whose shapes entries_shape has accepted.
  static SparseTensor from_inputs(const Call& c, int first = 0);
  /// Throws if a dimension is negative.
  static SparseTensor of(const Tensor& indices, const Tensor& values, const Tensor& dense_shape);

  SparseTensor picked(const Ints& entries) const;
  /// Gives the outputs number `first`, `first + step` and, if there is one, `first + 2 * step`.
  void output_to(Call& c, int first = 0, int step = 1) const;

  Positions positions;
  Tensor values;
  Ints dims;
};

}  // namespace tailrace
