// scatter_rows of indexing.h.

#include <algorithm>
#include <functional>

#include "ops/array/indexing.h"
#include "simd/elementwise.h"

namespace tailrace {
namespace {

// Below this width, calling a vector kernel for each row costs more than it saves.
constexpr int64_t kShortestVectorRow = 8;

template <class T>
T combined(Combine how, T a, T b) {
  if constexpr (std::is_same_v<T, Float16> || std::is_same_v<T, BFloat16>) {
    return T(combined(how, static_cast<float>(a), static_cast<float>(b)));
  } else {
    if (how == Combine::kAdd) return static_cast<T>(a + b);
    if (how == Combine::kSubtract) return static_cast<T>(a - b);
    if (how == Combine::kMultiply) return static_cast<T>(std::multiplies<>()(a, b));
    if constexpr (!is_complex<T>) {
      if (how == Combine::kMin) return std::min(a, b);
      if (how == Combine::kMax) return std::max(a, b);
    }
    if constexpr (std::is_integral_v<T> && std::is_signed_v<T>) {
      if (b == -1) return static_cast<T>(-a);
    }
    return static_cast<T>(a / b);
  }
}

template <class T>
void combine_rows(Combine how, const T* updates, int64_t step, std::span<const int64_t> rows,
                  int64_t width, T* target) {
  if constexpr (std::is_integral_v<T>) {
    const T* end = updates + (step == 0 ? 1 : std::ssize(rows) * width);
    require(how != Combine::kDivide || std::find(updates, end, 0) == end,
            "cannot divide integers by zero");
  }
  for (const int64_t row : rows) {
    for (int64_t i = 0; row >= 0 && i < width; ++i) {
      T& element = target[(row * width) + i];
      element = combined(how, element, updates[i * step]);
    }
    updates += width * step;
  }
}

void assign_rows(const Tensor& updates, int64_t step, std::span<const int64_t> rows, int64_t width,
                 Tensor& target) {
  const StridedCopy copy(target.dtype(), Ints{width}, {0, {step}}, {0, {1}});
  for (int64_t i = 0; i < std::ssize(rows); ++i) {
    if (rows[i] >= 0) copy(updates, target, i * width * step, rows[i] * width);
  }
}

void append_rows(const String* updates, int64_t step, std::span<const int64_t> rows, int64_t width,
                 String* target) {
  for (const int64_t row : rows) {
    for (int64_t i = 0; row >= 0 && i < width; ++i) {
      String& text = target[(row * width) + i];
      text = std::string(text.view()).append(updates[i * step].view());
    }
    updates += width * step;
  }
}

void add_float_rows(simd::BinaryOp op, const float* updates, std::span<const int64_t> rows,
                    int64_t width, float* target) {
  const simd::BinaryKernel kernel = simd::binary_kernel(op, simd::Operands::kVectorVector);
  for (const int64_t row : rows) {
    if (row >= 0) kernel(target + (row * width), updates, target + (row * width), width);
    updates += width;
  }
}

}  // namespace

void scatter_rows(Combine how, const Tensor& updates, std::span<const int64_t> rows, int64_t width,
                  Tensor& target) {
  require(updates.dtype() == target.dtype(), "cannot update {} with {}", target.dtype(),
          updates.dtype());
  if (rows.empty() || width == 0) return;
  const int64_t step = updates.rank() == 0 ? 0 : 1;
  if (how == Combine::kAssign) {
    assign_rows(updates, step, rows, width, target);
    return;
  }
  const DType dtype = storage_dtype(target.dtype());
  if (dtype == kString && how == Combine::kAdd) {
    append_rows(updates.data<String>(), step, rows, width, target.data<String>());
    return;
  }
  const bool is_sum = how == Combine::kAdd || how == Combine::kSubtract;
  if (dtype == kFloat32 && is_sum && step == 1 && width >= kShortestVectorRow) {
    add_float_rows(how == Combine::kAdd ? simd::BinaryOp::kAdd : simd::BinaryOp::kSub,
                   updates.data<float>(), rows, width, target.data<float>());
    return;
  }
  if (kComplex.has(dtype) && (how == Combine::kMin || how == Combine::kMax)) {
    fail(Code::kUnimplemented, "complex numbers have no order");
  }
  dispatch<kFloats | kHalves | kComplex | kIntegers | kBool>(dtype, [&]<class T>() {
    combine_rows(how, updates.data<T>(), step, rows, width, target.data<T>());
  });
}

}  // namespace tailrace
