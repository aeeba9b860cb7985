// Comparisons and logic.

#include "ops/math/elementwise.h"
#include "simd/select.h"

namespace tailrace {
namespace {

// Without `incompatible_shape_error`, tensors that do not broadcast are unequal as a whole.
template <class O>
struct Equality : Binary<O, kNumbers | kBool | kString> {
  using Base = Binary<O, kNumbers | kBool | kString>;

  static bool broadcasts(const Shape& x, const Shape& y) {
    for (int i = -std::min(x.rank(), y.rank()); i < 0; ++i) {
      if (x[i] != y[i] && x[i] != 1 && y[i] != 1) return false;
    }
    return true;
  }
  Shape shape(const Fact& x, const Fact& y) const {
    if (this->template attr<bool>("incompatible_shape_error") || x.rank() == 0 || y.rank() == 0) {
      return broadcast(x.shape, y.shape);
    }
    if (!x.shape.is_known() || !y.shape.is_known()) return Shape::unknown();
    return broadcasts(x.shape, y.shape) ? broadcast(x.shape, y.shape) : Shape();
  }
  static Kernel kernel(const Site& site, const Fact& x, const Fact& y) {
    if (broadcasts(x.shape, y.shape)) return Base::kernel(site);
    return [](Call& c) { *c.out<bool>() = O::apply(0, 1); };
  }
};

struct Equal : Equality<Equal> {
  static constexpr auto signature =
      "Equal(x: T, y: T) -> (z: bool); T: type; incompatible_shape_error: bool = true";

  static bool apply(const auto& x, const auto& y) { return x == y; }
};

struct NotEqual : Equality<NotEqual> {
  static constexpr auto signature =
      "NotEqual(x: T, y: T) -> (z: bool); T: type; incompatible_shape_error: bool = true";

  static bool apply(const auto& x, const auto& y) { return x != y; }
};

// On float32, each of these is a `less` with its operands in one order or the other.
template <class O>
struct Order : Binary<O, kWideReals> {
  static void floats(const void* a, int64_t a_step, const void* b, int64_t b_step, void* y,
                     int64_t n) {
    if (O::apply(1, 0)) {
      std::swap(a, b);
      std::swap(a_step, b_step);
    }
    simd::compare(O::apply(0, 0), static_cast<const float*>(a), a_step,
                  static_cast<const float*>(b), b_step, static_cast<bool*>(y), n);
  }
  static Kernel kernel(const Site& site) {
    if (site.input(0).dtype != kFloat32) return Binary<O, kWideReals>::kernel(site);
    return binary_kernel(site, {floats, kBool}, kArithmeticCycles);
  }
};

struct Less : Order<Less> {
  static constexpr auto signature = "Less(x: T, y: T) -> (z: bool); T: type in [reals]";

  static bool apply(auto x, auto y) { return x < y; }
};

struct LessEqual : Order<LessEqual> {
  static constexpr auto signature = "LessEqual(x: T, y: T) -> (z: bool); T: type in [reals]";

  static bool apply(auto x, auto y) { return x <= y; }
};

struct Greater : Order<Greater> {
  static constexpr auto signature = "Greater(x: T, y: T) -> (z: bool); T: type in [reals]";

  static bool apply(auto x, auto y) { return x > y; }
};

struct GreaterEqual : Order<GreaterEqual> {
  static constexpr auto signature = "GreaterEqual(x: T, y: T) -> (z: bool); T: type in [reals]";

  static bool apply(auto x, auto y) { return x >= y; }
};

struct LogicalAnd : Binary<LogicalAnd, kBool> {
  static constexpr auto signature = "LogicalAnd(x: bool, y: bool) -> (z: bool)";

  static bool apply(bool x, bool y) { return x && y; }
};

struct LogicalOr : Binary<LogicalOr, kBool> {
  static constexpr auto signature = "LogicalOr(x: bool, y: bool) -> (z: bool)";

  static bool apply(bool x, bool y) { return x || y; }
};

struct LogicalNot : Unary<LogicalNot, kBool> {
  static constexpr auto signature = "LogicalNot(x: bool) -> (y: bool)";

  static bool apply(bool x) { return !x; }
};

struct ApproximateEqual : Op {
  static constexpr auto signature =
      "ApproximateEqual(x: T, y: T) -> (z: bool); T: type in [numbers]; tolerance: float = 1e-05";
  static constexpr DTypes computes_in = kInexact;

  static Shape shape(const Fact& x, const Fact& y) { return merge(x.shape, y.shape); }
  template <class T>
  void run(Call& c, const Tensor& x, const Tensor& y) const {
    const float tolerance = attr<float>("tolerance");
    bool* z = c.out<bool>();
    for (int64_t i = 0; i < x.size(); ++i)
      z[i] = std::abs(x.data<T>()[i] - y.data<T>()[i]) <= tolerance;
  }
  static Grads gradient() { return {}; }
};

}  // namespace

OpTable comparison_ops() {
  return table<Equal, NotEqual, Less, LessEqual, Greater, GreaterEqual, LogicalAnd, LogicalOr,
               LogicalNot, ApproximateEqual>;
}

}  // namespace tailrace
