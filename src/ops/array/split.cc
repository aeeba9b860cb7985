// Cutting a tensor along an axis.

#include <algorithm>

#include "base/arithmetic.h"
#include "ops/array/movement.h"
#include "ops/formulas.h"

namespace tailrace {
namespace {

// Each output takes a run from every row of input number `input`.
Kernel splitting_kernel(const Site& site, int input, int axis) {
  const Shape& whole = site.input(input).shape;
  const int64_t rows = whole.elements() == 0 ? 1 : product(whole, 0, axis);
  std::vector<Region> regions;
  Layout from{0, {whole.elements() / rows, 1}};
  for (int i = 0; i < site.num_outputs(); ++i) {
    const int64_t run = site.shape(i).elements() / rows;
    regions.push_back({{rows, run}, from});
    from.offset += run;
  }
  std::vector<RegionReader> readers(regions.size());
  return [regions = std::move(regions), readers = std::move(readers), input](Call& c) mutable {
    for (int i = 0; i < c.num_outputs(); ++i) {
      readers[i](c, c.input(input), regions[i], c.site().shape(i), i);
    }
  };
}

struct Unpack : Op {
  static constexpr auto signature =
      "Unpack(value: T) -> (output: num * T); num: int >= 0; T: type; axis: int = 0";
  static constexpr Traits traits = kMovesElements;
  int64_t axis = attr<int64_t>("axis");

  Shape shape(const Site& site, const Fact& value) const {
    if (!value.shape.has_rank()) return value.shape;
    const int at = normalize_axis(axis, value.rank());
    merge_dims(value.shape[at], site.num_outputs(), "the dimension to unstack and num");
    return without_dim(value.shape, at);
  }
  Kernel kernel(const Site& site, const Fact& value) const {
    return splitting_kernel(site, 0, normalize_axis(axis, value.rank()));
  }
  Grads gradient(Backprop& b) const { return {op("Pack", {b.dys()}, {{"axis", axis}})}; }
};

struct Split : Op {
  static constexpr auto signature =
      "Split(const split_dim: int32, value: T) -> (output: num_split * T); num_split: int >= 1; "
      "T: type";

  static Shape shape(const Site& site, const Fact& axis, const Fact& value) {
    with_rank(axis.shape, 0, "split_dim");
    if (!axis.value || !value.shape.has_rank()) return Shape::unknown(value.rank());
    const int at = normalize_axis(to_int(axis.value), value.rank());
    if (value.shape[at] == kUnknown) return value.shape;
    require(value.shape[at] % site.num_outputs() == 0,
            "axis {} of shape {} does not divide into {} equal parts", at, value.shape,
            site.num_outputs());
    return with_dim(value.shape, at, value.shape[at] / site.num_outputs());
  }
  static Kernel kernel(const Site& site, const Fact& axis, const Fact& value) {
    return splitting_kernel(site, 1, normalize_axis(to_int(axis.value), value.rank()));
  }
  static Grads gradient(Backprop& b) { return {{}, concat(b.dys(), b.x(0))}; }
};

struct SplitV : Op {
  static constexpr auto signature =
      "SplitV(value: T, const size_splits: Tlen, "
      "const split_dim: int32) -> (output: num_split * T); num_split: int >= 1; T: type; "
      "Tlen: type in [int8, int32, int64] = int64";
  static constexpr Traits traits = kMovesElements;

  // Replaces a -1 by what the others leave of `total`.
  static void complete(Ints& sizes, int64_t total) {
    const auto open = std::ranges::count(sizes, -1);
    require(open <= 1, "only one size can be -1, but they are [{}]", joined(sizes, ","));
    int64_t given = 0;
    for (const int64_t size : sizes) {
      require(size >= -1 || size == kGap, "a part cannot have the size {}", size);
      given = checked_add(given, std::max<int64_t>(size, 0));
    }
    if (total != kUnknown && std::ranges::count(sizes, kGap) == 0) {
      require(open == 1 ? given <= total : given == total, "the sizes [{}] do not add up to {}",
              joined(sizes, ","), total);
      std::ranges::replace(sizes, -1, total - given);
    }
    std::ranges::replace(sizes, kGap, kUnknown);
  }

  static Shapes shape(const Site& site, const Fact& value, const Fact& sizes, const Fact& axis) {
    merge(sizes.shape, {site.num_outputs()}, "the shape of size_splits and [num_split]");
    merge_dims(axis.shape.elements(), 1, "the number of axes and one");
    with_rank_at_least(value.shape, 1, "a tensor to split");
    Shapes result(site.num_outputs(), Shape::unknown(value.rank()));
    if (!axis.value || !value.shape.has_rank()) return result;
    const int at = normalize_axis(to_int(axis.value), value.rank());
    Ints lengths = known_ints(sizes).value_or(Ints(result.size(), kGap));
    complete(lengths, value.shape[at]);
    for (size_t i = 0; i < result.size(); ++i) result[i] = with_dim(value.shape, at, lengths[i]);
    return result;
  }
  static Kernel kernel(const Site& site, const Fact& value, const Fact& /*sizes*/,
                       const Fact& axis) {
    return splitting_kernel(site, 0, normalize_axis(to_int(axis.value), value.rank()));
  }
  static Grads gradient(Backprop& b) { return {concat(b.dys(), b.x(2))}; }
};

}  // namespace

OpTable split_ops() { return table<Unpack, Split, SplitV>; }

}  // namespace tailrace
