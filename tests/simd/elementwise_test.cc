#include "simd/elementwise.h"

#include <numbers>

#include "simd/twins.h"

namespace tailrace::simd {
namespace {

constexpr double kUlp = 0x1p-23;
/// Results near the smallest normal float may be flushed, and then multiplied by up to 100.
constexpr double kFlushed = 2e-36;

/// Special values, every binade, and a dense sweep of where the functions bend and saturate.
Floats arguments() {
  Floats x = {0, kInf, kNaN, 0.5F, 1, 1.5F, 2.5F, 3, 6, 87.3F, 88.72F, 88.73F, 200, 3.4e38F};
  Random random;
  for (int exponent = -125; exponent < 128; ++exponent) {
    for (const float m : random.floats(4, 0.49F)) x.push_back(std::ldexp(1.5F + m, exponent));
  }
  for (const float scale : {1.0F, 10.0F, 100.0F}) {
    for (const float value : random.floats(2000, scale)) x.push_back(value);
  }
  for (const float value : Floats(x)) x.push_back(-value);
  x.push_back(2);
  return x;
}

double sigmoid(double x) { return 1 / (1 + std::exp(-x)); }

struct UnaryTwin {
  UnaryOp op;
  double ulps;
  double (*function)(double);
};

TEST(Elementwise, UnaryFunctionsHoldOverTheWholeRange) {
  using enum UnaryOp;
  const UnaryTwin twins[] = {
      {kAbs, 0, [](double x) { return std::abs(x); }},
      {kNeg, 0, [](double x) { return -x; }},
      {kSquare, 0, [](double x) { return x * x; }},
      {kSqrt, 0, [](double x) { return std::sqrt(x); }},
      {kRsqrt, 1, [](double x) { return 1 / std::sqrt(x); }},
      {kReciprocal, 0, [](double x) { return 1 / x; }},
      {kFloor, 0, [](double x) { return std::floor(x); }},
      {kCeil, 0, [](double x) { return std::ceil(x); }},
      {kRint, 0, [](double x) { return std::rint(x); }},
      {kExp, 2, [](double x) { return std::exp(x); }},
      {kExpm1, 2, [](double x) { return std::expm1(x); }},
      {kLog, 2, [](double x) { return std::log(x); }},
      {kLog1p, 2, [](double x) { return std::log1p(x); }},
      {kTanh, 3, [](double x) { return std::tanh(x); }},
      {kSigmoid, 3, sigmoid},
      {kErf, 3, [](double x) { return std::erf(x); }},
      {kErfc, 5, [](double x) { return std::erfc(x); }},
      {kRelu, 0, [](double x) { return x < 0 ? 0 : x; }},
      {kRelu6, 0, [](double x) { return std::clamp(x, 0.0, 6.0); }},
      {kElu, 2, [](double x) { return x < 0 ? std::expm1(x) : x; }},
      {kSelu, 3, [](double x) { return 1.050700987 * (x < 0 ? 1.673263242 * std::expm1(x) : x); }},
      {kSoftplus, 3, [](double x) { return x > 100 ? x : std::log1p(std::exp(x)); }},
      {kSoftsign, 1, [](double x) { return x / (1 + std::abs(x)); }},
      {kSwish, 3, [](double x) { return x * sigmoid(x); }},
      {kHardSwish, 2, [](double x) { return x * std::clamp(x + 3, 0.0, 6.0) / 6; }},
      {kGelu, 5, [](double x) { return x * std::erfc(-x / std::numbers::sqrt2) / 2; }},
  };
  const Floats x = arguments();
  for (const UnaryTwin& twin : twins) {
    SCOPED_TRACE(static_cast<int>(twin.op));
    Doubles expected;
    for (const float value : x) expected.push_back(twin.function(value));
    expect_twin(expected, {kFlushed, twin.ulps * kUlp}, [&] {
      Floats y = x;
      unary(twin.op, y.data(), y.data(), std::ssize(y));
      return y;
    });
  }
}

// Far below zero the result is an exponential of a rounded cubic, so only its absolute error is
// small, as with the formula in floats.
TEST(Elementwise, GeluInTanhForm) {
  const Floats x = arguments();
  Doubles expected;
  for (const double v : x) {
    expected.push_back(v * sigmoid(std::sqrt(8 / std::numbers::pi) * (v + (0.044715 * v * v * v))));
  }
  expect_twin(expected, {2e-8, 3 * kUlp}, [&] {
    Floats y(x.size());
    unary(UnaryOp::kGeluTanh, x.data(), y.data(), std::ssize(y));
    return y;
  });
}

double binary_twin(BinaryOp op, double a, double b) {
  const bool unordered = std::isunordered(a, b);
  const double results[] = {a + b,
                            a - b,
                            a * b,
                            a / b,
                            unordered ? kNaN : std::max(a, b),
                            unordered ? kNaN : std::min(a, b),
                            (a - b) * (a - b),
                            a > 0 ? a : a * b,
                            b > 0 ? a : 0,
                            b > 0 && b < 6 ? a : 0,
                            b * (1 - (a * a)),
                            b * a * (1 - a)};
  return results[static_cast<int>(op)];
}

Floats with_special_values(Random& random, int64_t n) {
  const float special[] = {0, 6, kInf, -kInf, kNaN};
  Floats values = random.floats(n, 8);
  for (float& x : values) x = random.one_in(4) ? special[random.between(0, 4)] : x;
  return values;
}

TEST(Elementwise, BinaryFunctionsInEveryForm) {
  Random random;
  for (int trial = 0; trial < 240; ++trial) {
    SCOPED_TRACE(trial);
    const auto op = static_cast<BinaryOp>(trial % 12);
    const int form = trial % 5;
    const int64_t rows = trial < 5 ? 2500 : random.between(0, 40);
    const int64_t columns = trial < 5 ? 37 : random.between(0, 20);
    const int64_t n = rows * columns;
    const int64_t a_sizes[] = {n, n, 1, columns, n};
    const int64_t b_sizes[] = {n, 1, n, n, columns};
    const Floats a = with_special_values(random, a_sizes[form]);
    const Floats b = with_special_values(random, b_sizes[form]);
    Doubles expected(n);
    for (int64_t i = 0; i < n; ++i) expected[i] = binary_twin(op, a[i % a.size()], b[i % b.size()]);
    expect_twin(expected, {8 * kUlp, 2 * kUlp}, [&] {
      Floats y(n);
      if (form < 3) {
        binary(op, static_cast<Operands>(form), a.data(), b.data(), y.data(), n);
      } else {
        binary_rows(op, static_cast<RowOperand>(form - 3), a.data(), b.data(), y.data(), rows,
                    columns);
      }
      return y;
    });
  }
}

TEST(Elementwise, ScaleAndShift) {
  Random random;
  for (int trial = 0; trial < 30; ++trial) {
    const int64_t rows = trial < 2 ? 2500 : random.between(0, 9);
    const int64_t columns = trial < 2 ? 37 : random.between(0, 40);
    const bool relu = trial % 2 == 0;
    const Floats x = with_special_values(random, rows * columns);
    const Floats scale = random.floats(columns);
    const Floats shift = random.floats(columns);
    Doubles expected;
    for (int64_t i = 0; i < rows * columns; ++i) {
      const double v = (double{x[i]} * scale[i % columns]) + shift[i % columns];
      expected.push_back(relu ? std::max(v, 0.0) : sigmoid(v));
    }
    expect_twin(expected, {8 * kUlp}, [&] {
      Floats y = x;
      scale_and_shift(y.data(), scale.data(), shift.data(),
                      Activation::of(relu ? UnaryOp::kRelu : UnaryOp::kSigmoid), y.data(), rows,
                      columns);
      return y;
    });
  }
}

}  // namespace
}  // namespace tailrace::simd
