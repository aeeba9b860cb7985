#include "simd/epilogue.h"

#include "simd/dispatch.h"
#include "simd/ranges.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "simd/epilogue.cc"
#include <hwy/foreach_target.h>

#include "simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tailrace::simd::HWY_NAMESPACE {
namespace {

void clamp_rows(float low, float high, float* y, int64_t rows, int64_t columns, int64_t stride) {
  for (int64_t r = 0; r < rows; ++r, y += stride) {
    for_each_vector(columns, [&](int64_t i, auto access) TAILRACE_LAMBDA {
      access.put(clamp(access.get(y + i), splat(low), splat(high)), y + i);
    });
  }
}

void scale_rows(const float* x, const float* scale, const float* shift, float low, float high,
                float* y, int64_t rows, int64_t columns) {
  for (int64_t r = 0; r < rows; ++r, x += columns, y += columns) {
    for_each_vector(columns, [&](int64_t i, auto access) TAILRACE_LAMBDA {
      const Vec v = hn::MulAdd(access.get(x + i), access.get(scale + i), access.get(shift + i));
      access.put(clamp(v, splat(low), splat(high)), y + i);
    });
  }
}

}  // namespace
}  // namespace tailrace::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tailrace::simd {

using std::int64_t;

void activate(const Activation& activation, float* y, int64_t rows, int64_t columns,
              int64_t stride) {
  if (stride == columns) {
    columns *= rows;
    rows = 1;
  }
  if (columns == 0) return;
  switch (activation.kind) {
    case Activation::Kind::kNone:
      break;
    case Activation::Kind::kClamp:
      TAILRACE_DISPATCH(clamp_rows)(activation.low, activation.high, y, rows, columns, stride);
      break;
    case Activation::Kind::kLeakyRelu: {
      const BinaryKernel kernel = binary_kernel(BinaryOp::kPrelu, Operands::kVectorScalar);
      for (int64_t r = 0; r < rows; ++r, y += stride) kernel(y, &activation.alpha, y, columns);
      break;
    }
    case Activation::Kind::kUnary: {
      const UnaryKernel kernel = unary_kernel(activation.op);
      for (int64_t r = 0; r < rows; ++r, y += stride) kernel(y, y, columns);
      break;
    }
  }
}

void scale_and_shift(const float* x, const float* scale, const float* shift,
                     const Activation& activation, float* y, int64_t rows, int64_t columns) {
  if (columns == 0) return;
  // So much output is still in the first-level cache when the activation comes to it.
  constexpr int64_t kHotFloats = 2048;
  const int64_t step = std::max<int64_t>(1, kHotFloats / columns);
  const auto kernel = TAILRACE_DISPATCH(scale_rows);
  const int64_t passes = activation.needs_own_pass() ? kTranscendentalPasses : 1;
  parallel_for(rows, streaming_cycles(columns) * passes, [&](int64_t begin, int64_t end) {
    for (int64_t r = begin; r < end; r += step) {
      const int64_t count = std::min(step, end - r);
      float* out = y + (r * columns);
      kernel(x + (r * columns), scale, shift, activation.low, activation.high, out, count, columns);
      if (activation.needs_own_pass()) activate(activation, out, count, columns, columns);
    }
  });
}

}  // namespace tailrace::simd
#endif
