#include "simd/normalize.h"

#include <cmath>
#include <tuple>

#include "simd/dispatch.h"
#include "simd/ranges.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "simd/normalize.cc"
#include <hwy/foreach_target.h>

#include "simd/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tailrace::simd::HWY_NAMESPACE {
namespace {

/// The sum of term(i, access) over a row. It is taken in runs, to bound the error of a long one.
template <class Term>
HWY_INLINE float sum_over(int64_t n, const Term& term) {
  constexpr int64_t kRun = 64 * kLanes;
  double total = 0;
  for (int64_t begin = 0; begin < n; begin += kRun) {
    Vec sum = zero();
    for_each_vector(std::min(kRun, n - begin), [&](int64_t i, auto access) TAILRACE_LAMBDA {
      sum = sum + access.pad(term(begin + i, access), 0);
    });
    total += sum_of_lanes(sum);
  }
  return static_cast<float>(total);
}

/// In every lane. It passes over NaN, which reaches the result through the sum.
HWY_INLINE Vec largest(const float* x, int64_t n) {
  Vec top = splat(-kInfinity);
  for_each_vector(n, [&](int64_t i, auto access) TAILRACE_LAMBDA {
    top = at_least(access.pad(access.get(x + i), -kInfinity), top);
  });
  return hn::MaxOfLanes(Floats(), top);
}

// Each phase of a row waits for the one before, so a few rows go through each phase together.
void softmax_rows(const float* x, float* y, int64_t rows, int64_t n, int64_t stride) {
  constexpr int64_t kTogether = 4;
  for (; rows > 0; rows -= kTogether) {
    const int64_t count = std::min(rows, kTogether);
    float each[kTogether];
    for (int64_t r = 0; r < count; ++r) each[r] = hn::GetLane(largest(x + (r * stride), n));
    for (int64_t r = 0; r < count; ++r, x += stride) {
      const Vec top = splat(each[r]);
      each[r] = 1 / sum_over(n, [&](int64_t i, auto access) TAILRACE_LAMBDA {
                  const Vec e = exp_of_negative(access.get(x + i) - top);
                  access.put(e, y + (r * stride) + i);
                  return e;
                });
    }
    for (int64_t r = 0; r < count; ++r, y += stride) {
      const Vec scale = splat(each[r]);
      for_each_vector(n, [&](int64_t i, auto access)
                             TAILRACE_LAMBDA { access.put(access.get(y + i) * scale, y + i); });
    }
  }
}

void log_softmax_row(const float* x, float* y, int64_t n) {
  const Vec top = largest(x, n);
  const Vec log_sum = log(splat(sum_over(n, [&](int64_t i, auto access) TAILRACE_LAMBDA {
    return exp_of_negative(access.get(x + i) - top);
  })));
  for_each_vector(n, [&](int64_t i, auto access)
                         TAILRACE_LAMBDA { access.put(access.get(x + i) - top - log_sum, y + i); });
}

/// The mean and the biased variance.
HWY_INLINE std::pair<float, float> moments(const float* x, int64_t n) {
  const auto count = static_cast<float>(n);
  const float mean =
      sum_over(n, [&](int64_t i, auto access) TAILRACE_LAMBDA { return access.get(x + i); }) /
      count;
  const float squares = sum_over(n, [&](int64_t i, auto access) TAILRACE_LAMBDA {
    const Vec deviation = access.get(x + i) - splat(mean);
    return deviation * deviation;
  });
  return {mean, squares / count};
}

std::pair<float, float> standardize_row(const float* x, float scale, float shift, float epsilon,
                                        float* y, int64_t n) {
  const std::pair<float, float> found = moments(x, n);
  const Vec gain = splat(scale / std::sqrt(found.second + epsilon));
  for_each_vector(n, [&](int64_t i, auto access) TAILRACE_LAMBDA {
    access.put(hn::MulAdd(access.get(x + i) - splat(found.first), gain, splat(shift)), y + i);
  });
  return found;
}

void layer_norm_row(const float* x, const float* scale, const float* shift, float epsilon, float* y,
                    int64_t n) {
  const std::pair<float, float> found = moments(x, n);
  const Vec mean = splat(found.first);
  const Vec factor = splat(1 / std::sqrt(found.second + epsilon));
  for_each_vector(n, [&](int64_t i, auto access) TAILRACE_LAMBDA {
    Vec v = (access.get(x + i) - mean) * factor;
    if (scale != nullptr) v = v * access.get(scale + i);
    if (shift != nullptr) v = v + access.get(shift + i);
    access.put(v, y + i);
  });
}

/// base^-beta. The usual exponents need only square roots.
HWY_INLINE Vec inverse_power(Vec base, float beta) {
  if (beta == 0) return splat(1);
  if (beta == 1) return splat(1) / base;
  const Vec root = hn::Sqrt(base);
  if (beta == 0.5F) return splat(1) / root;
  if (beta == 0.75F) return splat(1) / (root * hn::Sqrt(root));
  if (beta != std::trunc(beta)) return exp(log(base) * splat(-beta));
  const Vec magnitude = exp(log(hn::Abs(base)) * splat(-beta));
  return std::fmod(beta, 2.0F) == 0 ? magnitude : hn::CopySignToAbs(magnitude, base);
}

void local_response_rows(const LocalResponse& response, const float* x, float* y, int64_t rows,
                         int64_t n) {
  const int64_t radius = std::min(response.depth_radius, n - 1);
  // Zeros on both sides let every window be whole. There are two rows, and the next is squared
  // ahead of its use, because a load that straddles two recent stores has to wait for them.
  const int64_t padded = n + (2 * radius) + kLanes;
  float* squares = thread_scratch(2 * padded);
  std::fill_n(squares, 2 * padded, 0.0F);
  for (int64_t r = -1; r < rows; ++r) {
    if (r + 1 < rows) {
      float* next = squares + (((r + 1) % 2) * padded) + radius;
      for_each_vector(n, [&](int64_t i, auto access) TAILRACE_LAMBDA {
        const Vec v = access.get(x + ((r + 1) * n) + i);
        store(v * v, next + i);
      });
    }
    if (r < 0) continue;
    const float* window = squares + ((r % 2) * padded);
    for_each_vector(n, [&](int64_t i, auto access) TAILRACE_LAMBDA {
      Vec sum = load(window + i);
      for (int64_t j = 1; j < 2 * radius; j += 2) {
        sum = sum + (load(window + i + j) + load(window + i + j + 1));
      }
      const Vec base = hn::MulAdd(sum, splat(response.alpha), splat(response.bias));
      access.put(access.get(x + (r * n) + i) * inverse_power(base, response.beta), y + (r * n) + i);
    });
  }
}

}  // namespace
}  // namespace tailrace::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tailrace::simd {

namespace {

using std::int64_t;

int64_t cycles_for_row(int64_t columns) {
  // Reducing across the lanes and dividing take this long however short the row is.
  constexpr int64_t kCyclesPerRow = 50;
  return kCyclesPerRow + (streaming_cycles(columns) * kTranscendentalPasses);
}

template <class Row>
void for_each_row(const float* x, float* y, int64_t rows, int64_t columns, const Row& row) {
  if (columns == 0) return;
  parallel_for(rows, cycles_for_row(columns), [&](int64_t begin, int64_t end) {
    for (int64_t r = begin; r < end; ++r) row(x + (r * columns), y + (r * columns), columns);
  });
}

}  // namespace

void softmax(const float* x, float* y, int64_t rows, int64_t columns) {
  if (columns == 0) return;
  const auto kernel = TAILRACE_DISPATCH(softmax_rows);
  parallel_for(rows, cycles_for_row(columns), [&](int64_t begin, int64_t end) {
    kernel(x + (begin * columns), y + (begin * columns), end - begin, columns, columns);
  });
}

void softmax_in_place(float* x, int64_t rows, int64_t columns, int64_t stride) {
  TAILRACE_DISPATCH(softmax_rows)(x, x, rows, columns, stride);
}

void standardize_rows(const float* x, const float* scale, const float* shift, float epsilon,
                      float* y, float* mean, float* variance, int64_t rows, int64_t columns) {
  const auto kernel = TAILRACE_DISPATCH(standardize_row);
  parallel_for(rows, cycles_for_row(columns), [&](int64_t begin, int64_t end) {
    for (int64_t r = begin; r < end; ++r) {
      std::tie(mean[r], variance[r]) =
          kernel(x + (r * columns), scale[r], shift[r], epsilon, y + (r * columns), columns);
    }
  });
}

void log_softmax(const float* x, float* y, int64_t rows, int64_t columns) {
  for_each_row(x, y, rows, columns, TAILRACE_DISPATCH(log_softmax_row));
}

void layer_norm(const float* x, const float* scale, const float* shift, float epsilon, float* y,
                int64_t rows, int64_t columns) {
  const auto kernel = TAILRACE_DISPATCH(layer_norm_row);
  for_each_row(x, y, rows, columns, [&](const float* from, float* to, int64_t n) {
    kernel(from, scale, shift, epsilon, to, n);
  });
}

void local_response_norm(const LocalResponse& response, const float* x, float* y, int64_t rows,
                         int64_t columns) {
  if (columns == 0) return;
  const auto kernel = TAILRACE_DISPATCH(local_response_rows);
  parallel_for(
      rows, streaming_cycles(columns) * kTranscendentalPasses, [&](int64_t begin, int64_t end) {
        kernel(response, x + (begin * columns), y + (begin * columns), end - begin, columns);
      });
}

}  // namespace tailrace::simd
#endif
