// Outlines of boxes, drawn over images.

#include <algorithm>
#include <cmath>

#include "graph/op.h"

namespace tailrace {
namespace {

Tensor default_colors(int64_t channels) {
  if (channels == 1) return Tensor::of<float>({1, 1}, {1});
  return Tensor::of<float>({10, 4}, {
                                        1,   1,   0,   1,  // Yellow.
                                        0,   0,   1,   1,  // Blue.
                                        1,   0,   0,   1,  // Red.
                                        0,   1,   0,   1,  // Lime.
                                        0.5, 0,   0.5, 1,  // Purple.
                                        0.5, 0.5, 0,   1,  // Olive.
                                        0.5, 0,   0,   1,  // Maroon.
                                        0,   0,   0.5, 1,  // Navy.
                                        0,   1,   1,   1,  // Aqua.
                                        1,   0,   1,   1,  // Fuchsia.
                                    });
}

void draw_box(float* image, const Shape& shape, const float* box, const float* color) {
  // Any edge beyond the image is just outside it.
  const auto edge = [&](int i) {
    const int64_t size = shape[1 + (i % 2)];
    const float at = box[i] * static_cast<float>(size - 1);
    return at > -1 ? static_cast<int64_t>(std::min(at, static_cast<float>(size))) : -1;
  };
  const auto paint = [&](int64_t y, int64_t x) {
    if (y < 0 || y >= shape[1] || x < 0 || x >= shape[2]) return;
    std::copy_n(color, shape[3], image + (((y * shape[2]) + x) * shape[3]));
  };
  const auto [top, left, bottom, right] = std::array{edge(0), edge(1), edge(2), edge(3)};
  if (top > bottom || left > right) return;
  for (int64_t x = left; x <= right; ++x) {
    paint(top, x);
    paint(bottom, x);
  }
  for (int64_t y = top; y <= bottom; ++y) {
    paint(y, left);
    paint(y, right);
  }
}

struct DrawBoundingBoxes : Op {
  static constexpr auto signature =
      "DrawBoundingBoxes(images: T, boxes: float32) -> (output: T); "
      "T: type in [float32, float16] = float32";

  static Shape shape(const Fact& images, const Fact& boxes, const Fact* colors) {
    Shape result = with_rank(images.shape, 4, "images");
    const int64_t channels = result[3];
    require(channels == kUnknown || channels == 1 || channels == 3 || channels == 4,
            "images must have 1, 3 or 4 channels, not {}", channels);
    merge(boxes.shape, {result[0], kUnknown, 4},
          "the shapes of boxes and of a list for each image");
    if (colors != nullptr) with_rank(colors->shape, 2, "colors");
    return result;
  }
  static void run(Call& c, const Tensor& images, const Tensor& boxes, const Tensor* given) {
    require(given == nullptr || given->dim(1) >= images.dim(3),
            "the colors have fewer channels than the images' {}", images.dim(3));
    const Tensor colors =
        given != nullptr && given->size() > 0 ? *given : default_colors(images.dim(3));
    Tensor canvas = images.cast(kFloat32).clone();
    for (int64_t i = 0; i < boxes.size() / 4 && canvas.size() > 0; ++i) {
      draw_box(row(canvas, i / boxes.dim(1)).data<float>(), canvas.shape(),
               boxes.data<float>() + (4 * i),
               row(colors, i % boxes.dim(1) % colors.dim(0)).data<float>());
    }
    c.set_output(0, canvas.cast(images.dtype()));
  }
  static Grads gradient() { return {}; }
};

struct DrawBoundingBoxesV2 : DrawBoundingBoxes {
  static constexpr auto signature =
      "DrawBoundingBoxesV2(images: T, boxes: float32, colors: float32) -> (output: T); "
      "T: type in [float32, float16] = float32";
};

}  // namespace

OpTable draw_ops() { return table<DrawBoundingBoxes, DrawBoundingBoxesV2>; }

}  // namespace tailrace
