// Max pooling and its gradients.

#include <cmath>
#include <cstring>

#include "base/parallel.h"
#include "ops/formulas.h"
#include "ops/nn/pooling.h"
#include "simd/pool.h"
#include "simd/window_gradient.h"

namespace tailrace {
namespace {

template <class T>
void take_maxima(const Pool& pool, const T* image, T* output) {
  pool.window.for_each_output(pool.channels, [&](int64_t pixel) {
    T* best = output + (pixel * pool.channels);
    std::fill_n(best, pool.channels, std::numeric_limits<T>::lowest());
    pool.window.for_each_tap(pixel, [&](int64_t /*tap*/, int64_t from) {
      const T* x = image + (from * pool.channels);
      for (int64_t c = 0; c < pool.channels; ++c) {
        if (x[c] > best[c] || std::isnan(x[c])) best[c] = x[c];
      }
    });
  });
}

// Calls visit(output index, index of its maximum), with one thread for each image.
void for_each_maximum(const Pool& pool, const Tensor& image,
                      FunctionRef<void(int64_t, int64_t)> visit) {
  Ints maxima(pool.window.batch * pool.channels);
  pool.window.for_each_output_by_image(pool.channels, [&](int64_t pixel) {
    const int64_t index = pixel / (pool.window.output_pixels() / pool.window.batch);
    int64_t* found = &maxima[index * pool.channels];
    dispatch<kComparedTypes>(image.dtype(),
                             [&]<class T>() { find_maxima(pool, image.data<T>(), pixel, found); });
    for (int64_t c = 0; c < pool.channels; ++c) {
      if (found[c] >= 0) visit((pixel * pool.channels) + c, found[c]);
    }
  });
}

void route_planar(const Pool& pool, const float* image, const float* dy, float* dx) {
  const simd::Window window = pool.window.planar();
  const int64_t size = window.height.input * window.width.input * pool.channels;
  parallel_for(window.batch, size, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) {
      std::memset(dx + (i * size), 0, size * sizeof(float));
      for (int64_t row = i * window.height.output; row < (i + 1) * window.height.output; ++row) {
        add_max_pool_gradient(window, pool.channels, image, dy, row, dx);
      }
    }
  });
}

struct MaxPool : PoolOp {
  static constexpr auto signature =
      "MaxPool(input: T) -> (output: T); T: type in [floats, signed, uint8, uint16, qint8] = "
      "float32; ksize: list(int) >= 4; strides: list(int) >= 4; "
      "padding: string in ['SAME', 'VALID', 'EXPLICIT']; explicit_paddings: list(int) = []; "
      "data_format: string in ['NHWC', 'NCHW', 'NCHW_VECT_C'] = 'NHWC'";
  static constexpr DTypes computes_in = kFloats | kInt64;
  static constexpr auto limits = "No NCHW_VECT_C.";

  Shape shape(const Site& site, const Fact& input) const {
    return pooled_shape(site, image_shape(input));
  }
  Kernel kernel(const Site& site, const Fact& input) const {
    return [layout = ImageLayout(attrs), pool = rule(site).value().pool(input.shape)](Call& c) {
      layout.write_output(c, [&](Tensor& output) {
        const Tensor image = layout.to_last(c.input(0));
        if (image.dtype() == kFloat32 && pool.window.is_planar()) {
          simd::max_pool(pool.window.planar(), pool.channels, image.data<float>(),
                         {output.data<float>(), pool.channels});
          return;
        }
        dispatch<computes_in>(image.dtype(), [&]<class T>() {
          take_maxima(pool, image.data<T>(), output.data<T>());
        });
      });
    };
  }
  Grads gradient(Backprop& b) const {
    return {sibling(b, "MaxPool", "Grad", {b.x(), b.y(), b.dy()})};
  }
};

struct MaxPoolV2 : MaxPool {
  static constexpr auto signature =
      "MaxPoolV2(input: T, const ksize: int32, const strides: int32) -> (output: T); "
      "T: type in [floats, signed, uint8, uint16, qint8] = float32; "
      "padding: string in ['SAME', 'VALID']; "
      "data_format: string in ['NHWC', 'NCHW', 'NCHW_VECT_C'] = 'NHWC'";
};

struct MaxPool3D : MaxPool {
  static constexpr auto signature =
      "MaxPool3D(input: T) -> (output: T); ksize: list(int) >= 5; strides: list(int) >= 5; "
      "padding: string in ['SAME', 'VALID']; data_format: string in ['NDHWC', 'NCDHW'] = 'NDHWC'; "
      "T: type in [float16, bfloat16, float32]";
  static constexpr auto limits = "";
};

struct MaxPoolGrad : PoolOp {
  static constexpr auto signature =
      "MaxPoolGrad(orig_input: T, orig_output: T, grad: T) -> (output: T); ksize: list(int) >= 4; "
      "strides: list(int) >= 4; padding: string in ['SAME', 'VALID', 'EXPLICIT']; "
      "explicit_paddings: list(int) = []; data_format: string in ['NHWC', 'NCHW'] = 'NHWC'; "
      "T: type in [reals] = float32";
  static constexpr DTypes computes_in = kComparedTypes;

  Shape shape(const Site& site, const Fact& input, const Fact& output, const Fact& grad) const {
    const Shape pooled = pooled_shape(site, image_shape(input));
    merge(pooled, output.shape, "the pooled shape and that of orig_output");
    merge(pooled, grad.shape, "the pooled shape and that of grad");
    return image_shape(input);
  }
  Kernel kernel(const Site& site, const Fact& input) const {
    return [layout = ImageLayout(attrs), pool = rule(site).value().pool(input.shape)](Call& c) {
      layout.write_output(c, [&](Tensor& output) {
        const Tensor image = layout.to_last(c.input(0).cast(output.dtype()));
        const Tensor grad = layout.to_last(c.input(2));
        if (output.dtype() == kFloat32 && pool.window.is_planar() &&
            pool.window.height.input * pool.window.width.input <= INT32_MAX) {
          route_planar(pool, image.data<float>(), grad.data<float>(), output.data<float>());
          return;
        }
        fill_zeros(output);
        dispatch<computes_in>(output.dtype(), [&]<class T>() {
          for_each_maximum(pool, image,
                           [dy = grad.data<T>(), dx = output.data<T>()](int64_t from, int64_t to) {
                             dx[to] += dy[from];
                           });
        });
      });
    };
  }
  Grads gradient(Backprop& b) const {
    return {zeros_like(b.x(0)), zeros_like(b.x(1)),
            sibling(b, "MaxPool", "GradGrad", {b.x(0), b.x(1), b.dy()})};
  }
};

struct MaxPoolGradV2 : MaxPoolGrad {
  static constexpr auto signature =
      "MaxPoolGradV2(orig_input: T, orig_output: T, grad: T, const ksize: int32, "
      "const strides: int32) -> (output: T); padding: string in ['SAME', 'VALID']; "
      "data_format: string in ['NHWC', 'NCHW'] = 'NHWC'; T: type in [reals] = float32";
};

struct MaxPool3DGrad : MaxPoolGrad {
  static constexpr auto signature =
      "MaxPool3DGrad(orig_input: TInput, orig_output: TInput, grad: T) -> (output: T); "
      "ksize: list(int) >= 5; strides: list(int) >= 5; padding: string in ['SAME', 'VALID']; "
      "data_format: string in ['NDHWC', 'NCDHW'] = 'NDHWC'; "
      "T: type in [float16, bfloat16, float32] = float32; "
      "TInput: type in [float16, bfloat16, float32] = float32";
  static constexpr auto limits = "Of equal maxima only the first gets the gradient, as in 2-D.";
};

struct MaxPoolGradGrad : PoolOp {
  static constexpr auto signature =
      "MaxPoolGradGrad(orig_input: T, orig_output: T, grad: T) -> (output: T); "
      "ksize: list(int) >= 4; strides: list(int) >= 4; padding: string in ['SAME', 'VALID']; "
      "data_format: string in ['NHWC', 'NCHW'] = 'NHWC'; T: type in [reals]";
  static constexpr DTypes computes_in = kComparedTypes;

  Shape shape(const Site& site, const Fact& input, const Fact& output, const Fact& grad) const {
    const Shape image = merge(image_shape(input), grad.shape, "the shapes of orig_input and grad");
    return merge(pooled_shape(site, image), output.shape,
                 "the pooled shape and that of orig_output");
  }
  void run(Call& c, const Tensor& input, const Tensor& /*orig_output*/, const Tensor& grad) const {
    const ImageLayout layout(attrs);
    layout.write_output(c, [&](Tensor& output) {
      const Tensor source = layout.to_last(grad);
      fill_zeros(output);
      for_each_maximum(
          rule(c.site()).value().pool(input.shape()), layout.to_last(input),
          [&](int64_t to, int64_t from) { copy_elements(source, from, output, to, 1); });
    });
  }
  Grads gradient(Backprop& b) const {
    return {zeros_like(b.x(0)), zeros_like(b.x(1)),
            sibling(b, "MaxPool", "Grad", {b.x(0), b.x(1), b.dy()})};
  }
};

struct MaxPoolGradGradV2 : MaxPoolGradGrad {
  static constexpr auto signature =
      "MaxPoolGradGradV2(orig_input: T, orig_output: T, grad: T, const ksize: int32, "
      "const strides: int32) -> (output: T); padding: string in ['SAME', 'VALID']; "
      "data_format: string in ['NHWC', 'NCHW'] = 'NHWC'; T: type in [reals]";
};

struct MaxPool3DGradGrad : MaxPoolGradGrad {
  static constexpr auto signature =
      "MaxPool3DGradGrad(orig_input: T, orig_output: T, grad: T) -> (output: T); "
      "ksize: list(int) >= 5; strides: list(int) >= 5; padding: string in ['SAME', 'VALID']; "
      "data_format: string in ['NDHWC', 'NCDHW'] = 'NDHWC'; T: type in [reals]";
};

// The ops that give or take the positions of the maxima.
struct ArgmaxOp : PoolOp {
  static constexpr DTypes computes_in = kComparedTypes;
  bool counts_batch = attr<bool>("include_batch_in_index");

  // The index into the input that each element of `argmax` stands for.
  Ints sources(const Tensor& argmax, const Tensor& input) const {
    Ints indices = to_ints(argmax);
    for (int64_t i = 0; i < argmax.size(); ++i) {
      const int64_t image_size = input.size() / input.dim(0);
      const int64_t first = i / (argmax.size() / argmax.dim(0)) * image_size;
      const int64_t within = counts_batch ? indices[i] - first : indices[i];
      require(within >= 0 && within < image_size, "the argmax {} is outside its image", indices[i]);
      indices[i] = first + within;
    }
    return indices;
  }
  Attrs argmax_attrs() const {
    return attrs_named({"ksize", "strides", "padding", "include_batch_in_index"});
  }
};

struct MaxPoolWithArgmax : ArgmaxOp {
  static constexpr auto signature =
      "MaxPoolWithArgmax(input: T) -> (output: T, argmax: Targmax); ksize: list(int) >= 4; "
      "strides: list(int) >= 4; Targmax: type in [int32, int64] = int64; "
      "padding: string in ['SAME', 'VALID']; include_batch_in_index: bool = false; "
      "T: type in [reals]";

  Shape shape(const Site& site, const Fact& input) const {
    return pooled_shape(site, image_shape(input));
  }
  void run(Call& c, const Tensor& input) const {
    Tensor& output = c.output(0);
    Tensor argmax(kInt64, output.shape());
    if (output.size() > 0) {
      const int64_t period = counts_batch ? input.size() : input.size() / input.dim(0);
      for_each_maximum(rule(c.site()).value().pool(input.shape()), input,
                       [&](int64_t to, int64_t from) {
                         copy_elements(input, from, output, to, 1);
                         argmax.data<int64_t>()[to] = from % period;
                       });
    }
    c.set_output(1, argmax.cast(c.site().dtype(1)));
  }
  Grads gradient(Backprop& b) const {
    return {op("MaxPoolGradWithArgmax", {b.x(), b.dy(), b.y(1)}, argmax_attrs())};
  }
};

struct MaxPoolGradWithArgmax : ArgmaxOp {
  static constexpr auto signature =
      "MaxPoolGradWithArgmax(input: T, grad: T, argmax: Targmax) -> (output: T); "
      "ksize: list(int) >= 4; strides: list(int) >= 4; padding: string in ['SAME', 'VALID']; "
      "include_batch_in_index: bool = false; Targmax: type in [int32, int64]; T: type in [reals]";

  Shape shape(const Site& site, const Fact& input, const Fact& grad, const Fact& argmax) const {
    const Shape pooled = pooled_shape(site, image_shape(input));
    merge(pooled, grad.shape, "the pooled shape and that of grad");
    merge(pooled, argmax.shape, "the pooled shape and that of argmax");
    return image_shape(input);
  }
  template <class T>
  void run(Call& c, const Tensor& input, const Tensor& grad, const Tensor& argmax) const {
    fill_zeros(c.output());
    T* dx = c.out<T>();
    const T* dy = grad.data<T>();
    for (const int64_t index : sources(argmax, input)) dx[index] += *dy++;
  }
};

struct MaxPoolGradGradWithArgmax : ArgmaxOp {
  static constexpr auto signature =
      "MaxPoolGradGradWithArgmax(input: T, grad: T, argmax: Targmax) -> (output: T); "
      "ksize: list(int) >= 4; strides: list(int) >= 4; padding: string in ['SAME', 'VALID']; "
      "include_batch_in_index: bool = false; Targmax: type in [int32, int64]; T: type in [reals]";

  Shape shape(const Site& site, const Fact& input, const Fact& grad, const Fact& argmax) const {
    const Shape image = merge(image_shape(input), grad.shape, "the shapes of input and grad");
    return merge(pooled_shape(site, image), argmax.shape, "the pooled shape and that of argmax");
  }
  void run(Call& c, const Tensor& input, const Tensor& grad, const Tensor& argmax) const {
    Tensor& output = c.output();
    int64_t to = 0;
    for (const int64_t index : sources(argmax, input)) copy_elements(grad, index, output, to++, 1);
  }
};

}  // namespace

OpTable max_pool_ops() {
  return table<MaxPool, MaxPoolV2, MaxPool3D, MaxPoolGrad, MaxPoolGradV2, MaxPool3DGrad,
               MaxPoolGradGrad, MaxPoolGradGradV2, MaxPool3DGradGrad, MaxPoolWithArgmax,
               MaxPoolGradWithArgmax, MaxPoolGradGradWithArgmax>;
}

}  // namespace tailrace
