#include "simd/reduce.h"

#include "base/arithmetic.h"
#include "simd/elementwise.h"
#include "simd/ranges.h"

#include "simd/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "simd/reduce.cc"
#include <hwy/foreach_target.h>

#include "simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tailrace::simd::HWY_NAMESPACE {
namespace {

/// Columns that are reduced together: wide enough for the prefetcher, and small enough for the
/// stack at every level of the pairwise recursion.
constexpr int64_t kBandColumns = 256;
/// The terms that one accumulator takes before the sum goes pairwise.
constexpr int64_t kRunLength = 64;
/// Independent accumulators, to cover the latency of an addition.
constexpr int kChains = 4;
/// A reduction with few outputs is cut into pieces of at least this many elements, until there are
/// about this many tasks.
constexpr int64_t kPieceElements = 32768;
constexpr int64_t kEnoughTasks = 64;

struct Sum {
  static constexpr float kIdentity = 0;
  static HWY_INLINE Vec combine(Vec a, Vec b) { return a + b; }
};
struct Product {
  static constexpr float kIdentity = 1;
  static HWY_INLINE Vec combine(Vec a, Vec b) { return a * b; }
};
struct Largest {
  static constexpr float kIdentity = -kInfinity;
  static HWY_INLINE Vec combine(Vec a, Vec b) { return maximum(b, a); }
};
struct Smallest {
  static constexpr float kIdentity = kInfinity;
  static HWY_INLINE Vec combine(Vec a, Vec b) { return minimum(b, a); }
};

/// Reduces n contiguous floats to one in each lane.
template <class Op>
HWY_NOINLINE Vec reduce_to_lanes(const float* x, int64_t n) {
  constexpr int64_t kStep = kChains * kLanes;
  if (n > kRunLength * kStep) {
    const int64_t half = round_up(n / 2, kStep);
    return Op::combine(reduce_to_lanes<Op>(x, half), reduce_to_lanes<Op>(x + half, n - half));
  }
  Vec chains[kChains];
  TAILRACE_UNROLL
  for (Vec& chain : chains) chain = splat(Op::kIdentity);
  for (; n >= kStep; n -= kStep, x += kStep) {
    TAILRACE_UNROLL
    for (int c = 0; c < kChains; ++c) chains[c] = Op::combine(chains[c], load(x + (c * kLanes)));
  }
  Vec all = Op::combine(Op::combine(chains[0], chains[1]), Op::combine(chains[2], chains[3]));
  for_each_vector(n, [&](int64_t i, auto access) TAILRACE_LAMBDA {
    all = Op::combine(all, access.pad(access.get(x + i), Op::kIdentity));
  });
  return all;
}

template <class Op>
HWY_INLINE float reduce_lanes(Vec v) {
  if constexpr (std::is_same_v<Op, Sum>) return sum_of_lanes(v);
  float lanes[kLanes];
  store(v, lanes);
  for (int64_t i = 1; i < kLanes; ++i) v = Op::combine(v, splat(lanes[i]));
  return hn::GetLane(v);
}

/// Reduces x[n, columns], whose rows begin `stride` apart, to y[columns].
template <class Op>
HWY_NOINLINE void reduce_band(const float* x, int64_t n, int64_t stride, int64_t columns,
                              float* y) {
  if (stride == 1) {
    *y = reduce_lanes<Op>(reduce_to_lanes<Op>(x, n));
    return;
  }
  float partial[kBandColumns];
  if (n > kRunLength * kChains) {
    const int64_t half = n / 2;
    reduce_band<Op>(x, half, stride, columns, y);
    reduce_band<Op>(x + (half * stride), n - half, stride, columns, partial);
    for_each_vector(columns, [&](int64_t i, auto access) TAILRACE_LAMBDA {
      access.put(Op::combine(access.get(y + i), access.get(partial + i)), y + i);
    });
    return;
  }
  for (int64_t i = 0; i < columns; i += kLanes) store(splat(Op::kIdentity), partial + i);
  for (; n >= kChains; n -= kChains, x += kChains * stride) {
    for_each_vector(columns, [&](int64_t i, auto access) TAILRACE_LAMBDA {
      const Vec upper = Op::combine(access.get(x + i), access.get(x + stride + i));
      const Vec lower =
          Op::combine(access.get(x + (2 * stride) + i), access.get(x + (3 * stride) + i));
      store(Op::combine(load(partial + i), Op::combine(upper, lower)), partial + i);
    });
  }
  for (; n > 0; --n, x += stride) {
    for_each_vector(columns, [&](int64_t i, auto access) TAILRACE_LAMBDA {
      store(Op::combine(load(partial + i), access.get(x + i)), partial + i);
    });
  }
  std::copy_n(partial, columns, y);
}

using BandKernel = void (*)(const float*, int64_t, int64_t, int64_t, float*);

BandKernel band_kernel(Reduction reduction) {
  if (reduction == Reduction::kProduct) return reduce_band<Product>;
  if (reduction == Reduction::kMax) return reduce_band<Largest>;
  if (reduction == Reduction::kMin) return reduce_band<Smallest>;
  return reduce_band<Sum>;
}

void reduce_middle(Reduction reduction, const float* x, float* y, int64_t outer, int64_t n,
                   int64_t inner) {
  const BandKernel kernel = band_kernel(reduction);
  const int64_t bands = ceil_div(inner, kBandColumns);
  const int64_t width = std::min(inner, kBandColumns);
  const int64_t pieces =
      std::max<int64_t>(1, std::min(kEnoughTasks / (outer * bands), n * width / kPieceElements));
  // The pieces' results, as [outer, pieces, inner].
  float* partials = pieces == 1 ? y : thread_scratch(outer * pieces * inner);
  const int64_t length = ceil_div(n, pieces);
  parallel_for(outer * pieces * bands, streaming_cycles(length * width) + kChains,
               [&](int64_t begin, int64_t end) {
                 for (int64_t task = begin; task < end; ++task) {
                   const int64_t row = bands == 1 ? task : task / bands;
                   const int64_t column = (task - (row * bands)) * kBandColumns;
                   const int64_t o = pieces == 1 ? row : row / pieces;
                   const int64_t first = std::min(n, (row - (o * pieces)) * length);
                   kernel(n == 0 ? x : x + (((o * n) + first) * inner) + column,
                          std::min(length, n - first), inner, std::min(width, inner - column),
                          partials + (row * inner) + column);
                 }
               });
  if (pieces > 1) reduce_middle(reduction, partials, y, outer, pieces, inner);
}

}  // namespace
}  // namespace tailrace::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tailrace::simd {

void reduce(Reduction reduction, const float* x, float* y, int64_t outer, int64_t n,
            int64_t inner) {
  if (outer == 0 || inner == 0) return;
  TAILRACE_DISPATCH(reduce_middle)(reduction, x, y, outer, n, inner);
  if (reduction == Reduction::kMean) {
    const auto count = static_cast<float>(n);
    binary(BinaryOp::kDiv, Operands::kVectorScalar, y, &count, y, outer * inner);
  }
}

}  // namespace tailrace::simd
#endif
