#pragma once

#include <memory>
#include <vector>

#include "tensor/dtypes.h"

namespace tailrace {

/// The discrete Fourier transform of one length, any length, in O(n log n). Making one computes its
/// tables; several threads may then use it at once.
class FourierPlan {
 public:
  /// `length` is positive.
  explicit FourierPlan(int64_t length);

  int64_t length() const { return length_; }
  int64_t scratch_size() const;
  /// In place, with the sign exp(-2 pi i jk / n) and no scaling.
  void forward(Complex128* values, Complex128* scratch) const;

 private:
  void convolve_with_chirp(Complex128* values, Complex128* scratch) const;

  int64_t length_;
  std::vector<int> radices_;
  std::vector<Complex128> roots_;  // Of unity, or else the chirp.
  // A length with a large prime factor becomes a convolution, by Bluestein's method.
  std::unique_ptr<FourierPlan> padded_;
  std::vector<Complex128> chirp_spectrum_;
};

}  // namespace tailrace
