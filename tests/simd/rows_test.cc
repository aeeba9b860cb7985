#include "simd/normalize.h"
#include "simd/reduce.h"
#include "simd/transpose.h"
#include "simd/twins.h"

namespace tailrace::simd {
namespace {

double reduce_twin(Reduction reduction, const float* x, int64_t n, int64_t stride) {
  double sum = 0;
  double product = 1;
  double largest = -kInf;
  double smallest = kInf;
  for (int64_t i = 0; i < n; ++i) {
    const double v = x[i * stride];
    if (std::isnan(v)) return v;
    sum += v;
    product *= v;
    largest = std::max(largest, v);
    smallest = std::min(smallest, v);
  }
  const double results[] = {sum, sum / static_cast<double>(n), product, largest, smallest};
  return results[static_cast<int>(reduction)];
}

void check_reduce(Random& random, Reduction reduction, int64_t outer, int64_t n, int64_t inner) {
  SCOPED_TRACE(testing::Message() << outer << " x " << n << " x " << inner);
  Floats x = random.floats(outer * n * inner, 0.5F);
  for (float& v : x) v += 1;
  if (x.size() > 1 && outer * inner > 1) x[random.between(0, std::ssize(x) - 1)] = kNaN;
  Doubles expected;
  for (int64_t i = 0; i < outer * inner; ++i) {
    const int64_t first = n == 0 ? 0 : (i / inner * n * inner) + (i % inner);
    expected.push_back(reduce_twin(reduction, x.data() + first, n, inner));
  }
  expect_twin(expected, {0, 1e-6}, [&] {
    Floats y(outer * inner);
    reduce(reduction, x.data(), y.data(), outer, n, inner);
    return y;
  });
}

TEST(Reduce, SmallShapes) {
  Random random;
  for (int trial = 0; trial < 200; ++trial) {
    const int64_t outer = random.between(0, 4);
    const int64_t n = random.between(0, 70);
    check_reduce(random, static_cast<Reduction>(trial % 5), outer, n,
                 random.among({0, 1, 1, 1, 2, 19, 32}));
  }
}

TEST(Reduce, LongOnesStayAccurate) {
  Random random;
  for (const Reduction reduction : {Reduction::kSum, Reduction::kMax}) {
    check_reduce(random, reduction, 1, 300'001, 1);
    check_reduce(random, reduction, 2, 30'001, 3);
    check_reduce(random, reduction, 1, 601, 300);
    check_reduce(random, reduction, 100, 1000, 1);
  }
}

/// Compares a kernel, in place, with a twin that turns one row into its result.
void check_rows(Tolerance tolerance, bool special_values, FunctionRef<Doubles(const Doubles&)> twin,
                FunctionRef<void(float*, int64_t rows, int64_t columns)> kernel) {
  Random random;
  for (int trial = 0; trial < 40; ++trial) {
    SCOPED_TRACE(trial);
    const int64_t rows = trial == 0 ? 20 : random.between(0, 4);
    const int64_t columns = trial == 0 ? 1100 : random.between(0, 40);
    Floats x = random.floats(rows * columns, 8);
    for (float& v : x) v += special_values ? 200 : 2;
    if (special_values && !x.empty()) {
      const float special[] = {-kInf, -1e9, kInf, kNaN};
      x[random.between(0, std::ssize(x) - 1)] = special[trial % 4];
    }
    Doubles expected;
    for (int64_t r = 0; r < rows && columns > 0; ++r) {
      const float* row = x.data() + (r * columns);
      for (const double v : twin(Doubles(row, row + columns))) expected.push_back(v);
    }
    expect_twin(expected, tolerance, [&] {
      Floats y = x;
      kernel(y.data(), rows, columns);
      return y;
    });
  }
}

Doubles log_softmax_twin(Doubles row) {
  const double top = *std::max_element(row.begin(), row.end());
  double sum = 0;
  for (const double v : row) sum += std::exp(v - top);
  for (double& v : row) v = v - top - std::log(sum);
  return row;
}

TEST(Normalize, Softmax) {
  check_rows(
      {0, 1e-6}, true,
      [](const Doubles& x) {
        Doubles y = log_softmax_twin(x);
        for (double& v : y) v = std::exp(v);
        return y;
      },
      [](float* x, int64_t rows, int64_t columns) { softmax(x, x, rows, columns); });
}

TEST(Normalize, LogSoftmax) {
  check_rows(
      {5e-7, 3e-7}, true, [](const Doubles& x) { return log_softmax_twin(x); },
      [](float* x, int64_t rows, int64_t columns) { log_softmax(x, x, rows, columns); });
}

TEST(Normalize, LayerNorm) {
  const Floats weights = Random().floats(1101);
  for (const bool affine : {false, true}) {
    const float* scale = affine ? weights.data() : nullptr;
    const float* shift = affine ? weights.data() + 1 : nullptr;
    check_rows(
        {2e-6}, false,
        [&](Doubles x) {
          const auto n = static_cast<double>(x.size());
          double mean = 0;
          double variance = 0;
          for (const double v : x) mean += v / n;
          for (const double v : x) variance += (v - mean) * (v - mean) / n;
          for (size_t i = 0; i < x.size(); ++i) {
            x[i] = (x[i] - mean) / std::sqrt(variance + 0.125);
            if (affine) x[i] = (x[i] * scale[i]) + shift[i];
          }
          return x;
        },
        [&](float* x, int64_t rows, int64_t columns) {
          layer_norm(x, scale, shift, 0.125F, x, rows, columns);
        });
  }
}

TEST(Normalize, LocalResponse) {
  for (const LocalResponse response : {LocalResponse{5, 1, 1, 0.5F},
                                       {2, 2, 1e-4F, 0.75F},
                                       {0, 1, 2, 1},
                                       {50, 1, 0.01F, 0.3F},
                                       {1, -2, 1e-3F, 3}}) {
    check_rows(
        {0, 1e-6}, false,
        [&](const Doubles& x) {
          Doubles y = x;
          for (int64_t c = 0; c < std::ssize(x); ++c) {
            double sum = 0;
            const int64_t end = std::min(std::ssize(x), c + response.depth_radius + 1);
            for (int64_t i = std::max<int64_t>(0, c - response.depth_radius); i < end; ++i) {
              sum += x[i] * x[i];
            }
            y[c] /= std::pow(response.bias + (response.alpha * sum), response.beta);
          }
          return y;
        },
        [&](float* x, int64_t rows, int64_t columns) {
          local_response_norm(response, x, x, rows, columns);
        });
  }
}

TEST(Transpose, MovesEveryElement) {
  Random random;
  for (int trial = 0; trial < 40; ++trial) {
    const int64_t rows = trial == 0 ? 301 : random.between(0, 40);
    const int64_t columns = trial == 0 ? 203 : random.between(0, 40);
    const Floats from = random.floats(rows * (columns + 1));
    Doubles expected(columns * (rows + 2), kUntouched);
    for (int64_t r = 0; r < rows; ++r) {
      for (int64_t c = 0; c < columns; ++c) {
        expected[(c * (rows + 2)) + r] = from[(r * (columns + 1)) + c];
      }
    }
    expect_twin(expected, {}, [&] {
      Floats to(expected.size(), kUntouched);
      transpose32(from.data(), columns + 1, to.data(), rows + 2, rows, columns);
      return to;
    });
  }
}

}  // namespace
}  // namespace tailrace::simd
