// Running sums and products along an axis.

#include "base/parallel.h"
#include "ops/math/folds.h"

namespace tailrace {
namespace {

struct AddingLogarithms {
  static double apply(double a, double b) {
    const double high = greater_of(a, b);
    return std::isinf(high) ? high : high + std::log1p(std::exp(lesser_of(a, b) - high));
  }
  static Tensor identity(DType dtype) { return bound_of(dtype, false); }
};

template <class Fold, DTypes kTypes>
struct Scan : Op {
  static constexpr DTypes computes_in = kTypes;
  bool exclusive = attr<bool>("exclusive");
  bool reverse = attr<bool>("reverse");

  static Shape shape(const Fact& x, const Fact& axis) {
    with_rank(axis.shape, 0, "the axis");
    return x.shape;
  }
  template <class T>
  void run(Call& c, const Tensor& input, const Tensor& axis) const {
    const int position = normalize_axis(to_int(axis), input.rank());
    T* y = c.out<T>();
    if (input.size() == 0) return;
    const AroundAxis box = AroundAxis::of(input.shape(), position);
    const T* x = input.data<T>();
    const T identity = Fold::identity(input.dtype()).template item<T>();
    const int64_t step = reverse ? -box.inner : box.inner;
    const int64_t lag = exclusive ? step : 0;
    parallel_for(box.outer, box.length * box.inner, [&](int64_t begin, int64_t end) {
      for (int64_t outer = begin; outer < end; ++outer) {
        int64_t at = ((outer * box.length) + (reverse ? box.length - 1 : 0)) * box.inner;
        for (int64_t i = at; i < at + box.inner; ++i) y[i] = exclusive ? identity : x[i];
        for (int64_t k = 1; k < box.length; ++k) {
          at += step;
          for (int64_t i = at; i < at + box.inner; ++i) y[i] = Fold::apply(y[i - step], x[i - lag]);
        }
      }
    });
  }
  Value backward(std::string_view scan, Value x, Value axis) const {
    return op(scan, {x, axis}, {{"exclusive", exclusive}, {"reverse", !reverse}});
  }
};

struct Cumsum : Scan<Adding, kInexact | kInt64 | kUInt64> {
  static constexpr auto signature =
      "Cumsum(x: T, axis: Tidx) -> (out: T); exclusive: bool = false; reverse: bool = false; "
      "T: type in [numbers]; Tidx: type in [int32, int64] = int32";

  Grads gradient(Backprop& b) const { return {backward("Cumsum", b.dy(), b.x(1))}; }
};

struct Cumprod : Scan<Multiplying, kInexact | kInt64 | kUInt64> {
  static constexpr auto signature =
      "Cumprod(x: T, axis: Tidx) -> (out: T); exclusive: bool = false; reverse: bool = false; "
      "T: type in [numbers]; Tidx: type in [int32, int64] = int32";

  Grads gradient(Backprop& b) const {
    return {op("DivNoNan", {backward("Cumsum", conj(b.y()) * b.dy(), b.x(1)), conj(b.x())})};
  }
};

struct CumulativeLogsumexp : Scan<AddingLogarithms, kFloat64> {
  static constexpr auto signature =
      "CumulativeLogsumexp(x: T, axis: Tidx) -> (out: T); exclusive: bool = false; "
      "reverse: bool = false; T: type in [floats]; Tidx: type in [int32, int64] = int32";

  // The sum is taken in logarithms too, and so for each sign apart.
  Grads gradient(Backprop& b) const {
    const auto positive_part = [&](Value dy) {
      const Value logarithm =
          where(op("Greater", {dy, 0}), op("Log", {dy}) - b.y(), bound_of(dy.dtype(), false));
      return op("Exp", {backward("CumulativeLogsumexp", logarithm, b.x(1)) + b.x()});
    };
    return {positive_part(b.dy()) - positive_part(-b.dy())};
  }
};

}  // namespace

OpTable scans_ops() { return table<Cumsum, Cumprod, CumulativeLogsumexp>; }

}  // namespace tailrace
