// Convolutions and matrix products of eight-bit codes. They run on the float kernels, which are
// exact for whole numbers as long as no sum reaches 2^24.

#include <algorithm>

#include "base/arithmetic.h"
#include "base/parallel.h"
#include "ops/nn/window.h"
#include "ops/quantized/range.h"
#include "simd/convolution.h"
#include "tensor/strided_copy.h"

namespace tailrace {
namespace {

constexpr int64_t kHighestByte = 255;
constexpr int64_t kExactInFloat = 1 << 24;
// The float kernels take no less time for fewer output channels than this.
constexpr int64_t kOutputsAtOnce = 16;

// Convolves with an HWIO filter, after taking each operand's code for zero off its codes.
class ByteConvolver {
 public:
  explicit ByteConvolver(const Window& window) : window_(window) {}

  /// Packs the filter, unless it is the same as in the last call. `arranged` gives it as HWIO.
  void set_filter(const Tensor& given, int64_t zero, FunctionRef<Tensor(const Tensor&)> arranged) {
    if (given_ && zero == filter_zero_ && identical(given, given_)) return;
    given_ = {};
    Tensor copy = given.clone();
    filter_ = arranged(copy);
    filter_zero_ = zero;
    pack_slices();
    given_ = std::move(copy);
  }

  void run(Call& c, const Tensor& image, int64_t zero) const {
    if (c.output().size() == 0) return;
    if (slices_.empty() || image.size() == 0 || zero < 0 || zero > kHighestByte) {
      run_in_integers(c, image, zero);
      return;
    }
    const int64_t channels = filter_.dim(2);
    const simd::Decoding centring{.bias = static_cast<float>(-zero)};
    const auto* codes = image.data<uint8_t>();
    auto* totals = c.out<int32_t>();
    simd::Window grouped = window_.planar();
    grouped.width.taps = slices_[0].shape.width;
    grouped.width.stride *= group_;
    grouped.width.output = ceil_div(grouped.width.output, group_);
    const int64_t row_size = window_.width.output * filter_.dim(3);
    const int64_t padded_row_size = grouped.width.output * slices_[0].shape.outputs;
    const int64_t rows = c.output().size() / row_size;
    Call::Scratch sums = c.scratch(kFloat32, rows * padded_row_size);
    auto* y = sums.tensor.data<float>();
    for (const Slice& slice : slices_) {
      const int64_t width = slice.shape.inputs;
      Call::Scratch centred = c.scratch(kFloat32, window_.input_pixels() * width);
      auto* x = centred.tensor.data<float>();
      parallel_for(window_.input_pixels(), ceil_div(width, 4), [&](int64_t begin, int64_t end) {
        const int64_t pixels = width == channels ? end - begin : 1;
        for (int64_t p = begin; p < end; p += pixels) {
          simd::decode(centring, codes + (p * channels) + slice.first, x + (p * width),
                       pixels * width);
        }
      });
      simd::convolve(grouped, slice.shape, simd::FilterForm::kDirect, x, slice.packed.data<float>(),
                     {y, slice.shape.outputs});
      parallel_for(rows, row_size, [&](int64_t begin, int64_t end) {
        for (int64_t i = begin; i < end; ++i) {
          simd::tally(y + (i * padded_row_size), slice.first > 0, totals + (i * row_size),
                      row_size);
        }
      });
    }
  }

 private:
  // Some input channels, few enough that their sums are exact whatever the image.
  struct Slice {
    int64_t first;
    simd::FilterShape shape;
    Tensor packed;
  };

  // How many channels from `first` on make a slice. Real weights are mostly near zero, so this is
  // usually all of them.
  int64_t exact_channels(int64_t first) const {
    const int64_t channels = filter_.dim(2);
    const int64_t outputs = filter_.dim(3);
    Ints magnitudes(outputs);
    for (int64_t channel = first; channel < channels; ++channel) {
      for (int64_t tap = 0; tap < product(filter_.shape(), 0, 2); ++tap) {
        const uint8_t* weights = filter_.data<uint8_t>() + (((tap * channels) + channel) * outputs);
        for (int64_t o = 0; o < outputs; ++o) magnitudes[o] += std::abs(weights[o] - filter_zero_);
      }
      if (std::ranges::max(magnitudes) * kHighestByte > kExactInFloat) return channel - first;
    }
    return channels - first;
  }

  // A filter that gives `group_` neighbouring pixels at once, as the channels of one.
  Tensor grouped_filter(const Tensor& weights) const {
    const int64_t stride = window_.width.stride;
    Tensor wide(kFloat32, {weights.dim(0), weights.dim(1) + ((group_ - 1) * stride), weights.dim(2),
                           group_ * weights.dim(3)});
    const Layout to = Layout::dense(wide.shape());
    const StridedCopy copy(kFloat32, weights.shape().dims(), Layout::dense(weights.shape()), to);
    for (int64_t i = 0; i < group_; ++i) {
      copy(weights, wide, 0, i * ((stride * to.strides[1]) + weights.dim(3)));
    }
    return wide;
  }

  // Leaves none if floats cannot do the work.
  void pack_slices() {
    slices_.clear();
    if (filter_.size() == 0 || std::abs(filter_zero_) > kExactInFloat) return;
    const bool overlaps = window_.width.dilation == 1 && window_.width.stride < window_.width.taps;
    group_ = overlaps ? std::max<int64_t>(kOutputsAtOnce / filter_.dim(3), 1) : 1;
    for (int64_t first = 0; first < filter_.dim(2); first += slices_.back().shape.inputs) {
      const int64_t count = exact_channels(first);
      if (count == 0) {
        slices_.clear();
        return;
      }
      const Tensor codes = sliced(filter_, {0, 0, first, 0}, with_dim(filter_.shape(), 2, count));
      Tensor weights = uninitialized(kFloat32, codes.shape());
      decode({.bias = static_cast<float>(-filter_zero_)}, codes, weights, 0, codes.size());
      if (group_ > 1) weights = grouped_filter(weights);
      const simd::FilterShape shape{weights.dim(0), weights.dim(1), count, weights.dim(3)};
      constexpr auto kForm = simd::FilterForm::kDirect;
      Tensor packed = uninitialized(kFloat32, {simd::packed_filter_size(shape, kForm)});
      simd::pack_filter(shape, kForm, weights.data<float>(), nullptr, packed.data<float>());
      slices_.push_back({first, shape, std::move(packed)});
    }
  }

  // For a range that does not hold zero, or a huge window.
  void run_in_integers(Call& c, const Tensor& image, int64_t zero) const {
    const int64_t channels = filter_.dim(2);
    const int64_t outputs = filter_.dim(3);
    fill_zeros(c.output());
    if (filter_.size() == 0) return;
    auto* totals = c.out<int32_t>();
    window_.for_each_output(channels * outputs, [&](int64_t pixel) {
      int32_t* y = totals + (pixel * outputs);
      window_.for_each_tap(pixel, [&](int64_t tap, int64_t from) {
        const uint8_t* weight = filter_.data<uint8_t>() + (tap * channels * outputs);
        for (const uint8_t x : image.values<uint8_t>().subspan(from * channels, channels)) {
          for (int64_t o = 0; o < outputs; ++o) {
            y[o] += static_cast<int32_t>((x - zero) * (*weight++ - filter_zero_));
          }
        }
      });
    });
  }

  Window window_;
  int64_t group_ = 1;
  Tensor given_;
  Tensor filter_;
  int64_t filter_zero_ = 0;
  std::vector<Slice> slices_;
};

struct QuantizedConv2D : QuantizedOp {
  static constexpr auto signature =
      "QuantizedConv2D(input: Tinput, filter: Tfilter, min_input: float32, max_input: float32, "
      "min_filter: float32, max_filter: float32) -> (output: out_type, min_output: float32, "
      "max_output: float32); Tinput: type in [quantized]; Tfilter: type in [quantized]; out_type: "
      "type in [quantized] = qint32; strides: list(int); padding: string in ['SAME', 'VALID']; "
      "dilations: list(int) = [1, 1, 1, 1]";
  static constexpr auto limits = "From quint8 to qint32 only.";
  Sliding sliding{attrs, 2};

  void check() const {
    only("Tinput", kQUInt8);
    only("Tfilter", kQUInt8);
    only("out_type", kQInt32);
  }
  Shapes shape(const Site& site, const Fact& input, const Fact& filter) const {
    const Shape weights = with_rank(filter.shape, 4, "the filter");
    merge_dims(sliding.image_shape(input.shape)[3], weights[2],
               "the input's and filter's channels");
    return with_range(site, 2,
                      sliding.output_shape(input.shape, subshape(weights, 0, 2), weights[3]));
  }
  Kernel kernel(const Fact& input, const Fact& filter) const {
    const Window window = sliding.window(input.shape, subshape(filter.shape, 0, 2));
    return [convolver = ByteConvolver(window)](Call& c) mutable {
      const CodeRange image = CodeRange::of(c, 0, 2);
      const CodeRange weights = CodeRange::of(c, 1, 4);
      convolver.set_filter(c.input(1), weights.unclamped_code(0), std::identity());
      convolver.run(c, c.input(0), image.unclamped_code(0));
      CodeRange::of_product(image, weights).give(c);
    };
  }
};

struct QuantizedMatMul : QuantizedOp {
  static constexpr auto signature =
      "QuantizedMatMul(a: T1, b: T2, min_a: float32, max_a: float32, min_b: float32, max_b: "
      "float32) -> (out: Toutput, min_out: float32, max_out: float32); T1: type in [quantized]; T2:"
      " type in [quantized]; Toutput: type in [quantized] = qint32; transpose_a: bool = false; "
      "transpose_b: bool = false; Tactivation: type in [quantized] = quint8";
  static constexpr auto limits = "From quint8 to qint32 only.";
  bool transposes_a = attr<bool>("transpose_a");
  bool transposes_b = attr<bool>("transpose_b");

  void check() const {
    only("T1", kQUInt8);
    only("T2", kQUInt8);
    only("Toutput", kQInt32);
  }
  Shapes shape(const Site& site, const Fact& a, const Fact& b) const {
    const Shape left = with_rank(a.shape, 2, "a");
    const Shape right = with_rank(b.shape, 2, "b");
    merge_dims(left[transposes_a ? 0 : 1], right[transposes_b ? 1 : 0], "the inner dimensions");
    return with_range(site, 2, {left[transposes_a ? 1 : 0], right[transposes_b ? 0 : 1]});
  }
  // The rows of `a` are the pixels of an image, and `b` is a 1x1 filter.
  Kernel kernel(const Site& site) const {
    const int64_t rows = site.shape()[0];
    const Window window{
        .batch = 1, .height = {.input = 1, .output = 1}, .width = {.input = rows, .output = rows}};
    return [this, convolver = ByteConvolver(window)](Call& c) mutable {
      const CodeRange a = CodeRange::of(c, 0, 2);
      const CodeRange b = CodeRange::of(c, 1, 4);
      convolver.set_filter(c.input(1), b.unclamped_code(0), [&](const Tensor& given) {
        const Tensor matrix = transposes_b ? transposed(given, {1, 0}) : given;
        return matrix.reshaped(Shape{1, 1} + matrix.shape());
      });
      convolver.run(c, transposes_a ? transposed(c.input(0), {1, 0}) : c.input(0),
                    a.unclamped_code(0));
      CodeRange::of_product(a, b).give(c);
    };
  }
};

}  // namespace

OpTable quantized_product_ops() { return table<QuantizedConv2D, QuantizedMatMul>; }

}  // namespace tailrace
