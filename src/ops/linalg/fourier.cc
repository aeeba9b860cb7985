#include "ops/linalg/fourier.h"

#include <algorithm>
#include <numbers>

namespace tailrace {
namespace {

constexpr int kLargestRadix = 13;

// The operator spends most of its time on the rules for infinities.
Complex128 times(Complex128 a, Complex128 b) {
  return {(a.real() * b.real()) - (a.imag() * b.imag()),
          (a.real() * b.imag()) + (a.imag() * b.real())};
}

// exp(-2 pi i k / n), exact at the quarter turns.
Complex128 root_of_unity(int64_t k, int64_t n) {
  const double rest = static_cast<double>(4 * k % n) / static_cast<double>(n);
  Complex128 root = std::polar(1.0, -std::numbers::pi / 2 * rest);
  for (int64_t quarter = 0; quarter < 4 * k / n; ++quarter) root = {root.imag(), -root.real()};
  return root;
}

// One pass of Stockham's algorithm, which needs no reordering at the end. `x` holds `stride`
// interleaved transforms, and `y` gets `radix` times as many, each that much shorter. A kRadix of 0
// stands for any.
template <int kRadix>
void pass(int radix, int64_t stride, const std::vector<Complex128>& roots, const Complex128* x,
          Complex128* y) {
  const int64_t part = std::ssize(roots) / radix;
  for (int64_t start = 0; start < part; start += stride) {
    for (int64_t q = 0; q < stride; ++q) {
      const Complex128* in = x + start + q;
      Complex128* out = y + (start * radix) + q;
      if constexpr (kRadix == 2) {
        out[0] = in[0] + in[part];
        out[stride] = times(in[0] - in[part], roots[start]);
      } else if constexpr (kRadix == 4) {
        const Complex128 even_sum = in[0] + in[2 * part];
        const Complex128 even_difference = in[0] - in[2 * part];
        const Complex128 odd_sum = in[part] + in[3 * part];
        const Complex128 odd_difference = in[part] - in[3 * part];
        const Complex128 turned(odd_difference.imag(), -odd_difference.real());
        out[0] = even_sum + odd_sum;
        out[stride] = times(even_difference + turned, roots[start]);
        out[2 * stride] = times(even_sum - odd_sum, roots[2 * start]);
        out[3 * stride] = times(even_difference - turned, roots[3 * start]);
      } else {
        for (int k = 0; k < radix; ++k) {
          Complex128 total = in[0];
          for (int j = 1, turn = k; j < radix; ++j, turn += k - (turn + k >= radix ? radix : 0)) {
            total += times(in[j * part], roots[turn * part]);
          }
          out[k * stride] = times(total, roots[k * start]);
        }
      }
    }
  }
}

}  // namespace

FourierPlan::FourierPlan(int64_t length) : length_(length), roots_(length) {
  int64_t rest = length;
  for (const int radix : {4, 2, 3, 5, 7, 11, kLargestRadix}) {
    for (; rest % radix == 0; rest /= radix) radices_.push_back(radix);
  }
  if (rest == 1) {
    for (int64_t k = 0; k < length; ++k) roots_[k] = root_of_unity(k, length);
    return;
  }
  const auto size = static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>((2 * length) - 1)));
  padded_ = std::make_unique<FourierPlan>(size);
  chirp_spectrum_.resize(size);
  for (int64_t k = 0; k < length; ++k) {
    roots_[k] = root_of_unity(k * k % (2 * length), 2 * length);
    chirp_spectrum_[k] = chirp_spectrum_[(size - k) % size] =
        std::conj(roots_[k]) / static_cast<double>(size);
  }
  std::vector<Complex128> scratch(size);
  padded_->forward(chirp_spectrum_.data(), scratch.data());
}

int64_t FourierPlan::scratch_size() const { return padded_ ? 2 * padded_->length() : length_; }

void FourierPlan::forward(Complex128* values, Complex128* scratch) const {
  if (padded_) {
    convolve_with_chirp(values, scratch);
    return;
  }
  Complex128* from = values;
  int64_t stride = 1;
  for (const int radix : radices_) {
    const auto even_pass = radix == 4 ? pass<4> : pass<2>;
    (radix % 2 == 0 ? even_pass : pass<0>)(radix, stride, roots_, from, scratch);
    std::swap(from, scratch);
    stride *= radix;
  }
  if (from != values) std::copy_n(from, length_, values);
}

void FourierPlan::convolve_with_chirp(Complex128* values, Complex128* scratch) const {
  const int64_t size = padded_->length();
  for (int64_t k = 0; k < size; ++k) scratch[k] = k < length_ ? times(values[k], roots_[k]) : 0;
  padded_->forward(scratch, scratch + size);
  for (int64_t k = 0; k < size; ++k) scratch[k] = std::conj(times(scratch[k], chirp_spectrum_[k]));
  padded_->forward(scratch, scratch + size);
  for (int64_t k = 0; k < length_; ++k) values[k] = times(std::conj(scratch[k]), roots_[k]);
}

}  // namespace tailrace
