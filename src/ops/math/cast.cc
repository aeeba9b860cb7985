// Conversion between dtypes.

#include "graph/op.h"
#include "ops/formulas.h"
#include "tensor/convert.h"

namespace tailrace {
namespace {

// The bits after the binary point; 0 for a type that is not a float.
int fraction_bits(DType dtype) {
  switch (dtype) {
    case kFloat64:
    case kComplex128:
      return 52;
    case kFloat32:
    case kComplex64:
      return 23;
    case kFloat16:
      return 10;
    case kBFloat16:
      return 7;
    case kFloat8E4M3FN:
    case kFloat8E4M3FNUZ:
    case kFloat8E4M3B11FNUZ:
      return 3;
    case kFloat8E5M2:
    case kFloat8E5M2FNUZ:
      return 2;
    default:
      return 0;
  }
}

// The values as doubles, cut toward zero to this many bits after the binary point.
Tensor truncated(const Tensor& x, int bits) {
  const bool has_pairs = kComplex.has(x.dtype());
  Tensor result = x.cast(has_pairs ? kComplex128 : kFloat64).clone();
  const auto dropped = static_cast<unsigned>(fraction_bits(kFloat64) - bits);
  for (double& value :
       std::span(static_cast<double*>(result.raw()), x.size() * (has_pairs ? 2 : 1))) {
    if (!std::isnan(value))
      value = std::bit_cast<double>(std::bit_cast<uint64_t>(value) >> dropped << dropped);
  }
  return result;
}

struct Cast : Op {
  static constexpr auto signature =
      "Cast(x: SrcT) -> (y: DstT); SrcT: type; DstT: type; Truncate: bool = false";
  static constexpr Traits traits = kMovesElements;

  static Shape shape(const Fact& x) { return x.shape; }
  Kernel kernel(const Site& site, const Fact& x) const {
    if (x.dtype == site.dtype()) return [](Call& c) { c.forward(0); };
    const int bits = fraction_bits(site.dtype());
    if (attr<bool>("Truncate") && bits > 0 && bits < fraction_bits(x.dtype)) {
      return [bits](Call& c) { convert(truncated(c.input(0), bits), c.output()); };
    }
    return [](Call& c) { convert(c.input(0), c.output()); };
  }
  static Grads gradient(Backprop& b) {
    constexpr DTypes kContinuous = kFloats | kHalves | kComplex;
    if (!kContinuous.has(b.x().dtype()) || !kContinuous.has(b.y().dtype())) return {};
    return {cast(b.dy(), b.x().dtype())};
  }
};

}  // namespace

OpTable cast_ops() { return table<Cast>; }

}  // namespace tailrace
