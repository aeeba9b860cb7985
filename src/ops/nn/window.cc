#include "ops/nn/window.h"

#include "base/parallel.h"

namespace tailrace {
namespace {

// TensorFlow keeps these attributes in 32 bits, and so no position can overflow.
constexpr int64_t kLargestStep = std::numeric_limits<int32_t>::max();

int64_t pixel_cycles(const Window& window, int64_t tap_cycles) {
  int64_t cycles = tap_cycles;
  for (const auto* axis : {&window.depth, &window.height, &window.width}) {
    cycles *= std::min(axis->taps, axis->input);
  }
  return cycles + 1;
}

}  // namespace

void Window::for_each_tap(int64_t pixel, FunctionRef<void(int64_t, int64_t)> visit) const {
  for_each_run(pixel, [&](int64_t tap, int64_t from, int64_t count) {
    for (int64_t x = 0; x < count; ++x) visit(tap + x, from + (x * width.dilation));
  });
}

void Window::for_each_run(int64_t pixel, FunctionRef<void(int64_t, int64_t, int64_t)> visit) const {
  const int64_t row = pixel / width.output;
  const int64_t plane = row / height.output;
  const simd::InsideTaps zs = inside_taps(depth, plane % depth.output);
  const simd::InsideTaps ys = inside_taps(height, row % height.output);
  const simd::InsideTaps xs = inside_taps(width, pixel % width.output);
  for (int64_t z = 0; z < zs.count && xs.count > 0; ++z) {
    const int64_t from_plane =
        (plane / depth.output * depth.input) + zs.position + (z * depth.dilation);
    for (int64_t y = 0; y < ys.count; ++y) {
      const int64_t from_row = (from_plane * height.input) + ys.position + (y * height.dilation);
      const int64_t tap = ((((zs.first + z) * height.taps) + ys.first + y) * width.taps) + xs.first;
      visit(tap, (from_row * width.input) + xs.position, xs.count);
    }
  }
}

void Window::for_each_output(int64_t cycles, FunctionRef<void(int64_t)> visit) const {
  parallel_for(output_pixels(), pixel_cycles(*this, cycles), [&](int64_t begin, int64_t end) {
    for (int64_t pixel = begin; pixel < end; ++pixel) visit(pixel);
  });
}

void Window::for_each_output_by_image(int64_t cycles, FunctionRef<void(int64_t)> visit) const {
  if (output_pixels() == 0) return;
  const int64_t pixels = output_pixels() / batch;
  parallel_for(batch, pixels * pixel_cycles(*this, cycles), [&](int64_t begin, int64_t end) {
    for (int64_t pixel = begin * pixels; pixel < end * pixels; ++pixel) visit(pixel);
  });
}

Sliding::Sliding(const Attrs& attrs, int spatial_rank)
    : Sliding(attrs, spatial_rank, attrs.get<Ints>("strides")) {}

Sliding::Sliding(const Attrs& attrs, int spatial_rank, const Ints& strides)
    : layout(attrs),
      spatial_rank_(spatial_rank),
      is_same_(attrs.get<std::string>("padding") == "SAME"),
      strides_(spatial_part(strides, "strides")),
      dilations_(spatial_rank, 1),
      before_(spatial_rank),
      after_(spatial_rank) {
  for (const char* name : {"dilations", "rates"}) {
    const Ints steps = attrs.get_or<Ints>(name, {});
    if (!steps.empty()) dilations_ = spatial_part(steps, name);
  }
  const Ints pads = attrs.get_or<Ints>("explicit_paddings", {});
  if (attrs.get<std::string>("padding") != "EXPLICIT") {
    require(pads.empty(), "explicit_paddings must be empty unless the padding is EXPLICIT");
    return;
  }
  require(std::ssize(pads) == int64_t{2} * rank(),
          "explicit_paddings must have {} entries, but has {}", 2 * rank(), pads.size());
  for (size_t i = 0; i < pads.size(); ++i) {
    const int64_t axis = static_cast<int64_t>(i / 2) - (layout.channels_first ? 2 : 1);
    const bool is_spatial = axis >= 0 && axis < spatial_rank;
    require(pads[i] >= 0 && pads[i] <= (is_spatial ? kLargestStep : 0),
            "explicit_paddings must pad only spatial axes, by 0 to 2^31 - 1, but is [{}]",
            joined(pads));
    if (is_spatial) (i % 2 == 0 ? before_ : after_)[axis] = pads[i];
  }
}

Ints Sliding::spatial_part(const Ints& values, std::string_view what) const {
  require(std::ssize(values) == rank(), "{} must have {} entries, but has {}", what, rank(),
          values.size());
  for (const int64_t value : values) {
    require(value > 0 && value <= kLargestStep, "{} must be from 1 to 2^31 - 1, but has {}", what,
            value);
  }
  const Ints last = layout.to_last(values);
  if (last.front() != 1 || last.back() != 1) {
    fail(Code::kUnimplemented, "{} must be 1 for the batch and the channels, but is [{}]", what,
         joined(values));
  }
  return {last.begin() + 1, last.end() - 1};
}

Shape Sliding::image_shape(const Shape& image, std::string_view what) const {
  return layout.to_last(with_rank(image, rank(), what));
}

simd::WindowAxis Sliding::axis(int index, int64_t input, int64_t taps) const {
  require(taps > 0, "the window must not be empty");
  simd::WindowAxis axis{input, 0, taps, strides_[index], dilations_[index], before_[index]};
  const int64_t span = checked_add(checked_mul(taps - 1, axis.dilation), 1);
  if (is_same_) {
    axis.output = ceil_div(input, axis.stride);
    const int64_t reach = checked_add((axis.output - 1) * axis.stride, span);
    axis.pad_before = std::max<int64_t>(reach - input, 0) / 2;
    return axis;
  }
  const int64_t padded = checked_add(input, before_[index] + after_[index]);
  axis.output = checked_add(padded - span, axis.stride) / axis.stride;
  require(axis.output >= 0, "a window that spans {} does not fit into a dimension of {}", span,
          padded);
  return axis;
}

Shape Sliding::output_shape(const Shape& image, const Shape& taps, int64_t channels) const {
  Shape shape = image_shape(image);
  for (int i = 0; i < spatial_rank_; ++i) {
    const int64_t input = shape[i + 1];
    const int64_t size = is_same_ && taps[i] == kUnknown ? 1 : taps[i];
    shape.set(i + 1,
              input == kUnknown || size == kUnknown ? kUnknown : axis(i, input, size).output);
  }
  return layout.from_last(with_dim(shape, -1, channels));
}

Window Sliding::window(const Shape& image, const Shape& taps) const {
  const Shape shape = image_shape(image);
  const auto along = [&](int i) { return axis(i, shape[i + 1], taps[i]); };
  Window window{
      .batch = shape[0], .height = along(spatial_rank_ - 2), .width = along(spatial_rank_ - 1)};
  if (spatial_rank_ == 3) window.depth = along(0);
  return window;
}

}  // namespace tailrace
