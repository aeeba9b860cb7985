#include "simd/tile.h"

#include "simd/dispatch.h"
#include "simd/scratch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "simd/tile.cc"
#include <hwy/foreach_target.h>

#include "simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tailrace::simd::HWY_NAMESPACE {
namespace {

/// Two multiply-add units with a latency of four cycles need this many independent sums.
constexpr int kSumsForPeak = 8;

/// The accumulators of kRows by kVectors. A tile wider than a panel takes several.
template <int kRows, int kVectors>
struct Tile {
  // An implicit constructor would lack the target's features, and not compile for AArch64.
  HWY_INLINE Tile() {}  // NOLINT(modernize-use-equals-default)

  template <class Body>
  HWY_INLINE void each(const Body& body) {
    TAILRACE_UNROLL
    for (int r = 0; r < kRows; ++r) {
      TAILRACE_UNROLL
      for (int v = 0; v < kVectors; ++v) body(sums[r][v], r, v * kLanes);
    }
  }

  HWY_INLINE void step(const float* const* a, int64_t at, const float* b, int64_t panel_stride) {
    Vec weights[kVectors];
    TAILRACE_UNROLL
    for (int v = 0; v < kVectors; ++v) {
      weights[v] = load(b + (v / kPanelVectors * panel_stride) + (v % kPanelVectors * kLanes));
    }
    TAILRACE_UNROLL
    for (int r = 0; r < kRows; ++r) {
      const Vec x = splat(a[r][at]);
      TAILRACE_UNROLL
      for (int v = 0; v < kVectors; ++v) sums[r][v] = hn::MulAdd(x, weights[v], sums[r][v]);
    }
  }

  /// With kDense, the steps are those of a row-major A and a packed B.
  template <bool kDense>
  HWY_INLINE void accumulate(const Strip& strip, int64_t a_offset, int64_t offset) {
    constexpr bool kUnrolled = HWY_NATIVE_FMA && kRows > 2 && kVectors == kPanelVectors;
    const float* b = strip.b + offset;
    const float* upcoming = strip.upcoming == nullptr ? b : strip.upcoming + offset;
    const int64_t a_step = kDense ? 1 : strip.a_step;
    const int64_t b_step = kDense ? kPanelWidth : strip.b_step;
    for (const Segment& segment : strip.segments) {
      const float* a[kRows];
      TAILRACE_UNROLL
      for (int r = 0; r < kRows; ++r) a[r] = segment.rows[r];
      int64_t at = a_offset;
      if constexpr (kUnrolled) {
        for (int64_t left = segment.length; left >= kStepsPerPrefetch; left -= kStepsPerPrefetch) {
          __builtin_prefetch(upcoming, 0, 2);
          upcoming += kFloatsPerCacheLine;
          TAILRACE_UNROLL
          for (int i = 0; i < kStepsPerPrefetch; ++i, at += a_step, b += b_step) {
            step(a, at, b, 0);
            // Hides the induction, or the compiler spends a register on each unrolled address.
            if constexpr (!kDense) asm("" : "+r"(at), "+r"(b));
          }
          if constexpr (kDense) asm("" : "+r"(at), "+r"(b));
        }
      }
      for (int64_t left = kUnrolled ? segment.length & (kStepsPerPrefetch - 1) : segment.length;
           left > 0; --left, at += a_step, b += b_step) {
        step(a, at, b, strip.panel_stride);
      }
    }
  }

  Vec sums[kRows][kVectors];
};

template <int kRows, int kVectors, bool kDense>
HWY_INLINE void multiply_tile(const Strip& strip, int64_t repeat, int64_t column) {
  const Epilogue& epilogue = strip.epilogue;
  Tile<kRows, kVectors> tile;
  if (strip.resume) {
    const float* c = strip.c + (repeat * kRows * strip.c_stride) + column;
    tile.each([&](Vec& sum, int r, int64_t i)
                  TAILRACE_LAMBDA { sum = load(c + (r * strip.c_stride) + i); });
  } else if (epilogue.bias != nullptr) {
    const float* bias = epilogue.bias + column;
    tile.each([&](Vec& sum, int /*r*/, int64_t i) TAILRACE_LAMBDA { sum = load(bias + i); });
  } else {
    tile.each([](Vec& sum, int /*r*/, int64_t /*i*/) TAILRACE_LAMBDA { sum = zero(); });
  }

  tile.template accumulate<kDense>(strip, repeat * strip.a_advance,
                                   column / kPanelWidth * strip.panel_stride);

  if (epilogue.residual != nullptr) {
    const float* residual =
        epilogue.residual + (repeat * kRows * epilogue.residual_stride) + column;
    tile.each([&](Vec& sum, int r, int64_t i) TAILRACE_LAMBDA {
      sum = sum + load(residual + (r * epilogue.residual_stride) + i);
    });
  }
  if (epilogue.activation.kind == Activation::Kind::kClamp) {
    const Vec low = splat(epilogue.activation.low);
    const Vec high = splat(epilogue.activation.high);
    tile.each([&](Vec& sum, int /*r*/, int64_t /*i*/)
                  TAILRACE_LAMBDA { sum = clamp(sum, low, high); });
  }
  const int64_t c_stride = strip.c_stride;
  float* c = strip.c + (repeat * kRows * c_stride) + column;
  tile.each([&](Vec& sum, int r, int64_t i)
                TAILRACE_LAMBDA { store(sum, c + (r * c_stride) + i); });
}

/// Computes `count` tiles side by side, from `column`, which is the first of a panel.
template <int kRows, int kVectors, bool kDense = false>
HWY_NOINLINE void multiply_tiles(const Strip& strip, int64_t column, int64_t count) {
  if constexpr (HWY_NATIVE_FMA && kRows == kTileRows && kVectors == kPanelVectors && !kDense) {
    if (strip.a_step == 1 && strip.b_step == kPanelWidth) {
      multiply_tiles<kRows, kVectors, true>(strip, column, count);
      return;
    }
  }
  const int64_t end = column + (count * kVectors * kLanes);
  for (int64_t repeat = 0; repeat < strip.repeats; ++repeat) {
    for (int64_t j = column; j < end; j += kVectors * kLanes) {
      multiply_tile<kRows, kVectors, kDense>(strip, repeat, j);
    }
  }
}

/// One tile of 1 to kVectors vectors.
template <int kRows, int kVectors = kPanelVectors>
HWY_INLINE void multiply_narrow(const Strip& strip, int64_t column, int64_t vectors) {
  if (vectors == kVectors) {
    multiply_tiles<kRows, kVectors>(strip, column, 1);
  } else if constexpr (kVectors > 1) {
    multiply_narrow<kRows, kVectors - 1>(strip, column, vectors);
  }
}

HWY_NOINLINE void copy_rows(const float* from, int64_t from_stride, float* to, int64_t to_stride,
                            int rows, int64_t columns) {
  for (int r = 0; r < rows; ++r, from += from_stride, to += to_stride) {
    for_each_vector(columns, [&](int64_t i, auto access)
                                 TAILRACE_LAMBDA { access.put(access.get(from + i), to + i); });
  }
}

/// A last panel that ends inside a vector is computed in buffers, so that no tile needs masks.
class RaggedPanel {
 public:
  HWY_NOINLINE RaggedPanel(const Strip& strip, int64_t column) : strip_(strip) {
    strip_.columns -= column;
    strip_.b += column / kPanelWidth * strip.panel_stride;
    strip_.upcoming = nullptr;
    strip_.c = c_;
    strip_.c_stride = kPanelWidth;
    Epilogue& epilogue = strip_.epilogue;
    if (strip.resume) {
      widen(strip.c + column, strip.c_stride, strip.rows, c_);
    } else if (epilogue.bias != nullptr) {
      epilogue.bias = widen(epilogue.bias + column, 0, 1, bias_);
    }
    if (epilogue.residual != nullptr) {
      epilogue.residual =
          widen(epilogue.residual + column, epilogue.residual_stride, strip.rows, residual_);
      epilogue.residual_stride = kPanelWidth;
    }
  }

  const Strip& strip() const { return strip_; }

 private:
  HWY_NOINLINE const float* widen(const float* from, int64_t stride, int rows, float* to) const {
    for (int r = 0; r < rows; ++r) {
      for_each_vector(strip_.columns, [&](int64_t i, auto access) TAILRACE_LAMBDA {
        store(access.get(from + (r * stride) + i), to + (r * kPanelWidth) + i);
      });
    }
    return to;
  }

  Strip strip_;
  HWY_ALIGN float c_[kTileRows * kPanelWidth];
  HWY_ALIGN float residual_[kTileRows * kPanelWidth];
  HWY_ALIGN float bias_[kPanelWidth];
};

template <int kRows>
void multiply_rows(const Strip& strip) {
  int64_t column = 0;
  const auto cover = [&]<int kVectors>() TAILRACE_LAMBDA {
    const int64_t count = (strip.columns - column) / (kVectors * kLanes);
    if (count > 0) multiply_tiles<kRows, kVectors>(strip, column, count);
    column += count * kVectors * kLanes;
  };
  // Few rows make up for it in width.
  if constexpr (kRows == 1) cover.template operator()<kSumsForPeak>();
  if constexpr (kRows <= 2) cover.template operator()<kSumsForPeak / 2>();
  cover.template operator()<kPanelVectors>();

  const int64_t left = strip.columns - column;
  if (left % kLanes == 0) {
    multiply_narrow<kRows>(strip, column, left / kLanes);
  } else {
    RaggedPanel panel(strip, column);
    multiply_narrow<kRows>(panel.strip(), 0, (left / kLanes) + 1);
    copy_rows(panel.strip().c, kPanelWidth, strip.c + column, strip.c_stride, kRows, left);
  }
}

void multiply_strip(const Strip& strip) {
  static constexpr StripKernel kByRows[kTileRows] = {multiply_rows<1>, multiply_rows<2>,
                                                     multiply_rows<3>, multiply_rows<4>,
                                                     multiply_rows<5>, multiply_rows<6>};
  kByRows[strip.rows - 1](strip);
}

int64_t columns_per_panel() { return kPanelWidth; }
int64_t columns_per_vector() { return kLanes; }

template <int kCount>
HWY_INLINE void dot_group(const float* a, const float* b, int64_t b_stride, int64_t k, float* y) {
  Vec sums[kCount];
  TAILRACE_UNROLL
  for (Vec& sum : sums) sum = zero();
  for_each_vector(k, [&](int64_t i, auto access) TAILRACE_LAMBDA {
    const Vec x = access.get(a + i);
    TAILRACE_UNROLL
    for (int j = 0; j < kCount; ++j) {
      sums[j] = hn::MulAdd(x, access.get(b + (j * b_stride) + i), sums[j]);
    }
  });
  TAILRACE_UNROLL
  for (int j = 0; j < kCount; ++j) y[j] = sum_of_lanes(sums[j]);
}

void dot_segments(std::span<const Segment> segments, const float* b, float* totals) {
  Vec sums[kTileRows];
  TAILRACE_UNROLL
  for (Vec& sum : sums) sum = zero();
  for (const Segment& segment : segments) {
    for_each_vector(segment.length, [&](int64_t i, auto access) TAILRACE_LAMBDA {
      const Vec weights = access.get(b + i);
      TAILRACE_UNROLL
      for (int r = 0; r < kTileRows; ++r)
        sums[r] = hn::MulAdd(access.get(segment.rows[r] + i), weights, sums[r]);
    });
    b += segment.length;
  }
  TAILRACE_UNROLL
  for (int r = 0; r < kTileRows; ++r) totals[r] += sum_of_lanes(sums[r]);
}

void dot_rows(const float* a, const float* b, int64_t b_stride, int64_t k, float* y, int64_t n) {
  int64_t j = 0;
  for (; j + kSumsForPeak <= n; j += kSumsForPeak) {
    dot_group<kSumsForPeak>(a, b + (j * b_stride), b_stride, k, y + j);
  }
  for (; j < n; ++j) dot_group<1>(a, b + (j * b_stride), b_stride, k, y + j);
}

}  // namespace
}  // namespace tailrace::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tailrace::simd {

std::int64_t panel_width() { return TAILRACE_DISPATCH(columns_per_panel)(); }

std::int64_t vector_width() { return TAILRACE_DISPATCH(columns_per_vector)(); }

StripKernel strip_kernel() { return TAILRACE_DISPATCH(multiply_strip); }

void add_dot_products(std::span<const Segment> segments, const float* b, float* sums) {
  TAILRACE_DISPATCH(dot_segments)(segments, b, sums);
}

void dot_products(const float* a, const float* b, std::int64_t b_stride, std::int64_t k, float* y,
                  std::int64_t n) {
  TAILRACE_DISPATCH(dot_rows)(a, b, b_stride, k, y, n);
}

}  // namespace tailrace::simd
#endif
