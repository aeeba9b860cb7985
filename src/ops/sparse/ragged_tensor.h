#pragma once

#include "ops/array/indexing.h"

namespace tailrace {

/// Reads where each of some rows starts, and where the last ends, among `items` items. Throws
/// unless the splits rise from 0 to no more than that.
Ints read_splits(const Tensor& splits, int64_t items);

/// Nested rows of varying length. Each level's splits count the rows of the next, and the last
/// level's those of `values`. With no level it is a dense tensor.
struct RaggedTensor {
  /// Checks the splits.
  static RaggedTensor of(Tensors nested_splits, const Tensor& values);
  /// The first levels of a tensor with these outer dimensions.
  static std::vector<Ints> uniform_splits(const Shape& outer);

  int64_t rows() const { return splits.empty() ? values.dim(0) : std::ssize(splits[0]) - 1; }
  /// These of the outermost rows, which must exist.
  RaggedTensor picked(Ints chosen) const;
  /// The outermost level's only row.
  RaggedTensor unwrapped() &&;
  /// Gives all of a call's outputs: the splits of each level, and then the values.
  void output_to(Call& c) const;

  std::vector<Ints> splits;
  Tensor values;
};

}  // namespace tailrace
