#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "ops/case.h"

namespace tailrace::cases {
namespace {

struct Precision {
  double relative = 0;
  // Numbers below the smallest normal one may be flushed to zero.
  double absolute = 0;
};

// tools/oracle/compare.py holds TensorFlow's answers to the same bounds.
std::optional<Precision> precision_of(DType dtype) {
  switch (dtype) {
    case DType::kFloat64:
    case DType::kComplex128:
      return Precision{1e-12, std::numeric_limits<double>::min()};
    case DType::kFloat32:
    case DType::kComplex64:
      return Precision{1e-5, std::numeric_limits<float>::min()};
    case DType::kFloat16:
      return Precision{2e-3, 1e-7};
    case DType::kBFloat16:
      return Precision{1.6e-2, std::numeric_limits<float>::min()};
    default:
      return to_string(dtype).starts_with("float8") ? Precision{} : std::optional<Precision>();
  }
}

double finite_or_zero(double x) { return std::isfinite(x) ? x : 0; }

bool is_close(Complex128 actual, Complex128 expected, Precision precision, double tolerance) {
  const double size = std::hypot(finite_or_zero(expected.real()), finite_or_zero(expected.imag()));
  const double bound =
      std::max(precision.relative * size + precision.absolute, tolerance * (1 + size));
  const auto part_is_close = [&](double a, double e) {
    return a == e || (std::isnan(a) && std::isnan(e)) || std::abs(a - e) <= bound;
  };
  return part_is_close(actual.real(), expected.real()) &&
         part_is_close(actual.imag(), expected.imag());
}

// The index of the first element that differs, or else the number of elements.
int64_t first_difference(const Tensor& actual, const Tensor& expected, double tolerance) {
  const auto first = [](auto a, auto e, auto same) {
    return std::mismatch(a.begin(), a.end(), e.begin(), same).first - a.begin();
  };
  if (actual.dtype() == DType::kString) {
    return first(actual.values<String>(), expected.values<String>(), std::equal_to());
  }
  if (const auto precision = precision_of(actual.dtype())) {
    const Tensor a = actual.cast(DType::kComplex128);
    const Tensor e = expected.cast(DType::kComplex128);
    return first(a.values<Complex128>(), e.values<Complex128>(),
                 [&](Complex128 x, Complex128 y) { return is_close(x, y, *precision, tolerance); });
  }
  const Tensor a = actual.cast(DType::kInt64);
  const Tensor e = expected.cast(DType::kInt64);
  return first(a.values<int64_t>(), e.values<int64_t>(), std::equal_to());
}

}  // namespace

std::optional<std::string> mismatch(const Tensor& actual, const Expected& expected,
                                    double tolerance) {
  constexpr int64_t kShown = 64;
  std::string what = "the dtype or shape";
  if (actual.dtype() == expected.tensor.dtype() && actual.shape() == expected.tensor.shape()) {
    if (!expected.has_values) return std::nullopt;
    const int64_t index = first_difference(actual, expected.tensor, tolerance);
    if (index == actual.size()) return std::nullopt;
    what = fmt::format("element {}", index);
  }
  return fmt::format("{} differs\n  expected {}\n  actual   {}", what,
                     to_string(expected.tensor, kShown), to_string(actual, kShown));
}

}  // namespace tailrace::cases
