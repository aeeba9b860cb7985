// The features that speech models take: spectrograms and mel-frequency cepstral coefficients.

#include <algorithm>
#include <cmath>
#include <numbers>

#include "base/parallel.h"
#include "graph/op.h"
#include "ops/linalg/fourier.h"

namespace tailrace {
namespace {

using std::numbers::pi;

// Of real samples under a Hann window. It is computed in doubles, since the logarithm that usually
// follows magnifies errors in the quiet bins.
class PowerSpectrum {
 public:
  PowerSpectrum(int64_t window, int64_t length) : plan_(length / 2) {
    const auto angle = [](int64_t i, int64_t count) {
      return 2 * pi * static_cast<double>(i) / static_cast<double>(count);
    };
    for (int64_t i = 0; i < window; ++i) hann_.push_back(0.5 - (0.5 * std::cos(angle(i, window))));
    for (int64_t i = 0; i <= length / 2; ++i)
      turns_.push_back(std::polar(1.0, -angle(i, length) - (pi / 2)));
  }

  // Even and odd samples travel as the two parts of a complex signal of half the length.
  void compute(const float* samples, int64_t step, float* powers,
               std::vector<Complex128>& scratch) const {
    const int64_t half = plan_.length();
    scratch.assign(half + plan_.scratch_size(), 0);
    auto* parts = reinterpret_cast<double*>(scratch.data());
    for (int64_t i = 0; i < std::ssize(hann_); ++i) parts[i] = samples[i * step] * hann_[i];
    plan_.forward(scratch.data(), scratch.data() + half);
    for (int64_t i = 0; i <= half; ++i) {
      const Complex128 here = scratch[i == half ? 0 : i];
      const Complex128 mirror = std::conj(scratch[i == 0 ? 0 : half - i]);
      const Complex128 twice = here + mirror + (turns_[i] * (here - mirror));
      powers[i] =
          static_cast<float>(((twice.real() * twice.real()) + (twice.imag() * twice.imag())) / 4);
    }
  }

 private:
  FourierPlan plan_;
  std::vector<double> hann_;
  std::vector<Complex128> turns_;
};

struct AudioSpectrogram : Op {
  static constexpr auto signature =
      "AudioSpectrogram(input: float32) -> (spectrogram: float32); window_size: int; stride: int; "
      "magnitude_squared: bool = false";
  int64_t window_size = attr<int64_t>("window_size");
  int64_t stride = attr<int64_t>("stride");
  bool is_squared = attr<bool>("magnitude_squared");

  void check() const {
    require(window_size > 1 && window_size <= (1 << 30), "window_size {} is not in [2, 2^30]",
            window_size);
    require(stride > 0, "stride must be positive, not {}", stride);
  }
  int64_t fft_length() const { return static_cast<int64_t>(std::bit_ceil<uint64_t>(window_size)); }
  Shape shape(const Fact& input) const {
    const Shape samples = with_rank(input.shape, 2, "input");
    int64_t frames = samples[0] == kUnknown ? kUnknown : 0;
    if (samples[0] >= window_size) frames = 1 + ((samples[0] - window_size) / stride);
    return {samples[1], frames, (fft_length() / 2) + 1};
  }
  Kernel kernel(const Site& site) const {
    const Shape& shape = site.shape();
    if (shape.elements() == 0) return [](Call& c) { c.output(); };
    return [this, spectrum = PowerSpectrum(window_size, fft_length()), channels = shape[0],
            frames = shape[1], bins = shape[2]](Call& c) {
      auto* out = c.out<float>();
      parallel_for(channels * frames, 50 * bins, [&](int64_t begin, int64_t end) {
        std::vector<Complex128> scratch;
        for (int64_t i = begin; i < end; ++i) {
          const float* in = c.in<float>(0) + (i % frames * stride * channels) + (i / frames);
          spectrum.compute(in, channels, out + (i * bins), scratch);
        }
        for (int64_t i = begin * bins; i < end * bins && !is_squared; ++i)
          out[i] = std::sqrt(out[i]);
      });
    };
  }
};

double to_mel(double hertz) { return 1127 * std::log1p(hertz / 700); }

// Triangular filters, evenly spaced in mels. Each bin is shared between two neighbours.
struct MelBin {
  int64_t index;
  int64_t below;  // Counting from 1, with one more filter at each end whose sum goes unused.
  double share_below;
};

struct Mfcc : Op {
  static constexpr auto signature =
      "Mfcc(spectrogram: float32, const sample_rate: int32) -> (output: float32); "
      "upper_frequency_limit: float = 4000; lower_frequency_limit: float = 20; "
      "filterbank_channel_count: int = 40; dct_coefficient_count: int = 13";
  static constexpr auto limits = "At most 4096 filterbank channels.";
  static constexpr int64_t kMostFilters = 4096;
  double upper = attr<float>("upper_frequency_limit");
  double lower = attr<float>("lower_frequency_limit");
  int64_t filters = attr<int64_t>("filterbank_channel_count");
  int64_t coefficients = attr<int64_t>("dct_coefficient_count");

  void check() const {
    require(lower >= 0 && upper > lower, "the frequency limits {} and {} must rise from 0 or more",
            lower, upper);
    require(coefficients > 0 && coefficients <= filters,
            "{} filterbank channels cannot give {} coefficients", filters, coefficients);
    if (filters > kMostFilters) fail(Code::kUnimplemented, "{}", limits);
  }
  Shape shape(const Fact& spectrogram, const Fact& sample_rate) const {
    with_rank(sample_rate.shape, 0, "sample_rate");
    return with_dim(with_rank(spectrogram.shape, 3, "spectrogram"), 2, coefficients);
  }
  std::vector<MelBin> filterbank(int64_t bins, int64_t sample_rate) const {
    require(bins > 1 && sample_rate > 0, "{} bins at a sample rate of {} are no spectrum", bins,
            sample_rate);
    const double bin_width = 0.5 * static_cast<double>(sample_rate) / static_cast<double>(bins - 1);
    require(upper / bin_width < static_cast<double>(bins),
            "upper_frequency_limit {} is more than half the sample rate {}", upper, sample_rate);
    const double spacing = (to_mel(upper) - to_mel(lower)) / static_cast<double>(filters + 1);
    std::vector<MelBin> bank;
    const auto last = static_cast<int64_t>(upper / bin_width);
    for (auto i = static_cast<int64_t>(1.5 + (lower / bin_width)); i <= last; ++i) {
      const double at = (to_mel(static_cast<double>(i) * bin_width) - to_mel(lower)) / spacing;
      const int64_t below = std::clamp<int64_t>(at, 0, filters);
      bank.push_back({i, below, static_cast<double>(below + 1) - at});
    }
    return bank;
  }
  std::vector<double> cosines() const {
    std::vector<double> matrix;
    const auto count = static_cast<double>(filters);
    for (int i = 0; i < coefficients; ++i) {
      for (int j = 0; j < filters; ++j) {
        matrix.push_back(std::sqrt(2 / count) * std::cos(pi / count * i * (j + 0.5)));
      }
    }
    return matrix;
  }
  Kernel kernel(const Site& site, const Fact& spectrogram, const Fact& sample_rate) const {
    const int64_t bins = spectrogram.shape[2];
    return [this, bins, frames = product(site.shape(), 0, 2),
            bank = filterbank(bins, to_int(sample_rate.value)), dct = cosines(),
            sums = std::vector<double>(filters + 2)](Call& c) mutable {
      constexpr double kQuietest = 1e-12;
      auto* out = c.out<float>();
      for (int64_t frame = 0; frame < frames; ++frame) {
        const float* powers = c.in<float>(0) + (frame * bins);
        std::fill(sums.begin(), sums.end(), 0);
        for (const auto [index, below, share] : bank) {
          const double magnitude = std::sqrt(double{powers[index]});
          sums[below] += magnitude * share;
          sums[below + 1] += magnitude * (1 - share);
        }
        for (double& sum : sums) sum = std::log(std::max(sum, kQuietest));
        for (int64_t i = 0; i < coefficients; ++i) {
          double total = 0;
          for (int64_t j = 0; j < filters; ++j) total += dct[(i * filters) + j] * sums[j + 1];
          *out++ = static_cast<float>(total);
        }
      }
    };
  }
};

}  // namespace

OpTable spectrum_ops() { return table<AudioSpectrogram, Mfcc>; }

}  // namespace tailrace
