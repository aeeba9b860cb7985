#include <algorithm>

#include "base/parallel.h"
#include "simd/depthwise.h"

// A depthwise convolution treats each channel alone. So a task expands a band of rows to one panel
// of channels, slides the filter over that, and goes on to the next panel.

namespace tailrace::simd {
namespace {

/// A band of the image, with one panel of its expansion, is about this large,
constexpr int64_t kBandFloats = 32768;
/// but has at least so many output rows, since neighbours both expand the rows where they meet.
constexpr int64_t kFewestRows = 6;

struct Layers {
  const Expansion& expansion;
  const Window& window;
  const float* image;
  const float* filter;
  const OutputImage& output;
  const Epilogue& epilogue;
};

// `rows` are output rows of the image with that index.
void convolve_band(const Layers& layers, int64_t index, Range rows, Range channels) {
  const auto& [expansion, window, image, filter, output, epilogue] = layers;
  const WindowAxis& height = window.height;
  const auto inside = [&](int64_t y) {
    return std::clamp<int64_t>(y - height.pad_before, 0, height.input);
  };
  const int64_t top = inside(rows.begin * height.stride);
  const int64_t bottom =
      inside(((rows.end - 1) * height.stride) + ((height.taps - 1) * height.dilation) + 1);
  const int64_t first_row = (index * height.input) + top;
  const int64_t pixels = (bottom - top) * window.width.input;
  const int64_t width = panel_width();
  float* panel = thread_scratch(pixels * width);
  const Range all{(index * height.output) + rows.begin, (index * height.output) + rows.end};

  for (int64_t c = channels.begin; c < channels.end; c += width) {
    const int64_t count = std::min(width, channels.end - c);
    multiply_part(
        {.m = pixels,
         .n = expansion.outputs - c,
         .k = expansion.inputs,
         .a = {image + (first_row * window.width.input * expansion.inputs), expansion.inputs},
         .b = {expansion.packed_filter + (c * expansion.inputs)},
         .packed = true,
         .c = panel,
         .c_stride = width,
         .epilogue = moved_to(expansion.epilogue, 0, c)},
        {0, pixels}, {0, count});
    Depthwise layer{.window = window,
                    .channels = count,
                    .image = panel,
                    .first_row = first_row,
                    .pixel_step = width,
                    .filter = filter + c,
                    .tap_step = expansion.outputs,
                    .output = {output.data + c, output.pixel_stride},
                    .epilogue = moved_to(epilogue, 0, c)};
    if (epilogue.activation.needs_own_pass()) layer.epilogue.activation = {};
    convolve_depthwise_rows(layer, all);
  }
  if (epilogue.activation.needs_own_pass()) {
    const int64_t across = window.width.output;
    activate(epilogue.activation,
             output.data + (all.begin * across * output.pixel_stride) + channels.begin,
             all.size() * across, channels.size(), output.pixel_stride);
  }
}

}  // namespace

void convolve_expanded(const Expansion& expansion, const Window& window, const float* image,
                       const float* filter, const OutputImage& output, const Epilogue& epilogue) {
  const int64_t width = panel_width();
  const int64_t rows = window.height.output;
  const int64_t pixels = window.height.input * window.width.input;
  const bool splits =
      is_worth_splitting({pixels, expansion.outputs, expansion.inputs, window.batch});
  const int64_t sharers = splits ? ceil_div(available_threads(), window.batch) : 1;
  const int64_t wanted = 1 + (pixels * (expansion.inputs + width) / kBandFloats);
  const int64_t most = std::max<int64_t>(rows / kFewestRows, 1);
  int64_t bands = std::min(round_up(wanted, sharers), most);
  if (bands > sharers) bands -= bands % sharers;
  const int64_t groups = std::min(ceil_div(sharers, bands), ceil_div(expansion.outputs, width));

  const Layers layers{expansion, window, image, filter, output, epilogue};
  const auto task = [&](int64_t i) {
    const int64_t band = i / groups;
    convolve_band(layers, band / bands, share_of(rows, 1, band % bands, bands),
                  share_of(expansion.outputs, width, i % groups, groups));
  };
  const int64_t tasks = window.batch * bands * groups;
  if (splits) {
    parallel_tasks(tasks, task);
  } else {
    for (int64_t i = 0; i < tasks; ++i) task(i);
  }
}

}  // namespace tailrace::simd
