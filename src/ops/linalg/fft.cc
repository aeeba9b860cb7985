// Fourier transforms of complex and real tensors.

#include <algorithm>

#include "base/parallel.h"
#include "graph/op.h"
#include "ops/formulas.h"
#include "ops/linalg/fourier.h"
#include "tensor/convert.h"

namespace tailrace {
namespace {

enum class Kind : uint8_t { kForward, kInverse, kFromReal, kToReal };

// A transform along one axis. The input is cut or padded with zeros to the plan's length.
struct Step {
  FourierPlan plan;
  int axis;
  int64_t kept;  // The length of the result along the axis.
  bool is_inverse;
  bool is_half_spectrum;  // The input's other half is its mirror image.
};

Tensor transform(const Tensor& input, const Step& step) {
  Tensor result = uninitialized(kComplex128, with_dim(input.shape(), step.axis, step.kept));
  const int64_t n = step.plan.length();
  const int64_t given = input.dim(step.axis);
  const int64_t used = std::min(given, step.is_half_spectrum ? (n / 2) + 1 : n);
  const int64_t inner = product(input.shape(), step.axis + 1);
  // The inverse is the forward transform between two conjugations.
  const double sign = step.is_inverse ? -1 : 1;
  const double scale = step.is_inverse ? 1 / static_cast<double>(n) : 1;
  parallel_for(result.size() / step.kept, 30 * n, [&](int64_t begin, int64_t end) {
    std::vector<Complex128> line(n + step.plan.scratch_size());
    for (int64_t i = begin; i < end; ++i) {
      const Complex128* x = input.data<Complex128>() + (i / inner * given * inner) + (i % inner);
      Complex128* y = result.data<Complex128>() + (i / inner * step.kept * inner) + (i % inner);
      for (int64_t k = 0; k < used; ++k)
        line[k] = {x[k * inner].real(), sign * x[k * inner].imag()};
      std::fill(line.data() + used, line.data() + n, 0);
      for (int64_t k = 1; step.is_half_spectrum && 2 * k < n; ++k) line[n - k] = std::conj(line[k]);
      step.plan.forward(line.data(), line.data() + n);
      for (int64_t k = 0; k < step.kept; ++k)
        y[k * inner] = {scale * line[k].real(), sign * scale * line[k].imag()};
    }
  });
  return result;
}

// The axes of an op of this rank, or with a rank of 0 those that its last input lists.
std::optional<Ints> axes_of(int rank, const Fact& last_input) {
  if (rank == 0) return last_input.as_ints();
  Ints axes;
  for (int axis = -rank; axis < 0; ++axis) axes.push_back(axis);
  return axes;
}

Shape transformed_shape(const Site& site, Kind kind, int rank) {
  Shape result = with_rank_at_least(site.input(0).shape, std::max(rank, 1), "the input");
  if (site.inputs().size() == 1) return result;
  const Fact& last = site.input(site.inputs().size() - 1);
  merge(site.input(1).shape, rank == 0 ? with_rank(last.shape, 1, "the axes") : Shape{rank},
        "the shapes of fft_length and the axes");
  const std::optional<Ints> axes = axes_of(rank, last);
  if (!axes || !result.has_rank()) return Shape::unknown(result.rank());
  require(!axes->empty(), "there are no axes to transform");
  const Shape lengths = site.input(1).as_shape();
  int previous = -1;
  for (int i = 0; i < std::ssize(*axes); ++i) {
    const int axis = normalize_axis((*axes)[i], result.rank());
    require(std::exchange(previous, axis) < axis, "the axes must rise, but are {}", joined(*axes));
    const bool is_halved = kind == Kind::kFromReal && i + 1 == std::ssize(*axes) && lengths[i] > 0;
    result.set(axis, is_halved ? (lengths[i] / 2) + 1 : lengths[i]);
  }
  return result;
}

Kernel transform_kernel(const Site& site, Kind kind, int rank) {
  const Shape& input = site.input(0).shape;
  const bool is_empty = input.elements() == 0 || site.shape().elements() == 0;
  const Ints axes = axes_of(rank, site.input(site.inputs().size() - 1)).value();
  std::vector<Step> steps;
  for (int i = 0; i < std::ssize(axes); ++i) {
    const int axis = normalize_axis(axes[i], input.rank());
    const int64_t n = site.inputs().size() == 1 ? input[axis] : site.input(1).as_shape()[i];
    const bool is_half = kind == Kind::kToReal && i + 1 == std::ssize(axes);
    const int64_t needed = is_half ? (n / 2) + 1 : n;
    require(rank == 0 || input[axis] == 0 || input[axis] >= needed,
            "axis {} of shape {} must have {} elements or more", axis, input, needed);
    if (is_empty) continue;
    steps.push_back({FourierPlan(n), axis, site.shape()[axis],
                     kind == Kind::kInverse || kind == Kind::kToReal, is_half});
  }
  if (is_empty) return [](Call& c) { fill_zeros(c.output()); };
  // The half spectrum is made first, and undone last.
  if (kind == Kind::kFromReal) std::ranges::reverse(steps);
  return [steps = std::move(steps)](Call& c) {
    Tensor values = c.input(0).cast(kComplex128);
    for (const Step& step : steps) values = transform(values, step);
    convert(values, c.output());
  };
}

// Cut, or padded with zeros, at the end of each axis.
Value resized(Value x, Value shape) {
  const Value missing = op("Maximum", {shape - shape_of(x), 0});
  const Value zeros = zeros_like(missing);
  return op("Slice",
            {op("Pad", {x, op("Pack", {Values{zeros, missing}}, {{"axis", 1}})}), zeros, shape});
}

Grads transform_gradient(Backprop& b, Kind kind, int rank) {
  if (rank == 0)
    fail(Code::kNotFound, "only transforms of the last one to three axes have a gradient");
  const auto named = [&](std::string_view stem) {
    return rank == 1 ? std::string(stem) : fmt::format("{}{}D", stem, rank);
  };
  const Value lengths = b.num_inputs() == 1 ? dims_of(b.x(), -rank) : b.x(1);
  const Value count = cast(op("Prod", {lengths, 0}), b.y().dtype());
  if (kind == Kind::kForward) return {op(named("IFFT"), {b.dy()}) * count};
  if (kind == Kind::kInverse) return {op(named("FFT"), {b.dy()}) / count};
  if (kind == Kind::kFromReal) {
    const Value whole = resized(b.dy(), concat({dims_of(b.x(), 0, -rank), lengths}));
    return {resized(cast(op(named("IFFT"), {whole}) * count, b.x().dtype()), shape_of(b.x()))};
  }
  // A frequency that has a mirror image counts twice.
  const Value spectrum =
      op(named("RFFT"), {b.dy() / count, lengths}, {{"Tcomplex", b.x().dtype()}});
  const Value doubled = op("Range", {0, dim_of(spectrum, -1), 1}) * 2;
  const Value has_mirror = op("NotEqual", {op("FloorMod", {doubled, dim_of(b.y(), -1)}), 0});
  return {resized(where(has_mirror, spectrum * 2, spectrum), shape_of(b.x()))};
}

template <Kind kKind, int kRank = 0>
struct Transform : Op {
  static Shape shape(const Site& site) { return transformed_shape(site, kKind, kRank); }
  static Kernel kernel(const Site& site) { return transform_kernel(site, kKind, kRank); }
  static Grads gradient(Backprop& b) { return transform_gradient(b, kKind, kRank); }
};

struct FFT : Transform<Kind::kForward, 1> {
  static constexpr auto signature =
      "FFT(input: Tcomplex) -> (output: Tcomplex); Tcomplex: type in [complex] = complex64";
};

struct BatchFFT : FFT {
  static constexpr auto signature = "BatchFFT(input: complex64) -> (output: complex64)";
};

struct FFT2D : Transform<Kind::kForward, 2> {
  static constexpr auto signature =
      "FFT2D(input: Tcomplex) -> (output: Tcomplex); Tcomplex: type in [complex] = complex64";
};

struct BatchFFT2D : FFT2D {
  static constexpr auto signature = "BatchFFT2D(input: complex64) -> (output: complex64)";
};

struct FFT3D : Transform<Kind::kForward, 3> {
  static constexpr auto signature =
      "FFT3D(input: Tcomplex) -> (output: Tcomplex); Tcomplex: type in [complex] = complex64";
};

struct BatchFFT3D : FFT3D {
  static constexpr auto signature = "BatchFFT3D(input: complex64) -> (output: complex64)";
};

struct FFTND : Transform<Kind::kForward> {
  static constexpr auto signature =
      "FFTND(input: Tcomplex, const fft_length: int32, const axes: int32) -> (output: Tcomplex); "
      "Tcomplex: type in [complex] = complex64";
};

struct IFFT : Transform<Kind::kInverse, 1> {
  static constexpr auto signature =
      "IFFT(input: Tcomplex) -> (output: Tcomplex); Tcomplex: type in [complex] = complex64";
};

struct BatchIFFT : IFFT {
  static constexpr auto signature = "BatchIFFT(input: complex64) -> (output: complex64)";
};

struct IFFT2D : Transform<Kind::kInverse, 2> {
  static constexpr auto signature =
      "IFFT2D(input: Tcomplex) -> (output: Tcomplex); Tcomplex: type in [complex] = complex64";
};

struct BatchIFFT2D : IFFT2D {
  static constexpr auto signature = "BatchIFFT2D(input: complex64) -> (output: complex64)";
};

struct IFFT3D : Transform<Kind::kInverse, 3> {
  static constexpr auto signature =
      "IFFT3D(input: Tcomplex) -> (output: Tcomplex); Tcomplex: type in [complex] = complex64";
};

struct BatchIFFT3D : IFFT3D {
  static constexpr auto signature = "BatchIFFT3D(input: complex64) -> (output: complex64)";
};

struct IFFTND : Transform<Kind::kInverse> {
  static constexpr auto signature =
      "IFFTND(input: Tcomplex, const fft_length: int32, const axes: int32) -> "
      "(output: Tcomplex); Tcomplex: type in [complex] = complex64";
};

struct RFFT : Transform<Kind::kFromReal, 1> {
  static constexpr auto signature =
      "RFFT(input: Treal, const fft_length: int32) -> (output: Tcomplex); "
      "Treal: type in [float32, float64] = float32; Tcomplex: type in [complex] = complex64";
};

struct RFFT2D : Transform<Kind::kFromReal, 2> {
  static constexpr auto signature =
      "RFFT2D(input: Treal, const fft_length: int32) -> (output: Tcomplex); "
      "Treal: type in [float32, float64] = float32; Tcomplex: type in [complex] = complex64";
};

struct RFFT3D : Transform<Kind::kFromReal, 3> {
  static constexpr auto signature =
      "RFFT3D(input: Treal, const fft_length: int32) -> (output: Tcomplex); "
      "Treal: type in [float32, float64] = float32; Tcomplex: type in [complex] = complex64";
};

struct RFFTND : Transform<Kind::kFromReal> {
  static constexpr auto signature =
      "RFFTND(input: Treal, const fft_length: int32, const axes: int32) -> (output: Tcomplex); "
      "Treal: type in [float32, float64] = float32; Tcomplex: type in [complex] = complex64";
};

struct IRFFT : Transform<Kind::kToReal, 1> {
  static constexpr auto signature =
      "IRFFT(input: Tcomplex, const fft_length: int32) -> (output: Treal); "
      "Treal: type in [float32, float64] = float32; Tcomplex: type in [complex] = complex64";
};

struct IRFFT2D : Transform<Kind::kToReal, 2> {
  static constexpr auto signature =
      "IRFFT2D(input: Tcomplex, const fft_length: int32) -> (output: Treal); "
      "Treal: type in [float32, float64] = float32; Tcomplex: type in [complex] = complex64";
};

struct IRFFT3D : Transform<Kind::kToReal, 3> {
  static constexpr auto signature =
      "IRFFT3D(input: Tcomplex, const fft_length: int32) -> (output: Treal); "
      "Treal: type in [float32, float64] = float32; Tcomplex: type in [complex] = complex64";
};

struct IRFFTND : Transform<Kind::kToReal> {
  static constexpr auto signature =
      "IRFFTND(input: Tcomplex, const fft_length: int32, const axes: int32) -> (output: Treal); "
      "Treal: type in [float32, float64] = float32; Tcomplex: type in [complex] = complex64";
};

}  // namespace

OpTable fft_ops() {
  return table<FFT, BatchFFT, FFT2D, BatchFFT2D, FFT3D, BatchFFT3D, FFTND, IFFT, BatchIFFT, IFFT2D,
               BatchIFFT2D, IFFT3D, BatchIFFT3D, IFFTND, RFFT, RFFT2D, RFFT3D, RFFTND, IRFFT,
               IRFFT2D, IRFFT3D, IRFFTND>;
}

}  // namespace tailrace
