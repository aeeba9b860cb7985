#include <numeric>

#include "base/parallel.h"
#include "ops/linalg/multiply.h"
#include "ops/nn/convolver.h"
#include "simd/window_gradient.h"
#include "tensor/strided_copy.h"

namespace tailrace {
namespace {

// The image's gradient. The positions along an axis that leave the same remainder by the stride, a
// phase, meet the same taps. So each phase is a convolution of the output's gradient, with no
// stride, by those taps in reverse.
struct Phase {
  Phase(const simd::WindowAxis& forward, int64_t remainder) {
    const int64_t common = std::gcd(forward.stride, forward.dilation);
    tap_step = forward.stride / common;
    const auto reach = [&](int64_t tap) {
      return (tap * forward.dilation) - remainder - forward.pad_before;
    };
    last_tap = forward.taps - 1;
    while (last_tap >= 0 && reach(last_tap) % forward.stride != 0) --last_tap;
    axis = {.input = forward.output,
            .output = ceil_div(forward.input - remainder, forward.stride),
            .taps = last_tap < 0 ? 0 : (last_tap / tap_step) + 1,
            .dilation = forward.dilation / common,
            .pad_before = reach(last_tap) / forward.stride};
  }

  simd::WindowAxis axis;
  int64_t last_tap;
  int64_t tap_step;
};

// Writes the pixels of `result` that have these remainders, unless no tap meets them.
void convolve_phase(Call& c, const Convolution& forward, const std::array<int64_t, 3>& remainders,
                    const Tensor& filter, const Tensor& dy, Tensor& result) {
  const Window& window = forward.window;
  const Phase z(window.depth, remainders[0]);
  const Phase y(window.height, remainders[1]);
  const Phase x(window.width, remainders[2]);
  const Convolution back{{window.batch, z.axis, y.axis, x.axis},
                         forward.group_outputs(),
                         forward.channels(),
                         forward.groups};
  if (back.depth() == 0) return;

  // From [taps, inputs, groups, outputs] to [taps in reverse, outputs, groups, inputs].
  const Ints steps = strides_of({window.depth.taps, window.height.taps, window.width.taps,
                                 forward.inputs, forward.groups, forward.group_outputs()});
  const Shape box{z.axis.taps, y.axis.taps, x.axis.taps, back.inputs, back.groups, forward.inputs};
  const Layout reversed{(z.last_tap * steps[0]) + (y.last_tap * steps[1]) + (x.last_tap * steps[2]),
                        {-z.tap_step * steps[0], -y.tap_step * steps[1], -x.tap_step * steps[2],
                         steps[5], steps[4], steps[3]}};
  Call::Scratch turned = c.scratch(filter.dtype(), box.elements());
  StridedCopy(filter.dtype(), box.dims(), reversed, Layout::dense(box))(filter, turned.tensor);

  const Shape pixels{window.batch, z.axis.output, y.axis.output, x.axis.output, back.outputs};
  if (pixels.elements() == result.size()) {
    convolve(c, back, dy, turned.tensor, result);
    return;
  }
  Call::Scratch part = c.scratch(result.dtype(), pixels.elements());
  convolve(c, back, dy, turned.tensor, part.tensor);
  Layout spread = Layout::dense(
      {window.batch, window.depth.input, window.height.input, window.width.input, back.outputs});
  const int64_t strides[] = {window.depth.stride, window.height.stride, window.width.stride};
  for (int i = 0; i < 3; ++i) {
    spread.offset += remainders[i] * spread.strides[i + 1];
    if (pixels[i + 1] > 1) spread.strides[i + 1] *= strides[i];
  }
  StridedCopy(result.dtype(), pixels.dims(), Layout::dense(pixels), spread)(part.tensor, result);
}

/// The pixels are shared among at most this many partial sums of the filter's gradient,
constexpr int64_t kMostPartialSums = 16;
/// which together have at most this many elements. A larger filter's products are split instead.
constexpr int64_t kPartialSumElements = int64_t{1} << 19;

// result = the sum over [0, count) of what add(begin, end, sums) adds, cut up by the shapes alone.
template <class T>
void sum_in_parts(Call& c, int64_t count, int64_t cycles_each, Tensor& result,
                  FunctionRef<void(int64_t, int64_t, T*)> add) {
  const int64_t size = result.size();
  const int64_t fitting = std::min({kMostPartialSums, count, kPartialSumElements / size});
  const auto parts = static_cast<int64_t>(std::bit_floor<uint64_t>(fitting));
  fill_zeros(result);
  T* total = result.data<T>();
  if (parts <= 1) {
    add(0, count, total);
    return;
  }
  Call::Scratch partial = c.scratch(result.dtype(), parts * size);
  T* sums = partial.tensor.data<T>();
  parallel_for(parts, count / parts * cycles_each, [&](int64_t first, int64_t last) {
    for (int64_t part = first; part < last; ++part) {
      std::fill_n(sums + (part * size), size, T{0});
      add(count * part / parts, count * (part + 1) / parts, sums + (part * size));
    }
  });
  const std::vector<T> ones(parts, 1);
  multiply<T>({1, size, parts}, {ones.data(), parts}, {sums, size}, {total, size});
}

template <class T>
void filter_gradient_by_patches(Call& c, const Convolution& convolution, const T* image,
                                const T* dy, Tensor& result) {
  const int64_t pixels = convolution.window.output_pixels();
  const int64_t block = pixels_per_block(convolution);
  const int64_t depth = convolution.depth();
  const int64_t outputs = convolution.outputs;
  const int64_t n = convolution.group_outputs();
  const auto add = [&](int64_t first, int64_t last, T* sums) {
    Tensor patches = uninitialized(dtype_of<T>, {block, depth});
    for (int64_t begin = first * block; begin < last * block; begin += block) {
      c.check_interrupt();
      const int64_t end = std::min(begin + block, pixels);
      for (int64_t group = 0; group < convolution.groups; ++group) {
        gather_patches(convolution.window, begin, end, image + (group * convolution.inputs),
                       convolution.channels(), convolution.inputs, sizeof(T), patches.raw());
        multiply<T>({depth, n, end - begin}, {patches.data<T>(), depth, true},
                    {dy + (begin * outputs) + (group * n), outputs},
                    {sums + (group * n), outputs, true});
      }
    }
  };
  sum_in_parts<T>(c, ceil_div(pixels, block), block * result.size() / 8, result, add);
}

// `image` with its padding written out, and the window over that.
void pad_planar(simd::Window& window, int64_t channels, const float* image, float* padded,
                int64_t rows, int64_t columns) {
  const simd::WindowAxis height = window.height;
  const simd::WindowAxis width = window.width;
  const int64_t left = std::min(width.pad_before, columns) * channels;
  const int64_t kept = std::min(width.input * channels, (columns * channels) - left);
  parallel_for(window.batch * rows, columns * channels / 4, [&](int64_t begin, int64_t end) {
    std::fill(padded + (begin * columns * channels), padded + (end * columns * channels), 0.0F);
    for (int64_t row = begin; row < end; ++row) {
      const int64_t y = (row % rows) - height.pad_before;
      if (y < 0 || y >= height.input) continue;
      std::copy_n(image + (((row / rows * height.input) + y) * width.input * channels), kept,
                  padded + (row * columns * channels) + left);
    }
  });
  window.height.input = rows;
  window.width.input = columns;
}

int64_t reach(const simd::WindowAxis& axis) {
  return ((axis.output - 1) * axis.stride) + ((axis.taps - 1) * axis.dilation) + 1;
}

// Whether the tile can read the image where it lies. Many channels would put all the pixels of a
// strip into the same few sets of the cache, and a narrow image makes its runs too short.
bool suits_direct_gradient(const Convolution& convolution) {
  constexpr int64_t kMostFloatsApart = 128;
  constexpr int64_t kNarrowest = 7;
  const Window& window = convolution.window;
  const auto is_mostly_image = [](const simd::WindowAxis& axis) {
    return reach(axis) <= 2 * axis.input;
  };
  return window.is_planar() && convolution.groups == 1 && window.width.output >= kNarrowest &&
         convolution.inputs <= kMostFloatsApart / window.width.stride &&
         is_mostly_image(window.height) && is_mostly_image(window.width);
}

void direct_filter_gradient(Call& c, const Convolution& convolution, const float* image,
                            const float* dy, Tensor& result) {
  simd::Window window = convolution.window.planar();
  const int64_t rows = reach(window.height);
  const int64_t columns = reach(window.width);
  const bool is_padded = window.height.pad_before > 0 || window.width.pad_before > 0 ||
                         rows > window.height.input || columns > window.width.input;
  Call::Scratch padded =
      c.scratch(kFloat32, is_padded ? window.batch * rows * columns * convolution.inputs : 0);
  if (is_padded) {
    pad_planar(window, convolution.inputs, image, padded.tensor.data<float>(), rows, columns);
    image = padded.tensor.data<float>();
  }
  sum_in_parts<float>(
      c, window.batch * window.height.output, window.width.output * result.size() / 8, result,
      [&](int64_t begin, int64_t end, float* sums) {
        c.check_interrupt();
        add_filter_gradient(window, convolution.filter_shape(), image, dy, begin, end, sums);
      });
}

// The transforms need patches that are mostly inside the image, and enough of them to pay for the
// last one, of the filter.
bool suits_winograd_gradient(const Convolution& convolution) {
  constexpr int64_t kFewestPixelsInPatch = 8;
  const Window& window = convolution.window;
  if (!window.is_planar()) return false;
  const int64_t patches = winograd_patches(window.planar());
  return best_filter_form(convolution.filter_shape(), convolution.has_unit_steps()) ==
             simd::FilterForm::kWinograd4 &&
         patches >= simd::kPatchesInBlock / 2 &&
         window.output_pixels() >= kFewestPixelsInPatch * patches;
}

void winograd_filter_gradient(Call& c, const Convolution& convolution, const float* image,
                              const float* dy, Tensor& result) {
  constexpr int64_t kShare = 2 * simd::kPatchesInBlock;
  const simd::Window window = convolution.window.planar();
  const int64_t patches = winograd_patches(window);
  const int64_t shares = ceil_div(patches, kShare);
  sum_in_parts<float>(
      c, shares, kShare * result.size() / 4, result, [&](int64_t begin, int64_t end, float* sums) {
        c.check_interrupt();
        add_winograd_filter_gradient(window, convolution.filter_shape(), image, dy,
                                     patches * begin / shares, patches * end / shares, sums);
      });
}

}  // namespace

void image_gradient(Call& c, const Convolution& convolution, const Tensor& filter,
                    const Tensor& output_gradient, Tensor& result) {
  const Window& window = convolution.window;
  const auto phases = [](const simd::WindowAxis& axis) {
    return std::min(axis.stride, axis.input);
  };
  const auto meets_all = [](const simd::WindowAxis& axis) {
    return axis.taps >= axis.stride && std::gcd(axis.stride, axis.dilation) == 1;
  };
  const bool is_empty = output_gradient.size() == 0;
  if (is_empty || !meets_all(window.depth) || !meets_all(window.height) ||
      !meets_all(window.width)) {
    fill_zeros(result);
  }
  for (int64_t z = 0; z < phases(window.depth) && !is_empty; ++z) {
    for (int64_t y = 0; y < phases(window.height); ++y) {
      c.check_interrupt();
      for (int64_t x = 0; x < phases(window.width); ++x) {
        convolve_phase(c, convolution, {z, y, x}, filter, output_gradient, result);
      }
    }
  }
}

void filter_gradient(Call& c, const Convolution& convolution, const Tensor& image,
                     const Tensor& output_gradient, Tensor& result) {
  if (image.size() == 0 || output_gradient.size() == 0) {
    fill_zeros(result);
  } else if (image.dtype() == kFloat32 && convolution.window.is_planar() &&
             convolution.is_depthwise() && convolution.group_outputs() == 1) {
    const simd::Window window = convolution.window.planar();
    sum_in_parts<float>(
        c, window.batch * window.height.output, window.width.output * result.size() / 4, result,
        [&](int64_t begin, int64_t end, float* sums) {
          for (int64_t row = begin; row < end; ++row) {
            add_depthwise_filter_gradient(window, convolution.groups, image.data<float>(),
                                          output_gradient.data<float>(), row, sums);
          }
        });
  } else if (image.dtype() == kFloat32 && suits_winograd_gradient(convolution)) {
    winograd_filter_gradient(c, convolution, image.data<float>(), output_gradient.data<float>(),
                             result);
  } else if (image.dtype() == kFloat32 && suits_direct_gradient(convolution)) {
    direct_filter_gradient(c, convolution, image.data<float>(), output_gradient.data<float>(),
                           result);
  } else {
    dispatch<kFloats>(image.dtype(), [&]<class T>() {
      filter_gradient_by_patches(c, convolution, image.data<T>(), output_gradient.data<T>(),
                                 result);
    });
  }
}

}  // namespace tailrace
