// FusedBatchNorm and its gradient.

#include <cmath>

#include "graph/op.h"
#include "ops/formulas.h"
#include "ops/nn/layout.h"
#include "simd/epilogue.h"
#include "simd/normalize.h"
#include "simd/reduce.h"

namespace tailrace {
namespace {

using simd::BinaryOp;
using simd::Reduction;

// An image with the channels last, as a matrix.
struct Pixels {
  Pixels(const Tensor& image, int64_t channel_count)
      : rows(channel_count == 0 ? 0 : image.size() / channel_count), channels(channel_count) {}

  void reduce(Reduction reduction, const float* x, float* result) const {
    if (channels > 0) simd::reduce(reduction, x, result, 1, rows, channels);
  }
  void by_channel(BinaryOp op, const float* x, const float* row, float* y) const {
    if (rows > 0) simd::binary_rows(op, simd::RowOperand::kSecond, x, row, y, rows, channels);
  }
  void by_element(BinaryOp op, const float* a, const float* b, float* y) const {
    simd::binary(op, simd::Operands::kVectorVector, a, b, y, rows * channels);
  }
  void scale_and_shift(const float* x, const float* scale, const float* shift, float* y) const {
    if (rows > 0) simd::scale_and_shift(x, scale, shift, {}, y, rows, channels);
  }

  int64_t rows;
  int64_t channels;
};

struct BatchNormOp : Op {
  static constexpr DTypes computes_in = kFloat32;
  ImageLayout layout{attrs};
  int rank = static_cast<int>(attr<std::string>("data_format").size());
  float epsilon = attr<float>("epsilon");
  bool is_training = attr<bool>("is_training");

  // The image's shape, given vectors with an element for each channel.
  Shape with_channels(const Shape& x, std::initializer_list<const Fact*> vectors) const {
    Shape image = with_rank(x, rank, "x");
    for (const Fact* vector : vectors) {
      image.set(layout.channel_axis(),
                merge_dims(image[layout.channel_axis()],
                           with_rank(vector->shape, 1, "a value for each channel")[0],
                           "the channels of x and the length of a value for each"));
    }
    return image;
  }
  float inverse_deviation(float variance) const { return 1 / std::sqrt(variance + epsilon); }
  // Where the result goes, with the channels last.
  Tensor result_for(Call& c, const Tensor& x, int overwritten) const {
    return layout.channels_first ? uninitialized(kFloat32, layout.to_last(x.shape()))
                                 : c.output_over({overwritten});
  }
};

struct FusedBatchNorm : BatchNormOp {
  static constexpr auto signature =
      "FusedBatchNorm(x: T, scale: T, offset: T, mean: T, variance: T) -> (y: T, batch_mean: T, "
      "batch_variance: T, reserve_space_1: T, reserve_space_2: T); T: type in [float32]; "
      "epsilon: float = 0.0001; exponential_avg_factor: float = 1; "
      "data_format: string in ['NHWC', 'NCHW'] = 'NHWC'; is_training: bool = true";
  float factor = attr<float>("exponential_avg_factor");

  Shapes shape(const Fact& x, const Fact& scale, const Fact& offset, const Fact& mean,
               const Fact& variance) const {
    Shape y = with_channels(x.shape, {&scale, &offset});
    with_rank(mean.shape, 1, "the mean");
    with_rank(variance.shape, 1, "the variance");
    if (!is_training || factor != 1) y = with_channels(y, {&mean, &variance});
    const Shape channels{y[layout.channel_axis()]};
    return {y, channels, channels, channels, channels, Shape::unknown()};
  }

  // The moving average after this batch, whose own statistic counts `weight` times.
  Tensor updated(const Tensor& old, const Tensor& of_batch, float weight) const {
    Tensor average = of_batch.clone();
    const Tensor before = old.cast(kFloat32);
    for (int64_t i = 0; i < average.size(); ++i) {
      float& value = average.data<float>()[i];
      value *= factor * weight;
      if (factor != 1) value += (1 - factor) * before.data<float>()[i];
    }
    return average;
  }

  // With `is_training` it sets the mean and the variance.
  void normalize(Call& c, const Tensor& input, const Tensor& scale, const float* offset,
                 Tensor& mean, Tensor& variance) const {
    // Keras's layer normalisation comes as one image with a channel for each row.
    if (is_training && layout.channels_first && input.dim(0) == 1 && input.size() > 0) {
      float* y = c.output_over({0}).data<float>();
      simd::standardize_rows(input.data<float>(), scale.data<float>(), offset, epsilon, y,
                             mean.data<float>(), variance.data<float>(), scale.size(),
                             input.size() / scale.size());
      return;
    }
    Tensor y = result_for(c, input, 0);
    const Tensor x = layout.to_last(input);
    const Pixels pixels(x, scale.size());
    float* centered = y.data<float>();
    if (is_training) pixels.reduce(Reduction::kMean, x.data<float>(), mean.data<float>());
    pixels.by_channel(BinaryOp::kSub, x.data<float>(), mean.data<float>(), centered);
    if (is_training) {
      Call::Scratch squares = c.scratch(kFloat32, x.size());
      pixels.by_element(BinaryOp::kMul, centered, centered, squares.tensor.data<float>());
      pixels.reduce(Reduction::kMean, squares.tensor.data<float>(), variance.data<float>());
    }
    Tensor gain = scale.clone();
    for (int64_t i = 0; i < pixels.channels; ++i) {
      gain.data<float>()[i] *= inverse_deviation(variance.data<float>()[i]);
    }
    pixels.scale_and_shift(centered, gain.data<float>(), offset, centered);
    if (layout.channels_first) c.set_output(0, layout.from_last(y));
  }

  void run(Call& c, const Tensor& input, const Tensor& scale, const Tensor& offset,
           const Tensor& given_mean, const Tensor& given_variance) const {
    Tensor mean = is_training ? Tensor(kFloat32, scale.shape()) : given_mean.cast(kFloat32);
    Tensor variance = is_training ? Tensor(kFloat32, scale.shape()) : given_variance.cast(kFloat32);
    const int64_t count = Pixels(input, scale.size()).rows;
    normalize(c, input, scale.cast(kFloat32), offset.cast(kFloat32).data<float>(), mean, variance);

    const auto give = [&](int index, const Tensor& statistic) {
      c.set_output(index, snapshot(statistic.cast(c.site().dtype(index))));
    };
    const float bessel =
        static_cast<float>(count) / static_cast<float>(std::max<int64_t>(count - 1, 1));
    give(1, is_training ? updated(given_mean, mean, 1) : mean);
    give(2, is_training ? updated(given_variance, variance, bessel) : variance);
    give(3, mean);
    give(4, variance);
    if (c.num_outputs() > 5) fill_zeros(c.allocate(5, {}));
  }

  Grads gradient(Backprop& b) const {
    const Value mean = is_training ? b.y(3) : b.x(3);
    const Value variance = is_training ? b.y(4) : b.x(4);
    const Attrs same = attrs_named({"epsilon", "data_format", "is_training"});
    const Values grads =
        b.num_outputs() > 5
            ? multi_op("FusedBatchNormGradV3", {b.dy(), b.x(), b.x(1), mean, variance, b.y(5)},
                       same)
            : multi_op("FusedBatchNormGradV2", {b.dy(), b.x(), b.x(1), mean, variance}, same);
    return {grads[0], grads[1], grads[2]};
  }
};

struct FusedBatchNormV2 : FusedBatchNorm {
  static constexpr auto signature =
      "FusedBatchNormV2(x: T, scale: U, offset: U, mean: U, variance: U) -> (y: T, batch_mean: U, "
      "batch_variance: U, reserve_space_1: U, reserve_space_2: U); "
      "T: type in [float16, bfloat16, float32]; U: type in [float32]; epsilon: float = 0.0001; "
      "exponential_avg_factor: float = 1; data_format: string in ['NHWC', 'NCHW'] = 'NHWC'; "
      "is_training: bool = true";
};

struct FusedBatchNormV3 : FusedBatchNorm {
  static constexpr auto signature =
      "FusedBatchNormV3(x: T, scale: U, offset: U, mean: U, variance: U) -> (y: T, batch_mean: U, "
      "batch_variance: U, reserve_space_1: U, reserve_space_2: U, reserve_space_3: U); "
      "T: type in [float16, bfloat16, float32]; U: type in [bfloat16, float32]; "
      "epsilon: float = 0.0001; exponential_avg_factor: float = 1; "
      "data_format: string in ['NHWC', 'NCHW', 'NDHWC', 'NCDHW'] = 'NHWC'; "
      "is_training: bool = true";
};

struct FusedBatchNormGrad : BatchNormOp {
  static constexpr auto signature =
      "FusedBatchNormGrad(y_backprop: T, x: T, scale: T, reserve_space_1: T, reserve_space_2: T) "
      "-> (x_backprop: T, scale_backprop: T, offset_backprop: T, reserve_space_3: T, "
      "reserve_space_4: T); T: type in [float32]; epsilon: float = 0.0001; "
      "data_format: string in ['NHWC', 'NCHW'] = 'NHWC'; is_training: bool = true";

  Shapes shape(const Fact& dy, const Fact& x, const Fact& scale, const Fact& mean,
               const Fact& variance) const {
    const Shape dx = with_channels(merge(dy.shape, x.shape, "the shapes of y_backprop and x"),
                                   {&scale, &mean, &variance});
    const Shape channels{dx[layout.channel_axis()]};
    return {dx, channels, channels, {0}, {0}};
  }

  void run(Call& c, const Tensor& y_backprop, const Tensor& input, const Tensor& scale,
           const Tensor& mean, const Tensor& variance) const {
    Tensor result = result_for(c, input, 1);
    const Tensor grad = layout.to_last(y_backprop);
    const Tensor x = layout.to_last(input);
    const Pixels pixels(x, scale.size());
    const float* dy = grad.data<float>();
    float* dx = result.data<float>();
    float* d_scale = c.out<float>(1);
    float* d_offset = c.out<float>(2);
    c.output(3);
    c.output(4);

    Call::Scratch products = c.scratch(kFloat32, x.size());
    Call::Scratch centered = c.scratch(kFloat32, x.size());
    pixels.by_channel(BinaryOp::kSub, x.data<float>(), mean.data<float>(),
                      centered.tensor.data<float>());
    pixels.by_element(BinaryOp::kMul, centered.tensor.data<float>(), dy,
                      products.tensor.data<float>());
    pixels.reduce(Reduction::kSum, products.tensor.data<float>(), d_scale);
    pixels.reduce(Reduction::kSum, dy, d_offset);

    // dx = (dy + centered * slope + shift) * gain
    Call::Scratch coefficients = c.scratch(kFloat32, 3 * pixels.channels);
    float* gain = coefficients.tensor.data<float>();
    float* slope = gain + pixels.channels;
    float* shift = slope + pixels.channels;
    for (int64_t i = 0; i < pixels.channels; ++i) {
      const float inverse = inverse_deviation(variance.data<float>()[i]);
      d_scale[i] *= inverse;
      gain[i] = scale.data<float>()[i] * inverse;
      slope[i] = -d_scale[i] * inverse / static_cast<float>(pixels.rows);
      shift[i] = -d_offset[i] / static_cast<float>(pixels.rows);
    }
    if (is_training) {
      float* terms = products.tensor.data<float>();
      pixels.scale_and_shift(centered.tensor.data<float>(), slope, shift, terms);
      pixels.by_element(BinaryOp::kAdd, terms, dy, terms);
      dy = terms;
    }
    pixels.by_channel(BinaryOp::kMul, dy, gain, dx);
    if (layout.channels_first) c.set_output(0, layout.from_last(result));
  }

  Grads gradient(Backprop& b) const {
    Ints axes;
    Ints row_shape(rank, 1);
    const int channel_axis = normalize_axis(layout.channel_axis(), rank);
    row_shape[channel_axis] = -1;
    for (int axis = 0; axis < rank; ++axis) {
      if (axis != channel_axis) axes.push_back(axis);
    }
    const auto row = [&](Value vector) { return op("Reshape", {vector, row_shape}); };
    const auto mean = [&](Value image) { return op("Mean", {image, axes}, {{"keep_dims", true}}); };

    const Value dy = cast(b.x(0), kFloat32);
    const Value x = cast(b.x(1), kFloat32);
    const Value of_dx = cast(b.dy(0), kFloat32);
    const Value centered = x - (is_training ? mean(x) : row(b.x(3)));
    const Value variance = is_training ? mean(centered * centered) : row(b.x(4));
    const Value inverse = op("Rsqrt", {variance + epsilon});
    const Value normal = centered * inverse;
    const Value gain = row(b.x(2)) * inverse;
    // What is left of a change once the batch's own statistics have followed it.
    const auto projected = [&](Value v) {
      return is_training ? v - mean(v) - (normal * mean(v * normal)) : v;
    };

    const Value paired = of_dx * projected(dy);
    Value to_normal = row(b.dy(1)) * dy;
    if (is_training) {
      to_normal = to_normal - (gain * ((of_dx * mean(dy * normal)) + (dy * mean(of_dx * normal))));
    }
    Value to_x = inverse * projected(to_normal);
    if (is_training) to_x = to_x - (gain * inverse * normal * mean(paired));
    const Value to_dy = (gain * projected(of_dx)) + (row(b.dy(1)) * normal) + row(b.dy(2));
    return {cast(to_dy, b.x(0).dtype()), cast(to_x, b.x(1).dtype()), sum(paired * inverse, axes)};
  }
};

struct FusedBatchNormGradV2 : FusedBatchNormGrad {
  static constexpr auto signature =
      "FusedBatchNormGradV2(y_backprop: T, x: T, scale: float32, reserve_space_1: U, "
      "reserve_space_2: U) -> (x_backprop: T, scale_backprop: U, offset_backprop: U, "
      "reserve_space_3: U, reserve_space_4: U); T: type in [float16, bfloat16, float32]; "
      "U: type in [float32]; epsilon: float = 0.0001; "
      "data_format: string in ['NHWC', 'NCHW'] = 'NHWC'; is_training: bool = true";
};

struct FusedBatchNormGradV3 : FusedBatchNormGrad {
  static constexpr auto signature =
      "FusedBatchNormGradV3(y_backprop: T, x: T, scale: float32, reserve_space_1: U, "
      "reserve_space_2: U, reserve_space_3: U) -> (x_backprop: T, scale_backprop: U, "
      "offset_backprop: U, reserve_space_4: U, reserve_space_5: U); "
      "T: type in [float16, bfloat16, float32]; U: type in [float32]; epsilon: float = 0.0001; "
      "data_format: string in ['NHWC', 'NCHW', 'NDHWC', 'NCDHW'] = 'NHWC'; "
      "is_training: bool = true";
};

}  // namespace

OpTable batch_norm_ops() {
  return table<FusedBatchNorm, FusedBatchNormV2, FusedBatchNormV3, FusedBatchNormGrad,
               FusedBatchNormGradV2, FusedBatchNormGradV3>;
}

}  // namespace tailrace
