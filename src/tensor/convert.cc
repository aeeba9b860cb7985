#include "tensor/convert.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/parallel.h"
#include "tensor/float8.h"
#include "tensor/tensors.h"

namespace tailrace {
namespace {

// Every type converts directly to and from these, and by way of one of them to the others.
constexpr DTypes kHubs = kFloats | kInt32 | kInt64;
constexpr DTypes kOrdinary = kFloats | kHalves | kIntegers | kComplex | kBool;

template <class T>
constexpr bool kIsHalf = std::is_same_v<T, Float16> || std::is_same_v<T, BFloat16>;

// C++ leaves a float beyond the integer's range undefined. This gives what x86-64 gives: the
// lowest value of the signed type that the instruction makes, then wrapped to the width of To.
template <class To, class From>
To truncate(From value) {
  using Wide = std::conditional_t<sizeof(To) < 4 || std::is_same_v<To, int32_t>, int32_t, int64_t>;
  constexpr auto kLowest = static_cast<From>(std::numeric_limits<Wide>::min());
  if (std::is_same_v<To, uint64_t> && value >= -kLowest) {
    return value < -2 * kLowest ? static_cast<To>(value) : 0;
  }
  return static_cast<To>(value >= kLowest && value < -kLowest ? static_cast<Wide>(value)
                                                              : std::numeric_limits<Wide>::min());
}

template <class To, class From>
To convert_one(From value) {
  if constexpr (is_complex<From> && !is_complex<To>) {
    return convert_one<To>(value.real());
  } else if constexpr (kIsHalf<From>) {
    return convert_one<To>(static_cast<float>(value));
  } else if constexpr (kIsHalf<To>) {
    return To(static_cast<float>(value));
  } else if constexpr (is_complex<To> && !is_complex<From>) {
    return To(static_cast<typename To::value_type>(value));
  } else if constexpr (std::is_floating_point_v<From> && std::is_integral_v<To> &&
                       !std::is_same_v<To, bool>) {
    return truncate<To>(value);
  } else {
    return static_cast<To>(value);
  }
}

template <DTypes kFrom, DTypes kTo>
void convert_directly(const Tensor& from, Tensor& to) {
  dispatch<kFrom>(storage_dtype(from.dtype()), [&]<class From>() {
    dispatch<kTo>(storage_dtype(to.dtype()), [&]<class To>() {
      const From* in = from.data<From>();
      To* out = to.data<To>();
      parallel_for(from.size(), 1, [=](int64_t begin, int64_t end) {
        std::transform(in + begin, in + end, out + begin, convert_one<To, From>);
      });
    });
  });
}

// Four-bit values take a byte each, and only its low half counts.
void wrap_to_four_bits(Tensor& tensor, bool is_signed) {
  for (std::byte& byte : tensor.bytes()) {
    byte &= std::byte{0x0F};
    if (is_signed && byte >= std::byte{8}) byte |= std::byte{0xF0};
  }
}

}  // namespace

void convert(const Tensor& from, Tensor& to) {
  if (!is_plain(from.dtype()) || !is_plain(to.dtype())) {
    fail(Code::kUnimplemented, "cannot cast {} to {}", from.dtype(), to.dtype());
  }
  require(from.size() == to.size(), "cannot convert shape {} to {}", from.shape(), to.shape());
  const DType source = storage_dtype(from.dtype());
  const DType target = storage_dtype(to.dtype());
  if (from.dtype() == to.dtype()) {
    copy_elements(from, 0, to, 0, from.size());
  } else if (kFloat8s.has(from.dtype())) {
    convert(decode_float8(from), to);
  } else if (kFloat8s.has(to.dtype())) {
    encode_float8(from.cast(kFloat64), to);
  } else if (from.dtype() == kInt4 || from.dtype() == kUInt4) {
    Tensor bytes = Tensor::from_bytes(kInt8, from.shape(), from.bytes());
    wrap_to_four_bits(bytes, from.dtype() == kInt4);
    convert(bytes, to);
  } else if (to.dtype() == kInt4 || to.dtype() == kUInt4) {
    std::ranges::copy(from.cast(kInt8).bytes(), to.bytes().begin());
    wrap_to_four_bits(to, false);
  } else if (kHubs.has(source)) {
    convert_directly<kHubs, kOrdinary>(from, to);
  } else if (kHubs.has(target)) {
    convert_directly<DTypes::from_bits(kOrdinary.bits & ~kHubs.bits), kHubs>(from, to);
  } else if (kComplex.has(source) && kComplex.has(target)) {
    convert_directly<kComplex, kComplex>(from, to);
  } else {
    const bool stays_whole = (kIntegers | kBool).has(source) && (kIntegers | kBool).has(target);
    convert(from.cast(stays_whole ? kInt64 : kFloat64), to);
  }
}

Tensor Tensor::cast(DType dtype) const {
  if (dtype == dtype_) return *this;
  Tensor result = uninitialized(dtype, shape_);
  convert(*this, result);
  return result;
}

}  // namespace tailrace
