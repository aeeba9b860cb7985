#pragma once

#include "graph/op.h"
#include "simd/quantize.h"

// A quantized tensor travels with two floats, the values of its lowest and highest codes. Results
// agree with TensorFlow's to the bit, so it matters which steps are in float and which in double.

namespace tailrace {

/// Rounds toward zero, saturates, and gives 0 for NaN.
int64_t truncated(double value);

int64_t lowest_code(DType dtype);
int64_t highest_code(DType dtype);

/// What the codes of a dtype stand for. Both ends are moved by up to half a step, so that zero has
/// a code of its own.
struct CodeRange {
  /// From a kernel's input `tensor` and the scalar inputs `min` and `min` + 1.
  static CodeRange of(const Call& c, int tensor, int min);
  /// The qint32 range in which the product of two codes, each counted from its zero, is a code.
  static CodeRange of_product(const CodeRange& a, const CodeRange& b);

  /// For single values, in double.
  int64_t unclamped_code(float value) const;
  int32_t code(float value) const;
  float value(int64_t code) const;
  /// For whole tensors, in float.
  simd::Encoding encoding() const;
  simd::Decoding decoding() const;

  /// Gives `min` and `max` as the kernel's last two outputs.
  void give(Call& c) const;

  DType dtype;
  float min;
  float max;
};

/// The `count` elements from `first` on, between float32 and a quantized dtype, in parallel.
void encode(const simd::Encoding& encoding, const Tensor& values, Tensor& codes, int64_t first,
            int64_t count);
void decode(const simd::Decoding& decoding, const Tensor& codes, Tensor& values, int64_t first,
            int64_t count);
/// The same values as codes of another range.
Tensor recoded(const Tensor& codes, const CodeRange& from, const CodeRange& to);

/// Codes as int32, and int32 as the codes of a dtype that holds them.
Tensor codes_as_ints(const Tensor& codes);
Tensor ints_as_codes(const Tensor& ints, DType dtype);

/// The base of ops whose outputs are codes and their range.
struct QuantizedOp : Op {
  /// Checks that the inputs from `first_range` on are scalars.
  static Shapes with_range(const Site& site, int first_range, const Shape& codes);
  /// Throws UNIMPLEMENTED unless the type attribute is in the set.
  void only(std::string_view name, DTypes set) const;
};

}  // namespace tailrace
