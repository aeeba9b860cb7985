// Sampling boxes of images on a grid. A box is [y1, x1, y2, x2], with the image's corners at 0
// and 1.

#include <algorithm>
#include <cmath>

#include "base/parallel.h"
#include "ops/formulas.h"
#include "ops/image/resampling.h"

namespace tailrace {
namespace {

// One line of a box's grid, along one axis.
struct GridLine {
  bool is_inside = false;
  int64_t low = 0;  // The image's lines on either side, as offsets in elements.
  int64_t high = 0;
  float fraction = 0;
  float from_start = 0;  // How far the line moves with each of the box's two edges.
  float from_end = 0;
};

// The four pixels around a point of the grid, as offsets of their first channels in the batch.
struct Sample {
  int64_t box;
  int64_t at;  // Of the point's first channel among the crops.
  const GridLine& y;
  const GridLine& x;
  int64_t top_left, top_right, bottom_left, bottom_right;
};

struct Cropping : Op {
  bool is_nearest = attr<std::string>("method") == "nearest";

  static int64_t count_boxes(const Fact& boxes, const Fact& box_ind) {
    const Shape list =
        merge(boxes.shape, {kUnknown, 4}, "the shapes of boxes and of a list of them");
    return merge_dims(list[0], with_rank(box_ind.shape, 1, "box_ind")[0], "the numbers of boxes");
  }
  std::vector<GridLine> grid(float start, float end, int64_t count, int64_t size,
                             int64_t stride) const {
    const auto last = static_cast<float>(size - 1);
    const auto gaps = static_cast<float>(count - 1);
    std::vector<GridLine> lines(count);
    for (int64_t i = 0; i < count; ++i) {
      const auto index = static_cast<float>(i);
      float at = count > 1 ? (start * last) + (index * ((end - start) * last / gaps))
                           : 0.5F * (start + end) * last;
      if (!(at >= 0 && at <= last)) continue;
      if (is_nearest) at = std::round(at);
      const auto offset = [&](float line) { return std::min<int64_t>(line, size - 1) * stride; };
      const float from_end = count > 1 ? index * last / gaps : last / 2;
      lines[i] = {true,
                  offset(std::floor(at)),
                  offset(std::ceil(at)),
                  at - std::floor(at),
                  last - from_end,
                  from_end};
    }
    return lines;
  }
  static void check_boxes(const Shape& images, const Shape& crops, const Tensor& boxes,
                          const Tensor& box_ind) {
    require(images[1] > 0 && images[2] > 0 && crops[1] > 0 && crops[2] > 0,
            "images of shape {} and crops of shape {} need a height and a width", images, crops);
    for (const float edge : boxes.values<float>())
      require(std::isfinite(edge), "a box has the edge {}", edge);
    for (const int32_t image : box_ind.values<int32_t>()) {
      if (image < 0 || image >= images[0]) {
        fail(Code::kOutOfRange, "box_ind has {}, which is not in [0, {})", image, images[0]);
      }
    }
  }
  // Visits the points of the boxes [begin, end) that lie inside their images.
  void for_each_sample(const Shape& images, const Shape& crops, const Tensor& boxes,
                       const Tensor& box_ind, int64_t begin, int64_t end,
                       FunctionRef<void(const Sample&)> visit) const {
    const int64_t channels = images[3];
    for (int64_t i = begin; i < end && channels > 0; ++i) {
      const float* box = boxes.data<float>() + (4 * i);
      const int64_t base = box_ind.data<int32_t>()[i] * product(images, 1);
      const std::vector<GridLine> columns = grid(box[1], box[3], crops[2], images[2], channels);
      int64_t at = i * product(crops, 1);
      for (const GridLine& y : grid(box[0], box[2], crops[1], images[1], product(images, 2))) {
        for (const GridLine& x : columns) {
          if (y.is_inside && x.is_inside) {
            visit({i, at, y, x, base + y.low + x.low, base + y.low + x.high, base + y.high + x.low,
                   base + y.high + x.high});
          }
          at += channels;
        }
      }
    }
  }
};

float between(float a, float b, float fraction) { return a + ((b - a) * fraction); }

struct CropAndResize : Cropping {
  static constexpr auto signature =
      "CropAndResize(image: T, boxes: float32, box_ind: int32, const crop_size: int32) "
      "-> (crops: float32); "
      "T: type in [uint8, uint16, int8, int16, int32, int64, float16, float32, float64]; "
      "method: string in ['bilinear', 'nearest'] = 'bilinear'; extrapolation_value: float = 0";

  static Shape shape(const Fact& image, const Fact& boxes, const Fact& box_ind, const Fact& size) {
    return with_dim(Resize::shape(image, size), 0, count_boxes(boxes, box_ind));
  }
  void run(Call& c, const Tensor& image, const Tensor& boxes, const Tensor& box_ind) const {
    const Shape& crops = c.site().shape();
    check_boxes(image.shape(), crops, boxes, box_ind);
    const Tensor pixels = image.cast(kFloat32);
    const auto* in = pixels.data<float>();
    auto* out = c.out<float>();
    const float outside = attr<float>("extrapolation_value");
    const int64_t each = product(crops, 1);
    const int64_t channels = crops[3];
    const auto sample = [&](const Sample& s) {
      if (is_nearest) {
        std::copy_n(in + s.top_left, channels, out + s.at);
        return;
      }
      const float across = s.x.fraction;
      const float down = s.y.fraction;
      for (int64_t k = 0; k < channels; ++k) {
        out[s.at + k] =
            between(between(in[s.top_left + k], in[s.top_right + k], across),
                    between(in[s.bottom_left + k], in[s.bottom_right + k], across), down);
      }
    };
    parallel_for(crops[0], 4 * each, [&](int64_t begin, int64_t end) {
      std::fill(out + (begin * each), out + (end * each), outside);
      for_each_sample(image.shape(), crops, boxes, box_ind, begin, end, sample);
    });
  }
  Grads gradient(Backprop& b) const {
    Grads grads(2);
    if ((kFloats | kFloat16).has(b.x().dtype()) && b.wants(0)) {
      grads[0] = op("CropAndResizeGradImage", {b.dy(), b.x(1), b.x(2), shape_of(b.x())},
                    attrs_named({"T", "method"}));
    }
    if (b.wants(1)) grads[1] = op("CropAndResizeGradBoxes", {b.dy(), b.x(0), b.x(1), b.x(2)});
    return grads;
  }
};

Shape checked_grads(const Fact& grads, int64_t boxes, const Shape& images) {
  return merge(grads.shape, {boxes, kUnknown, kUnknown, images[3]},
               "the shapes of grads and crops");
}

struct CropAndResizeGradImage : Cropping {
  static constexpr auto signature =
      "CropAndResizeGradImage(grads: float32, boxes: float32, box_ind: int32, "
      "const image_size: int32) -> (output: T); T: type in [float32, float16, float64]; "
      "method: string in ['bilinear', 'nearest'] = 'bilinear'";

  static Shape shape(const Fact& grads, const Fact& boxes, const Fact& box_ind, const Fact& size) {
    Shape images = with_rank(size.as_shape(), 4, "the shape that image_size lists");
    checked_grads(grads, count_boxes(boxes, box_ind), images);
    return images;
  }
  void run(Call& c, const Tensor& grads, const Tensor& boxes, const Tensor& box_ind) const {
    const Shape& images = c.site().shape();
    check_boxes(images, grads.shape(), boxes, box_ind);
    Tensor result(kFloat32, images);
    auto* out = result.data<float>();
    for_each_sample(images, grads.shape(), boxes, box_ind, 0, grads.dim(0), [&](const Sample& s) {
      for (int64_t k = 0; k < images[3]; ++k) {
        const float whole = grads.data<float>()[s.at + k];
        const float top = (1 - s.y.fraction) * whole;
        const float bottom = s.y.fraction * whole;
        out[s.top_left + k] += (1 - s.x.fraction) * top;
        out[s.top_right + k] += s.x.fraction * top;
        out[s.bottom_left + k] += (1 - s.x.fraction) * bottom;
        out[s.bottom_right + k] += s.x.fraction * bottom;
      }
    });
    c.set_output(0, result.cast(c.site().dtype()));
  }
};

struct CropAndResizeGradBoxes : Cropping {
  static constexpr auto signature =
      "CropAndResizeGradBoxes(grads: float32, image: T, boxes: float32, box_ind: int32) "
      "-> (output: float32); "
      "T: type in [uint8, uint16, int8, int16, int32, int64, float16, float32, float64]; "
      "method: string in ['bilinear'] = 'bilinear'";

  static Shape shape(const Fact& grads, const Fact& image, const Fact& boxes, const Fact& box_ind) {
    const Shape images = with_rank(image.shape, 4, "image");
    return {checked_grads(grads, count_boxes(boxes, box_ind), images)[0], 4};
  }
  void run(Call& c, const Tensor& grads, const Tensor& image, const Tensor& boxes,
           const Tensor& box_ind) const {
    check_boxes(image.shape(), grads.shape(), boxes, box_ind);
    const Tensor pixels = image.cast(kFloat32);
    const auto* in = pixels.data<float>();
    fill_zeros(c.output());
    const auto sample = [&](const Sample& s) {
      float* box = c.out<float>() + (4 * s.box);
      for (int64_t k = 0; k < image.dim(3); ++k) {
        const float top_left = in[s.top_left + k];
        const float top_right = in[s.top_right + k];
        const float bottom_left = in[s.bottom_left + k];
        const float bottom_right = in[s.bottom_right + k];
        const float grad = grads.data<float>()[s.at + k];
        const float dy =
            grad * between(bottom_left - top_left, bottom_right - top_right, s.x.fraction);
        const float dx =
            grad * between(top_right - top_left, bottom_right - bottom_left, s.y.fraction);
        box[0] += dy * s.y.from_start;
        box[1] += dx * s.x.from_start;
        box[2] += dy * s.y.from_end;
        box[3] += dx * s.x.from_end;
      }
    };
    for_each_sample(image.shape(), grads.shape(), boxes, box_ind, 0, grads.dim(0), sample);
  }
};

}  // namespace

OpTable crop_and_resize_ops() {
  return table<CropAndResize, CropAndResizeGradImage, CropAndResizeGradBoxes>;
}

}  // namespace tailrace
