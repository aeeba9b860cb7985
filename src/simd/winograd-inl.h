// Winograd's minimal filtering along one axis. A 3-tap correlation is output(input(d) * filter(g)),
// where * multiplies element by element.

#if defined(TAILRACE_SIMD_WINOGRAD_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TAILRACE_SIMD_WINOGRAD_INL_H
#undef TAILRACE_SIMD_WINOGRAD_INL_H
#else
#define TAILRACE_SIMD_WINOGRAD_INL_H
#endif

#include <array>
#include <numbers>

#include "base/arithmetic.h"
#include "simd/scratch.h"
#include "simd/vector-inl.h"
#include "simd/window.h"

HWY_BEFORE_NAMESPACE();
namespace tailrace::simd::HWY_NAMESPACE {

template <int kCount>
using Vecs = std::array<Vec, kCount>;

/// F(2, 3), at the points 0, 1, -1 and infinity.
struct Winograd2 {
  static constexpr int kOut = 2;
  static constexpr int kIn = 4;

  static HWY_INLINE Vecs<kIn> input(const Vec* d) {
    return {d[0] - d[2], d[1] + d[2], d[2] - d[1], d[1] - d[3]};
  }
  static HWY_INLINE Vecs<kIn> filter(const Vec* g) {
    return {g[0], (g[0] + g[2] + g[1]) * splat(0.5F), (g[0] + g[2] - g[1]) * splat(0.5F), g[2]};
  }
  static HWY_INLINE Vecs<kOut> output(const Vec* m) {
    return {m[0] + m[1] + m[2], m[1] - m[2] - m[3]};
  }
};

/// F(4, 3), at the points 0, p, -p, q, -q and infinity. With p q = 1 the transforms' entries stay
/// nearer to 1 than with the textbook's 1 and 2, and so round less for the same work.
struct Winograd4 {
  static constexpr int kOut = 4;
  static constexpr int kIn = 6;
  static constexpr float kQ = std::numbers::sqrt2_v<float>;
  static constexpr float kP = kQ / 2;
  static constexpr float kPP = 0.5F;
  static constexpr float kQQ = 2;
  static constexpr float kPScale = 1 / (2 * kPP * (kPP - kQQ));
  static constexpr float kQScale = 1 / (2 * kQQ * (kQQ - kPP));

  /// a + factor b
  static HWY_INLINE Vec plus(Vec a, float factor, Vec b) {
    return factor < 0 ? hn::NegMulAdd(splat(-factor), b, a) : hn::MulAdd(splat(factor), b, a);
  }

  static HWY_INLINE Vecs<kIn> input(const Vec* d) {
    const Vec p_even = plus(d[4], -kQQ, d[2]);
    const Vec p_odd = plus(d[3], -kQQ, d[1]);
    const Vec q_even = plus(d[4], -kPP, d[2]);
    const Vec q_odd = plus(d[3], -kPP, d[1]);
    return {plus(d[0] + d[4], -(kPP + kQQ), d[2]),
            plus(p_even, kP, p_odd),
            plus(p_even, -kP, p_odd),
            plus(q_even, kQ, q_odd),
            plus(q_even, -kQ, q_odd),
            plus(d[1] + d[5], -(kPP + kQQ), d[3])};
  }

  static HWY_INLINE Vecs<kIn> filter(const Vec* g) {
    const Vec p_scale = splat(kPScale);
    const Vec q_scale = splat(kQScale);
    const Vec p_even = plus(g[0], kPP, g[2]);
    const Vec q_even = plus(g[0], kQQ, g[2]);
    return {g[0],
            plus(p_even, kP, g[1]) * p_scale,
            plus(p_even, -kP, g[1]) * p_scale,
            plus(q_even, kQ, g[1]) * q_scale,
            plus(q_even, -kQ, g[1]) * q_scale,
            g[2]};
  }

  static HWY_INLINE Vecs<kOut> output(const Vec* m) {
    const Vec p_even = m[1] + m[2];
    const Vec p_odd = (m[1] - m[2]) * splat(kP);
    const Vec q_even = m[3] + m[4];
    const Vec q_odd = (m[3] - m[4]) * splat(kQ);
    return {m[0] + p_even + q_even, p_odd + q_odd, plus(p_even * splat(kPP), kQQ, q_even),
            plus(plus(m[5], kPP, p_odd), kQQ, q_odd)};
  }

  // The transposes of those two, through which a gradient goes back.

  static HWY_INLINE Vecs<kIn> output_transposed(const Vec* y) {
    const Vec p_even = plus(y[0], kPP, y[2]);
    const Vec p_odd = plus(y[1], kPP, y[3]);
    const Vec q_even = plus(y[0], kQQ, y[2]);
    const Vec q_odd = plus(y[1], kQQ, y[3]);
    return {y[0],
            plus(p_even, kP, p_odd),
            plus(p_even, -kP, p_odd),
            plus(q_even, kQ, q_odd),
            plus(q_even, -kQ, q_odd),
            y[3]};
  }

  static HWY_INLINE Vecs<3> filter_transposed(const Vec* u) {
    const Vec p_even = (u[1] + u[2]) * splat(kPScale);
    const Vec q_even = (u[3] + u[4]) * splat(kQScale);
    return {u[0] + p_even + q_even,
            plus((u[1] - u[2]) * splat(kP * kPScale), kQ * kQScale, u[3] - u[4]),
            plus(plus(u[5], kPP, p_even), kQQ, q_even)};
  }
};

/// Applies a transform to the columns of a square and then to the rows: get(row, column) reads the
/// square and put(value, row, column) takes the result.
template <int kFrom, int kTo, Vecs<kTo> (*kTransform)(const Vec*), class Get, class Put>
HWY_INLINE void transform_square(const Get& get, const Put& put) {
  Vec rows[kTo][kFrom];
  TAILRACE_UNROLL
  for (int x = 0; x < kFrom; ++x) {
    Vec column[kFrom];
    TAILRACE_UNROLL
    for (int y = 0; y < kFrom; ++y) column[y] = get(y, x);
    const Vecs<kTo> result = kTransform(column);
    TAILRACE_UNROLL
    for (int y = 0; y < kTo; ++y) rows[y][x] = result[y];
  }
  // Left as a loop: the rows do not fit in the registers anyway, and the code is a third the size.
  _Pragma("GCC unroll 1") for (int y = 0; y < kTo; ++y) {
    const Vecs<kTo> result = kTransform(rows[y]);
    TAILRACE_UNROLL
    for (int x = 0; x < kTo; ++x) put(result[x], y, x);
  }
}

/// An odd number of cache lines, so that the positions of a patch do not compete for a cache set.
inline int64_t staggered(int64_t floats) {
  return checked_mul(ceil_div(floats, kFloatsPerCacheLine) | 1, kFloatsPerCacheLine);
}

/// A patch's first output pixel.
struct Place {
  int64_t image;
  int64_t y;
  int64_t x;
};

template <class F>
Place place_of(const Window& window, int64_t patch) {
  const int64_t across = ceil_div(window.width.output, F::kOut);
  const int64_t down = ceil_div(window.height.output, F::kOut);
  return {patch / across / down, patch / across % down * F::kOut, patch % across * F::kOut};
}

template <class F>
HWY_NOINLINE void transform_input(const Window& window, int64_t channels, const float* image,
                                  Place place, const float* zeros, float* to,
                                  int64_t position_stride) {
  const WindowAxis& height = window.height;
  const WindowAxis& width = window.width;
  const float* pixels[F::kIn][F::kIn];
  for (int i = 0; i < F::kIn; ++i) {
    const int64_t y = place.y + i - height.pad_before;
    const int64_t row = ((place.image * height.input) + y) * width.input;
    for (int j = 0; j < F::kIn; ++j) {
      const int64_t x = place.x + j - width.pad_before;
      const bool inside = y >= 0 && y < height.input && x >= 0 && x < width.input;
      pixels[i][j] = inside ? image + ((row + x) * channels) : zeros;
    }
  }
  for_each_vector(channels, [&](int64_t c, auto access) TAILRACE_LAMBDA {
    transform_square<F::kIn, F::kIn, F::input>(
        [&](int y, int x) TAILRACE_LAMBDA { return access.get(pixels[y][x] + c); },
        [&](Vec v, int y, int x)
            TAILRACE_LAMBDA { store(v, to + (((y * F::kIn) + x) * position_stride) + c); });
  });
}

}  // namespace tailrace::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
