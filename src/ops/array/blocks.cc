// Moving blocks of spatial positions to and from the batch or the channels.

#include "ops/array/movement.h"
#include "ops/formulas.h"

namespace tailrace {
namespace {

int64_t divided(int64_t dim, int64_t block, std::string_view what) {
  if (dim == kUnknown || block == kUnknown) return kUnknown;
  require(dim % block == 0, "{} must be a multiple of {}, but is {}", what, block, dim);
  return dim / block;
}

// The older versions have a square block, given by an attribute, and only two inputs.
struct BatchBlocks : Op {
  int64_t block_size = attr<int64_t>("block_size", 0);

  struct Arguments {
    Shape input;
    Shape block;   // Of unknown rank if the number of spatial axes is.
    Ints margins;  // Two for each spatial axis, or kUnknown.
  };

  Arguments arguments(Facts inputs) const {
    Arguments a{inputs[0].shape,
                block_size > 0 ? Shape{block_size, block_size} : inputs[1].as_shape()};
    if (block_size > 0) a.input = with_rank(a.input, 4, "input");
    const Fact& margins = inputs[inputs.size() - 1];
    merge(margins.shape, {a.block.rank(), 2}, "the shapes of the margins and [spatial axes, 2]");
    for (const int64_t dim : a.block) require(dim != 0, "a block cannot have shape {}", a.block);
    with_rank_at_least(a.input, a.block.rank() + 1, "input");
    a.margins = known_ints(margins).value_or(Ints(2 * a.block.dims().size(), kGap));
    for (int64_t& margin : a.margins) {
      require(margin >= 0 || margin == kGap, "a padding or crop cannot be {}", margin);
      margin = std::max(margin, kUnknown);
    }
    return a;
  }

  // A tensor of whole blocks, in the order of the batched form.
  static Region batch_order(const Shape& space, const Shape& block) {
    const Ints strides = strides_of(space);
    Region region{block + Shape{space[0]}};
    region.layout.strides.assign(strides.begin() + 1, strides.begin() + 1 + block.rank());
    region.layout.strides.push_back(strides[0]);
    for (int i = 1; i < space.rank(); ++i) {
      const int64_t step = i <= block.rank() ? block[i - 1] : 1;
      region.box.push_back(space[i] / step);
      region.layout.strides.push_back(strides[i] * step);
    }
    return region;
  }

  Grads inverse(std::string type, Backprop& b) const {
    if (block_size > 0) return {op(type, {b.dy(), b.x(1)}, attrs_named({"block_size"}))};
    return {op(type += "ND", {b.dy(), b.x(1), b.x(2)})};
  }
};

struct SpaceToBatchND : BatchBlocks {
  static constexpr auto signature =
      "SpaceToBatchND(input: T, const block_shape: Tblock_shape, "
      "const paddings: Tpaddings) -> (output: T); T: type; Tblock_shape: type in [int32, "
      "int64] = int32; Tpaddings: type in [int32, int64] = int32";

  Shape shape(const Site& site) const {
    auto [result, block, margins] = arguments(site.inputs());
    if (!block.has_rank()) return Shape::unknown(result.rank());
    result.set(0, mul_dims(result[0], block.elements()));
    for (size_t i = 0; i < block.dims().size(); ++i) {
      const int axis = static_cast<int>(i) + 1;
      const int64_t padded = add_dims(result[axis], add_dims(margins[2 * i], margins[(2 * i) + 1]));
      result.set(axis, divided(padded, block[axis - 1], "a padded dimension"));
    }
    return result;
  }
  Kernel kernel(const Site& site) const {
    if (site.shape().elements() == 0) return copying_kernel({});
    auto [space, block, margins] = arguments(site.inputs());
    for (int i = 1; i <= block.rank(); ++i) space.set(i, site.shape()[i] * block[i - 1]);
    margins.insert(margins.begin(), 2, 0);
    margins.resize(2 * space.dims().size());
    const Region from = batch_order(space, block);
    return [copy = StridedCopy(site.dtype(), from.box.dims(), from.layout, Layout::dense(from.box)),
            paddings = from_ints(margins).reshaped({space.rank(), 2})](Call& c) {
      copy(evaluate("Pad", {c.input(0), paddings}), c.output());
    };
  }
  Grads gradient(Backprop& b) const { return inverse("BatchToSpace", b); }
};

struct SpaceToBatch : SpaceToBatchND {
  static constexpr auto signature =
      "SpaceToBatch(input: T, const paddings: Tpaddings) -> (output: T); T: type; "
      "Tpaddings: type in [int32, int64] = int32; block_size: int >= 2";
};

struct BatchToSpaceND : BatchBlocks {
  static constexpr auto signature =
      "BatchToSpaceND(input: T, const block_shape: Tblock_shape, "
      "const crops: Tcrops) -> (output: T); T: type; Tblock_shape: type in [int32, "
      "int64] = int32; Tcrops: type in [int32, int64] = int32";

  Shape shape(const Site& site) const {
    auto [result, block, margins] = arguments(site.inputs());
    if (!block.has_rank()) return Shape::unknown(result.rank());
    result.set(0, divided(result[0], block.elements(), "the batch"));
    for (size_t i = 0; i < block.dims().size(); ++i) {
      const int axis = static_cast<int>(i) + 1;
      const int64_t whole = mul_dims(result[axis], block[axis - 1]);
      const int64_t cropped = add_dims(margins[2 * i], margins[(2 * i) + 1]);
      const bool is_known = whole != kUnknown && cropped != kUnknown;
      require(!is_known || cropped <= whole, "cannot crop {} from a dimension of {}", cropped,
              whole);
      result.set(axis, is_known ? whole - cropped : kUnknown);
    }
    return result;
  }
  Kernel kernel(const Site& site) const {
    if (site.shape().elements() == 0) return copying_kernel({});
    const Arguments a = arguments(site.inputs());
    Shape space = site.shape();
    Ints begin(space.rank());
    for (int i = 1; i <= a.block.rank(); ++i) {
      space.set(i, a.input[i] * a.block[i - 1]);
      begin[i] = a.margins[2 * static_cast<size_t>(i - 1)];
    }
    const Region to = batch_order(space, a.block);
    return [copy = StridedCopy(site.dtype(), to.box.dims(), Layout::dense(to.box), to.layout),
            space, begin](Call& c) {
      Tensor whole = uninitialized(c.site().dtype(), space);
      copy(c.input(0), whole);
      c.set_output(0, sliced(whole, begin, c.site().shape()));
    };
  }
  Grads gradient(Backprop& b) const { return inverse("SpaceToBatch", b); }
};

struct BatchToSpace : BatchToSpaceND {
  static constexpr auto signature =
      "BatchToSpace(input: T, const crops: Tidx) -> (output: T); T: type; block_size: int >= 2; "
      "Tidx: type in [int32, int64] = int32";
};

struct DepthBlocks : Op {
  static constexpr auto limits = "The format NCHW_VECT_C.";
  int64_t block = attr<int64_t>("block_size");
  int channels = attr<std::string>("data_format") == "NHWC" ? 3 : 1;
  int height = channels == 3 ? 1 : 2;
  int width = height + 1;

  void check() const {
    if (attr<std::string>("data_format") == "NCHW_VECT_C") {
      fail(Code::kUnimplemented, "the format NCHW_VECT_C is not implemented");
    }
  }
  Kernel moving_kernel(DType dtype, const Shape& space, const Shape& depth, bool to_depth) const {
    const Ints s = strides_of(space);
    const Ints d = strides_of(depth);
    const int64_t cell = space[channels] * d[channels];
    const Ints box{space[0], depth[height], depth[width], block, block, space[channels]};
    const Layout spread{
        0, {s[0], s[height] * block, s[width] * block, s[height], s[width], s[channels]}};
    const Layout stacked{0, {d[0], d[height], d[width], block * cell, cell, d[channels]}};
    return copying_kernel({{dtype, box, to_depth ? spread : stacked, to_depth ? stacked : spread}});
  }
};

struct SpaceToDepth : DepthBlocks {
  static constexpr auto signature =
      "SpaceToDepth(input: T) -> (output: T); T: type; block_size: int >= 2; "
      "data_format: string in ['NHWC', 'NCHW', 'NCHW_VECT_C'] = 'NHWC'";

  Shape shape(const Fact& input) const {
    Shape result = with_rank(input.shape, 4, "input");
    result.set(height, divided(result[height], block, "the height"));
    result.set(width, divided(result[width], block, "the width"));
    return with_dim(result, channels, mul_dims(result[channels], mul_dims(block, block)));
  }
  Kernel kernel(const Site& site, const Fact& input) const {
    return moving_kernel(input.dtype, input.shape, site.shape(), true);
  }
  Grads gradient(Backprop& b) const {
    return {op("DepthToSpace", {b.dy()}, attrs_named({"block_size", "data_format"}))};
  }
};

struct DepthToSpace : DepthBlocks {
  static constexpr auto signature =
      "DepthToSpace(input: T) -> (output: T); T: type; block_size: int >= 2; "
      "data_format: string in ['NHWC', 'NCHW', 'NCHW_VECT_C'] = 'NHWC'";

  Shape shape(const Fact& input) const {
    Shape result = with_rank(input.shape, 4, "input");
    result.set(height, mul_dims(result[height], block));
    result.set(width, mul_dims(result[width], block));
    return with_dim(result, channels,
                    divided(result[channels], mul_dims(block, block), "the depth"));
  }
  Kernel kernel(const Site& site, const Fact& input) const {
    return moving_kernel(input.dtype, site.shape(), input.shape, false);
  }
  Grads gradient(Backprop& b) const {
    return {op("SpaceToDepth", {b.dy()}, attrs_named({"block_size", "data_format"}))};
  }
};

}  // namespace

OpTable block_ops() {
  return table<SpaceToBatch, SpaceToBatchND, BatchToSpace, BatchToSpaceND, SpaceToDepth,
               DepthToSpace>;
}

}  // namespace tailrace
