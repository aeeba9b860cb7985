// Operations on the bits of integers.

#include "ops/math/elementwise.h"

namespace tailrace {
namespace {

struct BitwiseAnd : Binary<BitwiseAnd, kIndices | kUInt64> {
  static constexpr auto signature = "BitwiseAnd(x: T, y: T) -> (z: T); T: type in [integers]";

  static auto apply(auto x, auto y) { return x & y; }
};

struct BitwiseOr : Binary<BitwiseOr, kIndices | kUInt64> {
  static constexpr auto signature = "BitwiseOr(x: T, y: T) -> (z: T); T: type in [integers]";

  static auto apply(auto x, auto y) { return x | y; }
};

struct BitwiseXor : Binary<BitwiseXor, kIndices | kUInt64> {
  static constexpr auto signature = "BitwiseXor(x: T, y: T) -> (z: T); T: type in [integers]";

  static auto apply(auto x, auto y) { return x ^ y; }
};

struct Invert : Unary<Invert, kInt64 | kUInt64> {
  static constexpr auto signature = "Invert(x: T) -> (y: T); T: type in [integers]";

  static auto apply(auto x) { return ~x; }
};

struct PopulationCount : Unary<PopulationCount, kIntegers> {
  static constexpr auto signature = "PopulationCount(x: T) -> (y: uint8); T: type in [integers]";

  template <class T>
  static uint8_t apply(T x) {
    return std::popcount(static_cast<std::make_unsigned_t<T>>(x));
  }
};

template <class T>
T shift_within_width(T y) {
  return std::min<T>(std::max<T>(y, 0), (sizeof(T) * 8) - 1);
}

struct LeftShift : Binary<LeftShift, kIntegers> {
  static constexpr auto signature = "LeftShift(x: T, y: T) -> (z: T); T: type in [integers]";

  template <class T>
  static T apply(T x, T y) {
    return static_cast<T>(x << shift_within_width(y));
  }
};

struct RightShift : Binary<RightShift, kIntegers> {
  static constexpr auto signature = "RightShift(x: T, y: T) -> (z: T); T: type in [integers]";

  template <class T>
  static T apply(T x, T y) {
    return static_cast<T>(x >> shift_within_width(y));
  }
};

}  // namespace

OpTable bitwise_ops() {
  return table<BitwiseAnd, BitwiseOr, BitwiseXor, Invert, PopulationCount, LeftShift, RightShift>;
}

}  // namespace tailrace
