// Padding with a constant or with a mirror image.

#include "ops/array/indexing.h"
#include "ops/formulas.h"

namespace tailrace {
namespace {

// Two numbers for each axis, of which some may be kGap. Nothing if the rank is unknown.
std::optional<Ints> margins_of(const Fact& input, const Fact& paddings) {
  const int64_t rank =
      merge(paddings.shape, {input.rank(), 2}, "the shape of paddings and [rank, 2]")[0];
  if (!Shape::unknown(rank).has_rank()) return std::nullopt;
  Ints margins = known_ints(paddings).value_or(Ints(2 * rank, kGap));
  for (const int64_t margin : margins) {
    require(margin >= 0 || margin == kGap, "a padding cannot be {}", margin);
  }
  return margins;
}

// Applies `resized(dim, before, after)` to each axis for which all three are known.
Shape padded_shape(const Fact& input, const Fact& paddings,
                   FunctionRef<int64_t(int64_t, int64_t, int64_t)> resized) {
  const std::optional<Ints> margins = margins_of(input, paddings);
  if (!margins) return Shape::unknown();
  Shape result;
  for (size_t i = 0; i < margins->size(); i += 2) {
    const int64_t dim = input.shape[result.rank()];
    const int64_t before = (*margins)[i];
    const int64_t after = (*margins)[i + 1];
    result.push_back(std::min({dim, before, after}) < 0 ? kUnknown : resized(dim, before, after));
  }
  return result;
}

// One axis of a padded tensor.
struct Side {
  int64_t before;
  int64_t inner;
  int64_t after;
};

std::vector<Side> sides_of(const Shape& inner, const Tensor& paddings) {
  const Ints margins = to_ints(paddings);
  std::vector<Side> sides;
  for (const int64_t dim : inner) {
    sides.push_back({margins[2 * sides.size()], dim, margins[(2 * sides.size()) + 1]});
  }
  return sides;
}

// Where the input lies in the output.
Layout centre(const Shape& padded, const std::vector<Side>& sides) {
  Layout layout = Layout::dense(padded);
  for (size_t i = 0; i < sides.size(); ++i) layout.offset += sides[i].before * layout.strides[i];
  return layout;
}

// Calls visit(axis, box, layout, is_before) for slabs that cover the margins, the last axis first.
// A slab is as wide as the input along earlier axes and as the output along later ones.
void for_each_margin(const Shape& inner, const Shape& padded, const std::vector<Side>& sides,
                     FunctionRef<void(int, const Shape&, const Layout&, bool)> visit) {
  Layout layout = centre(padded, sides);
  Shape box = inner;
  for (int i = inner.rank() - 1; i >= 0; --i) {
    Layout beyond = layout;
    beyond.offset += sides[i].inner * layout.strides[i];
    layout.offset -= sides[i].before * layout.strides[i];
    if (sides[i].before > 0) visit(i, with_dim(box, i, sides[i].before), layout, true);
    if (sides[i].after > 0) visit(i, with_dim(box, i, sides[i].after), beyond, false);
    box.set(i, padded[i]);
  }
}

struct Pad : Op {
  static constexpr auto signature =
      "Pad(input: T, const paddings: Tpaddings) -> (output: T); T: type; "
      "Tpaddings: type in [int32, int64] = int32";

  static Shape shape(const Fact& input, const Fact& paddings, const Fact* value) {
    if (value != nullptr) with_rank(value->shape, 0, "constant_values");
    return padded_shape(input, paddings, [](int64_t dim, int64_t before, int64_t after) {
      return add_dims(dim, add_dims(before, after));
    });
  }
  static Kernel kernel(const Site& site, const Fact& input, const Fact& paddings) {
    if (site.shape() == input.shape) return [](Call& c) { c.forward(0); };
    const std::vector<Side> sides = sides_of(input.shape, paddings.value);
    std::vector<StridedCopy> fills;
    for_each_margin(input.shape, site.shape(), sides,
                    [&](int /*axis*/, const Shape& box, const Layout& to, bool /*is_before*/) {
                      fills.emplace_back(input.dtype, box.dims(), Layout{0, Ints(box.rank())}, to);
                    });
    StridedCopy copy(input.dtype, input.shape.dims(), Layout::dense(input.shape),
                     centre(site.shape(), sides));
    return [copy = std::move(copy), fills = std::move(fills),
            zero = Tensor(input.dtype, {})](Call& c) {
      const Tensor& value = c.inputs().size() > 2 ? c.input(2) : zero;
      Tensor& output = c.output();
      copy(c.input(0), output);
      for (const StridedCopy& fill : fills) fill(value, output);
    };
  }
  static Grads gradient(Backprop& b) {
    return {op("Slice", {b.dy(), column_of(b.x(1), 0), shape_of(b.x())})};
  }
};

struct PadV2 : Pad {
  static constexpr auto signature =
      "PadV2(input: T, const paddings: Tpaddings, constant_values: T) -> (output: T); T: type; "
      "Tpaddings: type in [int32, int64] = int32";
};

struct Mirror : Op {
  // 1 if the edge itself is not repeated.
  int64_t skipped = attr<std::string>("mode") == "REFLECT" ? 1 : 0;

  void require_mirrors(int64_t inner, int64_t before, int64_t after) const {
    require(std::max(before, after) <= inner - skipped,
            "the paddings {} and {} are too large to mirror a dimension of {}", before, after,
            inner);
  }
};

struct MirrorPad : Mirror {
  static constexpr auto signature =
      "MirrorPad(input: T, const paddings: Tpaddings) -> (output: T); T: type; "
      "Tpaddings: type in [int32, int64] = int32; mode: string in ['REFLECT', 'SYMMETRIC']";

  Shape shape(const Fact& input, const Fact& paddings) const {
    return padded_shape(input, paddings, [&](int64_t dim, int64_t before, int64_t after) {
      require_mirrors(dim, before, after);
      return add_dims(dim, add_dims(before, after));
    });
  }
  Kernel kernel(const Site& site, const Fact& input, const Fact& paddings) const {
    const std::vector<Side> sides = sides_of(input.shape, paddings.value);
    std::vector<StridedCopy> reflections;
    for_each_margin(input.shape, site.shape(), sides,
                    [&](int axis, const Shape& box, const Layout& to, bool is_before) {
                      const int64_t distance =
                          is_before ? (2 * box[axis]) - 1 + skipped : -1 - skipped;
                      Layout from = to;
                      from.offset += distance * to.strides[axis];
                      from.strides[axis] = -to.strides[axis];
                      reflections.emplace_back(input.dtype, box.dims(), from, to);
                    });
    StridedCopy copy(input.dtype, input.shape.dims(), Layout::dense(input.shape),
                     centre(site.shape(), sides));
    return [copy = std::move(copy), reflections = std::move(reflections)](Call& c) {
      Tensor& output = c.output();
      copy(c.input(0), output);
      for (const StridedCopy& reflect : reflections) reflect(output, output);
    };
  }
  Grads gradient(Backprop& b) const {
    return {op("MirrorPadGrad", {b.dy(), b.x(1)}, attrs_named({"mode"}))};
  }
};

struct MirrorPadGrad : Mirror {
  static constexpr auto signature =
      "MirrorPadGrad(input: T, const paddings: Tpaddings) -> (output: T); T: type; "
      "Tpaddings: type in [int32, int64] = int32; mode: string in ['REFLECT', 'SYMMETRIC']";

  Shape shape(const Fact& input, const Fact& paddings) const {
    return padded_shape(input, paddings, [&](int64_t dim, int64_t before, int64_t after) {
      const int64_t inner = dim - add_dims(before, after);
      require_mirrors(inner, before, after);
      return inner;
    });
  }
  // Folds the margins of one axis after another onto what they mirror.
  void run(Call& c, const Tensor& input, const Tensor& paddings) const {
    if (c.site().shape().elements() == 0) {
      c.output();
      return;
    }
    Tensor folded = input;
    int axis = 0;
    for (const Side& side : sides_of(c.site().shape(), paddings)) {
      const int64_t outer = product(folded.shape(), 0, axis);
      const int64_t width = product(folded.shape(), axis + 1);
      const int64_t length = folded.dim(axis);
      const Shape shape = with_dim(folded.shape(), axis++, side.inner);
      if (length == side.inner) continue;
      Ints targets;
      for (int64_t i = 0; i < outer * length; ++i) {
        int64_t at = (i % length) - side.before;
        if (at < 0) at = skipped - 1 - at;
        if (at >= side.inner) at = (2 * side.inner) - 1 - skipped - at;
        targets.push_back((i / length * side.inner) + at);
      }
      Tensor sums(input.dtype(), shape);
      scatter_rows(Combine::kAdd, folded, targets, width, sums);
      folded = std::move(sums);
    }
    c.set_output(0, std::move(folded));
  }
  Grads gradient(Backprop& b) const {
    return {op("MirrorPad", {b.dy(), b.x(1)}, attrs_named({"mode"}))};
  }
};

}  // namespace

OpTable pad_ops() { return table<Pad, PadV2, MirrorPad, MirrorPadGrad>; }

}  // namespace tailrace
