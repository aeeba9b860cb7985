#include "ops/math/folds.h"

namespace tailrace {

Tensor extreme_of(DType dtype, bool highest) {
  if (dtype == kBool) return Tensor::scalar(highest);
  if (kHalves.has(dtype)) {
    const double largest = dtype == kFloat16 ? 0x1.FFCp15 : 0x1.FEp127;
    return from_double(highest ? largest : -largest, dtype);
  }
  return dispatch < kFloats |
         kIntegers > (storage_dtype(dtype), [&]<class T>() {
           using Limits = std::numeric_limits<T>;
           return Tensor::scalar(highest ? Limits::max() : Limits::lowest()).cast(dtype);
         });
}

Tensor bound_of(DType dtype, bool highest) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  if ((kFloats | kHalves).has(dtype)) return from_double(highest ? kInfinity : -kInfinity, dtype);
  return extreme_of(dtype, highest);
}

}  // namespace tailrace
