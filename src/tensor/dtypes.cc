#include "tensor/dtypes.h"

#include <cmath>
#include <vector>

namespace tailrace {
namespace {

struct Traits {
  std::string_view name;
  uint8_t size;
  DType stored_as;
};

// Indexed by DType.
constexpr std::array<Traits, kDTypeCount> kTraits = {{
    {"invalid", 0, kInvalid},
    {"float32", 4, kFloat32},
    {"float64", 8, kFloat64},
    {"int32", 4, kInt32},
    {"uint8", 1, kUInt8},
    {"int16", 2, kInt16},
    {"int8", 1, kInt8},
    {"string", sizeof(String), kString},
    {"complex64", 8, kComplex64},
    {"int64", 8, kInt64},
    {"bool", 1, kBool},
    {"qint8", 1, kInt8},
    {"quint8", 1, kUInt8},
    {"qint32", 4, kInt32},
    {"bfloat16", 2, kBFloat16},
    {"qint16", 2, kInt16},
    {"quint16", 2, kUInt16},
    {"uint16", 2, kUInt16},
    {"complex128", 16, kComplex128},
    {"float16", 2, kFloat16},
    {"resource", sizeof(Handle), kResource},
    {"variant", sizeof(Handle), kResource},
    {"uint32", 4, kUInt32},
    {"uint64", 8, kUInt64},
    {"float8_e5m2", 1, kUInt8},
    {"float8_e4m3fn", 1, kUInt8},
    {"float8_e4m3fnuz", 1, kUInt8},
    {"float8_e4m3b11fnuz", 1, kUInt8},
    {"float8_e5m2fnuz", 1, kUInt8},
    {"int4", 1, kInt8},
    {"uint4", 1, kUInt8},
}};

const Traits& traits_of(DType dtype) {
  const auto index = static_cast<size_t>(dtype);
  return kTraits[index < kTraits.size() ? index : 0];
}

bool holds_all_of(DType wide, DType narrow) {
  if (kComplex.has(narrow)) return wide == kComplex128;
  if ((kHalves | kFloat8s | kFloat32).has(narrow)) return kFloats.has(wide);
  const DType stored = storage_dtype(narrow);
  if (!kIntegers.has(stored) || !kIntegers.has(wide)) return false;
  return wide == stored ||
         (size_of(wide) > size_of(stored) && (kSigned.has(wide) || kUnsigned.has(stored)));
}

}  // namespace

Object::~Object() = default;

std::string_view to_string(DType dtype) { return traits_of(dtype).name; }
size_t size_of(DType dtype) { return traits_of(dtype).size; }
DType storage_dtype(DType dtype) { return traits_of(dtype).stored_as; }

DType parse_dtype(std::string_view name) {
  for (size_t i = 1; i < kTraits.size(); ++i) {
    if (kTraits[i].name == name) return static_cast<DType>(i);
  }
  invalid("'{}' is not the name of a dtype", name);
}

DType dtype_from_number(int number) {
  constexpr int kReferenceOffset = 100;
  const int base = number > kReferenceOffset ? number - kReferenceOffset : number;
  require(base > 0 && base < kDTypeCount, "{} is not the number of a dtype", number);
  return static_cast<DType>(base);
}

std::string to_string(DTypes set) {
  std::vector<DType> members;
  for (; !set.empty(); set = set.rest()) members.push_back(set.first());
  return joined(members);
}

DType widened(DType dtype, DTypes set) {
  if (set.has(dtype)) return dtype;
  DType best = kInvalid;
  for (DTypes left = set; !left.empty(); left = left.rest()) {
    const DType wide = left.first();
    if (holds_all_of(wide, dtype) && (best == kInvalid || size_of(wide) < size_of(best))) {
      best = wide;
    }
  }
  const bool falls_back = kIntegers.has(storage_dtype(dtype)) && set.has(kFloat64);
  return best == kInvalid && falls_back ? kFloat64 : best;
}

void detail::fail_dispatch(DType dtype) {
  fail(Code::kUnimplemented, "not implemented for {}", dtype);
}

Float16::Float16(float value) {
  const auto whole = std::bit_cast<uint32_t>(value);
  const uint32_t magnitude = whole & 0x7FFF'FFFFU;
  uint32_t rounded = 0;
  if (std::isnan(value)) {
    rounded = 0x7E00;
  } else if (magnitude >= 0x4780'0000U) {  // 65536 and above
    rounded = 0x7C00;
  } else if (magnitude < 0x3880'0000U) {  // Subnormal: adding 0.5 rounds away the spare bits.
    rounded = std::bit_cast<uint32_t>(std::abs(value) + 0.5F) - std::bit_cast<uint32_t>(0.5F);
  } else {
    constexpr uint32_t kBiasDifference = (127U - 15U) << 23U;
    rounded = (magnitude - kBiasDifference + 0xFFFU + ((magnitude >> 13U) & 1U)) >> 13U;
  }
  bits = static_cast<uint16_t>(rounded | ((whole >> 16U) & 0x8000U));
}

Float16::operator float() const {
  const uint32_t exponent = (bits >> 10U) & 0x1FU;
  const uint32_t fraction = bits & 0x3FFU;
  const uint32_t wide_exponent = exponent == 0x1F ? 0xFF : exponent + 127 - 15;
  const float magnitude = exponent == 0
                              ? static_cast<float>(fraction) * 0x1p-24F
                              : std::bit_cast<float>((wide_exponent << 23U) | (fraction << 13U));
  return (bits & 0x8000U) != 0 ? -magnitude : magnitude;
}

BFloat16::BFloat16(float value) {
  const auto whole = std::bit_cast<uint32_t>(value);
  bits =
      static_cast<uint16_t>(std::isnan(value) ? (whole >> 16U) | 0x40U
                                              : (whole + 0x7FFFU + ((whole >> 16U) & 1U)) >> 16U);
}

}  // namespace tailrace
