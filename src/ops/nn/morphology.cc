// Greyscale dilation: the maximum of image + filter over each window.

#include <algorithm>

#include "ops/nn/pooling.h"

namespace tailrace {
namespace {

// For each channel of one output pixel: its value, and the elements that gave it, or -1.
template <class T>
struct Winners {
  Winners(const Window& window, const Tensor& image, const Tensor& filter, int64_t pixel)
      : values(image.dim(3), std::numeric_limits<T>::lowest()),
        in_image(values.size(), -1),
        in_filter(values.size(), -1) {
    const int64_t channels = image.dim(3);
    window.for_each_tap(pixel, [&](int64_t tap, int64_t from) {
      for (int64_t c = 0; c < channels; ++c) {
        const T sum =
            image.data<T>()[(from * channels) + c] + filter.data<T>()[(tap * channels) + c];
        if (in_image[c] >= 0 && !(sum > values[c])) continue;
        values[c] = std::max(values[c], sum);
        in_image[c] = (from * channels) + c;
        in_filter[c] = (tap * channels) + c;
      }
    });
  }

  std::vector<T> values;
  Ints in_image;
  Ints in_filter;
};

struct DilationOp : Op {
  static constexpr DTypes computes_in = kComparedTypes;
  Sliding sliding{attrs, 2};

  Shape dilated_shape(const Fact& input, const Fact& filter) const {
    const Shape taps = with_rank(filter.shape, 3, "the filter");
    return sliding.output_shape(input.shape, taps,
                                merge_dims(sliding.image_shape(input.shape)[3], taps[2],
                                           "the input's and the filter's channels"));
  }
};

struct Dilation2D : DilationOp {
  static constexpr auto signature =
      "Dilation2D(input: T, filter: T) -> (output: T); T: type in [reals]; strides: list(int) >= "
      "4; rates: list(int) >= 4; padding: string in ['SAME', 'VALID']";

  Shape shape(const Fact& input, const Fact& filter) const { return dilated_shape(input, filter); }
  template <class T>
  void run(Call& c, const Tensor& input, const Tensor& filter) const {
    T* output = c.out<T>();
    if (c.output().size() == 0) return;
    const Window window = sliding.window(input.shape(), filter.shape());
    window.for_each_output(input.dim(3), [&](int64_t pixel) {
      const Winners<T> winners(window, input, filter, pixel);
      std::ranges::copy(winners.values, output + (pixel * input.dim(3)));
    });
  }
  Grads gradient(Backprop& b) const {
    const Attrs same = attrs_named({"strides", "rates", "padding"});
    return {op("Dilation2DBackpropInput", {b.x(0), b.x(1), b.dy()}, same),
            op("Dilation2DBackpropFilter", {b.x(0), b.x(1), b.dy()}, same)};
  }
};

struct DilationBackprop : DilationOp {
  void check_gradient(const Fact& input, const Fact& filter, const Fact& dy) const {
    merge(dilated_shape(input, filter), dy.shape, "the dilation's shape and that of out_backprop");
  }
  void route(Call& c, bool to_filter) const {
    fill_zeros(c.output());
    if (c.input(2).size() == 0) return;
    const Window window = sliding.window(c.input(0).shape(), c.input(1).shape());
    dispatch<computes_in>(c.site().dtype(), [&]<class T>() {
      T* result = c.out<T>();
      const T* dy = c.in<T>(2);
      for (int64_t pixel = 0; pixel < window.output_pixels(); ++pixel) {
        const Winners<T> winners(window, c.input(0), c.input(1), pixel);
        for (const int64_t at : to_filter ? winners.in_filter : winners.in_image) {
          if (at >= 0) result[at] += *dy;
          ++dy;
        }
      }
    });
  }
};

struct Dilation2DBackpropInput : DilationBackprop {
  static constexpr auto signature =
      "Dilation2DBackpropInput(input: T, filter: T, out_backprop: T) -> (in_backprop: T); T: type "
      "in [reals]; strides: list(int) >= 4; rates: list(int) >= 4; padding: string in ['SAME', "
      "'VALID']";

  Shape shape(const Fact& input, const Fact& filter, const Fact& dy) const {
    check_gradient(input, filter, dy);
    return input.shape;
  }
  void run(Call& c) const { route(c, false); }
};

struct Dilation2DBackpropFilter : DilationBackprop {
  static constexpr auto signature =
      "Dilation2DBackpropFilter(input: T, filter: T, out_backprop: T) -> (filter_backprop: T); T: "
      "type in [reals]; strides: list(int) >= 4; rates: list(int) >= 4; padding: string in "
      "['SAME', 'VALID']";

  Shape shape(const Fact& input, const Fact& filter, const Fact& dy) const {
    check_gradient(input, filter, dy);
    return filter.shape;
  }
  void run(Call& c) const { route(c, true); }
};

}  // namespace

OpTable morphology_ops() {
  return table<Dilation2D, Dilation2DBackpropInput, Dilation2DBackpropFilter>;
}

}  // namespace tailrace
