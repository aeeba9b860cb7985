// The oldest batch normalisation, which TensorFlow's first Inception models use.

#include <cmath>

#include "graph/op.h"

namespace tailrace {
namespace {

struct GlobalNormOp : Op {
  static constexpr DTypes computes_in = kFloats;
  float epsilon = attr<float>("variance_epsilon");
  bool scales = attr<bool>("scale_after_normalization");

  // The shape of the first input, given that the inputs after it, up to `last`, are per channel.
  static Shape image_shape(const Site& site, int last) {
    Shape image = with_rank(site.input(0).shape, 4, "t");
    for (int i = 1; i <= last; ++i) {
      const int64_t count = with_rank(site.input(i).shape, 1, "a value for each channel")[0];
      image.set(3, merge_dims(image[3], count, "the channels and the length of a value for each"));
    }
    return image;
  }
};

struct BatchNormWithGlobalNormalization : GlobalNormOp {
  static constexpr auto signature =
      "BatchNormWithGlobalNormalization(t: T, m: T, v: T, beta: T, gamma: T) -> (result: T); "
      "T: type in [numbers]; variance_epsilon: float; scale_after_normalization: bool";

  static Shape shape(const Site& site) { return image_shape(site, 4); }
  template <class T>
  void run(Call& c, const Tensor& t, const Tensor& m, const Tensor& v, const Tensor& beta,
           const Tensor& gamma) const {
    T* y = c.output_over({0}).data<T>();
    std::vector<T> gain(v.size());
    for (int64_t i = 0; i < v.size(); ++i) {
      gain[i] = (scales ? gamma.data<T>()[i] : 1) / std::sqrt(v.data<T>()[i] + epsilon);
    }
    const T* x = t.data<T>();
    const T* mean = m.data<T>();
    const T* offset = beta.data<T>();
    for (int64_t at = 0; at < t.size(); at += v.size()) {
      for (int64_t i = 0; i < v.size(); ++i) {
        y[at + i] = ((x[at + i] - mean[i]) * gain[i]) + offset[i];
      }
    }
  }
  Grads gradient(Backprop& b) const {
    const Values grads =
        multi_op("BatchNormWithGlobalNormalizationGrad", {b.x(0), b.x(1), b.x(2), b.x(4), b.dy()},
                 attrs_named({"variance_epsilon", "scale_after_normalization"}));
    return {grads.begin(), grads.end()};
  }
};

struct BatchNormWithGlobalNormalizationGrad : GlobalNormOp {
  static constexpr auto signature =
      "BatchNormWithGlobalNormalizationGrad(t: T, m: T, v: T, gamma: T, backprop: T) -> (dx: T, "
      "dm: T, dv: T, db: T, dg: T); T: type in [numbers]; variance_epsilon: float; "
      "scale_after_normalization: bool";
  static constexpr DTypes computes_in = kFloat64;

  static Shapes shape(const Site& site) {
    const Shape dx =
        merge(image_shape(site, 3), site.input(4).shape, "the shapes of t and backprop");
    const Shape channels{dx[3]};
    return {dx, channels, channels, channels, channels};
  }
  void run(Call& c, const Tensor& t, const Tensor& m, const Tensor& v, const Tensor& gamma,
           const Tensor& backprop) const {
    for (int i = 0; i < c.num_outputs(); ++i) c.output(i);
    double* dx = c.out<double>(0);
    const double* dy = backprop.data<double>();
    for (int64_t i = 0; i < v.size(); ++i) {
      const double inverse = 1 / std::sqrt(v.data<double>()[i] + epsilon);
      const double gain = scales ? gamma.data<double>()[i] * inverse : inverse;
      double total = 0;
      double weighted = 0;
      for (int64_t at = i; at < t.size(); at += v.size()) {
        total += dy[at];
        weighted += dy[at] * (t.data<double>()[at] - m.data<double>()[i]);
        dx[at] = dy[at] * gain;
      }
      c.out<double>(1)[i] = -total * gain;
      c.out<double>(2)[i] = -0.5 * weighted * gain * inverse * inverse;
      c.out<double>(3)[i] = total;
      c.out<double>(4)[i] = scales ? weighted * inverse : 0;
    }
  }
};

}  // namespace

OpTable global_norm_ops() {
  return table<BatchNormWithGlobalNormalization, BatchNormWithGlobalNormalizationGrad>;
}

}  // namespace tailrace
