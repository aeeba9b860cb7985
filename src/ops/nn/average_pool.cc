// Average pooling and its gradient. Padding does not count.

#include "ops/formulas.h"
#include "ops/nn/pooling.h"
#include "simd/pool.h"

namespace tailrace {
namespace {

template <class T>
T taps_inside(const Window& window, int64_t pixel) {
  int64_t count = 0;
  window.for_each_tap(pixel, [&](int64_t /*tap*/, int64_t /*from*/) { ++count; });
  return static_cast<T>(count);
}

template <class T>
void take_averages(const Pool& pool, const T* image, T* output) {
  pool.window.for_each_output(pool.channels, [&](int64_t pixel) {
    T* mean = output + (pixel * pool.channels);
    std::fill_n(mean, pool.channels, T{0});
    pool.window.for_each_tap(pixel, [&](int64_t /*tap*/, int64_t from) {
      const T* x = image + (from * pool.channels);
      for (int64_t c = 0; c < pool.channels; ++c) mean[c] += x[c];
    });
    const T count = taps_inside<T>(pool.window, pixel);
    for (int64_t c = 0; c < pool.channels; ++c) mean[c] /= count;
  });
}

template <class T>
void spread_averages(const Pool& pool, const T* output_gradient, T* result) {
  pool.window.for_each_output_by_image(pool.channels, [&](int64_t pixel) {
    const T* dy = output_gradient + (pixel * pool.channels);
    const T share = 1 / taps_inside<T>(pool.window, pixel);
    pool.window.for_each_tap(pixel, [&](int64_t /*tap*/, int64_t to) {
      T* dx = result + (to * pool.channels);
      for (int64_t c = 0; c < pool.channels; ++c) dx[c] += dy[c] * share;
    });
  });
}

struct AvgPool : PoolOp {
  static constexpr auto signature =
      "AvgPool(value: T) -> (output: T); ksize: list(int) >= 4; strides: list(int) >= 4; "
      "padding: string in ['SAME', 'VALID']; data_format: string in ['NHWC', 'NCHW'] = 'NHWC'; "
      "T: type in [floats]";
  static constexpr DTypes computes_in = kFloats;

  Shape shape(const Site& site, const Fact& value) const {
    return pooled_shape(site, image_shape(value));
  }
  Kernel kernel(const Site& site, const Fact& value) const {
    return [layout = ImageLayout(attrs), pool = rule(site).value().pool(value.shape)](Call& c) {
      layout.write_output(c, [&](Tensor& output) {
        const Tensor image = layout.to_last(c.input(0));
        if (image.dtype() == kFloat32 && pool.window.is_planar()) {
          simd::average_pool(pool.window.planar(), pool.channels, image.data<float>(),
                             {output.data<float>(), pool.channels});
          return;
        }
        dispatch<kFloats>(image.dtype(), [&]<class T>() {
          take_averages(pool, image.data<T>(), output.data<T>());
        });
      });
    };
  }
  Grads gradient(Backprop& b) const {
    return {sibling(b, "AvgPool", "Grad", {shape_of(b.x()), b.dy()})};
  }
};

struct AvgPool3D : AvgPool {
  static constexpr auto signature =
      "AvgPool3D(input: T) -> (output: T); ksize: list(int) >= 5; strides: list(int) >= 5; "
      "padding: string in ['SAME', 'VALID']; data_format: string in ['NDHWC', 'NCDHW'] = 'NDHWC'; "
      "T: type in [floats]";
};

struct AvgPoolGrad : PoolOp {
  static constexpr auto signature =
      "AvgPoolGrad(const orig_input_shape: int32, grad: T) -> (output: T); ksize: list(int) >= 4; "
      "strides: list(int) >= 4; padding: string in ['SAME', 'VALID']; "
      "data_format: string in ['NHWC', 'NCHW'] = 'NHWC'; T: type in [floats]";
  static constexpr DTypes computes_in = kFloats;

  Shape shape(const Site& site, const Fact& input_shape, const Fact& grad) const {
    Shape image = with_rank(input_shape.as_shape(), spatial_rank + 2, "the input");
    merge(pooled_shape(site, image), grad.shape, "the pooled shape and that of grad");
    return image;
  }
  Kernel kernel(const Site& site) const {
    return [layout = ImageLayout(attrs), pool = rule(site).value().pool(site.shape())](Call& c) {
      layout.write_output(c, [&](Tensor& output) {
        const Tensor grad = layout.to_last(c.input(1));
        fill_zeros(output);
        dispatch<kFloats>(grad.dtype(), [&]<class T>() {
          spread_averages(pool, grad.data<T>(), output.data<T>());
        });
      });
    };
  }
  Grads gradient(Backprop& b) const { return {{}, sibling(b, "AvgPool", "", {b.dy()})}; }
};

struct AvgPool3DGrad : AvgPoolGrad {
  static constexpr auto signature =
      "AvgPool3DGrad(const orig_input_shape: int32, grad: T) -> (output: T); "
      "ksize: list(int) >= 5; strides: list(int) >= 5; padding: string in ['SAME', 'VALID']; "
      "data_format: string in ['NDHWC', 'NCDHW'] = 'NDHWC'; T: type in [floats]";
};

}  // namespace

OpTable average_pool_ops() { return table<AvgPool, AvgPool3D, AvgPoolGrad, AvgPool3DGrad>; }

}  // namespace tailrace
