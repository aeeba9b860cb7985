#include "ops/nn/convolver.h"

#include <cstring>

#include "base/parallel.h"
#include "ops/linalg/multiply.h"

namespace tailrace {
namespace {

/// A block of patches of this size stays in the second-level cache,
constexpr int64_t kPatchElements = 32768;
/// and one of this many rows pays for reading the filter again.
constexpr int64_t kFewestPatches = 96;
/// From this many output pixels on, Winograd saves more than transforming the filter costs.
constexpr int64_t kPixelsForWinograd = 1024;

void convolve_planar(Call& c, const Convolution& convolution, const float* image,
                     const float* filter, float* output, const simd::Epilogue& epilogue) {
  const simd::Window window = convolution.window.planar();
  const simd::OutputImage into{output, convolution.outputs};
  if (convolution.is_depthwise()) {
    simd::convolve_depthwise(window, convolution.groups, convolution.group_outputs(), image, filter,
                             into, epilogue);
    return;
  }
  const simd::FilterShape shape = convolution.filter_shape();
  const simd::FilterForm form = convolution.window.output_pixels() < kPixelsForWinograd
                                    ? simd::FilterForm::kDirect
                                    : best_filter_form(shape, convolution.has_unit_steps());
  Call::Scratch packed = c.scratch(kFloat32, packed_filter_size(shape, form));
  pack_filter(shape, form, filter, nullptr, packed.tensor.data<float>());
  simd::convolve(window, shape, form, image, packed.tensor.data<float>(), into, epilogue);
}

template <class T>
void convolve_by_patches(Call& c, const Convolution& convolution, const T* image, const T* filter,
                         T* output) {
  const int64_t pixels = convolution.window.output_pixels();
  const int64_t block = pixels_per_block(convolution);
  const int64_t depth = convolution.depth();
  const int64_t n = convolution.group_outputs();
  parallel_for(ceil_div(pixels, block), block * depth * n, [&](int64_t first, int64_t last) {
    Tensor patches = uninitialized(dtype_of<T>, {block, depth});
    for (int64_t begin = first * block; begin < last * block; begin += block) {
      c.check_interrupt();
      const int64_t end = std::min(begin + block, pixels);
      for (int64_t group = 0; group < convolution.groups; ++group) {
        gather_patches(convolution.window, begin, end, image + (group * convolution.inputs),
                       convolution.channels(), convolution.inputs, sizeof(T), patches.raw());
        multiply<T>({end - begin, n, depth}, {patches.data<T>(), depth},
                    {filter + (group * n), convolution.outputs},
                    {output + (begin * convolution.outputs) + (group * n), convolution.outputs});
      }
    }
  });
}

}  // namespace

bool Convolution::has_unit_steps() const {
  return window.height.stride == 1 && window.width.stride == 1 && window.height.dilation == 1 &&
         window.width.dilation == 1;
}

Shape ConvolutionRule::output_shape(const Shape& image, const Shape& filter) const {
  const int64_t channels = sliding.image_shape(image)[-1];
  const Shape weights = with_rank(filter, sliding.rank(), "the filter");
  for (const int64_t dim : weights) require(dim != 0, "the filter of shape {} is empty", weights);
  if (is_depthwise) {
    const int64_t groups =
        merge_dims(channels, weights[-2], "the input's and the filter's channels");
    return sliding.output_shape(image, weights, mul_dims(groups, weights[-1]));
  }
  if (channels != kUnknown && weights[-2] != kUnknown) {
    require(channels > 0 && channels % weights[-2] == 0,
            "the input's {} channels must be a multiple of the filter's {}", channels, weights[-2]);
    const int64_t groups = channels / weights[-2];
    require(weights[-1] == kUnknown || weights[-1] % groups == 0,
            "the filter's {} outputs must be a multiple of the {} groups", weights[-1], groups);
  }
  return sliding.output_shape(image, weights, weights[-1]);
}

Convolution ConvolutionRule::convolution(const Shape& image, const Shape& filter) const {
  const int64_t inputs = is_depthwise ? 1 : filter[-2];
  return {sliding.window(image, filter), inputs,
          output_shape(image, filter)[sliding.layout.channel_axis()],
          image[sliding.layout.channel_axis()] / inputs};
}

int64_t pixels_per_block(const Convolution& convolution) {
  return std::min(std::max(kPatchElements / convolution.depth(), kFewestPatches),
                  convolution.window.output_pixels());
}

void gather_patches(const Window& window, int64_t begin, int64_t end, const void* image,
                    int64_t channels, int64_t count, int64_t element_size, void* patches) {
  const int64_t tap_bytes = count * element_size;
  const int64_t pixel_bytes = channels * element_size;
  const bool is_dense = count == channels && window.width.dilation == 1;
  auto* to = static_cast<char*>(patches);
  for (int64_t pixel = begin; pixel < end; ++pixel, to += window.taps() * tap_bytes) {
    int64_t next = 0;
    const auto pad_until = [&](int64_t tap) {
      if (tap > next) std::memset(to + (next * tap_bytes), 0, (tap - next) * tap_bytes);
    };
    window.for_each_run(pixel, [&](int64_t tap, int64_t from, int64_t taps) {
      pad_until(tap);
      next = tap + taps;
      const int64_t together = is_dense ? taps : 1;
      for (; tap < next; tap += together, from += window.width.dilation) {
        std::memcpy(to + (tap * tap_bytes), static_cast<const char*>(image) + (from * pixel_bytes),
                    together * tap_bytes);
      }
    });
    pad_until(window.taps());
  }
}

void convolve(Call& c, const Convolution& convolution, const Tensor& image, const Tensor& filter,
              Tensor& output, const simd::Epilogue& epilogue) {
  if (convolution.window.output_pixels() == 0) return;
  if (image.dtype() == kFloat32 && convolution.window.is_planar()) {
    convolve_planar(c, convolution, image.data<float>(), filter.data<float>(), output.data<float>(),
                    epilogue);
    return;
  }
  dispatch<kConvolvedTypes>(image.dtype(), [&]<class T>() {
    convolve_by_patches(c, convolution, image.data<T>(), filter.data<T>(), output.data<T>());
  });
}

}  // namespace tailrace
