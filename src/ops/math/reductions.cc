// Reductions over any set of axes.

#include "base/parallel.h"
#include "ops/math/folds.h"

namespace tailrace {
namespace {

using AxisSet = std::array<bool, Shape::kMaxRank>;
using FoldLoop = void (*)(const void* x, void* y, AroundAxis box);

AxisSet axis_set(const Ints& axes, int rank) {
  AxisSet set = {};
  for (const int64_t axis : axes) {
    require(!std::exchange(set[normalize_axis(axis, rank)], true), "the axis {} is given twice",
            axis);
  }
  return set;
}

// One pass for each run of neighbouring reduced axes, the outermost first, since those passes read
// whole rows at a time.
std::vector<AroundAxis> plan_passes(const Shape& shape, const AxisSet& reduced) {
  std::vector<AroundAxis> passes;
  int64_t outer = 1;
  int64_t inner = shape.elements();
  for (int axis = 0; axis < shape.rank(); ++axis) {
    inner /= shape[axis];
    if (!reduced[axis] || shape[axis] == 1) {
      outer *= shape[axis];
    } else if (!passes.empty() && passes.back().outer == outer) {
      passes.back() = {outer, passes.back().length * shape[axis], inner};
    } else {
      passes.push_back({outer, shape[axis], inner});
    }
  }
  return passes;
}

template <class Fold, class T>
void fold(const void* from, void* to, AroundAxis box) {
  if constexpr (std::is_same_v<T, float>) {
    simd::reduce(Fold::vectorized, static_cast<const T*>(from), static_cast<T*>(to), box.outer,
                 box.length, box.inner);
  } else {
    parallel_for(box.outer, box.length * box.inner, [&](int64_t begin, int64_t end) {
      for (int64_t outer = begin; outer < end; ++outer) {
        const T* x = static_cast<const T*>(from) + (outer * box.length * box.inner);
        T* y = static_cast<T*>(to) + (outer * box.inner);
        for (int64_t i = 0; i < box.inner; ++i) y[i] = x[i];
        for (int64_t k = 1; k < box.length; ++k) {
          for (int64_t i = 0; i < box.inner; ++i) y[i] = Fold::apply(y[i], x[(k * box.inner) + i]);
        }
      }
    });
  }
}

void run_passes(Call& c, FoldLoop loop, std::span<const AroundAxis> passes, const void* x) {
  const AroundAxis& box = passes.front();
  if (passes.size() == 1) {
    loop(x, c.output().raw(), box);
    return;
  }
  Call::Scratch partial = c.scratch(c.site().dtype(), box.outer * box.inner);
  loop(x, partial.tensor.raw(), box);
  run_passes(c, loop, passes.subspan(1), partial.tensor.raw());
}

Kernel reduction_kernel(const Site& site, FoldLoop loop, const Tensor& identity) {
  const Shape& shape = site.input(0).shape;
  if (shape.elements() == 0) {
    return [value = identity.cast(site.dtype())](Call& c) { fill(c.output(), value); };
  }
  const auto passes = plan_passes(shape, axis_set(to_ints(site.input(1).value), shape.rank()));
  if (passes.empty()) return [](Call& c) { c.forward(0); };
  return [=](Call& c) { run_passes(c, loop, passes, c.input(0).raw()); };
}

Shape reduced_shape(const Shape& input, const Fact& axes, bool keep_dims) {
  with_rank_at_most(axes.shape, 1, "the axes");
  if (!input.has_rank()) return Shape::unknown();
  if (!axes.value) return keep_dims ? Shape::unknown(input.rank()) : Shape::unknown();
  const AxisSet reduced = axis_set(to_ints(axes.value), input.rank());
  Shape result;
  for (int axis = 0; axis < input.rank(); ++axis) {
    if (!reduced[axis] || keep_dims) result.push_back(reduced[axis] ? 1 : input[axis]);
  }
  return result;
}

struct Reduction : Op {
  bool keep_dims = attr<bool>("keep_dims");

  Shape shape(const Fact& input, const Fact& axes) const {
    return reduced_shape(input.shape, axes, keep_dims);
  }

  // Which of the input's axes are reduced, as a vector of bools.
  static Value reduced_mask(Backprop& b) {
    const Value rank = rank_of(b.x());
    const Value axes = op("Reshape", {cast(b.x(1), kInt32), Ints{-1, 1}});
    return op("Any", {op("Equal", {op("FloorMod", {axes, rank}), op("Range", {0, rank, 1})}), 0});
  }
  // A tensor of the output's shape, with the reduced axes kept so that it broadcasts to the input.
  Value aligned(Backprop& b, Value like_output) const {
    if (keep_dims || b.y().shape().rank() == 0) return like_output;
    const Shape kept = reduced_shape(b.x().shape(), b.x(1).fact(), true);
    if (kept.is_known()) return op("Reshape", {like_output, Ints(kept.begin(), kept.end())});
    return op("Reshape", {like_output, where(reduced_mask(b), 1, shape_of(b.x()))});
  }
  Value spread(Backprop& b, Value like_output) const {
    return op("BroadcastTo", {aligned(b, like_output), shape_of(b.x())});
  }
};

template <class Fold, DTypes kTypes>
struct Folding : Reduction {
  static constexpr DTypes computes_in = kTypes;

  Kernel kernel(const Site& site) const {
    const FoldLoop loop =
        dispatch<kTypes>(site.dtype(), []<class T>() -> FoldLoop { return fold<Fold, T>; });
    return reduction_kernel(site, loop, Fold::identity(attr<DType>("T", kBool)));
  }
};

struct Sum : Folding<Adding, kNumbers> {
  static constexpr auto signature =
      "Sum(input: T, const reduction_indices: Tidx) -> (output: T); keep_dims: bool = false; "
      "T: type in [numbers]; Tidx: type in [int32, int64] = int32";

  Grads gradient(Backprop& b) const { return {spread(b, b.dy())}; }
};

struct Mean : Sum {
  static constexpr auto signature =
      "Mean(input: T, const reduction_indices: Tidx) -> (output: T); keep_dims: bool = false; "
      "T: type in [numbers]; Tidx: type in [int32, int64] = int32";
  static constexpr DTypes computes_in = kInexact | kInt64 | kUInt64;

  Kernel kernel(const Site& site, const Fact& input) const {
    const int64_t count = input.shape.elements() / std::max<int64_t>(site.shape().elements(), 1);
    if (count == 1) return Sum::kernel(site);
    return [count, total = Sum::kernel(site)](Call& c) {
      total(c);
      dispatch<computes_in>(c.site().dtype(), [&]<class T>() {
        for (T& value : c.output().values<T>()) value = mean_of(value, count);
      });
    };
  }
  Grads gradient(Backprop& b) const {
    const Value count = size_of(b.x(), kInt64) / op("Maximum", {size_of(b.y(), kInt64), 1});
    return {spread(b, b.dy() / cast(count, b.y().dtype()))};
  }
};

struct Prod : Folding<Multiplying, kNumbers> {
  static constexpr auto signature =
      "Prod(input: T, const reduction_indices: Tidx) -> (output: T); keep_dims: bool = false; "
      "T: type in [numbers]; Tidx: type in [int32, int64] = int32";

  // The product of all the others is that of those before times that of those after, which needs no
  // division and so holds at zeros.
  Grads gradient(Backprop& b) const {
    const Value mask = reduced_mask(b);
    const auto axes_where = [](Value chosen) {
      return cast(op("Reshape", {op("Where", {chosen}), Ints{-1}}), kInt32);
    };
    const Value order = concat({axes_where(mask), axes_where(op("LogicalNot", {mask}))});
    const Value moved = op("Transpose", {b.x(), order});
    const Value count = op("Prod", {where(mask, shape_of(b.x()), 1), 0});
    const Value matrix = op("Reshape", {moved, op("Pack", {Values{count, size_of(b.y())}})});
    const Value others = op("Cumprod", {matrix, 0}, {{"exclusive", true}}) *
                         op("Cumprod", {matrix, 0}, {{"exclusive", true}, {"reverse", true}});
    const Value back =
        op("Transpose", {reshape_like(others, moved), op("InvertPermutation", {order})});
    return {reshape_like(aligned(b, b.dy()) * conj(back), b.x())};
  }
};

// Ties share the gradient equally.
Grads extreme_gradient(const Reduction& reduction, Backprop& b) {
  const Value chosen = cast(op("Equal", {reduction.aligned(b, b.y()), b.x()}), b.x().dtype());
  return {chosen / sum(chosen, b.x(1), true) * reduction.aligned(b, b.dy())};
}

struct Max : Folding<Maximizing, kWideReals | kBool> {
  static constexpr auto signature =
      "Max(input: T, const reduction_indices: Tidx) -> (output: T); keep_dims: bool = false; "
      "T: type in [reals, quantized]; Tidx: type in [int32, int64] = int32";

  Grads gradient(Backprop& b) const { return extreme_gradient(*this, b); }
};

struct Min : Folding<Minimizing, kWideReals | kBool> {
  static constexpr auto signature =
      "Min(input: T, const reduction_indices: Tidx) -> (output: T); keep_dims: bool = false; "
      "T: type in [reals, quantized]; Tidx: type in [int32, int64] = int32";

  Grads gradient(Backprop& b) const { return extreme_gradient(*this, b); }
};

struct Any : Max {
  static constexpr auto signature =
      "Any(input: bool, const reduction_indices: Tidx) -> (output: bool); "
      "keep_dims: bool = false; Tidx: type in [int32, int64] = int32";

  static Grads gradient() { return {}; }
};

struct All : Min {
  static constexpr auto signature =
      "All(input: bool, const reduction_indices: Tidx) -> (output: bool); "
      "keep_dims: bool = false; Tidx: type in [int32, int64] = int32";

  static Grads gradient() { return {}; }
};

struct EuclideanNorm : Reduction {
  static constexpr auto signature =
      "EuclideanNorm(input: T, const reduction_indices: Tidx) -> (output: T); "
      "keep_dims: bool = false; T: type in [numbers]; Tidx: type in [int32, int64] = int32";
  static constexpr DTypes computes_in = kInexact;

  void run(Call& c, const Tensor& x, const Tensor& axes) const {
    const Tensor squares =
        evaluate("Mul", {x, kComplex.has(x.dtype()) ? evaluate("Conj", {x}) : x});
    c.set_output(0,
                 evaluate("Sqrt", {evaluate("Sum", {squares, axes}, attrs_named({"keep_dims"}))}));
  }
  Grads gradient(Backprop& b) const { return {b.x() / aligned(b, b.y() / b.dy())}; }
};

struct L2Loss : Op {
  static constexpr auto signature = "L2Loss(t: T) -> (output: T); T: type in [floats]";
  static constexpr DTypes computes_in = kFloats;

  static Shape shape() { return {}; }
  template <class T>
  static void run(Call& c, const Tensor& t) {
    constexpr int64_t kBlock = 1024;
    std::array<T, kBlock> squares;
    double total = 0;
    for (int64_t begin = 0; begin < t.size(); begin += kBlock) {
      const int64_t n = std::min(kBlock, t.size() - begin);
      const T* x = t.data<T>() + begin;
      if constexpr (std::is_same_v<T, float>) {
        simd::unary_kernel(simd::UnaryOp::kSquare)(x, squares.data(), n);
      } else {
        for (int64_t i = 0; i < n; ++i) squares[i] = x[i] * x[i];
      }
      T part = 0;
      fold<Adding, T>(squares.data(), &part, {1, n, 1});
      total += part;
    }
    *c.out<T>() = static_cast<T>(total / 2);
  }
  static Grads gradient(Backprop& b) { return {b.x() * b.dy()}; }
};

}  // namespace

OpTable reductions_ops() {
  return table<Sum, Mean, Prod, Max, Min, Any, All, EuclideanNorm, L2Loss>;
}

}  // namespace tailrace
