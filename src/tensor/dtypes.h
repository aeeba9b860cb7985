#pragma once

#include <array>
#include <bit>
#include <memory>
#include <string>
#include <tuple>
#include <type_traits>

#include "base/error.h"
#include "tailrace/byte_string.h"
#include "tailrace/dtype.h"

namespace tailrace {

/// What an element of a resource or variant tensor points to: a variable, a table, a list.
class Object {
 public:
  Object() = default;
  Object(const Object&) = default;
  Object& operator=(const Object&) = default;
  virtual ~Object();
  /// For messages, such as "the variable 'w'" or "a tensor list".
  virtual std::string describe() const = 0;
};

/// The element type of both resource and variant tensors. It may be null.
using Handle = std::shared_ptr<Object>;
template <>
inline constexpr DType dtype_of<Handle> = DType::kResource;

inline constexpr int kDTypeCount = static_cast<int>(DType::kUInt4) + 1;

/// A set of dtypes, usable as a template argument.
struct DTypes {
  constexpr DTypes() = default;
  constexpr DTypes(DType dtype) : bits(1U << static_cast<unsigned>(dtype)) {}

  constexpr bool has(DType dtype) const { return (bits & DTypes(dtype).bits) != 0; }
  constexpr bool empty() const { return bits == 0; }
  /// The member with the lowest number, and the set without it.
  constexpr DType first() const { return static_cast<DType>(std::countr_zero(bits)); }
  constexpr DTypes rest() const { return from_bits(bits & (bits - 1)); }
  static constexpr DTypes from_bits(uint32_t bits) {
    DTypes set;
    set.bits = bits;
    return set;
  }

  uint32_t bits = 0;
};

constexpr DTypes operator|(DTypes a, DTypes b) { return DTypes::from_bits(a.bits | b.bits); }
constexpr DTypes operator|(DType a, DType b) { return DTypes(a) | DTypes(b); }
std::string to_string(DTypes set);

using enum DType;

inline constexpr DTypes kHalves = kFloat16 | kBFloat16;
/// The real types that kernels compute in.
inline constexpr DTypes kFloats = kFloat32 | kFloat64;
inline constexpr DTypes kComplex = kComplex64 | kComplex128;
inline constexpr DTypes kIndices = kInt32 | kInt64;
inline constexpr DTypes kSigned = kInt8 | kInt16 | kIndices;
inline constexpr DTypes kUnsigned = kUInt8 | kUInt16 | kUInt32 | kUInt64;
inline constexpr DTypes kIntegers = kSigned | kUnsigned;
inline constexpr DTypes kQuantized = kQInt8 | kQUInt8 | kQInt16 | kQUInt16 | kQInt32;
inline constexpr DTypes kFloat8s =
    kFloat8E5M2 | kFloat8E4M3FN | kFloat8E4M3FNUZ | kFloat8E4M3B11FNUZ | kFloat8E5M2FNUZ;
inline constexpr DTypes kHandles = kResource | kVariant;
/// The fewest types that hold every integer and real value exactly.
inline constexpr DTypes kWideReals = kFloats | kIndices | kUInt64;

/// Whether elements can be copied as bytes: all but strings and handles.
constexpr bool is_plain(DType dtype) { return !(kHandles | kString).has(dtype); }

/// The dtype whose C++ type stores this one's elements: uint8 for quint8, resource for variant.
DType storage_dtype(DType dtype);

/// The dtype of that number, with TensorFlow's reference offset of 100 taken off. Throws
/// INVALID_ARGUMENT if there is none.
DType dtype_from_number(int number);

/// The narrowest member of `set` that is of the same kind as `dtype` and holds all its values;
/// failing that, float64 for a real number. kInvalid if there is none.
DType widened(DType dtype, DTypes set);

namespace detail {
using ElementTypes =
    std::tuple<void, float, double, int32_t, uint8_t, int16_t, int8_t, String, Complex64, int64_t,
               bool, int8_t, uint8_t, int32_t, BFloat16, int16_t, uint16_t, uint16_t, Complex128,
               Float16, Handle, Handle, uint32_t, uint64_t, uint8_t, uint8_t, uint8_t, uint8_t,
               uint8_t, int8_t, uint8_t>;
[[noreturn]] void fail_dispatch(DType dtype);
}  // namespace detail

/// The C++ type that stores a dtype's elements.
template <DType kType>
using TypeOf = std::tuple_element_t<static_cast<size_t>(kType), detail::ElementTypes>;

template <class T>
inline constexpr bool is_complex = std::is_same_v<T, Complex64> || std::is_same_v<T, Complex128>;

/// Returns `f.operator()<T>()` for the C++ type T of `dtype`. Throws UNIMPLEMENTED if `dtype` is
/// not in the set. Each member costs a copy of f's code.
///
///     dispatch<kFloats>(x.dtype(), [&]<class T>() { sum(x.data<T>(), x.size()); });
template <DTypes kSet, class F>
decltype(auto) dispatch(DType dtype, const F& f) {
  if constexpr (kSet.rest().empty()) {
    if (dtype != kSet.first()) detail::fail_dispatch(dtype);
  } else if (dtype != kSet.first()) {
    return dispatch<kSet.rest()>(dtype, f);
  }
  return f.template operator()<TypeOf<kSet.first()>>();
}

}  // namespace tailrace

template <>
struct fmt::formatter<tailrace::DType> : tailrace::FormatByToString {};
template <>
struct fmt::formatter<tailrace::DTypes> : tailrace::FormatByToString {};
