#pragma once

#include "graph/op.h"
#include "tensor/strided_copy.h"

// What the ops that rearrange elements share.

namespace tailrace {

/// As to_ints, into a vector that keeps its memory from run to run.
void read_ints(const Tensor& tensor, Ints& into);

/// An element of known_ints that is not known. Unlike kUnknownValue, no known element equals it.
inline constexpr int64_t kGap = std::numeric_limits<int64_t>::min();
/// What is known of the elements of an integer tensor; nothing if not even their number is.
std::optional<Ints> known_ints(const Fact& fact);

/// A box of elements within a tensor.
struct Region {
  /// Whether they follow one another in memory, in order.
  bool is_contiguous() const;

  Shape box;
  Layout layout;
};

/// Makes a region of a tensor an output: as a view where it is contiguous, and else as a copy. A
/// region that only moves from run to run, as in a loop, is not planned again.
class RegionReader {
 public:
  /// `shape` is the output's, and has as many elements as the region.
  void operator()(Call& c, const Tensor& from, const Region& region, const Shape& shape,
                  int output = 0);

 private:
  Region planned_;
  std::optional<StridedCopy> copy_;
};

/// The kernel whose output is a region of the first input.
Kernel region_kernel(Region region);
/// The kernel that fills its output by these copies from the first input.
Kernel copying_kernel(std::vector<StridedCopy> copies);

/// The output, holding the elements of the first input: in its very memory, if no one else needs
/// it.
Tensor& output_from_first_input(Call& c);

/// The vector of these scalars.
Value pack(const Values& scalars);
/// vector[begin:end] and vector[begin:], for int32 scalars that a run computes.
Value part_of(Value vector, Value begin, Value end);
Value rest_of(Value vector, Value begin);
/// Column 0 or 1 of a matrix of paddings, as int32.
Value column_of(Value matrix, int column);

}  // namespace tailrace
