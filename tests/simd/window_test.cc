#include "simd/convolution.h"
#include "simd/gemm.h"
#include "simd/pool.h"
#include "simd/twins.h"
#include "simd/window_gradient.h"

namespace tailrace::simd {
namespace {

WindowAxis axis_of(int64_t input, int64_t taps, int64_t stride, int64_t dilation, int64_t before,
                   int64_t after) {
  const int64_t room = input + before + after - ((taps - 1) * dilation) - 1;
  return {input, room < 0 ? 0 : (room / stride) + 1, taps, stride, dilation, before};
}

WindowAxis random_axis(Random& random, int64_t longest) {
  const int64_t input = random.between(0, longest);
  const int64_t taps = random.among({1, 1, 2, 3, 3, 5, 7});
  const int64_t stride = random.among({1, 1, 2, 2, 3});
  const int64_t dilation = random.among({1, 1, 1, 2});
  const int64_t before = random.between(0, taps);
  return axis_of(input, taps, stride, dilation, before, random.between(0, taps));
}

Window random_window(Random& random) {
  return {random.between(1, 2), random_axis(random, 6), random_axis(random, 18)};
}

Window square_window(int64_t batch, int64_t side, int64_t taps, int64_t stride = 1) {
  const WindowAxis axis = axis_of(side, taps, stride, 1, taps / 2, taps / 2);
  return {batch, axis, axis};
}

int64_t input_pixels(const Window& w) { return w.batch * w.height.input * w.width.input; }
int64_t output_pixels(const Window& w) { return w.batch * w.height.output * w.width.output; }

struct Tap {
  int64_t index;
  int64_t pixel;
};

/// The taps of an output pixel that are inside the image.
std::vector<Tap> taps_of(const Window& window, int64_t pixel) {
  const WindowAxis& h = window.height;
  const WindowAxis& w = window.width;
  std::vector<Tap> taps;
  for (int64_t i = 0; i < h.taps * w.taps; ++i) {
    const int64_t y =
        (pixel / w.output % h.output * h.stride) + (i / w.taps * h.dilation) - h.pad_before;
    const int64_t x = (pixel % w.output * w.stride) + (i % w.taps * w.dilation) - w.pad_before;
    if (y < 0 || y >= h.input || x < 0 || x >= w.input) continue;
    taps.push_back({i, (((pixel / w.output / h.output * h.input) + y) * w.input) + x});
  }
  return taps;
}

/// A grouped convolution. A depthwise one has a group for each channel, and the same filter layout.
struct ConvolutionCase {
  ConvolutionCase(Random& random, const Window& window, int64_t inputs, int64_t outputs_each,
                  int64_t groups, bool scaled)
      : shape{window.height.taps, window.width.taps, inputs, outputs_each * groups, groups},
        terms(shape.height * shape.width * inputs),
        image(random.floats(input_pixels(window) * inputs * groups)),
        filter(random.floats(terms * shape.outputs)),
        scale(random.floats(scaled ? shape.outputs : 0)),
        output(random, output_pixels(window), shape.outputs) {
    for (int64_t pixel = 0; pixel < output_pixels(window); ++pixel) {
      const std::vector<Tap> taps = taps_of(window, pixel);
      for (int64_t o = 0; o < shape.outputs; ++o) {
        double sum = 0;
        for (const Tap& tap : taps) {
          const float* x = image.data() + (((tap.pixel * groups) + (o / outputs_each)) * inputs);
          const float* w = filter.data() + (tap.index * inputs * shape.outputs);
          for (int64_t i = 0; i < inputs; ++i) sum += double{x[i]} * w[(i * shape.outputs) + o];
        }
        output.set_sum(pixel, o, scaled ? sum * scale[o] : sum);
      }
    }
  }

  FilterShape shape;
  int64_t terms;
  Floats image;
  Floats filter;
  Floats scale;
  EpilogueCase output;
};

void check_convolution(Random& random, const Window& window, int64_t inputs, int64_t outputs_each,
                       int64_t groups = 1, FilterForm form = FilterForm::kDirect) {
  SCOPED_TRACE(testing::Message() << inputs << " to " << outputs_each << " channels");
  const ConvolutionCase c(random, window, inputs, outputs_each, groups, random.one_in(2));
  const double error_growth = form == FilterForm::kWinograd4 ? 8 : 1;
  c.output.expect(
      c.terms,
      [&](float* data, const Epilogue& epilogue) {
        Floats packed(packed_filter_size(c.shape, form), kNaN);
        pack_filter(c.shape, form, c.filter.data(), c.scale.empty() ? nullptr : c.scale.data(),
                    packed.data());
        convolve(window, c.shape, form, c.image.data(), packed.data(), {data, c.output.stride()},
                 epilogue);
      },
      error_growth);
}

TEST(Convolution, SmallShapes) {
  Random random;
  for (int trial = 0; trial < 200; ++trial) {
    SCOPED_TRACE(trial);
    const Window window = random_window(random);
    const int64_t inputs = random.among({0, 1, 3, 3, 8, 13});
    const int64_t outputs = random.between(0, 35);
    check_convolution(random, window, inputs, outputs, random.among({1, 1, 1, 2}));
  }
}

TEST(Convolution, ShapesThatAreBlockedAndSplit) {
  Random random;
  check_convolution(random, square_window(1, 40, 7, 2), 3, 24);
  check_convolution(random, square_window(1, 20, 11), 1, 9);
  check_convolution(random, square_window(2, 5, 3), 131, 35);
  check_convolution(random, square_window(1, 3, 3), 700, 9);
  check_convolution(random, square_window(2, 12, 1), 30, 40, 2);
}

TEST(Convolution, Dots) {
  Random random;
  for (int trial = 0; trial < 40; ++trial) {
    const Window window = random_window(random);
    const int64_t inputs = random.among({1, 11, 40});
    check_convolution(random, window, inputs, random.between(1, 3), 1, FilterForm::kDots);
  }
  check_convolution(random, square_window(2, 23, 5), 33, 2, 1, FilterForm::kDots);
}

TEST(Convolution, AnExpansionAndItsDepthwiseFilter) {
  Random random;
  for (int trial = 0; trial < 30; ++trial) {
    const Window window =
        trial < 3 ? square_window(1, 30 - (11 * trial), 3) : random_window(random);
    const int64_t inputs = random.between(1, 20);
    const int64_t n = random.between(1, 80);
    const Floats image = random.floats(input_pixels(window) * inputs);
    const Floats widening = random.floats(inputs * n);
    const Floats filter = random.floats(window.height.taps * window.width.taps * n);
    Doubles expected(output_pixels(window) * n);
    if (expected.empty()) continue;
    for (int64_t pixel = 0; pixel < output_pixels(window); ++pixel) {
      for (const Tap& tap : taps_of(window, pixel)) {
        for (int64_t c = 0; c < n; ++c) {
          double wide = 0;
          for (int64_t i = 0; i < inputs; ++i)
            wide += double{image[(tap.pixel * inputs) + i]} * widening[(i * n) + c];
          expected[(pixel * n) + c] += std::max(wide, 0.0) * filter[(tap.index * n) + c];
        }
      }
    }
    expect_twin(expected, {.absolute = 2e-5}, [&] {
      Floats packed(packed_matrix_size(inputs, n));
      pack_matrix({widening.data(), n}, inputs, n, nullptr, packed.data());
      Floats y(expected.size(), kNaN);
      convolve_expanded({inputs, n, packed.data(), {.activation = Activation::relu()}}, window,
                        image.data(), filter.data(), {y.data(), n}, {});
      return y;
    });
  }
}

Doubles filter_gradient_plus_one(const Window& window, const FilterShape& shape,
                                 const Floats& image, const Floats& dy) {
  Doubles expected(shape.height * shape.width * shape.inputs * shape.outputs, 1);
  for (int64_t pixel = 0; pixel < output_pixels(window); ++pixel) {
    for (const Tap& tap : taps_of(window, pixel)) {
      for (int64_t i = 0; i < shape.inputs * shape.outputs; ++i) {
        expected[(tap.index * shape.inputs * shape.outputs) + i] +=
            double{image[(tap.pixel * shape.inputs) + (i / shape.outputs)]} *
            dy[(pixel * shape.outputs) + (i % shape.outputs)];
      }
    }
  }
  return expected;
}

TEST(Convolution, FilterGradient) {
  Random random;
  for (int trial = 0; trial < 12; ++trial) {
    const auto axis = [&] {
      const int64_t input = random.between(7, 20);
      const int64_t taps = random.between(1, 3);
      const int64_t stride = random.between(1, 2);
      return axis_of(input, taps, stride, random.between(1, 2), 0, 0);
    };
    const Window window{2, axis(), axis()};
    const FilterShape shape{window.height.taps, window.width.taps, random.between(1, 9),
                            random.between(1, 70)};
    const Floats image = random.floats(input_pixels(window) * shape.inputs);
    const Floats dy = random.floats(output_pixels(window) * shape.outputs);
    const Doubles expected = filter_gradient_plus_one(window, shape, image, dy);
    expect_twin(expected, {.absolute = 1e-4}, [&] {
      Floats sums(expected.size(), 1);
      add_filter_gradient(window, shape, image.data(), dy.data(), 0, 1, sums.data());
      add_filter_gradient(window, shape, image.data(), dy.data(), 1, 2 * window.height.output,
                          sums.data());
      return sums;
    });
  }
}

TEST(Convolution, WinogradFilterGradient) {
  Random random;
  for (int trial = 0; trial < 8; ++trial) {
    const auto axis = [&] {
      const int64_t input = random.between(5, 30);
      const int64_t before = random.between(0, 2);
      return axis_of(input, 3, 1, 1, before, random.between(0, 2));
    };
    const Window window{3, axis(), axis()};
    const FilterShape shape{3, 3, random.between(1, 20), random.between(1, 40)};
    const Floats image = random.floats(input_pixels(window) * shape.inputs);
    const Floats dy = random.floats(output_pixels(window) * shape.outputs);
    expect_twin(filter_gradient_plus_one(window, shape, image, dy), {.absolute = 3e-4}, [&] {
      Floats sums(9 * shape.inputs * shape.outputs, 1);
      for (const auto [first, end] :
           {std::array<int64_t, 2>{0, 1}, {1, winograd_patches(window)}}) {
        add_winograd_filter_gradient(window, shape, image.data(), dy.data(), first, end,
                                     sums.data());
      }
      return sums;
    });
  }
}

TEST(Convolution, Winograd) {
  Random random;
  for (const FilterForm form : {FilterForm::kWinograd2, FilterForm::kWinograd4}) {
    const auto axis = [&] {
      const int64_t input = random.between(0, 10);
      const int64_t before = random.between(0, 3);
      return axis_of(input, 3, 1, 1, before, random.between(0, 3));
    };
    for (int trial = 0; trial < 30; ++trial) {
      const Window window{random.between(1, 2), axis(), axis()};
      const int64_t inputs = random.between(0, 19);
      check_convolution(random, window, inputs, random.between(0, 35), 1, form);
    }
    check_convolution(random, square_window(1, 33, 3), 16, 17, 1, form);
    check_convolution(random, square_window(1, 7, 3), 50, 139, 1, form);
  }
}

TEST(Convolution, TheFormFollowsFromTheFilter) {
  EXPECT_EQ(best_filter_form({3, 3, 64, 64}, true), FilterForm::kWinograd4);
  EXPECT_EQ(best_filter_form({3, 3, 512, 512}, true), FilterForm::kWinograd2);
  EXPECT_EQ(best_filter_form({3, 3, 1024, 1024}, true), FilterForm::kDirect);
  EXPECT_EQ(best_filter_form({3, 3, 64, 64}, false), FilterForm::kDirect);
  EXPECT_EQ(best_filter_form({3, 3, 64, 64, 2}, true), FilterForm::kDirect);
  EXPECT_EQ(best_filter_form({3, 3, 3, 64}, true), FilterForm::kDirect);
  EXPECT_EQ(best_filter_form({5, 5, 64, 64}, true), FilterForm::kDirect);
}

TEST(Convolution, Depthwise) {
  Random random;
  for (int trial = 0; trial < 250; ++trial) {
    SCOPED_TRACE(trial);
    const Window window = trial == 0 ? square_window(2, 23, 3) : random_window(random);
    const int64_t channels = trial == 0 ? 35 : random.between(0, 35);
    const int64_t multiplier = random.among({1, 1, 1, 1, 2, 3});
    const ConvolutionCase c(random, window, 1, multiplier, channels, false);
    c.output.expect(c.terms, [&](float* data, const Epilogue& epilogue) {
      convolve_depthwise(window, channels, multiplier, c.image.data(), c.filter.data(),
                         {data, c.output.stride()}, epilogue);
    });
  }
}

TEST(Pool, IgnoresPadding) {
  Random random;
  for (int trial = 0; trial < 100; ++trial) {
    SCOPED_TRACE(trial);
    const bool average = trial % 2 == 0;
    const Window window = trial < 2 ? square_window(1, 16, 3) : random_window(random);
    const int64_t channels = random.between(trial < 2 ? 64 : 0, 75);
    const int64_t stride = channels + 1;
    Floats image = random.floats(input_pixels(window) * channels);
    if (!image.empty()) image[random.between(0, std::ssize(image) - 1)] = kNaN;
    Doubles expected(output_pixels(window) * stride, kUntouched);
    for (int64_t pixel = 0; pixel < output_pixels(window); ++pixel) {
      const std::vector<Tap> taps = taps_of(window, pixel);
      for (int64_t c = 0; c < channels; ++c) {
        double sum = 0;
        float largest = std::numeric_limits<float>::lowest();
        for (const Tap& tap : taps) {
          sum += image[(tap.pixel * channels) + c];
          largest = std::max(largest, image[(tap.pixel * channels) + c]);
        }
        expected[(pixel * stride) + c] =
            average || std::isnan(sum) ? sum / static_cast<double>(taps.size()) : largest;
      }
    }
    expect_twin(expected, {average ? 3e-7 : 0}, [&] {
      Floats output(expected.size(), kUntouched);
      (average ? average_pool : max_pool)(window, channels, image.data(), {output.data(), stride});
      return output;
    });
  }
}

TEST(WindowGradient, MatchesSumsOverTaps) {
  Random random;
  for (int trial = 0; trial < 60; ++trial) {
    SCOPED_TRACE(trial);
    const Window window = random_window(random);
    const int64_t channels = random.between(1, 35);
    Floats image = random.floats(input_pixels(window) * channels);
    for (float& x : image) x = std::round(x * 4);  // So that maxima tie.
    const Floats dy = random.floats(output_pixels(window) * channels);
    Doubles to_image(image.size());
    Doubles to_filter(window.height.taps * window.width.taps * channels);
    for (int64_t i = 0; i < std::ssize(dy); ++i) {
      int64_t best = -1;
      for (const Tap& tap : taps_of(window, i / channels)) {
        const int64_t at = (tap.pixel * channels) + (i % channels);
        to_filter[(tap.index * channels) + (i % channels)] += double{image[at]} * dy[i];
        if (best < 0 || image[at] > image[best]) best = at;
      }
      if (best >= 0) to_image[best] += dy[i];
    }
    const auto expect = [&](const Doubles& expected, decltype(&add_max_pool_gradient) add) {
      expect_twin(expected, {5e-5}, [&] {
        Floats sums(expected.size());
        for (int64_t row = 0; row < window.batch * window.height.output; ++row) {
          add(window, channels, image.data(), dy.data(), row, sums.data());
        }
        return sums;
      });
    };
    expect(to_image, add_max_pool_gradient);
    expect(to_filter, add_depthwise_filter_gradient);
  }
}

}  // namespace
}  // namespace tailrace::simd
