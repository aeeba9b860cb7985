#pragma once

#include <bit>
#include <complex>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace tailrace {

/// The type of a tensor's elements. The numbers are those of TensorFlow's files and C API.
enum class DType : std::uint8_t {
  kInvalid = 0,
  kFloat32 = 1,
  kFloat64 = 2,
  kInt32 = 3,
  kUInt8 = 4,
  kInt16 = 5,
  kInt8 = 6,
  kString = 7,
  kComplex64 = 8,
  kInt64 = 9,
  kBool = 10,
  kQInt8 = 11,
  kQUInt8 = 12,
  kQInt32 = 13,
  kBFloat16 = 14,
  kQInt16 = 15,
  kQUInt16 = 16,
  kUInt16 = 17,
  kComplex128 = 18,
  kFloat16 = 19,
  kResource = 20,
  kVariant = 21,
  kUInt32 = 22,
  kUInt64 = 23,
  kFloat8E5M2 = 24,
  kFloat8E4M3FN = 25,
  kFloat8E4M3FNUZ = 26,
  kFloat8E4M3B11FNUZ = 27,
  kFloat8E5M2FNUZ = 28,
  kInt4 = 29,
  kUInt4 = 30,
};

/// The name that NumPy and TensorFlow's Python API use, such as "float32".
std::string_view to_string(DType dtype);

/// The inverse of to_string. Throws INVALID_ARGUMENT for any other name.
DType parse_dtype(std::string_view name);

/// Bytes that one element takes in a tensor. Four-bit types take a whole byte.
std::size_t size_of(DType dtype);

/// IEEE 754 half precision, for storage. Conversion from float rounds to nearest, ties to even.
struct Float16 {
  Float16() = default;
  explicit Float16(float value);
  explicit operator float() const;

  std::uint16_t bits;
};

/// The upper half of a float, for storage. Conversion from float rounds to nearest, ties to even.
struct BFloat16 {
  BFloat16() = default;
  explicit BFloat16(float value);
  explicit operator float() const { return std::bit_cast<float>(std::uint32_t{bits} << 16U); }

  std::uint16_t bits;
};

using Complex64 = std::complex<float>;
using Complex128 = std::complex<double>;
class String;

/// The dtype whose elements have the C++ type T, or kInvalid if there is none.
template <class T>
inline constexpr DType dtype_of = DType::kInvalid;
// clang-format off
template <> inline constexpr DType dtype_of<float> = DType::kFloat32;
template <> inline constexpr DType dtype_of<double> = DType::kFloat64;
template <> inline constexpr DType dtype_of<Float16> = DType::kFloat16;
template <> inline constexpr DType dtype_of<BFloat16> = DType::kBFloat16;
template <> inline constexpr DType dtype_of<std::int8_t> = DType::kInt8;
template <> inline constexpr DType dtype_of<std::int16_t> = DType::kInt16;
template <> inline constexpr DType dtype_of<std::int32_t> = DType::kInt32;
template <> inline constexpr DType dtype_of<std::int64_t> = DType::kInt64;
template <> inline constexpr DType dtype_of<std::uint8_t> = DType::kUInt8;
template <> inline constexpr DType dtype_of<std::uint16_t> = DType::kUInt16;
template <> inline constexpr DType dtype_of<std::uint32_t> = DType::kUInt32;
template <> inline constexpr DType dtype_of<std::uint64_t> = DType::kUInt64;
template <> inline constexpr DType dtype_of<Complex64> = DType::kComplex64;
template <> inline constexpr DType dtype_of<Complex128> = DType::kComplex128;
template <> inline constexpr DType dtype_of<bool> = DType::kBool;
template <> inline constexpr DType dtype_of<String> = DType::kString;
// clang-format on

/// A C++ type that tensors can hold.
template <class T>
concept Element = dtype_of<T> != DType::kInvalid;

}  // namespace tailrace
