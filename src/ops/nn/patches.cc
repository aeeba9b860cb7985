// The windows of an image, as channels.

#include "base/parallel.h"
#include "graph/op.h"
#include "ops/formulas.h"
#include "ops/nn/convolver.h"

namespace tailrace {
namespace {

struct ExtractImagePatches : Op {
  static constexpr auto signature =
      "ExtractImagePatches(images: T) -> (patches: T); ksizes: list(int) >= 4; strides: list(int) "
      ">= 4; rates: list(int) >= 4; T: type in [floats, int8, int16, int32, int64, uint8, uint16, "
      "uint32, uint64, complex, bool]; padding: string in ['SAME', 'VALID']";
  bool is_planar = attrs.find("rates") != nullptr;
  Sliding sliding{attrs, is_planar ? 2 : 3};
  Shape taps{sliding.spatial_part(attr<Ints>("ksizes"), "ksizes")};

  Shape shape(const Fact& image) const {
    return sliding.output_shape(image.shape, taps,
                                mul_dims(taps.elements(), sliding.image_shape(image.shape)[-1]));
  }
  void run(Call& c, const Tensor& image) const {
    Tensor& patches = c.output();
    if (patches.size() == 0) return;
    const Window window = sliding.window(image.shape(), taps);
    const int64_t channels = image.dim(-1);
    const auto element_size = static_cast<int64_t>(size_of(image.dtype()));
    parallel_for(window.output_pixels(), patches.dim(-1), [&](int64_t begin, int64_t end) {
      gather_patches(window, begin, end, image.raw(), channels, channels, element_size,
                     static_cast<char*>(patches.raw()) + (begin * patches.dim(-1) * element_size));
    });
  }
  // The patches of an image of positions, counted from 1, say where each element came from.
  Grads gradient(Backprop& b) const {
    const Value size = size_of(b.x(), kInt64);
    const Value positions = reshape_like(op("Range", {1, size + 1, 1}), b.x());
    const Value sources = op(is_planar ? "ExtractImagePatches" : "ExtractVolumePatches",
                             {positions}, attrs_named({"ksizes", "strides", "rates", "padding"}));
    return {reshape_like(op("UnsortedSegmentSum", {b.dy(), sources - 1, size}), b.x())};
  }
};

struct ExtractVolumePatches : ExtractImagePatches {
  static constexpr auto signature =
      "ExtractVolumePatches(input: T) -> (patches: T); ksizes: list(int) >= 5; strides: list(int) "
      ">= 5; T: type in [reals]; padding: string in ['SAME', 'VALID']";
};

}  // namespace

OpTable patch_ops() { return table<ExtractImagePatches, ExtractVolumePatches>; }

}  // namespace tailrace
