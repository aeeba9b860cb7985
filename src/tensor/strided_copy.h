#pragma once

#include <span>

#include "tensor/tensors.h"

namespace tailrace {

/// Where the elements of a box lie in a tensor: the first one's index, and the step along each of
/// the box's axes. Both count elements. A source's strides may be zero or negative.
struct Layout {
  int64_t offset = 0;
  Ints strides;

  /// All of a row-major tensor.
  static Layout dense(const Shape& shape) { return {0, strides_of(shape)}; }
  /// A row-major tensor of `shape`, read as if it were broadcast to `rank` dimensions.
  static Layout broadcast(const Shape& shape, int rank);
};

/// The one engine behind slicing, transposing, tiling, padding, concatenating and the like: it
/// copies a box of elements of any dtype from one layout to another. Making one merges axes and
/// picks the inner loop; calling it allocates nothing and uses the thread pool for large boxes.
class StridedCopy {
 public:
  StridedCopy(DType dtype, std::span<const int64_t> box, const Layout& from, const Layout& to);

  /// The layouts must lie inside the tensors, and the two regions must not overlap. The shifts are
  /// added to the layouts' offsets.
  void operator()(const Tensor& from, Tensor& to, int64_t from_shift = 0,
                  int64_t to_shift = 0) const;

  /// One loop of the copy. The steps count bytes.
  struct Axis {
    int64_t count = 1;
    int64_t from = 0;
    int64_t to = 0;
  };
  /// Runs the two innermost loops.
  using Plane = void (*)(const char* from, char* to, Axis rows, Axis columns);

 private:
  void run(size_t axis, const char* from, char* to, int64_t split_count) const;

  DType dtype_;
  int64_t element_size_;
  int64_t from_offset_;
  int64_t to_offset_;
  std::vector<Axis> axes_;  // Outermost first. At least two, or none for an empty box.
  Plane plane_ = nullptr;
  size_t split_axis_ = 0;  // The axis that threads share.
  int64_t cycles_ = 0;
};

/// The copy that puts axis `permutation[i]` of a tensor of `shape` at axis i.
StridedCopy transposition(DType dtype, const Shape& shape, std::span<const int64_t> permutation);
Shape permuted(const Shape& shape, std::span<const int64_t> permutation);

// Whole operations, for code that is not worth staging. They check their arguments, and may return
// a view of their input.

Tensor transposed(const Tensor& tensor, const Ints& permutation);
Tensor broadcast_to(const Tensor& tensor, const Shape& shape);
Tensor sliced(const Tensor& tensor, const Ints& begin, const Shape& size);
/// `parts` is not empty.
Tensor concatenated(std::span<const Tensor> parts, int axis);
/// Tensors of `dtype` and shape `each`, along a new first axis.
Tensor stacked(std::span<const Tensor> parts, DType dtype, const Shape& each);

}  // namespace tailrace
