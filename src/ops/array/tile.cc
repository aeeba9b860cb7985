// Repeating a tensor.

#include "ops/array/movement.h"
#include "ops/formulas.h"

namespace tailrace {
namespace {

int64_t tiled_rank(const Fact& input, const Fact& multiples) {
  return merge_dims(with_rank(multiples.shape, 1, "multiples")[0], input.rank(),
                    "the length of multiples and the input's rank");
}

struct Tile : Op {
  static constexpr auto signature =
      "Tile(input: T, const multiples: Tmultiples) -> (output: T); T: type; "
      "Tmultiples: type in [int32, int64] = int32";
  static constexpr Traits traits = kMovesElements;

  static Shape shape(const Fact& input, const Fact& multiples) {
    Shape result = Shape::unknown(tiled_rank(input, multiples));
    const Shape counts = multiples.as_shape();
    for (int i = 0; i < result.rank(); ++i) result.set(i, mul_dims(input.shape[i], counts[i]));
    return result;
  }
  // Each axis becomes two: the repetition, along which the source stands still, and the original.
  static Kernel kernel(const Site& site, const Fact& input, const Fact& multiples) {
    if (site.shape().elements() == 0) return copying_kernel({});
    const Ints counts = to_ints(multiples.value);
    const Ints strides = strides_of(input.shape);
    Region region;
    for (int i = 0; i < input.rank(); ++i) {
      if (site.shape()[i] == 1) continue;
      region.box = region.box + Shape{counts[i], input.shape[i]};
      region.layout.strides.insert(region.layout.strides.end(), {0, strides[i]});
    }
    return region_kernel(std::move(region));
  }
  static Grads gradient(Backprop& b) {
    const Value pairs = op("Pack", {Values{cast(b.x(1), kInt32), shape_of(b.x())}}, {{"axis", 1}});
    const Value spread = op("Reshape", {b.dy(), op("Reshape", {pairs, Ints{-1}})});
    return {sum(spread, op("Range", {0, rank_of(spread), 2}))};
  }
};

struct TileGrad : Op {
  static constexpr auto signature =
      "TileGrad(input: T, const multiples: int32) -> (output: T); T: type";

  static Shape shape(const Fact& input, const Fact& multiples) {
    Shape result = Shape::unknown(tiled_rank(input, multiples));
    const Shape counts = multiples.as_shape();
    for (int i = 0; i < result.rank(); ++i) {
      if (counts[i] == kUnknown || input.shape[i] == kUnknown) continue;
      require(counts[i] > 0 && input.shape[i] % counts[i] == 0,
              "the shape {} is not a multiple of {}", input.shape, counts);
      result.set(i, input.shape[i] / counts[i]);
    }
    return result;
  }
  static void run(Call& c, const Tensor& input, const Tensor& multiples) {
    Shape spread;
    Ints repetitions;
    for (int i = 0; i < input.rank(); ++i) {
      repetitions.push_back(spread.rank());
      spread = spread + Shape{multiples.data<int32_t>()[i], c.site().shape()[i]};
    }
    c.set_output(0, evaluate("Sum", {input.reshaped(spread), from_ints(repetitions)}));
  }
};

struct BroadcastTo : Op {
  static constexpr auto signature =
      "BroadcastTo(input: T, const shape: Tidx) -> (output: T); T: type; Tidx: type in [int32, "
      "int64] = int32";
  static constexpr Traits traits = kMovesElements;

  static Shape shape(const Fact& input, const Fact& wanted) {
    Shape result = wanted.as_shape();
    if (!result.has_rank()) return result;
    with_rank_at_most(input.shape, result.rank(), "a tensor to broadcast");
    for (int i = 1; i <= input.rank(); ++i) {
      const int64_t dim = input.shape[-i];
      if (dim == 1 || dim == kUnknown) continue;
      require(result[-i] == dim || result[-i] == kUnknown, "cannot broadcast {} to {}", input.shape,
              result);
      result.set(-i, dim);
    }
    return result;
  }
  static Kernel kernel(const Site& site, const Fact& input) {
    return region_kernel({site.shape(), Layout::broadcast(input.shape, site.shape().rank())});
  }
  static Grads gradient(Backprop& b) { return {unbroadcast(b.dy(), b.x())}; }
};

}  // namespace

OpTable tile_ops() { return table<Tile, TileGrad, BroadcastTo>; }

}  // namespace tailrace
