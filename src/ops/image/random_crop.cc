// Windows of images at random places, with TensorFlow's choices for a given seed.

#include <algorithm>
#include <cmath>

#include "ops/random/source.h"
#include "tensor/strided_copy.h"

namespace tailrace {
namespace {

struct Rectangle {
  int64_t top = 0;
  int64_t left = 0;
  int64_t height = 0;
  int64_t width = 0;

  float area() const { return static_cast<float>(height * width); }
  float shared_area(const Rectangle& other) const {
    const auto overlap = [](int64_t a, int64_t a_size, int64_t b, int64_t b_size) {
      return std::max<int64_t>(std::min(a + a_size, b + b_size) - std::max(a, b), 0);
    };
    return static_cast<float>(overlap(top, height, other.top, other.height) *
                              overlap(left, width, other.left, other.width));
  }
};

// To the nearest integer, or to one that is larger than any image.
int64_t rounded(float x) { return std::llrint(std::min(x, 0x1p31F)); }

struct SampleDistortedBoundingBox : Op {
  static constexpr auto signature =
      "stateful SampleDistortedBoundingBox(image_size: T, bounding_boxes: float32) -> (begin: T, "
      "size: T, bboxes: float32); T: type in [uint8, int8, int16, int32, int64]; seed: int = 0; "
      "seed2: int = 0; min_object_covered: float = 0.1; "
      "aspect_ratio_range: list(float) = [0.75, 1.33]; area_range: list(float) = [0.05, 1]; "
      "max_attempts: int = 100; use_image_if_no_bounding_boxes: bool = false";
  std::vector<float> aspects = attr<std::vector<float>>("aspect_ratio_range");
  std::vector<float> areas = attr<std::vector<float>>("area_range");
  int64_t attempts = attr<int64_t>("max_attempts");

  void check() const {
    const auto is_range = [](const std::vector<float>& ends, float most) {
      return ends.size() == 2 && ends[0] > 0 && ends[1] > 0 && ends[0] <= most && ends[1] <= most;
    };
    require(is_range(aspects, std::numeric_limits<float>::max()),
            "aspect_ratio_range must be two positive numbers, not [{}]", joined(aspects));
    require(is_range(areas, 1), "area_range must be two numbers in (0, 1], not [{}]",
            joined(areas));
    require(attempts > 0, "max_attempts must be positive, not {}", attempts);
  }
  static Shapes shape(const Site& site, const Fact& size, const Fact& boxes, const Fact* covered) {
    merge(size.shape, {3}, "the shapes of image_size and of [height, width, channels]");
    merge(boxes.shape, {kUnknown, kUnknown, 4},
          "the shapes of bounding_boxes and of lists of boxes");
    if (covered != nullptr) with_rank(covered->shape, 0, "min_object_covered");
    RandomSource::check(site);
    return {{3}, {3}, {1, 1, 4}};
  }
  std::vector<Rectangle> objects(const Tensor& boxes, const Rectangle& image) const {
    std::vector<Rectangle> result;
    for (int64_t i = 0; i < boxes.size(); i += 4) {
      const auto edge = [&](int k) {
        const float at = boxes.data<float>()[i + k];
        require(at >= 0 && at <= 1, "a box has the edge {}, which is not in [0, 1]", at);
        return static_cast<int64_t>(at *
                                    static_cast<float>(k % 2 == 0 ? image.height : image.width));
      };
      result.push_back({edge(0), edge(1), edge(2) - edge(0), edge(3) - edge(1)});
    }
    if (!result.empty()) return result;
    require(attr<bool>("use_image_if_no_bounding_boxes"),
            "there are no boxes, and use_image_if_no_bounding_boxes is not set");
    return {image};
  }
  std::optional<Rectangle> propose(const Rectangle& image, RandomStream& random) const {
    const float aspect = (random.next_float() * (aspects[1] - aspects[0])) + aspects[0];
    if (image.area() == 0 || areas[0] > areas[1] || aspect <= 0) return std::nullopt;
    const auto width = static_cast<float>(image.width);
    const float least = areas[0] * width * static_cast<float>(image.height);
    const float most = areas[1] * width * static_cast<float>(image.height);
    const auto of_height = [&](int64_t height) {
      return Rectangle{0, 0, height, rounded(static_cast<float>(height) * aspect)};
    };
    const auto below = [&](int64_t limit) -> int64_t {
      return random.below32(static_cast<uint32_t>(limit));
    };

    int64_t tallest = rounded(std::sqrt(most / aspect));
    if (of_height(tallest).width > image.width) {
      tallest = static_cast<int64_t>((width + 0.5 - 1e-7) / aspect);
      if (of_height(tallest).width > image.width) --tallest;
    }
    tallest = std::min(tallest, image.height);
    const int64_t lowest = std::min(rounded(std::sqrt(least / aspect)), tallest);
    Rectangle crop = of_height(lowest < tallest ? lowest + below(tallest - lowest + 1) : lowest);
    // Rounding the width may have put the area just out of range.
    if (crop.area() < least) crop = of_height(crop.height + 1);
    if (crop.area() > most) crop = of_height(crop.height - 1);
    if (crop.area() < least || crop.area() > most || crop.width > image.width ||
        crop.height > image.height || crop.width <= 0 || crop.height <= 0) {
      return std::nullopt;
    }
    if (crop.height < image.height) crop.top = below(image.height - crop.height);
    if (crop.width < image.width) crop.left = below(image.width - crop.width);
    return crop;
  }
  Rectangle choose(Call& c, const Rectangle& image, const RandomSource& source) const {
    const float covered =
        c.inputs().size() > 2 ? c.input(2).item<float>() : attr<float>("min_object_covered");
    require(covered >= 0, "min_object_covered {} is negative", covered);
    const std::vector<Rectangle> wanted = objects(c.input(1), image);
    RandomStream random(source.take(c, attempts));
    for (int64_t i = 0; i < attempts; ++i) {
      c.check_interrupt();
      const std::optional<Rectangle> crop = propose(image, random);
      if (!crop) continue;
      for (const Rectangle& object : wanted) {
        if (object.area() >= 1 && crop->shared_area(object) / object.area() >= covered)
          return *crop;
      }
    }
    return image;
  }
  Kernel kernel(const Site& site) const {
    return [this, source = RandomSource(site)](Call& c) {
      const Ints size = to_ints(c.input(0));
      require(std::min(size[0], size[1]) >= 0 && std::max(size[0], size[1]) < INT32_MAX,
              "an image cannot have the size [{}]", joined(size));
      const auto [top, left, height, width] = choose(c, {0, 0, size[0], size[1]}, source);
      c.set_output(0, from_ints(Ints{top, left, 0}, c.site().dtype()));
      c.set_output(1, from_ints(Ints{height, width, -1}, c.site().dtype()));
      const std::array edges = {top, left, top + height, left + width};
      for (int i = 0; i < 4; ++i) {
        c.out<float>(2)[i] = static_cast<float>(edges[i]) / static_cast<float>(size[i % 2]);
      }
    };
  }
  static Grads gradient() { return {}; }
};

struct SampleDistortedBoundingBoxV2 : SampleDistortedBoundingBox {
  static constexpr auto signature =
      "stateful SampleDistortedBoundingBoxV2(image_size: T, bounding_boxes: float32, "
      "min_object_covered: float32) -> (begin: T, size: T, bboxes: float32); "
      "T: type in [uint8, int8, int16, int32, int64]; seed: int = 0; seed2: int = 0; "
      "aspect_ratio_range: list(float) = [0.75, 1.33]; area_range: list(float) = [0.05, 1]; "
      "max_attempts: int = 100; use_image_if_no_bounding_boxes: bool = false";
};

struct StatelessSampleDistortedBoundingBox : SampleDistortedBoundingBox {
  static constexpr auto signature =
      "StatelessSampleDistortedBoundingBox(image_size: T, bounding_boxes: float32, "
      "min_object_covered: float32, seed: Tseed) -> (begin: T, size: T, bboxes: float32); "
      "T: type in [uint8, int8, int16, int32, int64]; Tseed: type in [int32, int64]; "
      "aspect_ratio_range: list(float) = [0.75, 1.33]; area_range: list(float) = [0.05, 1]; "
      "max_attempts: int = 100; use_image_if_no_bounding_boxes: bool = false";
};

struct RandomCrop : Op {
  static constexpr auto signature =
      "stateful RandomCrop(image: T, const size: int64) -> (output: T); "
      "T: type in [uint8, int8, int16, int32, int64, float32, float64]; seed: int = 0; "
      "seed2: int = 0";

  static Shape shape(const Fact& image, const Fact& size) {
    return with_rank(size.as_shape(), 2, "the shape that size lists") +
           Shape{with_rank(image.shape, 3, "image")[2]};
  }
  static Kernel kernel(const Site& site, const Fact& image) {
    require(site.shape()[0] <= image.shape[0] && site.shape()[1] <= image.shape[1],
            "an image of shape {} has no part of shape {}", image.shape, site.shape());
    return [source = RandomSource(site)](Call& c) {
      RandomStream random(source.take(c, 1));
      Ints begin(3);
      for (const int axis : {1, 0}) {
        const int64_t room = c.input(0).dim(axis) - c.site().shape()[axis];
        if (room > 0) begin[axis] = random.next32() % (room + 1);
      }
      c.set_output(0, snapshot(sliced(c.input(0), begin, c.site().shape())));
    };
  }
  static Grads gradient() { return {}; }
};

}  // namespace

OpTable random_crop_ops() {
  return table<SampleDistortedBoundingBox, SampleDistortedBoundingBoxV2,
               StatelessSampleDistortedBoundingBox, RandomCrop>;
}

}  // namespace tailrace
