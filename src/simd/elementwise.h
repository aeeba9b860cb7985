#pragma once

#include <cstdint>

// Functions of one or two floats, over arrays. Each is within a few ulp over the whole range, and
// treats NaN and infinities as its formula does. An element's result does not depend on where in
// the array it stands. The output may be the same memory as an input of its own size.
// simd/instruction_set.h has the rules that all kernels share.

namespace tailrace::simd {

enum class UnaryOp : std::uint8_t {
  kAbs,
  kNeg,
  kSquare,
  kSqrt,
  kRsqrt,
  kReciprocal,
  kFloor,
  kCeil,
  kRint,  ///< halves go to the even neighbour
  kExp,
  kExpm1,
  kLog,
  kLog1p,
  kTanh,
  kSigmoid,
  kErf,
  kErfc,
  kRelu,
  kRelu6,
  kElu,
  kSelu,
  kSoftplus,
  kSoftsign,
  kSwish,      ///< x * sigmoid(x)
  kHardSwish,  ///< x * relu6(x + 3) / 6
  kGelu,       ///< x * erfc(-x / sqrt(2)) / 2
  kGeluTanh,   ///< x * (1 + tanh(sqrt(2 / pi) * (x + 0.044715 x^3))) / 2
};

/// The gradients take their operands in the order of TensorFlow's ops of the same names.
enum class BinaryOp : std::uint8_t {
  kAdd,
  kSub,
  kMul,
  kDiv,
  kMax,  ///< NaN if either is
  kMin,  ///< NaN if either is
  kSquaredDifference,
  kPrelu,        ///< a > 0 ? a : a * b, which with a scalar b is LeakyRelu
  kReluGrad,     ///< b > 0 ? a : 0
  kRelu6Grad,    ///< 0 < b < 6 ? a : 0
  kTanhGrad,     ///< b * (1 - a * a)
  kSigmoidGrad,  ///< b * a * (1 - a)
};

/// Which operands are arrays of the output's size. A scalar is one float, a row is `columns` floats
/// that every row of the output uses.
enum class Operands : std::uint8_t { kVectorVector, kVectorScalar, kScalarVector };
enum class RowOperand : std::uint8_t { kFirst, kSecond };

/// Kernels that stay on the calling thread, for callers that cut up the work themselves.
using UnaryKernel = void (*)(const float* x, float* y, std::int64_t n);
using BinaryKernel = void (*)(const float* a, const float* b, float* y, std::int64_t n);
UnaryKernel unary_kernel(UnaryOp op);
BinaryKernel binary_kernel(BinaryOp op, Operands operands);

/// The rough cost of one element, for parallel_for.
std::int64_t cycles_each(UnaryOp op);

/// y[i] = op(x[i])
void unary(UnaryOp op, const float* x, float* y, std::int64_t n);

/// y[i] = op(a[i], b[i]), with a[0] or b[0] for a scalar.
void binary(BinaryOp op, Operands operands, const float* a, const float* b, float* y,
            std::int64_t n);

/// y[r, c] = op(a[r, c], b[c]) if the row is the second operand, else op(a[c], b[r, c]).
void binary_rows(BinaryOp op, RowOperand row, const float* a, const float* b, float* y,
                 std::int64_t rows, std::int64_t columns);

}  // namespace tailrace::simd
