#include "simd/dispatch.h"
#include "simd/elementwise.h"
#include "simd/ranges.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "simd/binary.cc"
#include <hwy/foreach_target.h>

#include "simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tailrace::simd::HWY_NAMESPACE {
namespace {

HWY_INLINE Vec add(Vec a, Vec b) { return a + b; }
HWY_INLINE Vec sub(Vec a, Vec b) { return a - b; }
HWY_INLINE Vec mul(Vec a, Vec b) { return a * b; }
HWY_INLINE Vec div(Vec a, Vec b) { return a / b; }
HWY_INLINE Vec squared_difference(Vec a, Vec b) { return (a - b) * (a - b); }
HWY_INLINE Vec prelu(Vec a, Vec b) { return hn::IfThenElse(a > zero(), a, a * b); }
HWY_INLINE Vec relu_grad(Vec a, Vec b) { return hn::IfThenElseZero(b > zero(), a); }
HWY_INLINE Vec relu6_grad(Vec a, Vec b) {
  return hn::IfThenElseZero(b < splat(6), relu_grad(a, b));
}
HWY_INLINE Vec tanh_grad(Vec a, Vec b) { return b * (splat(1) - a * a); }
HWY_INLINE Vec sigmoid_grad(Vec a, Vec b) { return b * a * (splat(1) - a); }

template <Vec (*kFunction)(Vec, Vec), Operands kOperands>
void zip(const float* a, const float* b, float* y, int64_t n) {
  if (n == 0) return;
  const Vec scalar = splat(kOperands == Operands::kScalarVector ? *a : *b);
  for_each_vector(n, [&](int64_t i, auto access) TAILRACE_LAMBDA {
    access.put(kFunction(kOperands == Operands::kScalarVector ? scalar : access.get(a + i),
                         kOperands == Operands::kVectorScalar ? scalar : access.get(b + i)),
               y + i);
  });
}

template <Vec (*kFunction)(Vec, Vec)>
BinaryKernel form(Operands operands) {
  if (operands == Operands::kVectorScalar) return zip<kFunction, Operands::kVectorScalar>;
  if (operands == Operands::kScalarVector) return zip<kFunction, Operands::kScalarVector>;
  return zip<kFunction, Operands::kVectorVector>;
}

BinaryKernel find_kernel(BinaryOp op, Operands operands) {
  using enum BinaryOp;
  // clang-format off
  switch (op) {
    case kAdd: return form<add>(operands);
    case kSub: return form<sub>(operands);
    case kMul: return form<mul>(operands);
    case kDiv: return form<div>(operands);
    case kMax: return form<maximum>(operands);
    case kMin: return form<minimum>(operands);
    case kSquaredDifference: return form<squared_difference>(operands);
    case kPrelu: return form<prelu>(operands);
    case kReluGrad: return form<relu_grad>(operands);
    case kRelu6Grad: return form<relu6_grad>(operands);
    case kTanhGrad: return form<tanh_grad>(operands);
    case kSigmoidGrad: return form<sigmoid_grad>(operands);
  }
  // clang-format on
  return nullptr;
}

}  // namespace
}  // namespace tailrace::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tailrace::simd {

using std::int64_t;

BinaryKernel binary_kernel(BinaryOp op, Operands operands) {
  return TAILRACE_DISPATCH(find_kernel)(op, operands);
}

void binary(BinaryOp op, Operands operands, const float* a, const float* b, float* y, int64_t n) {
  const BinaryKernel kernel = binary_kernel(op, operands);
  for_ranges(n, 1, [&](int64_t begin, int64_t end) {
    kernel(operands == Operands::kScalarVector ? a : a + begin,
           operands == Operands::kVectorScalar ? b : b + begin, y + begin, end - begin);
  });
}

void binary_rows(BinaryOp op, RowOperand row, const float* a, const float* b, float* y,
                 int64_t rows, int64_t columns) {
  if (rows == 0 || columns == 0) return;
  const BinaryKernel kernel = binary_kernel(op, Operands::kVectorVector);
  const float* shared = row == RowOperand::kFirst ? a : b;

  // A short row is repeated, so that each call of the kernel has enough to do.
  constexpr int64_t kRepeatedFloats = 512;
  constexpr int64_t kRowsWorthRepeating = 8;
  float repeated[kRepeatedFloats];
  const int64_t copies = std::min(kRepeatedFloats / columns, rows / kRowsWorthRepeating);
  int64_t period = columns;
  if (copies > 1) {
    for (int64_t i = 0; i < copies; ++i) std::copy_n(shared, columns, repeated + (i * columns));
    shared = repeated;
    period *= copies;
  }

  for_ranges(rows * columns, 1, [&](int64_t begin, int64_t end) {
    for (int64_t phase = begin % period; begin < end; phase = 0) {
      const int64_t n = std::min(period - phase, end - begin);
      kernel(row == RowOperand::kFirst ? shared + phase : a + begin,
             row == RowOperand::kFirst ? b + begin : shared + phase, y + begin, n);
      begin += n;
    }
  });
}

}  // namespace tailrace::simd
#endif
