#include "tensor/float8.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "tensor/tensors.h"

namespace tailrace {
namespace {

constexpr unsigned kSignBit = 0x80;

struct Format {
  int fraction_bits;
  int bias;
  unsigned largest;  // The code of the largest finite magnitude.
  unsigned nan;      // Where this is the sign bit alone, there is no negative zero.
  bool has_infinity = false;
};

Format format_of(DType dtype) {
  switch (dtype) {
    case kFloat8E5M2:
      return {2, 15, 0x7B, 0x7E, true};
    case kFloat8E4M3FN:
      return {3, 7, 0x7E, 0x7F};
    case kFloat8E4M3FNUZ:
      return {3, 8, 0x7F, kSignBit};
    case kFloat8E4M3B11FNUZ:
      return {3, 11, 0x7F, kSignBit};
    default:
      return {2, 16, 0x7F, kSignBit};
  }
}

float decode(unsigned code, const Format& format) {
  const unsigned magnitude = code & ~kSignBit;
  const float sign = code == magnitude ? 1 : -1;
  if (format.has_infinity && magnitude == format.largest + 1) {
    return sign * std::numeric_limits<float>::infinity();
  }
  if (magnitude > format.largest || code == format.nan) {
    return std::numeric_limits<float>::quiet_NaN();
  }
  const int exponent = std::max(static_cast<int>(magnitude) >> format.fraction_bits, 1);
  const int steps = static_cast<int>(magnitude) - ((exponent - 1) << format.fraction_bits);
  return sign *
         std::ldexp(static_cast<float>(steps), exponent - format.bias - format.fraction_bits);
}

unsigned encode(double value, const Format& format) {
  const unsigned sign = std::signbit(value) ? kSignBit : 0;
  if (std::isnan(value)) return format.nan | sign;
  constexpr double kBeyondEveryFormat = 1e6;
  const double size = std::min(std::abs(value), kBeyondEveryFormat);
  const int exponent = size == 0 ? 1 : std::max(std::ilogb(size) + format.bias, 1);
  const double steps = std::rint(std::ldexp(size, format.bias + format.fraction_bits - exponent));
  const unsigned magnitude = ((exponent - 1) << format.fraction_bits) + static_cast<int>(steps);
  if (magnitude > format.largest) {
    return (format.has_infinity ? format.largest + 1 : format.nan) | sign;
  }
  return magnitude == 0 && format.nan == kSignBit ? 0 : magnitude | sign;
}

}  // namespace

Tensor decode_float8(const Tensor& from) {
  const Format format = format_of(from.dtype());
  Tensor to = uninitialized(kFloat32, from.shape());
  std::ranges::transform(from.values<uint8_t>(), to.data<float>(),
                         [&](uint8_t code) { return decode(code, format); });
  return to;
}

void encode_float8(const Tensor& from, Tensor& to) {
  const Format format = format_of(to.dtype());
  std::ranges::transform(from.values<double>(), to.data<uint8_t>(),
                         [&](double value) { return static_cast<uint8_t>(encode(value, format)); });
}

}  // namespace tailrace
