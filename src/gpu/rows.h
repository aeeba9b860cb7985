#pragma once

#include "gpu/program.h"

// Gathering and scattering on the device. Nothing is empty, and the host has checked the indices.

namespace tailrace::gpu {

/// As GatherV2, with an axis and a number of batch dimensions that are not negative.
Tensor gathered(const Tensor& params, const Tensor& indices, int axis = 0, int batch_dims = 0);

/// Combines rows into a tensor, in order, so that the sums are the host's.
class Scattering {
 public:
  /// Row i of the updates is for row rows[i] of the target. A negative one is left out.
  explicit Scattering(const Ints& rows);

  bool repeats_a_row() const { return repeats_a_row_; }
  /// Adds the updates times `sign`, or if that is 0, assigns them.
  void operator()(const Tensor& updates, int sign, Tensor& target) const;

 private:
  Tensor moves_;
  bool repeats_a_row_;
};

}  // namespace tailrace::gpu
