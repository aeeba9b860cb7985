#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <random>
#include <vector>

#include "base/thread_pool.h"
#include "simd/epilogue.h"
#include "simd/instruction_set.h"

// Compares kernels with naive twins that compute in double.

namespace tailrace::simd {

using std::int64_t;
using Floats = std::vector<float>;
using Doubles = std::vector<double>;

inline constexpr float kInf = std::numeric_limits<float>::infinity();
inline constexpr float kNaN = std::numeric_limits<float>::quiet_NaN();
/// Fills the gaps of a strided output, which a kernel must leave alone.
inline constexpr float kUntouched = 12345;

class Random {
 public:
  /// Both ends are included.
  int64_t between(int64_t low, int64_t high) {
    return low + static_cast<int64_t>(engine_() % (high - low + 1));
  }
  bool one_in(int n) { return between(1, n) == 1; }
  int64_t among(std::initializer_list<int64_t> choices) {
    return choices.begin()[engine_() % choices.size()];
  }
  /// Uniform in [-scale, scale].
  Floats floats(int64_t n, float scale = 1) {
    Floats values(n);
    for (float& x : values) x = scale * ((static_cast<float>(engine_()) / 0x1p30F) - 1);
    return values;
  }

 private:
  std::minstd_rand engine_{1};  // NOLINT(cert-msc32-c,cert-msc51-cpp)
};

struct Tolerance {
  double absolute = 0;
  double relative = 0;
};

inline bool is_close(float actual, double expected, Tolerance tolerance) {
  if (std::isnan(expected)) return std::isnan(actual);
  if (actual == static_cast<float>(expected)) return true;
  return std::isfinite(expected) &&
         std::abs(actual - expected) <=
             tolerance.absolute + (tolerance.relative * std::abs(expected));
}

/// Checks the kernel's result on every instruction set, and that three threads give the bits of
/// one.
inline void expect_twin(const Doubles& expected, Tolerance tolerance,
                        FunctionRef<Floats()> kernel) {
  static ThreadPool pool(3);
  const auto run_on = [&](ThreadPool* threads) {
    const ThreadPool::Scope scope(threads);
    return kernel();
  };
  for (const InstructionSet set : supported_instruction_sets()) {
    use_instruction_set(set);
    const Floats alone = run_on(nullptr);
    const Floats shared = run_on(&pool);
    ASSERT_EQ(alone.size(), expected.size());
    EXPECT_TRUE(alone.empty() || std::memcmp(static_cast<const void*>(alone.data()), shared.data(),
                                             alone.size() * sizeof(float)) == 0)
        << "threads change the result on " << to_string(set);
    for (size_t i = 0; i < alone.size(); ++i) {
      if (is_close(alone[i], expected[i], tolerance)) continue;
      ADD_FAILURE() << to_string(set) << ": element " << i << " is " << alone[i] << ", off by "
                    << alone[i] - expected[i];
      break;
    }
  }
}

/// A random epilogue with its own output, whose rows have gaps between them.
class EpilogueCase {
 public:
  EpilogueCase(Random& random, int64_t rows, int64_t columns)
      : columns_(columns),
        stride_(columns + random.among({0, 0, 3})),
        residual_kind_(static_cast<Residual>(random.between(0, 2))),
        bias_(random.floats(random.one_in(3) ? 0 : columns)),
        residual_(random.floats(rows * columns)),
        before_(rows * stride_, kUntouched) {
    const Activation activations[] = {{},
                                      Activation::relu(),
                                      Activation::clamp(-0.5F, 1),
                                      Activation::leaky_relu(0.25F),
                                      Activation::of(UnaryOp::kTanh)};
    activation_ = activations[random.between(0, 4)];
    for (int64_t r = 0; r < rows && residual_kind_ == Residual::kInPlace; ++r) {
      std::copy_n(residual_.data() + (r * columns), columns, before_.data() + (r * stride_));
    }
    expected_.assign(before_.begin(), before_.end());
  }

  int64_t stride() const { return stride_; }

  void set_sum(int64_t row, int64_t column, double x) {
    if (!bias_.empty()) x += bias_[column];
    if (residual_kind_ != Residual::kNone) x += residual_[(row * columns_) + column];
    if (activation_.kind == Activation::Kind::kUnary) x = std::tanh(x);
    if (activation_.kind == Activation::Kind::kLeakyRelu && x < 0) x *= activation_.alpha;
    expected_[(row * stride_) + column] = std::clamp<double>(x, activation_.low, activation_.high);
  }

  /// `terms` is the length of the sums, whose factors are at most 1 in size.
  void expect(int64_t terms, FunctionRef<void(float*, const Epilogue&)> kernel,
              double error_growth = 1) const {
    const double tolerance = error_growth * (1e-6 + (3e-8 * static_cast<double>(terms)));
    expect_twin(expected_, {tolerance, 1e-6}, [&] {
      Floats output = before_;
      Epilogue epilogue{bias_.empty() ? nullptr : bias_.data(), nullptr, columns_, activation_};
      if (residual_kind_ == Residual::kApart) epilogue.residual = residual_.data();
      if (residual_kind_ == Residual::kInPlace) {
        epilogue.residual = output.data();
        epilogue.residual_stride = stride_;
      }
      kernel(output.data(), epilogue);
      return output;
    });
  }

 private:
  enum class Residual : std::uint8_t { kNone, kApart, kInPlace };

  int64_t columns_;
  int64_t stride_;
  Residual residual_kind_;
  Floats bias_;
  Floats residual_;
  Floats before_;
  Doubles expected_;
  Activation activation_;
};

}  // namespace tailrace::simd
